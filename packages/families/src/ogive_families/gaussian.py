"""The normal distribution."""

import numpy as np

from ogive.arrays import Array
from ogive_families.location_scale import LocationScale
from ogive_families.precision import DividesSigma
from ogive_families.standard import Normal, Standard
from ogive_families.summaries import mean_and_sd


class Gaussian(LocationScale, DividesSigma):
    """Mean `mu` and standard deviation `sigma`."""

    def standard(self) -> Standard:
        return Normal()

    def start(self, y: Array, weights: Array) -> tuple[float, float]:
        return mean_and_sd(y, weights)

    def crps(self, y: Array, level: Array, mu: Array, sigma: Array) -> Array:
        z = (y - mu) / sigma
        return sigma * (z * (2 * level - 1) + 2 * np.exp(Normal().logpdf(z)) - np.pi**-0.5)
