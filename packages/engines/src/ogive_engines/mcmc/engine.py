"""The engines mcmc and nuts."""

import copy
import functools
from collections import Counter
from typing import Any

import numpy as np

from ogive.engines import Estimate, Run
from ogive.errors import OgiveError
from ogive.executors import delegate
from ogive.models import Posterior
from ogive.progress import progress_bar
from ogive_engines.draws.estimate import Sampled
from ogive_engines.mcmc.chain import Chain
from ogive_engines.mcmc.parallel_chains import choose_mapper
from ogive_engines.mcmc.runner import Runner
from ogive_engines.mcmc.schedule import Schedule, check_updates
from ogive_engines.sampling import Chains, Priors, Sampler

CHAIN_FIELDS = ("sweep", "tuning", "acceptance", "fallbacks")
OPTIONS = ("chains", "warmup", "thin", "variance_prior", "linear_sd", "updates")


class MCMC(Sampler):
    """`updates` is one name, or a dict by parameter or by term. `resume` is a fit to add draws to;
    its other options are kept."""

    joint = "hmc"
    out_of_core = True

    def __init__(
        self,
        *,
        chains: int = 4,
        draws: int = 1000,
        warmup: int = 200,
        thin: int = 1,
        variance_prior: Any = None,
        linear_sd: Any = None,
        updates: Any = None,
        resume: Any = None,
    ) -> None:
        priors = {"variance_prior": variance_prior, "linear_sd": linear_sd}
        super().__init__(chains=chains, draws=draws, warmup=warmup, thin=thin, **priors)
        check_updates(updates)
        self.updates, self.earlier = updates, getattr(resume, "estimate", None)
        if resume is not None:
            if not (isinstance(self.earlier, Sampled) and self.name in self.earlier.checkpoint):
                raise OgiveError(f"resume must be a fit that the engine {self.name} made.")
            vars(self).update(self.earlier.checkpoint[self.name])

    def sample(self, priors: Priors, mode: Estimate, run: Run) -> Chains:
        posterior, sp = priors.applied(), mode.sp
        schedule = Schedule(priors, posterior, self.updates, self.joint, mode.coefficients, sp)
        loglik = posterior.likelihood.value(mode.coefficients)
        chains = [
            Chain(forked(posterior), mode.coefficients, sp, loglik, priors, rng)
            for rng in run.rng.spawn(self.chains)
        ]
        total = self.draws * self.thin + (0 if self.earlier else self.warmup)
        with (
            progress_bar(run.progress, self.name, total) as tick,
            choose_mapper(posterior.likelihood.rows, self.chains, self.chains * total) as own,
        ):
            mapper = functools.partial(delegate, otherwise=own)
            # On data in partitions, every pass has all the workers to itself.
            runner = Runner(
                chains, schedule, tick, mapper if posterior.likelihood.in_memory else map
            )
            if self.earlier:
                runner.restore(self.earlier)
            else:
                runner.warm_up(self.warmup)
            arrays = runner.draw(self.draws, self.thin)
        if self.earlier:
            before = self.earlier.draws, self.earlier.sp_draws, self.earlier.logliks
            arrays = [np.concatenate(pair, axis=1) for pair in zip(before, arrays, strict=True)]
        checkpoint = {
            self.name: {name: getattr(self, name) for name in OPTIONS},
            "centre": tuple(schedule.preconditioner.centre),
            "chains": [{name: getattr(chain, name) for name in CHAIN_FIELDS} for chain in chains],
            "generators": [chain.rng.bit_generator.state for chain in chains],
        }
        acceptance = {
            name: float(
                np.divide(*np.sum([chain.acceptance.get(name, (0, 0)) for chain in chains], axis=0))
            )
            for name in chains[0].acceptance
        }
        fallbacks = dict(sum((Counter(chain.fallbacks) for chain in chains), Counter[str]()))
        return Chains(arrays[0], arrays[1], arrays[2], acceptance, fallbacks, checkpoint)


class NUTS(MCMC):
    """The same, with trajectories that find their own length."""

    joint = "nuts"


def forked(posterior: Posterior) -> Posterior:
    twin = copy.copy(posterior)
    twin.likelihood = posterior.likelihood.fork()
    return twin
