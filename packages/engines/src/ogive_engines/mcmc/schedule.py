"""Decides which update each term gets, and lines them up for core's loop."""

import functools
from collections.abc import Callable, Mapping
from typing import Any

import numpy as np

from ogive.arrays import Array
from ogive.engines import Update
from ogive.errors import OgiveError, check_choice
from ogive.models import Block, Posterior
from ogive_engines.mcmc.chain import Chain
from ogive_engines.mcmc.dynamics import Dynamics
from ogive_engines.mcmc.hmc import hmc
from ogive_engines.mcmc.iwls import gibbs, is_conjugate, iwls
from ogive_engines.mcmc.noncentred import update_noncentred
from ogive_engines.mcmc.nuts import nuts
from ogive_engines.mcmc.preconditioner import Centre, Preconditioner, expand, full_gradient
from ogive_engines.mcmc.random_walk import random_walk
from ogive_engines.mcmc.scale_mixtures import rescale
from ogive_engines.mcmc.slice_sampling import slice_update
from ogive_engines.mcmc.variances import update_variances
from ogive_engines.sampling import Priors

JOINT: dict[str, Callable[[Dynamics], None]] = {"hmc": hmc, "nuts": nuts}
SINGLE = {"iwls": iwls, "gibbs": gibbs, "slice": slice_update, "random_walk": random_walk}
SWEEPS_PER_VARIANCE_DRAW = 10


def check_updates(updates: Any) -> None:
    for name in updates.values() if isinstance(updates, Mapping) else [updates]:
        check_choice("update", name or "hmc", ["hmc", *SINGLE])


class Schedule:
    """Terms with an update of their own come one by one. All others move together."""

    def __init__(
        self, priors: Priors, posterior: Posterior, updates: Any, joint: str, mode: Array, sp: Array
    ) -> None:
        self.priors, self.likelihood, self.move = priors, posterior.likelihood, JOINT[joint]
        self.steps: list[tuple[Block, Update[Chain]]] = []
        together = []
        for summand in posterior.model.summands:
            name = priors.pick(updates, summand.parameter, summand.term.label)
            if name not in SINGLE:
                together.append(summand.columns)
                continue
            for block in posterior.blocks([(summand.columns,)]):
                at_mode = expand(posterior.likelihood, block, mode)
                if name == "gibbs" and not is_conjugate(posterior.likelihood, at_mode, mode, sp):
                    raise OgiveError(
                        f"The conditional posterior of {summand.term.label} in {summand.parameter} "
                        "is not Gaussian, so it has no Gibbs update. Use 'iwls' for it."
                    )
                update = functools.partial(SINGLE[name], at_mode=at_mode)
                self.steps += [(block, guarded(update)), (block, update_variances)]

        coupled = posterior.likelihood.coupled(mode)
        self.groups = posterior.blocks(
            tuple(t for t in terms if t in together) for terms in coupled
        )
        self.alone = not self.steps
        self.recentre(Centre(mode, full_gradient(self.likelihood, posterior.everything, mode), sp))
        if self.groups:
            block = posterior.block(together)
            self.steps += [(block, self.refresh_variances), (block, guarded(self.update_together))]

    def recentre(self, centre: Centre) -> None:
        self.preconditioner = Preconditioner(
            self.priors, self.likelihood, self.groups, self.alone, centre
        )

    def refresh_variances(self, chain: Chain, block: Block) -> None:
        """`update_noncentred` does most of this, but not for sparse, constrained or lasso terms."""
        needed = block.inequalities.size or any(
            prior.penalty.is_sparse or prior.penalty.has_latent for prior in block.priors
        )
        if needed or chain.sweep % SWEEPS_PER_VARIANCE_DRAW == 0:
            update_variances(chain, block)

    def update_together(self, chain: Chain, block: Block) -> None:
        preconditioner = self.preconditioner
        gaussian = preconditioner.gaussian(chain, block)
        if preconditioner.marginals:
            gaussian = update_noncentred(chain, block, gaussian, preconditioner.marginals)
        gaussian = preconditioner.keep(chain, rescale(chain, block, gaussian))
        self.move(Dynamics(chain, block, gaussian))


def guarded(update: Update[Chain]) -> Update[Chain]:
    """A proposal that cannot be computed is refused, and counted."""

    def attempt(chain: Chain, block: Block) -> None:
        try:
            update(chain, block)
        except np.linalg.LinAlgError:
            chain.fall_back("curvatures that were not positive")

    return attempt
