"""Checks that a family's density, tails, quantiles, random numbers and moments agree."""

import itertools

import numpy as np
from scipy import integrate

from ogive.arrays import Array
from ogive.families import Distribution
from ogive.testing.trial import DRAWS, STANDARD_ERRORS, Trial, require, require_close, require_mean

ROWS = 3
LEVELS = np.array([1e-5, 1e-3, 0.02, 0.1, 0.25, 0.4, 0.5, 0.6, 0.75, 0.9, 0.98, 0.999, 1 - 1e-5])


def at_quantiles(trial: Trial) -> tuple[Distribution, Array]:
    distribution = trial.truth[:ROWS]
    return distribution, distribution.ppf(LEVELS[:, None])


def mass_at(distribution: Distribution, y: Array) -> Array:
    return np.exp(distribution.log_mass(y))


def density(trial: Trial) -> None:
    """Between any two quantiles, the density adds up to the rise of the distribution function."""
    distribution, y = at_quantiles(trial)
    if distribution.family.support.discrete:
        y = np.arange(y.min() - 1, y.max() + 1)[:, None]
        between = distribution.pmf(y[1:])
    else:
        between = integrate.tanhsinh(
            lambda y, *theta: Distribution(distribution.family, theta).pdf(y),
            y[:-1],
            y[1:],
            args=tuple(distribution.theta),
            rtol=1e-8,
            minlevel=4,
            maxlevel=7,
        ).integral
        between = np.where(y[1:] > y[:-1], between + mass_at(distribution, y[1:]), 0)
    # A kink in the density limits the quadrature.
    tolerance = 1e-4 * between + 1e-6
    fault = "cdf does not rise by the probability that the density puts between two values"
    require_close(np.diff(distribution.cdf(y), axis=0), between, tolerance, fault)
    total = between.sum(axis=0) + mass_at(distribution, y[0])
    require_close(total, 1, 1e-4, "The density does not add up to one")


def tails(trial: Trial) -> None:
    distribution, y = at_quantiles(trial)
    cdf, sf = distribution.cdf(y), distribution.sf(y)
    require_close(sf, 1 - cdf, 1e-7, "sf is not one minus cdf")
    require_close(np.exp(distribution.logcdf(y)), cdf, 1e-6 * cdf, "exp(logcdf) is not cdf")
    require_close(np.exp(distribution.logsf(y)), sf, 1e-6 * sf, "exp(logsf) is not sf")


def quantiles(trial: Trial) -> None:
    """The distribution function reaches q at ppf(q), and not before."""
    distribution, y = at_quantiles(trial)
    q, reached = LEVELS[:, None], distribution.cdf(y)
    nearest = np.clip(q, reached - mass_at(distribution, y), reached)
    require_close(nearest, q, 1e-4 * np.minimum(q, 1 - q), "cdf(ppf(q)) does not give back q")


def random_numbers(trial: Trial) -> None:
    y = np.quantile(trial.draws, LEVELS[2:-2], method="inverted_cdf")
    shares = (trial.draws <= y[:, None]).mean(axis=1)
    fault = "The share of random numbers up to a value is not its cdf"
    require_close(shares, trial.truth[:1].cdf(y), STANDARD_ERRORS * 0.5 / DRAWS**0.5, fault)


def moments(trial: Trial) -> None:
    first = trial.truth[:1]
    columns = trial.draws.reshape(DRAWS, -1).T
    for draws, mean, variance in zip(columns, first.mean().flat, first.var().flat, strict=True):
        if np.isfinite(variance):
            require_mean(draws, mean, "The mean is not that of the random numbers")
            fault = "The variance is not that of the random numbers"
            require_mean((draws - mean) ** 2, variance, fault, 0.01 * variance)
        else:
            # Without a variance, a tail a hundred times rarer lies at least ten times as far out.
            far, near = (np.ptp(first.ppf([q, 1 - q])) for q in (1e-5, 1e-3))
            require(far > 5 * near, f"The variance is {variance}, but the tails are light.")


def conditionals(trial: Trial) -> None:
    """A multivariate family has no cdf, but its z-scores must be independent standard normals."""
    position = np.random.default_rng([trial.example.seed, 1]).uniform(size=trial.draws.shape)
    z = trial.truth[:1].zscore(trial.draws, position).T
    fault = "The z-scores of the random numbers are not independent and standard normal, in their"
    for j, k in itertools.combinations_with_replacement(range(len(z)), 2):
        require_mean(z[j], 0, f"{fault} mean")
        require_mean(z[j] * z[k], j == k, f"{fault} covariance")
