"""The estimate that a sampler returns."""

from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np

from ogive.arrays import Array
from ogive.engines import Estimate


class Diagnostic(NamedTuple):
    """For a coefficient, or the worst over some coefficients of a penalised term or its sp."""

    parameter: str
    name: str
    r_hat: float
    ess_bulk: float
    ess_tail: float


@dataclass(frozen=True, eq=False, kw_only=True)
class Sampled(Estimate):
    """`coefficients` is the posterior mean, and `loglik` the log-likelihood there. Each smooth has
    its median sp and mean edf, and no test. `precision` is that at the mode."""

    draws: Array
    """With shape (chain, draw, coefficient)."""
    sp_draws: Array
    """With shape (chain, draw, smoothing parameter), in the order of `smooths`."""
    logliks: Array
    """With shape (chain, draw)."""
    diagnostics: tuple[tuple[Any, ...], ...]
    """The fields of each `Diagnostic`."""
    acceptance: dict[str, float]
    """The mean acceptance probability of each update."""
    fallbacks: dict[str, int]
    """How often each kind of numerical trouble was met after the warm-up."""
    checkpoint: dict[str, Any] = field(default_factory=dict)
    """What the engine needs to continue the run."""

    def draw(self, count: int, rng: np.random.Generator) -> Array:
        """The sampler's own draws, evenly thinned to at most `count` in all."""
        chains, length = self.logliks.shape
        return self.draws[:, :: -(-length // max(count // chains, 1))]
