"""The Weibull distribution."""

import numpy as np
from scipy import special

from ogive.arrays import Array
from ogive.families import POSITIVE, Derivatives
from ogive_families.gumbel import Minimum, start_for_maxima
from ogive_families.location_scale import Standardised
from ogive_families.standard import Standard


class Weibull(Standardised):
    """Scale `mu` and shape `sigma`: the survival function is exp(-(y / mu) ** sigma)."""

    parameters = {"mu": "log", "sigma": "log"}
    support = POSITIVE
    typical = {"sigma": 2.0}

    def standard(self) -> Standard:
        return Minimum()

    def standardise(self, y: Array, mu: Array, sigma: Array) -> Array:
        return sigma * np.log(y / mu)

    def restore(self, z: Array, mu: Array, sigma: Array) -> Array:
        return mu * np.exp(z / sigma)

    def logpdf(self, y: Array, mu: Array, sigma: Array) -> Array:
        return Minimum().logpdf(self.standardise(y, mu, sigma)) + np.log(sigma / y)

    def derivatives(self, y: Array, mu: Array, sigma: Array) -> Derivatives:
        of_z = Minimum().derivatives(self.standardise(y, mu, sigma))
        return Derivatives(
            [sigma * of_z.score[0], -of_z.score[1]],
            {**of_z.weights, (0, 0): sigma**2, (0, 1): -sigma * of_z.weights[0, 1]},
        )

    def start(self, y: Array, weights: Array) -> tuple[float, float]:
        location, scale = start_for_maxima(-np.log(y), weights)
        return np.exp(-location), 1 / scale

    def mean(self, mu: Array, sigma: Array) -> Array:
        return mu * special.gamma(1 + 1 / sigma)

    def variance(self, mu: Array, sigma: Array) -> Array:
        log_ratio = special.gammaln(1 + 2 / sigma) - 2 * special.gammaln(1 + 1 / sigma)
        return self.mean(mu, sigma) ** 2 * np.expm1(log_ratio)
