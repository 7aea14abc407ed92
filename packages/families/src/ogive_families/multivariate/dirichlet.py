"""The Dirichlet distribution, for shares that add up to one."""

import itertools
from collections.abc import Sequence

import numpy as np
from scipy import special

import ogive
from ogive.arrays import Array
from ogive.data import refuse
from ogive.families import Derivatives, Distribution, Support
from ogive_families.multivariate.joint import Multivariate
from ogive_families.stirling import trigamma

ROUNDING = 0.02
"""How far from one the sum of rounded shares may be."""


def beta(a: Array, b: Array) -> Distribution:
    return ogive.family("beta").distribution([a / (a + b), (a + b + 1) ** -0.5])


class Dirichlet(Multivariate):
    """A concentration `alpha_y` for each column y, whose mean is its share of their sum."""

    support = Support(0, 1)

    def layout(self, columns: Sequence[str]) -> dict[str, tuple[str, list[str]]]:
        return {"alpha": ("log", [f"alpha_{column}" for column in columns])}

    def possible(self, y: Array) -> Array:
        return super().possible(y) & (np.abs(y.sum(axis=-1) - 1) <= ROUNDING)

    def recorded(self, y: Array) -> Array:
        return np.where(self.possible(y)[..., None], y / y.sum(axis=-1, keepdims=True), y)

    def check(self, response: tuple[str, ...], y: Array) -> None:
        refuse(~self.possible(y), "The shares of a dirichlet response must add up to 1", y.sum(-1))

    def logpdf(self, y: Array, *theta: Array) -> Array:
        alpha = np.stack(theta, axis=-1)
        terms = (alpha - 1) * np.log(y / y.sum(axis=-1, keepdims=True)) - special.gammaln(alpha)
        return terms.sum(axis=-1) + special.gammaln(alpha.sum(axis=-1))

    def derivatives(self, y: Array, *theta: Array) -> Derivatives:
        alpha = np.array(theta)
        total = alpha.sum(axis=0)
        scores = alpha * (np.log(y.T) - special.digamma(alpha) + special.digamma(total))
        own, shared = [trigamma(row) for row in alpha], trigamma(total)
        pairs = itertools.combinations_with_replacement(range(len(alpha)), 2)
        weights = {(j, k): alpha[j] * alpha[k] * ((j == k) * own[j] - shared) for j, k in pairs}
        return Derivatives(list(scores), weights)

    def start(self, y: Array, weights: Array) -> Sequence[float]:
        mean = np.average(y, axis=0, weights=weights)
        spread = np.average((y - mean) ** 2, axis=0, weights=weights).sum()
        return mean * max(mean @ (1 - mean) / spread - 1, 0.1)

    def rvs(self, rng: np.random.Generator, *theta: Array) -> Array:
        # On the log scale, because a gamma variable of a small shape underflows.
        alpha = np.stack(theta, axis=-1)
        logs = np.log(rng.gamma(alpha + 1)) - rng.exponential(size=alpha.shape) / alpha
        return special.softmax(logs, axis=-1)

    def mean(self, *theta: Array) -> Array:
        return np.stack(theta, axis=-1) / np.sum(theta, axis=0)[..., None]

    def covariance(self, *theta: Array) -> Array:
        mean = self.mean(*theta)
        scaled = mean / (np.sum(theta, axis=0)[..., None] + 1)
        return scaled[..., None] * (np.eye(len(theta)) - mean[..., None, :])

    def marginal(self, column: int, *theta: Array) -> Distribution:
        return beta(theta[column], np.delete(theta, column, axis=0).sum(axis=0))

    def conditionals(self, y: Array, *theta: Array) -> list[tuple[Distribution, Array]]:
        return [
            (beta(theta[j], np.sum(theta[j + 1 :], axis=0)), y[..., j] / y[..., j:].sum(axis=-1))
            for j in range(len(theta) - 1)
        ]
