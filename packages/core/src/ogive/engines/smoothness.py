"""Proposes smoothing parameters on a block's quadratic model, without touching the rows."""

import math

import numpy as np

from ogive.arrays import Array
from ogive.engines.fellner_schall import LARGEST_STEP, NEARLY_STRAIGHT, Balance, Integral, Working
from ogive.engines.marginal import MarginalLikelihood
from ogive.engines.quadratic import Quadratic
from ogive.engines.search import Search
from ogive.models import Block, Prior, positions

MARGINAL = ("reml", "ml")
CRITERIA = (*MARGINAL, "aicc", "aic", "bic")
START = 0.03
"""The first smoothing parameters, relative to each term's own information. A start that is too
smooth can hide a wiggly effect for good."""
SETTLED = 0.3
MOST_ROUNDS = 25


class Smoothness:
    """The update that sets a block's smoothing parameters."""

    def __init__(self, criterion: str, search: Search, marginal: MarginalLikelihood) -> None:
        posterior = search.posterior
        self.criterion, self.marginal, self.nobs = criterion, marginal, posterior.nobs
        self.flexibility = np.zeros(len(posterior.penalties))
        self.distances: dict[Block, float] = {}
        """From the optimum, before the update: squared, and in standard errors."""
        self.radius, self.moved = np.inf, 0.0
        self.floor = np.zeros(len(search.sp))
        self.unpenalised = posterior.everything.unpenalised
        self.by_marginal = np.zeros(len(search.sp), bool)
        for prior in posterior.everything.priors:
            penalty = prior.penalty
            self.by_marginal[prior.sp] = penalty.is_chosen and (
                penalty.is_random or criterion in MARGINAL
            )

    @property
    def edf(self) -> float:
        return self.unpenalised + self.flexibility.sum()

    def distance(self, search: Search) -> float:
        """g'H⁻¹g, for the gradient g in the coefficients and the smoothing parameters.

        Latent ones have no such gradient. Their distance is the move that their update asks for.
        """
        gains = ((self.distances.get(g, np.inf), search.measured[g].gain) for g in search.groups)
        return sum(before if before < np.inf else after for before, after in gains)

    def adapt_radius(self, refused: bool) -> None:
        """The trust region of a sweep's move in the log smoothing parameters."""
        self.radius = max(min(self.moved, self.radius) / 4, SETTLED) if refused else 2 * self.radius
        self.moved = 0.0

    def __call__(self, search: Search, block: Block) -> None:
        if not block.priors:
            return
        quadratic = search.adjusted(block)
        inherited = search.sp[block.priors[0].sp].any()
        new = [prior for prior in block.priors if not self.floor[prior.sp.start]]
        for prior in new:
            self.begin(search, quadratic, prior)
            search.steps.pop(block, None)
        priors = [prior for prior in block.priors if prior.penalty.fixed_sp is None]
        if len(priors) < len(block.priors) or (new and inherited):
            working = Working(quadratic, search.sp)
            for prior in block.priors:
                self.flexibility[prior.number] = prior.penalty.rank - working.shrunk(prior)
        if priors:
            integral = self.marginal.integrals.get(block)
            unsettled = search.step(block).gain
            search.sp, gain = self.solve(quadratic, priors, search.sp, integral)
            self.distances[block] = unsettled + gain
            search.steps.pop(block, None)

    def begin(self, search: Search, quadratic: Quadratic, prior: Prior) -> None:
        start = search.posterior.balanced_sp(prior, quadratic.curvature, START)
        self.floor[prior.sp] = 1e-5 * start / self.nobs
        if prior.penalty.fixed_sp is not None:
            search.sp[prior.sp] = prior.penalty.fixed_sp
        elif not search.sp[prior.sp].any():
            search.sp[prior.sp] = start

    def solve(
        self, quadratic: Quadratic, priors: list[Prior], sp: Array, integral: Integral | None
    ) -> tuple[Array, float]:
        """Better smoothing parameters, and how far the present ones are from the best."""
        places = positions(range(prior.sp.start, prior.sp.stop) for prior in priors)
        sp, radius, last = sp.copy(), np.full(len(places), LARGEST_STEP), np.zeros(len(places))
        distances, moved = [], np.zeros(len(places))
        reach = np.where(self.by_marginal[places], self.radius, np.inf)
        # The moments from quadrature hold only at the smoothing parameters that gave them.
        for _ in range(1 if integral and integral.moments else MOST_ROUNDS):
            workings = Working(quadratic, sp), Working(quadratic, sp, integral)
            proposals, unrest, gains = zip(
                *(self.propose(workings[int(self.by_marginal[p.sp.start])], p) for p in priors),
                strict=True,
            )
            distances.append(sum(gains))
            wanted = np.log(np.maximum(np.concatenate(proposals), self.floor[places]) / sp[places])
            radius = np.where(wanted * last < 0, np.abs(last) / 2, radius)
            last = np.maximum(wanted, -np.minimum(radius, reach + moved))
            last = np.minimum(last, np.minimum(radius, reach - moved))
            moved += last
            sp[places] *= np.exp(last)
            if min(max(unrest), np.abs(last).max()) < SETTLED:
                break
        self.moved = max(self.moved, np.abs(moved).max())
        return sp, distances[0]

    def propose(self, working: Working, prior: Prior) -> tuple[Array, float, float]:
        """A penalty's next smoothing parameters, the largest urgent step, and the distance."""
        penalty, sp = prior.penalty, working.sp[prior.sp]
        if penalty.df is not None:
            balances = [working.given_df(prior)]
        elif self.by_marginal[prior.sp.start]:
            left, right = working.scatter[0][prior.columns], working.scatter[1][prior.columns]
            if own := penalty.propose(
                sp, working.covariance(prior), left, right, working.weak(prior)
            ):
                self.flexibility[prior.number] = penalty.rank - working.shrunk(prior)
                return own[0], np.abs(np.log(own[0] / sp)).max(), own[1]
            balances = working.marginal(prior)
        else:
            weigh, per_df = working.information_criterion, self.deviance_per_df()
            balances = [weigh(prior, part, per_df) for part in penalty.components(sp)]
        self.flexibility[prior.number] = sum(balance.flexibility for balance in balances)
        steps = [balance.step() for balance in balances]
        moved = penalty.stepped(sp, steps, lambda: working.profiled(prior))
        if penalty.has_latent:
            return moved, np.abs(np.log(moved / sp)).max(), np.inf
        # A nearly straight smooth can finish straightening in later sweeps.
        unrest = max(
            abs(step) if balance.flexibility > NEARLY_STRAIGHT else -step
            for step, balance in zip(steps, balances, strict=True)
        )
        at_floor = min(steps) < 0 and any(sp <= 1.01 * self.floor[prior.sp])
        return moved, unrest, 0.0 if at_floor else sum(map(Balance.gain, balances, steps))

    def deviance_per_df(self) -> float:
        """The criterion's multiple of the edf; the BIC's where V cannot choose a penalty."""
        n = self.nobs
        if self.criterion == "aicc":
            return max(2 * n * (n - 1) / max(n - self.edf - 1, 1) ** 2, 2)
        return 2.0 if self.criterion == "aic" else math.log(n)
