"""The Poisson distribution."""

from collections.abc import Sequence

import numpy as np
from scipy import special

from ogive.arrays import Array
from ogive.families import Data, Derivatives
from ogive_families.counts import Panjer
from ogive_families.stirling import log_factorial


class Poisson(Panjer):
    """Mean `mu`."""

    parameters = {"mu": "log"}

    def logpdf(self, y: Array, mu: Array) -> Array:
        return special.xlogy(y, mu) - mu - log_factorial(y)

    def loglik(self, data: Data, predictors: Sequence[Array]) -> Array:
        """Without the logarithm of an exponential."""
        if self.relinked():
            return super().loglik(data, predictors)
        return data[0] * predictors[0] - np.exp(predictors[0]) - log_factorial(data[0])

    def derivatives(self, y: Array, mu: Array) -> Derivatives:
        return Derivatives([y - mu], {(0, 0): mu}, observed=True)

    def start(self, y: Array, weights: Array) -> tuple[float]:
        return (weights @ y / weights.sum(),)

    def cdf(self, y: Array, mu: Array) -> Array:
        return special.gammaincc(y + 1, mu)

    def sf(self, y: Array, mu: Array) -> Array:
        return special.gammainc(y + 1, mu)

    def recursion(self, mu: Array) -> tuple[Array, Array, Array]:
        return np.exp(-mu), np.zeros_like(mu), mu

    def rvs(self, rng: np.random.Generator, mu: Array) -> Array:
        return rng.poisson(mu)

    def mean(self, mu: Array) -> Array:
        return mu

    def variance(self, mu: Array) -> Array:
        return mu
