"""The normal distribution."""

from collections.abc import Sequence

import numpy as np

from ogive.arrays import Array
from ogive.families import Data, Derivatives
from ogive_families.location_scale import LocationScale
from ogive_families.precision_weights import DividesSigma
from ogive_families.standard import Normal, Standard
from ogive_families.stirling import HALF_LOG_TWO_PI
from ogive_families.summaries import mean_and_sd


class Gaussian(LocationScale, DividesSigma):
    """Mean `mu` and standard deviation `sigma`."""

    def standard(self) -> Standard:
        return Normal()

    def start(self, y: Array, weights: Array) -> tuple[float, float]:
        return mean_and_sd(y, weights)

    def loglik(self, data: Data, predictors: Sequence[Array]) -> Array:
        """The commonest likelihood, without the logarithm of an exponential."""
        if self.relinked():
            return super().loglik(data, predictors)
        z = data[0] - predictors[0]
        z *= np.exp(-predictors[1])
        z *= z
        z *= -0.5
        z -= predictors[1]
        z -= HALF_LOG_TWO_PI
        return z

    def expand(self, data: Data, predictors: Sequence[Array]) -> Derivatives:
        own = super().expand(data, predictors)
        if self.relinked():
            return own

        def loglik() -> Array:
            # The score of log sigma is z² - 1.
            return -0.5 * own.score[1] - predictors[1] - 0.5 * np.log(2 * np.pi * np.e)

        return Derivatives(own.score, own.weights, own.observed, loglik)

    def convolved(self, variance: Array, mu: Array, sigma: Array) -> Sequence[Array]:
        return mu, np.sqrt(sigma**2 + variance)

    def excess(self, y: Array, mu: Array, sigma: Array) -> Array:
        z = (y - mu) / sigma
        return sigma * (np.exp(Normal().logpdf(z)) - z * Normal().sf(z))

    def crps(self, y: Array, level: Array, mu: Array, sigma: Array) -> Array:
        z = (y - mu) / sigma
        return sigma * (z * (2 * level - 1) + 2 * np.exp(Normal().logpdf(z)) - np.pi**-0.5)
