"""The generalised gamma distribution.

(y / mu) ** nu is gamma with mean one and shape 1 / (sigma nu)². Everything is written to pass
smoothly through nu = 0, the log-normal.
"""

import numpy as np
from scipy import special

from ogive.arrays import Array
from ogive.families import POSITIVE, Derivatives, Family
from ogive_families.stirling import HALF_LOG_TWO_PI, log_rising, remainder, remainder_slopes
from ogive_families.summaries import mean_and_sd

NEARLY_LOGNORMAL = 2e-3
"""Below this |sigma nu|, a corrected normal deviate is more exact than the incomplete gamma."""


def gamma_shape(sigma: Array, nu: Array) -> Array:
    return 1 / np.maximum((sigma * nu) ** 2, 1e-40)


def excess(x: Array) -> Array:
    """(exp(x) - 1 - x) / x²."""
    series = 1 / 2 + x * (1 / 6 + x * (1 / 24 + x * (1 / 120 + x / 720)))
    return np.where(np.abs(x) < 1e-2, series, (np.expm1(x) - x) / (x * x))


def log_moment(power: int, sigma: Array, nu: Array) -> Array:
    """log E (y / mu) ** power."""
    shape, step = gamma_shape(sigma, nu), power * sigma**2 * nu
    series = power * sigma**2 * (power * (1 - step / 3) - nu) / 2
    exact = np.where(step > -1, log_rising(shape, step * shape), np.inf)
    return np.where(np.abs(nu) < 1e-5, series, exact)


class GeneralizedGamma(Family):
    """Scale `mu`, spread `sigma` and power `nu`: gamma at nu = 1, Weibull at nu = 1 / sigma."""

    parameters = {"mu": "log", "sigma": "log", "nu": "identity"}
    support = POSITIVE
    slow_quantiles = True

    def logpdf(self, y: Array, mu: Array, sigma: Array, nu: Array) -> Array:
        log_ratio = np.log(y / mu)
        deviance = (log_ratio / sigma) ** 2 * excess(nu * log_ratio)
        return -deviance - remainder(gamma_shape(sigma, nu)) - np.log(y * sigma) - HALF_LOG_TWO_PI

    def derivatives(self, y: Array, mu: Array, sigma: Array, nu: Array) -> Derivatives:
        log_ratio, shape, variance = np.log(y / mu), gamma_shape(sigma, nu), sigma**2
        x, square = nu * log_ratio, log_ratio**2 / variance
        height, (slope, bend) = excess(x), remainder_slopes(shape)
        slope, bend, exprel = shape * slope, shape * shape * bend, 1 + x * height
        series = 1 / 6 + x * (1 / 12 + x * (1 / 40 + x / 180))
        height_by_x = np.where(np.abs(x) < 1e-2, series, (exprel - 2 * height) / x)
        return Derivatives(
            [
                log_ratio * exprel / variance,
                2 * (square * height + slope) - 1,
                2 * slope * shape * variance * nu - square * log_ratio * height_by_x,
            ],
            {
                (0, 0): 1 / variance,
                (0, 2): -0.5 - slope,
                (1, 1): 2 + 4 * bend,
                (1, 2): 4 * bend * shape * variance * nu,
                (2, 2): variance * ((0.5 + slope) ** 2 - 0.5 + bend * (1 + 4 * shape)),
            },
        )

    def start(self, y: Array, weights: Array) -> tuple[float, float, float]:
        mean, sd = mean_and_sd(np.log(y), weights)
        return np.exp(mean), sd, 0.0

    def tail(self, side: int, y: Array, mu: Array, sigma: Array, nu: Array) -> Array:
        log_ratio, shape = np.log(y / mu), gamma_shape(sigma, nu)
        x, near = nu * log_ratio, np.abs(sigma * nu) < NEARLY_LOGNORMAL
        deviate = log_ratio * np.sqrt(2 * excess(x)) / sigma + sigma * nu * (1 - x / 12) / 3
        result = special.ndtr(-side * deviate)
        for function, direction in ((special.gammainc, -side), (special.gammaincc, side)):
            rows = ~near & (direction * nu > 0)
            result[rows] = function(shape[rows], shape[rows] * np.exp(x[rows]))
        return result

    def cdf(self, y: Array, *theta: Array) -> Array:
        return self.tail(-1, y, *theta)

    def sf(self, y: Array, *theta: Array) -> Array:
        return self.tail(1, y, *theta)

    def ppf(self, q: Array, mu: Array, sigma: Array, nu: Array) -> Array:
        skew, shape, deviate = sigma * nu, gamma_shape(sigma, nu), special.ndtri(q)
        root = deviate - skew * (1 - skew * deviate / 12) / 3
        x = skew * root
        log_ratio = sigma * root * (1 - x * (1 / 6 - x * (1 / 36 - x / 270)))
        for function, direction in ((special.gammaincinv, 1), (special.gammainccinv, -1)):
            rows = direction * skew >= NEARLY_LOGNORMAL
            log_ratio[rows] = np.log(function(shape[rows], q[rows]) / shape[rows]) / nu[rows]
        return mu * np.exp(log_ratio)

    def mean(self, mu: Array, sigma: Array, nu: Array) -> Array:
        return mu * np.exp(log_moment(1, sigma, nu))

    def variance(self, mu: Array, sigma: Array, nu: Array) -> Array:
        first, second = log_moment(1, sigma, nu), log_moment(2, sigma, nu)
        variance = mu**2 * np.exp(2 * first) * np.expm1(second - 2 * first)
        return np.where(np.isinf(second), np.inf, variance)
