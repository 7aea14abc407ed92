"""Chooses smoothing parameters on a block's quadratic model, without touching the rows."""

import math

import numpy as np

from ogive.arrays import Array
from ogive.engines.balance import NEARLY_STRAIGHT, Working
from ogive.engines.marginal import Marginalise
from ogive.engines.quadratic import Quadratic
from ogive.engines.reweighting import reweigh
from ogive.engines.search import Search
from ogive.engines.skewness import Skewness
from ogive.models import Block, Prior
from ogive.terms import Lasso

CRITERIA = ("reml", "aicc", "aic", "bic")
START = 0.03
"""The first smoothing parameters, relative to each term's own information. A start that is too
smooth can hide a wiggly effect for good."""
LARGEST_STEP = 4.0
SETTLED = 0.3
MOST_ROUNDS = 25


class Smoothness:
    """The update that sets a block's smoothing parameters.

    `caution` multiplies what the criterion charges for a smooth's degree of freedom.
    """

    def __init__(self, criterion: str, search: Search, caution: float) -> None:
        posterior = search.posterior
        self.criterion, self.caution, self.nobs = criterion, caution, posterior.nobs
        self.further_parameters = len(posterior.terms_by_parameter) - 1
        self.flexibility = np.zeros(len(posterior.penalties))
        self.floor, self.last_move = np.zeros((2, len(search.sp)))
        self.radius = np.full(len(search.sp), np.inf)
        self.unpenalised = posterior.everything.unpenalised
        self.marginalise = Marginalise(posterior, self.flexibility)
        self.skewness = Skewness(posterior)
        self.growth: dict[int, float] = {}

    def __call__(self, search: Search, block: Block) -> None:
        if not block.priors:
            return
        quadratic = search.quadratic(block)
        inherited = search.sp[block.priors[0].sp].any()
        new = [prior for prior in block.priors if not self.floor[prior.sp.start]]
        for prior in new:
            self.begin(search, quadratic, prior)
        priors = [prior for prior in block.priors if prior.penalty.fixed_sp is None]
        if len(priors) < len(block.priors) or (new and inherited):
            self.count(Working(quadratic, search.sp), block)
        if priors:
            if self.criterion == "reml":
                self.growth |= self.skewness.growth(search, block)
            places = np.concatenate([np.arange(prior.sp.start, prior.sp.stop) for prior in priors])
            move = np.log(self.solve(quadratic, priors, places, search.sp) / search.sp[places])
            search.sp[places] *= np.exp(self.steady(places, move))

    def begin(self, search: Search, quadratic: Quadratic, prior: Prior) -> None:
        start = search.posterior.balanced_sp(prior, quadratic.curvature, START)
        self.floor[prior.sp] = 1e-5 * start / self.nobs
        if prior.penalty.fixed_sp is not None:
            search.sp[prior.sp] = prior.penalty.fixed_sp
        elif not search.sp[prior.sp].any():
            search.sp[prior.sp] = start

    def count(self, working: Working, block: Block) -> None:
        for prior in block.priors:
            self.flexibility[prior.number] = prior.penalty.rank - working.shrunk(prior)

    def solve(self, quadratic: Quadratic, priors: list[Prior], places: Array, sp: Array) -> Array:
        sp, radius, last = sp.copy(), np.full(len(places), LARGEST_STEP), np.zeros(len(places))
        for _ in range(MOST_ROUNDS):
            working, price = Working(quadratic, sp), self.price_of_flexibility()
            proposals, unrest = zip(*(self.propose(working, p, price) for p in priors), strict=True)
            wanted = np.log(np.maximum(np.concatenate(proposals), self.floor[places]) / sp[places])
            radius = np.where(wanted * last < 0, np.abs(last) / 2, radius)
            last = wanted.clip(-radius, radius)
            sp[places] *= np.exp(last)
            if min(max(unrest), np.abs(last).max()) < SETTLED:
                break
        return sp[places]

    def propose(self, working: Working, prior: Prior, price: float) -> tuple[Array, float]:
        """A penalty's next smoothing parameters, and the largest step that cannot wait."""
        penalty, sp = prior.penalty, working.sp[prior.sp]
        price *= 1 / self.growth.get(prior.number, 1.0) if penalty.is_sparse else self.caution
        own = penalty.propose(
            sp,
            working.covariance(prior),
            working.mode[prior.columns],
            price if self.criterion == "reml" else 1,
        )
        if own is not None:
            self.flexibility[prior.number] = penalty.rank - working.shrunk(prior)
            return own, np.abs(np.log(own / sp)).max()
        if penalty.df is not None:
            balances = [working.given_df(prior)]
        else:
            weigh = working.reml if self.criterion == "reml" else working.information_criterion
            if self.criterion == "reml" and isinstance(penalty, Lasso):
                # REML would let a few large coefficients set λ, and leave the rest unshrunk.
                weigh, price = working.information_criterion, self.caution * math.log(self.nobs)
            balances = [weigh(prior, component, price) for component in penalty.components(sp)]
        self.flexibility[prior.number] = sum(balance.flexibility for balance in balances)
        steps = [min(max(balance.step(), -LARGEST_STEP), LARGEST_STEP) for balance in balances]
        # A nearly straight smooth can finish straightening in later sweeps.
        unrest = max(
            abs(step) if balance.flexibility > NEARLY_STRAIGHT else -step
            for step, balance in zip(steps, balances, strict=True)
        )
        if isinstance(penalty, Lasso):
            moved = reweigh(working, prior, penalty, steps[0])
            return moved, np.abs(np.log(moved / sp)).max()
        return sp * np.exp(steps), unrest

    def price_of_flexibility(self) -> float:
        n, edf = self.nobs, self.unpenalised + self.flexibility.sum()
        match self.criterion:
            case "reml" if self.further_parameters:
                # At the mode a scale is too small by the share of rows used up by terms that are
                # not integrated out. With a constant Gaussian scale, this gives REML exactly.
                remaining = n - self.marginalise.integrated()
                return max(remaining / max(n - edf + self.further_parameters, min(n, 1)), 1)
            case "aic":
                return 2.0
            case "aicc":
                return max(2 * n * (n - 1) / max(n - edf - 1, 1) ** 2, 2)
            case "bic":
                return math.log(n)
        return 1.0

    def steady(self, places: Array, move: Array) -> Array:
        """Rein in a smoothing parameter that swings to and fro as the weights follow it."""
        last, size = self.last_move[places], np.abs(move)
        swings = (move * last < 0) & (size > np.abs(last) / 2)
        halved = np.maximum(np.abs(last), size / 2) / 2
        self.radius[places] = radius = np.where(swings, halved, 1.3 * self.radius[places])
        self.last_move[places] = move = move.clip(-radius, radius)
        return move
