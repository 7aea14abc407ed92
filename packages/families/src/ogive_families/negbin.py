"""The negative binomial distribution."""

import numpy as np
from scipy import special

from ogive.arrays import Array
from ogive.families import Derivatives
from ogive.jit import kernel
from ogive_families.beta import upper_tail
from ogive_families.counts import Panjer
from ogive_families.stirling import log_factorial, log_rising, remainder_slopes
from ogive_families.summaries import mean_and_overdispersion

HUGE_COUNT = 1e5


def log_probability_of_huge(y: Array, mu: Array, size: Array) -> Array:
    """Without the terms like y log y, whose rounding would swamp a small change in `sigma`."""
    ways = log_rising(y + 1, size - 1) + (size - 1) * np.log1p(y) - special.gammaln(size)
    return ways - size * np.log1p(mu / size) - y * np.log1p(size / mu)


class NegativeBinomial(Panjer):
    """Mean `mu` and variance mu + sigma mu². As `sigma` falls to zero it becomes the Poisson."""

    parameters = {"mu": "log", "sigma": "log"}

    def logpdf(self, y: Array, mu: Array, sigma: Array) -> Array:
        size = 1 / sigma
        rising = log_rising(size, y)
        value = rising + special.xlogy(y, mu) - (y + size) * np.log1p(mu * sigma) - log_factorial(y)
        if y.max() > HUGE_COUNT:
            huge = y > np.maximum(size, HUGE_COUNT)
            value[huge] = log_probability_of_huge(y[huge], mu[huge], size[huge])
        return value

    def derivatives(self, y: Array, mu: Array, sigma: Array) -> Derivatives:
        size, excess = 1 / sigma, mu * sigma
        residual = (y - mu) / (1 + excess)
        slopes = remainder_slopes(y + size)[0] - remainder_slopes(size)[0]
        logs = np.log1p(y * sigma) - np.log1p(excess)
        return Derivatives(
            [residual, residual - size * (logs + slopes) - 0.5 * y / (y + size)],
            {
                (0, 0): mu / (1 + excess),
                (1, 1): dispersion_information(size, excess / (1 + excess)),
            },
        )

    def start(self, y: Array, weights: Array) -> tuple[float, float]:
        return mean_and_overdispersion(y, weights)

    def cdf(self, y: Array, mu: Array, sigma: Array) -> Array:
        return upper_tail(y + 1, 1 / sigma, mu * sigma / (1 + mu * sigma))

    def sf(self, y: Array, mu: Array, sigma: Array) -> Array:
        return special.betainc(y + 1, 1 / sigma, mu * sigma / (1 + mu * sigma))

    def recursion(self, mu: Array, sigma: Array) -> tuple[Array, Array, Array]:
        odds = mu * sigma / (1 + mu * sigma)
        return np.exp(-np.log1p(mu * sigma) / sigma), odds, (1 / sigma - 1) * odds

    def rvs(self, rng: np.random.Generator, mu: Array, sigma: Array) -> Array:
        return rng.poisson(rng.gamma(1 / sigma, mu * sigma))

    def mean(self, mu: Array, sigma: Array) -> Array:
        return mu

    def variance(self, mu: Array, sigma: Array) -> Array:
        return mu + sigma * mu**2


@kernel
def dispersion_information(sizes: Array, probabilities: Array) -> Array:
    """Of log sigma: size² Σ (k - 1)! pᵏ / (k size (size + 1) ... (size + k - 1)), over k >= 2.

    A working weight needs few digits, so the series ends early with a geometric remainder.
    """
    result = np.empty(len(sizes))
    for row in range(len(sizes)):
        size, p = sizes[row], probabilities[row]
        total = term = 0.5 * p * p * size / (size + 1)
        ratio = 0.0
        for k in range(2, 60):
            ratio = p * k * k / ((k + 1) * (size + k))
            term *= ratio
            total += term
            if term <= 1e-4 * total:
                break
        result[row] = total + term * ratio / (1 - ratio)
    return result
