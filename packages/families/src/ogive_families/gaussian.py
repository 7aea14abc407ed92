"""The normal distribution."""

import numpy as np
from scipy import special

from ogive.arrays import Array
from ogive.families import Derivatives, Family
from ogive_families.standard import Normal
from ogive_families.summaries import mean_and_sd


class Gaussian(Family):
    """Mean `mu` and standard deviation `sigma`."""

    parameters = {"mu": "identity", "sigma": "log"}

    def logpdf(self, y: Array, mu: Array, sigma: Array) -> Array:
        return Normal().logpdf((y - mu) / sigma) - np.log(sigma)

    def derivatives(self, y: Array, mu: Array, sigma: Array) -> Derivatives:
        precision = 1 / sigma
        z = (y - mu) * precision
        return Derivatives([z * precision, z * z - 1], {(0, 0): precision**2, (1, 1): 2.0})

    def start(self, y: Array, weights: Array) -> tuple[float, float]:
        return mean_and_sd(y, weights)

    def cdf(self, y: Array, mu: Array, sigma: Array) -> Array:
        return special.ndtr((y - mu) / sigma)

    def sf(self, y: Array, mu: Array, sigma: Array) -> Array:
        return special.ndtr((mu - y) / sigma)

    def logcdf(self, y: Array, mu: Array, sigma: Array) -> Array:
        return special.log_ndtr((y - mu) / sigma)

    def logsf(self, y: Array, mu: Array, sigma: Array) -> Array:
        return special.log_ndtr((mu - y) / sigma)

    def ppf(self, q: Array, mu: Array, sigma: Array) -> Array:
        return mu + sigma * special.ndtri(q)

    def rvs(self, rng: np.random.Generator, mu: Array, sigma: Array) -> Array:
        return rng.normal(mu, sigma)

    def mean(self, mu: Array, sigma: Array) -> Array:
        return mu

    def variance(self, mu: Array, sigma: Array) -> Array:
        return sigma**2

    def crps(self, y: Array, level: Array, mu: Array, sigma: Array) -> Array:
        z = (y - mu) / sigma
        return sigma * (z * (2 * level - 1) + 2 * np.exp(Normal().logpdf(z)) - np.pi**-0.5)
