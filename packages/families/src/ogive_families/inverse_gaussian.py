"""The inverse Gaussian distribution."""

import numpy as np
from scipy import special

from ogive.arrays import Array
from ogive.families import POSITIVE, Derivatives, FromLogTails, solve_tail
from ogive_families.precision_weights import DividesSigma
from ogive_families.standard import Normal, log_complement


def deviate(y: Array, mu: Array, sigma: Array) -> Array:
    """The signed root of the deviance."""
    return (y / mu - 1) / (sigma * np.sqrt(y))


def log_beyond(side: Array | int, y: Array, mu: Array, sigma: Array) -> Array:
    """The log probability above `y` if `side` is 1, and below it if -1."""
    near = deviate(y, mu, sigma) / np.sqrt(2)
    far, outward = near + np.sqrt(2 / y) / sigma, np.where(near > 0, 1, -1)
    outer = np.log((special.erfcx(np.abs(near)) - outward * special.erfcx(far)) / 2) - near * near
    return np.where(side == outward, outer, log_complement(outer))


class InverseGaussian(DividesSigma, FromLogTails):
    """Mean `mu` and variance sigma² mu³."""

    parameters = {"mu": "log", "sigma": "log"}
    support = POSITIVE
    slow_quantiles = True

    def logpdf(self, y: Array, mu: Array, sigma: Array) -> Array:
        return Normal().logpdf(deviate(y, mu, sigma)) - np.log(sigma) - 1.5 * np.log(y)

    def derivatives(self, y: Array, mu: Array, sigma: Array) -> Derivatives:
        information = 1 / (sigma**2 * mu)
        return Derivatives(
            [information * (y / mu - 1), deviate(y, mu, sigma) ** 2 - 1],
            {(0, 0): information, (1, 1): 2.0},
        )

    def start(self, y: Array, weights: Array) -> tuple[float, float]:
        mean = weights @ y / weights.sum()
        return mean, np.sqrt(weights @ ((y / mean - 1) ** 2 / y) / weights.sum())

    def logcdf(self, y: Array, mu: Array, sigma: Array) -> Array:
        return log_beyond(-1, y, mu, sigma)

    def logsf(self, y: Array, mu: Array, sigma: Array) -> Array:
        return log_beyond(1, y, mu, sigma)

    def ppf(self, q: Array, mu: Array, sigma: Array) -> Array:
        side, variation = np.where(q > 0.5, 1, -1), sigma * np.sqrt(mu)

        def evaluate(t: Array, rows: Array) -> tuple[Array, Array]:
            log_ratio = -side[rows] * t
            at = np.exp(log_ratio), np.ones_like(t), variation[rows]
            return log_beyond(side[rows], *at), self.logpdf(*at) + log_ratio

        start = 2 * np.arcsinh(variation * special.ndtri(q) / 2) - np.log1p(variation**2) / 2
        return mu * np.exp(
            -side * solve_tail(evaluate, np.log(np.minimum(q, 1 - q)), -side * start)
        )

    def rvs(self, rng: np.random.Generator, mu: Array, sigma: Array) -> Array:
        return rng.wald(mu, sigma**-2.0)

    def mean(self, mu: Array, sigma: Array) -> Array:
        return mu

    def variance(self, mu: Array, sigma: Array) -> Array:
        return sigma**2 * mu**3
