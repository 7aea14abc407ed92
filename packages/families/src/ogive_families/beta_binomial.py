"""The beta-binomial distribution."""

import math

import numpy as np
from scipy import special

from ogive.arrays import Array
from ogive.families import Derivatives
from ogive.jit import kernel
from ogive_families import beta
from ogive_families.binomial import Successes, log_choose
from ogive_families.counts import Walked
from ogive_families.stirling import log_rising, log_rising_slope

LONGEST_SUM = 100


def log_none(mu: Array, sigma: Array, trials: Array) -> Array:
    """The log probability of no success."""
    rising = log_rising((1 - mu) / sigma, trials) - log_rising(1 / sigma, trials)
    return special.xlog1py(trials, -mu) + rising


def information(mu: Array, sigma: Array, trials: Array) -> Array:
    """Of logit mu, of both, and of log sigma."""
    rare, mirror = np.minimum(mu, 1 - mu), np.where(mu > 0.5, -1, 1)
    result = sum_information(rare, np.array(sigma), np.array(trials))
    result[1] *= mirror
    if (many := np.isnan(result[0])).any():
        # Many trials show the beta variable itself, unless they all end alike.
        mu, sigma, trials = mu[many], sigma[many], trials[many]
        size, reliability = 1 / sigma, 1 / (1 + 1 / (trials * sigma))
        informative = -np.expm1(log_none(rare[many], sigma, trials))
        bends = (beta.gamma_terms(x)[1] for x in (mu * size, (1 - mu) * size, size))
        shares = np.array([reliability, -(reliability**1.5), reliability**2])
        result[:, many] = informative * shares * beta.information(mu, size, *bends)
    return result


class BetaBinomial(Successes, Walked):
    """Successes whose probability has mean `mu`; two trials correlate by sigma / (1 + sigma)."""

    parameters = {"mu": "logit", "sigma": "log"}

    def logpdf(self, y: Array, mu: Array, sigma: Array, trials: Array) -> Array:
        size, failures = 1 / sigma, trials - y
        binomial = log_choose(trials, y) + special.xlogy(y, mu) + special.xlog1py(failures, -mu)
        rising = log_rising(mu * size, y) + log_rising((1 - mu) * size, failures)
        return np.where(y <= trials, binomial + rising - log_rising(size, trials), -np.inf)

    def derivatives(self, y: Array, mu: Array, sigma: Array, trials: Array) -> Derivatives:
        by_a, by_b = log_rising_slope(mu / sigma, y), log_rising_slope((1 - mu) / sigma, trials - y)
        by_mu = y - trials * mu + (1 - mu) * by_a - mu * by_b
        by_sigma = np.where(trials > 1, log_rising_slope(1 / sigma, trials) - by_a - by_b, 0)
        weights = zip([(0, 0), (0, 1), (1, 1)], information(mu, sigma, trials), strict=True)
        return Derivatives([by_mu, by_sigma], dict(weights))

    def start(self, y: Array, weights: Array, trials: Array) -> tuple[float, float]:
        mu = np.clip(weights @ y / (weights @ trials), 1e-8, 1 - 1e-8)
        excess = weights @ ((y - trials * mu) ** 2 / (mu * (1 - mu)) - trials)
        pairs = weights @ (trials * (trials - 1))
        return mu, np.clip(excess / pairs if pairs else 1.0, 0.1 / trials.max(), 1.0)

    def walk(
        self, level: Array, last: Array, mu: Array, sigma: Array, trials: Array
    ) -> tuple[Array, Array]:
        first = log_none(mu, sigma, trials)
        return walk_up(level, last, first, mu / sigma, (1 - mu) / sigma, np.array(trials))

    def rvs(self, rng: np.random.Generator, mu: Array, sigma: Array, trials: Array) -> Array:
        return rng.binomial(trials.astype(np.int64), rng.beta(mu / sigma, (1 - mu) / sigma))

    def mean(self, mu: Array, sigma: Array, trials: Array) -> Array:
        return trials * mu

    def variance(self, mu: Array, sigma: Array, trials: Array) -> Array:
        return trials * mu * (1 - mu) * (1 + trials * sigma) / (1 + sigma)


@kernel
def walk_up(
    level: Array, last: Array, log_first: Array, a: Array, b: Array, trials: Array
) -> tuple[Array, Array]:
    counts, totals = np.empty(len(level)), np.empty(len(level))
    for row in range(len(level)):
        n, k, mass, total, log_factor = trials[row], 0.0, 1.0, 1.0, log_first[row]
        factor = math.exp(log_factor)
        while total * factor < level[row] and k < min(last[row], n):
            mass *= (n - k) * (a[row] + k) / ((k + 1) * (b[row] + (n - k - 1)))
            k, total = k + 1, total + mass
            if total > 1e20:  # the factor starts at P(0), which may underflow
                log_factor += math.log(total)
                mass, total, factor = mass / total, 1.0, math.exp(log_factor)
        counts[row], totals[row] = k, total * factor
    return counts, totals


@kernel
def sum_information(mu: Array, sigma: Array, trials: Array) -> Array:
    """The covariance of the scores, or NaN where too many counts are likely.

    The sum needs masses only up to a factor, and scores only up to a constant.
    """
    result = np.full((3, len(mu)), np.nan)
    for row in range(len(mu)):
        p, s, n = mu[row], sigma[row], trials[row]
        if n > LONGEST_SUM and n * (p + 10 * s) > LONGEST_SUM / 2:
            continue
        k, mass, total = 0.0, 1.0, 1.0
        u = v = sum_u = sum_v = sum_uu = sum_uv = sum_vv = 0.0
        while k < n and mass > 1e-10 * total:
            left = n - k - 1
            success, failure = 1 / (p + k * s), 1 / (1 - p + left * s)
            mass *= (n - k) * failure / ((k + 1) * success)
            u, v = u + success + failure, v + k * success - left * failure
            k, total = k + 1, total + mass
            sum_u, sum_v = sum_u + mass * u, sum_v + mass * v
            sum_uu, sum_uv = sum_uu + mass * u * u, sum_uv + mass * u * v
            sum_vv += mass * v * v
        slope = p * (1 - p)
        result[0, row] = slope * slope * (sum_uu - sum_u * sum_u / total) / total
        result[1, row] = slope * s * (sum_uv - sum_u * sum_v / total) / total
        result[2, row] = s * s * (sum_vv - sum_v * sum_v / total) / total
    return result
