"""The logistic distribution."""

import numpy as np
from scipy import special

from ogive.arrays import Array
from ogive.families import Derivatives
from ogive_families.location_scale import LocationScale
from ogive_families.precision_weights import DividesSigma
from ogive_families.standard import Standard
from ogive_families.summaries import median_and_spread


class StandardLogistic(Standard):
    cdf = staticmethod(special.expit)
    logcdf = staticmethod(special.log_expit)
    ppf = staticmethod(special.logit)

    def logpdf(self, z: Array) -> Array:
        falling = -np.abs(z)
        return falling - 2 * np.log1p(np.exp(falling))

    def variance(self) -> float:
        return np.pi**2 / 3

    def derivatives(self, z: Array) -> Derivatives:
        by_location = np.tanh(z / 2)
        return Derivatives(
            [by_location, by_location * z - 1], {(0, 0): 1 / 3, (1, 1): (np.pi**2 + 3) / 9}
        )


class Logistic(LocationScale, DividesSigma):
    """Mean `mu` and scale `sigma`; the standard deviation is sigma π / √3."""

    def standard(self) -> Standard:
        return StandardLogistic()

    def start(self, y: Array, weights: Array) -> tuple[float, float]:
        median, spread = median_and_spread(y, weights)
        return median, 0.6 * spread

    def excess(self, y: Array, mu: Array, sigma: Array) -> Array:
        return -sigma * special.log_expit((y - mu) / sigma)

    def crps(self, y: Array, level: Array, mu: Array, sigma: Array) -> Array:
        return -sigma * (StandardLogistic().logpdf((y - mu) / sigma) + 1)
