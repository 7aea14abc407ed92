"""Runs the chains side by side: the warm-up, the draws, and the continuation of an earlier run."""

import contextlib
import copy
import math
import time
from collections.abc import Callable

import numpy as np

from ogive.arrays import Array
from ogive.errors import OgiveError
from ogive_engines.draws.estimate import Sampled
from ogive_engines.mcmc.chain import Chain
from ogive_engines.mcmc.parallel_chains import ChainJob, Mapper, advance
from ogive_engines.mcmc.preconditioner import Centre, full_gradient
from ogive_engines.mcmc.schedule import Schedule

WARMUP_STAGES = (0.15, 0.2, 0.3, 0.35)
"""The shares of the warm-up. The approximation is refitted after each but the first and last."""
VISITS_PER_STAGE = 10
SECONDS_PER_ROUND = 0.6


class Runner:
    def __init__(
        self, chains: list[Chain], schedule: Schedule, tick: Callable[[], object], mapper: Mapper
    ) -> None:
        self.chains, self.schedule, self.tick, self.mapper = chains, schedule, tick, mapper
        self.sweeps_per_round = 1

    def draw(self, count: int, thin: int) -> list[Array]:
        """The coefficients, the smoothing parameters and the log-likelihood, by chain and draw.

        The chains meet about twice a second, so that progress shows and Ctrl-C is heard.
        """
        first, done = self.chains[0], 0
        shapes = first.coefficients.shape, first.sp.shape, ()
        arrays = [np.empty((len(self.chains), count, *shape)) for shape in shapes]
        while done < count:
            start = time.perf_counter()
            length = min(math.ceil(self.sweeps_per_round / thin), count - done)
            jobs = [ChainJob(chain, self.schedule, length, thin) for chain in self.chains]
            for number, (state, parts) in enumerate(self.mapper(advance, jobs)):
                vars(self.chains[number]).update(state)
                for array, part in zip(arrays, parts, strict=True):
                    array[number, done : done + length] = part
            for _ in range(length * thin):
                self.tick()
            done += length
            speedup = min(SECONDS_PER_ROUND / (time.perf_counter() - start), 10)
            self.sweeps_per_round = math.ceil(length * thin * speedup)
        return arrays

    def scatter(self) -> None:
        """Start each chain at a draw from the approximation, so that R-hat can tell them apart."""
        preconditioner, (block, _) = self.schedule.preconditioner, self.schedule.steps[-1]
        for chain in self.chains if self.schedule.groups else []:
            chain.sp = chain.sp.copy()
            for marginal in preconditioner.marginals:
                chain.sp[marginal.place] = math.exp(marginal.draw(chain.rng))
            with contextlib.suppress(np.linalg.LinAlgError):
                gaussian = preconditioner.gaussian(chain, block)
                trial = gaussian.coefficients(gaussian.noise(chain.rng), chain.coefficients)
                loglik = chain.loglik_at(trial, block)
                # Far down a cliff that the approximation does not see, a chain would be stuck.
                before = gaussian.remainder(chain.coefficients, chain.loglik)
                if before - gaussian.remainder(trial, loglik) < 5 + len(block.index) / 10:
                    chain.coefficients, chain.loglik = trial, loglik

    def warm_up(self, count: int) -> None:
        self.scatter()
        lengths = np.diff(np.round(count * np.cumsum([0, *WARMUP_STAGES]))).astype(int)
        for stage, length in enumerate(lengths.tolist()):
            draws, sp_draws, _ = self.draw(length, 1)
            if 0 < stage < len(lengths) - 1 and length >= VISITS_PER_STAGE:
                self.learn(draws, sp_draws)
        for chain in self.chains:
            chain.warming_up = False

    def learn(self, draws: Array, sp_draws: Array) -> None:
        schedule, everything = self.schedule, self.chains[0].posterior.everything
        visits = np.concatenate(draws[:, :: draws.shape[1] // VISITS_PER_STAGE])
        gradient = np.mean([full_gradient(schedule.likelihood, everything, at) for at in visits], 0)
        sp = np.median(np.concatenate(sp_draws), axis=0)
        with contextlib.suppress(np.linalg.LinAlgError):
            schedule.recentre(Centre(visits.mean(axis=0), gradient, sp))
        for chain in self.chains:
            chain.retune()

    def restore(self, earlier: Sampled) -> None:
        checkpoint, first = copy.deepcopy(earlier.checkpoint), self.chains[0]
        last, likelihood = earlier.draws[0, -1], first.priors.posterior.likelihood
        if last.shape != first.coefficients.shape or not np.isclose(
            likelihood.value(last), earlier.logliks[0, -1], 1e-9, 0
        ):
            raise OgiveError("resume needs the same formulas, family and data as the earlier fit.")
        self.schedule.recentre(Centre(*checkpoint["centre"]))
        for number, chain in enumerate(self.chains):
            vars(chain).update(checkpoint["chains"][number], warming_up=False)
            chain.rng.bit_generator.state = checkpoint["generators"][number]
            chain.coefficients, chain.sp = earlier.draws[number, -1], earlier.sp_draws[number, -1]
            chain.loglik = chain.posterior.likelihood.value(chain.coefficients)
