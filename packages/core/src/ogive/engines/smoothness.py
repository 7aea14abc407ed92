"""Chooses smoothing parameters on a block's quadratic model, without touching the rows.

At its optimum each criterion balances two positive amounts per penalty: the flexibility that more
smoothing would save, and the fit that it would cost. Their ratio is the Fellner-Schall update
(Wood and Fasiolo, 2017). Dividing its logarithm by its own slope makes that a Newton step, which
matters where a smooth tends to a straight line and the plain update crawls.
"""

import math
from dataclasses import dataclass

import numpy as np

from ogive.arrays import Array
from ogive.engines.quadratic import Quadratic
from ogive.engines.search import Search
from ogive.models import Block, Prior

CRITERIA = ("reml", "aicc", "aic", "bic")
START = 0.03
"""The first smoothing parameters, relative to each term's own information. A start that is too
smooth can hide a wiggly effect for good."""
LEAST_FLEXIBILITY = 1e-4
"""A penalty that leaves fewer degrees of freedom than this has done all that it can."""
LARGEST_STEP = 4.0
NEARLY_STRAIGHT = 0.1
SETTLED = 0.3
MOST_ROUNDS = 25


@dataclass(frozen=True)
class Balance:
    flexibility: float
    """The degrees of freedom beyond the penalty's null space."""
    saving: float
    cost: float
    slope: float
    """Of log(cost / saving), by the logarithm of the smoothing parameter."""

    def step(self) -> float:
        if self.flexibility < 1e-6 * LEAST_FLEXIBILITY:
            return 0.0
        ratio = max(self.saving, 1e-300) / self.cost if self.cost > 1e-300 else math.inf
        least_slope = 0.05 if self.flexibility > NEARLY_STRAIGHT else 0.003
        step = math.log(ratio) / max(self.slope, least_slope)
        return min(step, max(math.log(self.flexibility / LEAST_FLEXIBILITY), 0))


class Working:
    """The posterior of a quadratic model at given smoothing parameters."""

    def __init__(self, quadratic: Quadratic, sp: Array) -> None:
        self.quadratic, self.sp = quadratic, sp
        self.covariance = quadratic.factor(sp).inverse()
        self.mode = quadratic.coefficients + self.covariance @ quadratic.slope(sp)

    def reml(self, prior: Prior, price: float = 1.0) -> Balance:
        """Also the balance for a given df, in which the cost is that df."""
        own, penalty = prior.columns, self.sp[prior.number] * prior.matrix
        covariance, coefficients = self.covariance[own, own], self.mode[own]
        shrinkage = covariance @ penalty
        shrunk = float(shrinkage.trace())
        flexibility = max(prior.penalty.rank - shrunk, 1e-300)
        slope = (shrunk - float(np.vdot(shrinkage, shrinkage.T))) / flexibility
        if prior.penalty.df is not None:
            wanted = prior.penalty.df - (len(penalty) - prior.penalty.rank)
            # As odds, the degrees of freedom are about linear in log sp at both ends.
            shrunk, rank = max(shrunk, 1e-300), prior.penalty.rank
            odds, wanted_odds = flexibility / shrunk, wanted / max(rank - wanted, 1e-9)
            return Balance(flexibility, odds, wanted_odds, slope * rank / shrunk)
        pull = penalty @ coefficients
        roughness = max(float(coefficients @ pull), 1e-300)
        slope += 1 - 2 * float(pull @ covariance @ pull) / roughness
        return Balance(flexibility, price * flexibility, roughness, slope)

    def information_criterion(self, prior: Prior, price: float) -> Balance:
        """For minus twice the log-likelihood, plus `price` for each degree of freedom."""
        own, penalty = prior.columns, self.sp[prior.number] * prior.matrix
        block, columns = self.quadratic.block, self.covariance[:, own]
        sampling = columns.T @ self.quadratic.curvature @ columns @ penalty
        saved = max(float(sampling.trace()), 1e-300)
        saved_slope = 1 - 2 * float(np.vdot(sampling, penalty @ columns[own])) / saved
        pull = penalty @ self.mode[own]
        drift, bias = columns @ pull, self.covariance @ (block.penalty(self.sp) @ self.mode)
        cost = max(float(bias[own] @ pull), 1e-300)
        bend = drift @ self.quadratic.curvature @ drift - 2 * bias[own] @ penalty @ drift[own]
        slope = 1 + float(bend) / cost - saved_slope
        return Balance(self.reml(prior).flexibility, price * saved, 2 * cost, slope)


class Smoothness:
    """The update that sets a block's smoothing parameters.

    `caution` multiplies what the criterion charges for a degree of freedom.
    """

    def __init__(self, criterion: str, search: Search, caution: float) -> None:
        self.criterion, self.caution, self.nobs = criterion, caution, search.posterior.nobs
        self.further_parameters = len(search.posterior.columns_by_parameter) - 1
        count = len(search.sp)
        self.flexibility, self.floor, self.last_move = np.zeros((3, count))
        self.radius = np.full(count, np.inf)
        ranks = sum(penalty.rank for _, penalty in search.posterior.penalties)
        self.unpenalised = search.posterior.free.sum() - ranks

    def __call__(self, search: Search, block: Block) -> None:
        if not block.priors:
            return
        quadratic = search.quadratic(block)
        inherited = search.sp[block.priors[0].number] > 0
        if new := [prior for prior in block.priors if not self.floor[prior.number]]:
            self.begin(search, quadratic, new)
        priors = [prior for prior in block.priors if prior.penalty.fixed_sp is None]
        numbers = [prior.number for prior in priors]
        before = search.sp[numbers]
        if len(priors) < len(block.priors) or (new and inherited):
            self.count(Working(quadratic, search.sp), block)
        if priors:
            move = np.log(self.solve(quadratic, priors, search.sp.copy()) / before)
            search.sp[numbers] = before * np.exp(self.steady(numbers, move))

    def begin(self, search: Search, quadratic: Quadratic, priors: list[Prior]) -> None:
        balanced = search.posterior.balanced_sp(quadratic.block, quadratic.curvature)
        for prior in priors:
            number, fixed = prior.number, prior.penalty.fixed_sp
            self.floor[number] = 1e-6 * balanced[number] / self.nobs
            inherited = search.sp[number] or START * balanced[number]
            search.sp[number] = inherited if fixed is None else fixed

    def count(self, working: Working, block: Block) -> None:
        for prior in block.priors:
            self.flexibility[prior.number] = working.reml(prior).flexibility

    def solve(self, quadratic: Quadratic, priors: list[Prior], sp: Array) -> Array:
        numbers = [prior.number for prior in priors]
        radius, last = np.full(len(priors), LARGEST_STEP), np.zeros(len(priors))
        for _ in range(MOST_ROUNDS):
            working = Working(quadratic, sp)
            price = self.caution * self.price_of_flexibility()
            balances = [self.balance(working, prior, price) for prior in priors]
            self.flexibility[numbers] = [balance.flexibility for balance in balances]
            wanted = np.array([balance.step() for balance in balances])
            radius = np.where(wanted * last < 0, np.abs(last) / 2, radius)
            lowest = np.maximum(-radius, np.log(self.floor[numbers] / sp[numbers]))
            last = np.clip(wanted, np.minimum(lowest, 0), radius)
            sp[numbers] *= np.exp(last)
            # A nearly straight smooth can finish straightening in later sweeps.
            urgent = (last < 0) | (self.flexibility[numbers] > NEARLY_STRAIGHT)
            if np.abs(last[urgent]).max(initial=0) < SETTLED:
                break
        return sp[numbers]

    def balance(self, working: Working, prior: Prior, price: float) -> Balance:
        if self.criterion == "reml" or prior.penalty.df is not None:
            return working.reml(prior, price)
        return working.information_criterion(prior, price)

    def price_of_flexibility(self) -> float:
        n, edf = self.nobs, self.unpenalised + self.flexibility.sum()
        match self.criterion:
            case "reml" if self.further_parameters:
                # At the mode a scale is too small by the share of rows that the fit has used up.
                # With a constant Gaussian scale, this correction gives REML exactly.
                return n / max(n - edf + self.further_parameters, min(n, 1))
            case "aic":
                return 2.0
            case "aicc":
                return max(2 * n * (n - 1) / max(n - edf - 1, 1) ** 2, 2)
            case "bic":
                return math.log(n)
        return 1.0

    def steady(self, numbers: list[int], move: Array) -> Array:
        """Rein in a smoothing parameter that swings to and fro as the weights follow it."""
        last, size = self.last_move[numbers], np.abs(move)
        swings = (move * last < 0) & (size > np.abs(last) / 2)
        halved = np.maximum(np.abs(last), size / 2) / 2
        self.radius[numbers] = radius = np.where(swings, halved, 1.3 * self.radius[numbers])
        self.last_move[numbers] = move = np.clip(move, -radius, radius)
        return move
