"""The normal distribution."""

import math
from collections.abc import Sequence

import numpy as np

from ogive.arrays import Array
from ogive.families import Data, Derivatives
from ogive.jit import kernel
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

    # The commonest likelihood takes one pass over the rows, and no logarithm of an exponential.

    def loglik(self, data: Data, predictors: Sequence[Array]) -> Array:
        if self.relinked():
            return super().loglik(data, predictors)
        z = standardised(*np.broadcast_arrays(data[0], *predictors))[0]
        return log_density(z * z, predictors[1])

    def expand(self, data: Data, predictors: Sequence[Array]) -> Derivatives:
        if self.relinked():
            return super().expand(data, predictors)
        z, inverse = standardised(*np.broadcast_arrays(data[0], *predictors))
        squares, weights = z * z, {(0, 0): inverse * inverse, (1, 1): 2.0}
        z *= inverse
        return Derivatives(
            [z, squares - 1], weights, loglik=lambda: log_density(squares, predictors[1])
        )

    def convolved(self, variance: Array, mu: Array, sigma: Array) -> Sequence[Array]:
        return mu, np.sqrt(sigma**2 + variance)

    def excess(self, y: Array, mu: Array, sigma: Array) -> Array:
        z = (y - mu) / sigma
        return sigma * (np.exp(Normal().logpdf(z)) - z * Normal().sf(z))

    def crps(self, y: Array, level: Array, mu: Array, sigma: Array) -> Array:
        z = (y - mu) / sigma
        return sigma * (z * (2 * level - 1) + 2 * np.exp(Normal().logpdf(z)) - np.pi**-0.5)


@kernel
def standardised(y: Array, mu: Array, log_sigma: Array) -> tuple[Array, Array]:
    """(y - mu) / sigma and 1 / sigma."""
    z, inverse = np.empty(len(y)), np.empty(len(y))
    for row in range(len(y)):
        is_alike = row > 0 and log_sigma[row] == log_sigma[row - 1]  # as without covariates
        inverse[row] = inverse[row - 1] if is_alike else math.exp(-log_sigma[row])
        z[row] = (y[row] - mu[row]) * inverse[row]
    return z, inverse


@kernel
def log_density(squares: Array, log_sigma: Array) -> Array:
    return -0.5 * squares - log_sigma - HALF_LOG_TWO_PI
