"""The Poisson distribution whose mean is inverse Gaussian.

With s = √(1 + 2 sigma mu) and x = s / sigma, P(y) = P(0) (mu / s) ** y K(y - 1/2) / (y! K(1/2)),
where K(order) is the modified Bessel function of the second kind at x.
"""

import math

import numpy as np
from scipy import special

from ogive.arrays import Array
from ogive.families import Derivatives
from ogive.jit import kernel
from ogive_families.counts import Walked
from ogive_families.stirling import log_factorial
from ogive_families.summaries import mean_and_overdispersion

EXPANSION_FROM = 60


class PoissonInverseGaussian(Walked):
    """Mean `mu` and variance mu + sigma mu², with a longer tail than the negative binomial's."""

    parameters = {"mu": "log", "sigma": "log"}

    def logpdf(self, y: Array, mu: Array, sigma: Array) -> Array:
        s = np.sqrt(1 + 2 * sigma * mu)
        log_ratio = bessel_ratios(np.array(y, dtype=float), s / sigma)[0]
        return special.xlogy(y, mu / s) - 2 * mu / (1 + s) + log_ratio - log_factorial(y)

    def derivatives(self, y: Array, mu: Array, sigma: Array) -> Derivatives:
        """The weights use that mu is orthogonal to x; only that of sigma is approximate."""
        excess = sigma * mu
        s = np.sqrt(1 + 2 * excess)
        growth = bessel_ratios(np.array(y, dtype=float), s / sigma)[1]
        by_sigma = 2 * excess * mu / (s * (1 + s) ** 2) + growth * (1 + excess) / (sigma * s) - y
        share = excess / (1 + excess)
        of_sigma = share**2 / (2 + 2 * sigma / s)
        return Derivatives(
            [y - mu * (1 + growth) / s, by_sigma],
            {
                (0, 0): mu / (1 + excess) + share**2 * of_sigma,
                (0, 1): -share * of_sigma,
                (1, 1): of_sigma,
            },
        )

    def start(self, y: Array, weights: Array) -> tuple[float, float]:
        return mean_and_overdispersion(y, weights)

    def walk(self, level: Array, last: Array, mu: Array, sigma: Array) -> tuple[Array, Array]:
        s = np.sqrt(1 + 2 * sigma * mu)
        return walk_up(level, last, -2 * mu / (1 + s), mu / s, sigma / s)

    def rvs(self, rng: np.random.Generator, mu: Array, sigma: Array) -> Array:
        return rng.poisson(mu * rng.wald(1.0, 1 / sigma))

    def mean(self, mu: Array, sigma: Array) -> Array:
        return mu

    def variance(self, mu: Array, sigma: Array) -> Array:
        return mu + sigma * mu**2


@kernel
def debye(order: float, x: float) -> tuple[float, float]:
    """`bessel_ratios` by the uniform expansions of K and K' for large orders (DLMF 10.41.4, 6)."""
    r = math.hypot(order, x)
    p = (order / r) ** 2
    first, second = (3 - 5 * p) / 24, (81 + p * (385 * p - 462)) / 1152
    third = (30375 + p * (p * (765765 - 425425 * p) - 369603)) / 414720
    fourth = 4465125 + p * (p * (349922430 + p * (185910725 * p - 446185740)) - 94121676)
    series = (((fourth / 39813120 / r - third) / r + second) / r - first) / r
    exponent = order * (math.asinh(order / x) - order / (r + x))
    # The series of K' less that of K. A difference of logarithms would lose too many digits.
    first, second = (9 - 35 * p) / 48, (405 + p * (5005 * p - 4158)) / 2304
    third = (212625 + p * (p * (11486475 - 8083075 * p) - 4065633)) / 829440
    slope = (1 - p) * (0.5 + ((second - third / r) / r - first) / r) / (1 + series)
    growth = (order + order * order / (r + x) + slope) / x
    return exponent + math.log1p(series) - math.log1p((order / x) ** 2) / 4, growth


@kernel
def bessel_ratios(y: Array, x: Array) -> tuple[Array, Array]:
    """log K(y - 1/2) - log K(1/2), and K(y + 1/2) / K(y - 1/2) - 1."""
    logs, growths = np.empty(len(y)), np.empty(len(y))
    for row in range(len(y)):
        if y[row] >= EXPANSION_FROM:
            logs[row], growths[row] = debye(y[row] - 0.5, x[row])
            continue
        growth, product, logarithm, inverse = 0.0, 1.0, 0.0, 1 / x[row]
        for k in range(int(y[row])):
            product *= 1 + growth
            growth = (2 * k + 1) * inverse - growth / (1 + growth)
            if product > 1e100:
                product, logarithm = 1.0, logarithm + math.log(product)
        logs[row], growths[row] = logarithm + math.log(product), growth
    return logs, growths


@kernel
def walk_up(
    level: Array, last: Array, log_first: Array, rate: Array, inverse: Array
) -> tuple[Array, Array]:
    counts, totals = np.empty(len(level)), np.empty(len(level))
    for row in range(len(level)):
        k, ratio, mass, total, log_factor = 0.0, 1.0, 1.0, 1.0, log_first[row]
        factor = math.exp(log_factor)
        while total * factor < level[row] and k < last[row] and mass > 1e-17 * total:
            mass *= rate[row] * ratio / (k + 1)
            k, total, ratio = k + 1, total + mass, (2 * k + 1) * inverse[row] + 1 / ratio
            if total > 1e20:  # the factor starts at P(0), which may underflow
                log_factor += math.log(total)
                mass, total, factor = mass / total, 1.0, math.exp(log_factor)
        counts[row], totals[row] = k, total * factor
    return counts, totals
