"""The beta distribution."""

import numpy as np
from scipy import special

from ogive.arrays import Array
from ogive.families import Derivatives, Support
from ogive_families.precision_weights import DividesSigma
from ogive_families.stirling import HALF_LOG_TWO_PI, remainder, remainder_slopes
from ogive_families.summaries import mean_and_sd

SMALLEST_EXACT = 0.02
"""One minus a smaller number has lost too many of its digits."""


def shapes(mu: Array, sigma: Array) -> tuple[Array, Array]:
    size = sigma**-2.0 - 1
    return mu * size, (1 - mu) * size


def upper_tail(a: Array, b: Array, x: Array) -> Array:
    """scipy's `betaincc`, which is slow, and so kept for the rows that need it."""
    mirrored = x > SMALLEST_EXACT
    tail = special.betainc(*np.where(mirrored, [b, a, 1 - x], [a, b, x]))
    tail = np.where(mirrored, tail, 1 - tail)
    lost = ~mirrored & (tail < SMALLEST_EXACT)
    tail[lost] = special.betaincc(a[lost], b[lost], x[lost])
    return tail


def gamma_terms(x: Array) -> tuple[Array, Array]:
    """x (log x - ψ(x)) and x² ψ'(x) - x, which both tend to 1/2."""
    slope, bend = remainder_slopes(x)
    return 0.5 - x * slope, 0.5 + x * x * bend


def information(mu: Array, size: Array, a: Array, b: Array, total: Array) -> list[Array]:
    """Of logit mu, of both, and of log size; from the second `gamma_terms` of a, b and size."""
    rest = 1 - mu
    return [size * mu * rest + rest**2 * a + mu**2 * b, rest * a - mu * b, a + b - total]


class Beta(DividesSigma):
    """Mean `mu` and variance sigma² mu (1 - mu)."""

    parameters = {"mu": "logit", "sigma": "logit"}
    support = Support(0, 1)
    slow_quantiles = True

    def logpdf(self, y: Array, mu: Array, sigma: Array) -> Array:
        a, b = shapes(mu, sigma)
        closeness = a * np.log(y / mu) + b * np.log((1 - y) / (1 - mu))
        remainders = remainder(sigma**-2.0 - 1) - remainder(a) - remainder(b)
        height = np.log(np.sqrt(a * (1 - mu)) / (1 - y)) - np.log(y)
        return closeness + remainders + height - HALF_LOG_TWO_PI

    def derivatives(self, y: Array, mu: Array, sigma: Array) -> Derivatives:
        (a, b), size, size_by_sigma = shapes(mu, sigma), sigma**-2.0 - 1, -2 / (1 + sigma)
        slopes, bends = zip(*map(gamma_terms, (a, b, size)), strict=True)
        by_a, by_b = a * np.log(y / mu) + slopes[0], b * np.log((1 - y) / (1 - mu)) + slopes[1]
        of_mu, of_both, of_size = information(mu, size, *bends)
        return Derivatives(
            [(1 - mu) * by_a - mu * by_b, (by_a + by_b - slopes[2]) * size_by_sigma],
            {(0, 0): of_mu, (0, 1): of_both * size_by_sigma, (1, 1): of_size * size_by_sigma**2},
        )

    def start(self, y: Array, weights: Array) -> tuple[float, float]:
        mean, sd = mean_and_sd(y, weights)
        return mean, min(sd / np.sqrt(mean * (1 - mean)), 0.9)

    def cdf(self, y: Array, mu: Array, sigma: Array) -> Array:
        return special.betainc(*shapes(mu, sigma), y)

    def sf(self, y: Array, mu: Array, sigma: Array) -> Array:
        return upper_tail(*shapes(mu, sigma), y)

    def ppf(self, q: Array, mu: Array, sigma: Array) -> Array:
        return special.betaincinv(*shapes(mu, sigma), q)

    def rvs(self, rng: np.random.Generator, mu: Array, sigma: Array) -> Array:
        # A small shape gives draws that round to an end, which is outside the support.
        return np.clip(rng.beta(*shapes(mu, sigma)), np.finfo(float).tiny, np.nextafter(1, 0))

    def mean(self, mu: Array, sigma: Array) -> Array:
        return mu

    def variance(self, mu: Array, sigma: Array) -> Array:
        return sigma**2 * mu * (1 - mu)

    def excess(self, y: Array, mu: Array, sigma: Array) -> Array:
        (a, b), inside = shapes(mu, sigma), np.clip(y, 0, 1)
        return mu * upper_tail(a + 1, b, inside) - y * upper_tail(a, b, inside)

    def crps(self, y: Array, level: Array, mu: Array, sigma: Array) -> Array:
        a, b = shapes(mu, sigma)
        # By the duplication formula, 2 B(2a, 2b) / ((a + b) B(a, b)²).
        halves = special.poch(a, 0.5) * special.poch(b, 0.5) / special.poch(a + b, 0.5)
        return 2 * self.excess(y, mu, sigma) + y - mu - halves / (np.sqrt(np.pi) * (a + b))
