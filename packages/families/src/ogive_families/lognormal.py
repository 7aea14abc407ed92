"""The log-normal distribution."""

from collections.abc import Sequence

import numpy as np

from ogive.arrays import Array
from ogive.families import POSITIVE, Derivatives
from ogive_families.location_scale import LocationScale
from ogive_families.standard import Normal, Standard
from ogive_families.summaries import mean_and_sd


class LogNormal(LocationScale):
    """The logarithm of the response has mean `mu` and standard deviation `sigma`."""

    support = POSITIVE

    def standard(self) -> Standard:
        return Normal()

    def standardise(self, y: Array, mu: Array, sigma: Array) -> Array:
        return (np.log(y) - mu) / sigma

    def restore(self, z: Array, mu: Array, sigma: Array) -> Array:
        return np.exp(mu + sigma * z)

    def logpdf(self, y: Array, mu: Array, sigma: Array) -> Array:
        log_y = np.log(y)
        return super().logpdf(log_y, mu, sigma) - log_y

    def derivatives(self, y: Array, mu: Array, sigma: Array) -> Derivatives:
        return super().derivatives(np.log(y), mu, sigma)

    def start(self, y: Array, weights: Array) -> tuple[float, float]:
        return mean_and_sd(np.log(y), weights)

    def convolved(self, variance: Array, mu: Array, sigma: Array) -> Sequence[Array]:
        return mu, np.sqrt(sigma**2 + variance)

    def mean(self, mu: Array, sigma: Array) -> Array:
        return np.exp(mu + sigma**2 / 2)

    def variance(self, mu: Array, sigma: Array) -> Array:
        return np.exp(2 * mu + sigma**2) * np.expm1(sigma**2)

    def excess(self, y: Array, mu: Array, sigma: Array) -> Array:
        z = self.standardise(np.maximum(y, 0), mu, sigma)
        return self.mean(mu, sigma) * Normal().sf(z - sigma) - y * Normal().sf(z)
