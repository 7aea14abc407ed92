"""The gamma distribution."""

import numpy as np
from scipy import special

from ogive.arrays import Array
from ogive.families import POSITIVE, Derivatives
from ogive_families.precision_weights import DividesSigma
from ogive_families.stirling import HALF_LOG_TWO_PI, remainder, remainder_slopes
from ogive_families.summaries import mean_and_sd


def closeness(ratio: Array) -> Array:
    return np.log(ratio) - (ratio - 1)


def log_density(y: Array, sigma: Array, shape: Array, close: Array) -> Array:
    return shape * close - remainder(shape) - np.log(y * sigma) - HALF_LOG_TWO_PI


class Gamma(DividesSigma):
    """Mean `mu` and coefficient of variation `sigma`; the shape is 1 / sigma²."""

    parameters = {"mu": "log", "sigma": "log"}
    support = POSITIVE
    slow_quantiles = True

    def logpdf(self, y: Array, mu: Array, sigma: Array) -> Array:
        return log_density(y, sigma, sigma**-2.0, closeness(y / mu))

    def derivatives(self, y: Array, mu: Array, sigma: Array) -> Derivatives:
        shape, ratio = sigma**-2.0, y / mu
        (slope, bend), close = remainder_slopes(shape), closeness(ratio)
        return Derivatives(
            [shape * (ratio - 1), 2 * shape * (slope - close) - 1],
            {(0, 0): shape, (1, 1): 2 + 4 * shape**2 * bend},
            loglik=lambda: log_density(y, sigma, shape, close),
        )

    def start(self, y: Array, weights: Array) -> tuple[float, float]:
        mean, sd = mean_and_sd(y, weights)
        return mean, min(sd / mean, 2)

    def cdf(self, y: Array, mu: Array, sigma: Array) -> Array:
        return special.gammainc(sigma**-2.0, y / (mu * sigma**2))

    def sf(self, y: Array, mu: Array, sigma: Array) -> Array:
        return special.gammaincc(sigma**-2.0, y / (mu * sigma**2))

    def ppf(self, q: Array, mu: Array, sigma: Array) -> Array:
        return mu * sigma**2 * special.gammaincinv(sigma**-2.0, q)

    def rvs(self, rng: np.random.Generator, mu: Array, sigma: Array) -> Array:
        return rng.gamma(sigma**-2.0, mu * sigma**2)

    def mean(self, mu: Array, sigma: Array) -> Array:
        return mu

    def variance(self, mu: Array, sigma: Array) -> Array:
        return (mu * sigma) ** 2

    def excess(self, y: Array, mu: Array, sigma: Array) -> Array:
        shape, x = sigma**-2.0, np.maximum(y, 0) / (mu * sigma**2)
        return mu * special.gammaincc(shape + 1, x) - y * special.gammaincc(shape, x)

    def crps(self, y: Array, level: Array, mu: Array, sigma: Array) -> Array:
        half_difference = mu * sigma**2 / special.beta(0.5, sigma**-2.0)
        return 2 * self.excess(y, mu, sigma) + y - mu - half_difference
