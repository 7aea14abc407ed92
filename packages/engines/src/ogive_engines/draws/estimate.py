"""Estimates that are made of draws: any, and those of a sampler."""

import itertools
import math
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from typing import Any, ClassVar, NamedTuple, Self

import numpy as np

from ogive.arrays import Array, Matrix
from ogive.engines import Estimate, central_levels, draw_quantiles
from ogive.results import Needs

ENTRIES_AT_ONCE = 500_000


def spaced(count: int, most: int) -> Array:
    return np.linspace(0, count - 1, min(count, most)).astype(int)


class Diagnostic(NamedTuple):
    """For a coefficient, or the worst over some coefficients of a penalised term or its sp."""

    parameter: str
    name: str
    r_hat: float
    ess_bulk: float
    ess_tail: float


@dataclass(frozen=True, eq=False, kw_only=True)
class DrawsEstimate(Estimate):
    """`coefficients` is the mean of the draws, and `loglik` the log-likelihood there."""

    has_spread = True
    by_draw: ClassVar[tuple[str, ...]] = ("draws",)
    """The fields whose first axes are (chain, draw)."""

    draws: Array
    """With shape (chain, draw, coefficient)."""
    dense_size: int
    """How many of `index` belong to dense terms."""

    @property
    def width(self) -> int:
        return self.dense_size

    def thinned(self, count: int | None) -> Self:
        """With evenly spaced draws: at most `count` in all, but one of each chain at least."""
        chains, length, _ = self.draws.shape
        if count is None or count >= chains * length:
            return self
        each = max(count // chains, 1)
        kept = np.arange(each) * length // each
        return replace(self, **{name: getattr(self, name)[:, kept] for name in self.by_draw})

    def usual_draws(self) -> int:
        return math.prod(self.draws.shape[:2])

    def draw(self, count: int, rng: np.random.Generator) -> Array:
        """Its own draws, thinned."""
        return self.thinned(count).draws

    def by_coefficient(self) -> Array:
        """The draws of all chains, with shape (coefficient, draw)."""
        return np.ascontiguousarray(self.draws.reshape(self.usual_draws(), -1).T)

    def deviations(self, matrix: Matrix) -> Iterator[Array]:
        """Draws of `matrix @ coefficients` about their mean, for a few rows at a time."""
        centred = self.by_coefficient() - self.coefficients[:, None]
        length = max(ENTRIES_AT_ONCE // self.usual_draws(), 1)
        for first in range(0, max(matrix.shape[0], 1), length):
            yield matrix[first : first + length] @ centred

    def covariance_root(self, matrix: Matrix) -> Array:
        return np.vstack(list(self.deviations(matrix))).T / np.sqrt(self.usual_draws() - 1)

    def standard_errors(self, matrix: Matrix) -> Array:
        return np.concatenate([part.std(axis=1, ddof=1) for part in self.deviations(matrix)])

    def reach(self, matrix: Matrix, level: float) -> Array:
        levels = central_levels(level)
        return np.hstack([draw_quantiles(part, levels) for part in self.deviations(matrix)])


@dataclass(frozen=True, eq=False, kw_only=True)
class Sampled(DrawsEstimate):
    """Draws from the posterior. Each smooth has its median sp and mean edf, and no test."""

    kind = "sampled"
    by_draw = ("draws", "sp_draws", "logliks")

    sp_draws: Array
    """With shape (chain, draw, smoothing parameter), in the order of `smooths`."""
    logliks: Array
    """With shape (chain, draw), and multiplied by the family's learning rate."""
    diagnostics: tuple[tuple[Any, ...], ...]
    """The fields of each `Diagnostic`."""
    acceptance: dict[str, float]
    """The mean acceptance probability of each update."""
    fallbacks: dict[str, int]
    """How often each kind of numerical trouble was met after the warm-up."""
    checkpoint: dict[str, Any] = field(default_factory=dict)
    """What the engine needs to continue the run."""

    def sp_by_smooth(self, count: int | None = None) -> dict[tuple[str, str], Array]:
        kept = self.thinned(count).sp_draws
        ends = itertools.accumulate(len(smooth.sp) for smooth in self.smooths)
        return {
            (smooth.parameter, smooth.label): kept[:, :, end - len(smooth.sp) : end]
            for smooth, end in zip(self.smooths, ends, strict=True)
        }


needs_draws = Needs(
    "posterior draws",
    'Fit with engine="mcmc" or "nuts", or compare fits by aic() or bic().',
    Sampled,
)
