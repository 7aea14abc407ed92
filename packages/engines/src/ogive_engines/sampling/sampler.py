"""The base of engines that draw from the posterior."""

import dataclasses
import math
from abc import abstractmethod
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from ogive.arrays import Array
from ogive.engines import Engine, Estimate, Newton, Quadratic, Run, Smooth, Working
from ogive.errors import check_count
from ogive.models import Posterior
from ogive_engines.draws.estimate import Sampled, spaced
from ogive_engines.sampling.diagnostics import diagnose, judge
from ogive_engines.sampling.priors import Priors

DRAWS_FOR_EDF = 20
DRAWS_FOR_VARIATION = 400
FEWEST_DRAWS = 8


@dataclass(frozen=True)
class Chains:
    """A sampler's output. The fields are those of `Sampled`; `logliks` are computed if absent."""

    draws: Array
    sp_draws: Array
    logliks: Array | None = None
    acceptance: dict[str, float] = field(default_factory=dict)
    fallbacks: dict[str, int] = field(default_factory=dict)
    checkpoint: dict[str, Any] = field(default_factory=dict)


class Sampler(Engine):
    """Each chain keeps `draws` draws, one in every `thin`, after `warmup` that it discards."""

    integrates = True
    example = {"chains": 2, "draws": 300, "warmup": 60}

    def __init__(
        self,
        *,
        chains: int = 4,
        draws: int = 1000,
        warmup: int = 200,
        thin: int = 1,
        variance_prior: Any = None,
        linear_sd: Any = None,
    ) -> None:
        check_count("chains", chains)
        check_count("draws", draws, FEWEST_DRAWS)
        check_count("warmup", warmup, 0)
        check_count("thin", thin)
        self.chains, self.draws, self.warmup, self.thin = chains, draws, warmup, thin
        self.variance_prior, self.linear_sd = variance_prior, linear_sd

    @abstractmethod
    def sample(self, priors: Priors, mode: Estimate, run: Run) -> Chains:
        """Draw from `priors.posterior` under `priors`, starting near the `mode`.

        Aliased coefficients stay zero, and a penalty with `sp` or `df` keeps the mode's sp.
        """

    def estimate(self, posterior: Posterior, start: Estimate | None, run: Run) -> Sampled:
        priors = Priors(posterior, self.variance_prior, self.linear_sd)
        mode = Newton().estimate(priors.applied(), start, run)
        chains = self.sample(priors, mode, run)
        draws, sp_draws, logliks = chains.draws, chains.sp_draws, chains.logliks
        if logliks is None:
            logliks = np.apply_along_axis(posterior.likelihood.value, 2, draws)
        mean = draws.mean(axis=(0, 1))
        smooths = average_smooths(posterior, mean, sp_draws.reshape(logliks.size, -1))
        shrunk = sum(
            p.penalty.size - s.edf
            for p, s in zip(posterior.everything.priors, smooths, strict=True)
        )
        diagnostics = diagnose(posterior, draws, sp_draws, logliks)
        converged, notes = judge(diagnostics, chains.fallbacks, logliks.size * self.thin)
        return Sampled(
            **vars(dataclasses.replace(chains, logliks=logliks)),
            coefficients=mean,
            index=mode.index,
            dense_size=mode.width,
            smooths=smooths,
            edf=float(len(mode.index) - shrunk),
            loglik=posterior.likelihood.value(mean),
            converged=converged,
            iterations=self.warmup + logliks.shape[1] * self.thin,
            method=f"{self.name}, {logliks.shape[0]} x {logliks.shape[1]:,} draws",
            notes=tuple(notes),
            diagnostics=tuple(map(tuple, diagnostics)),
        )


def average_smooths(posterior: Posterior, mean: Array, sp_draws: Array) -> tuple[Smooth, ...]:
    block = posterior.everything
    if not block.priors:
        return ()
    quadratic = Quadratic.at(posterior.likelihood, block, mean)
    workings = (Working(quadratic, sp) for sp in sp_draws[spaced(len(sp_draws), DRAWS_FOR_EDF)])
    shrunk = np.mean(
        [[working.shrunk(prior) for prior in block.priors] for working in workings], axis=0
    )
    smooths = []
    for prior, taken in zip(block.priors, shrunk, strict=True):
        penalty, own = prior.penalty, sp_draws[:, prior.sp]
        variations = [penalty.describe(sp) for sp in own[spaced(len(own), DRAWS_FOR_VARIATION)]]
        variation = {name: float(np.mean([v[name] for v in variations])) for name in variations[0]}
        sp = tuple(np.median(own, axis=0).tolist())
        edf = float(penalty.nullity + penalty.rank - taken)
        smooths.append(
            Smooth(prior.parameter, penalty.label, sp, edf, math.nan, math.nan, math.nan, variation)
        )
    return tuple(smooths)
