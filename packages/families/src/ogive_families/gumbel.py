"""The Gumbel distribution of maxima, and its mirror image for minima."""

import numpy as np
from scipy import special

from ogive.arrays import Array
from ogive.families import Derivatives
from ogive_families.location_scale import LocationScale
from ogive_families.standard import Standard, log_complement
from ogive_families.summaries import mean_and_sd

VARIANCE = np.pi**2 / 6
SKEW = 1 - np.euler_gamma
"""The information that a minimum's shift shares with its log scale."""


class Maximum(Standard):
    def logpdf(self, z: Array) -> Array:
        return -z - np.exp(-z)

    def cdf(self, z: Array) -> Array:
        return np.exp(-np.exp(-z))

    def sf(self, z: Array) -> Array:
        return -np.expm1(-np.exp(-z))

    def logcdf(self, z: Array) -> Array:
        return -np.exp(-z)

    def logsf(self, z: Array) -> Array:
        return np.where(z > 40, -z, log_complement(-np.exp(-z)))

    def ppf(self, q: Array) -> Array:
        return -np.log(-np.log(q))

    def mean(self) -> float:
        return np.euler_gamma

    def variance(self) -> float:
        return VARIANCE

    def derivatives(self, z: Array) -> Derivatives:
        by_location = 1 - np.exp(-z)
        weights = {(0, 0): 1.0, (0, 1): -SKEW, (1, 1): SKEW**2 + VARIANCE}
        return Derivatives([by_location, by_location * z - 1], weights)


class Minimum(Standard):
    def logpdf(self, z: Array) -> Array:
        return z - np.exp(z)

    def cdf(self, z: Array) -> Array:
        return Maximum().sf(-z)

    def sf(self, z: Array) -> Array:
        return Maximum().cdf(-z)

    def logcdf(self, z: Array) -> Array:
        return Maximum().logsf(-z)

    def logsf(self, z: Array) -> Array:
        return -np.exp(z)

    def ppf(self, q: Array) -> Array:
        return np.log(-np.log1p(-q))

    def mean(self) -> float:
        return -np.euler_gamma

    def variance(self) -> float:
        return VARIANCE

    def derivatives(self, z: Array) -> Derivatives:
        mirror = Maximum().derivatives(-z)
        return Derivatives([-mirror.score[0], mirror.score[1]], {**mirror.weights, (0, 1): SKEW})


def start_for_maxima(y: Array, weights: Array) -> tuple[float, float]:
    """The scale by moments, and the best location for it, so that no row is in the thin tail."""
    sigma = mean_and_sd(y, weights)[1] / np.sqrt(VARIANCE)
    return -sigma * special.logsumexp(-y / sigma, b=weights / weights.sum()), sigma


class Gumbel(LocationScale):
    """Mode `mu` and scale `sigma`. The long tail is on the right."""

    def standard(self) -> Standard:
        return Maximum()

    def start(self, y: Array, weights: Array) -> tuple[float, float]:
        return start_for_maxima(y, weights)
