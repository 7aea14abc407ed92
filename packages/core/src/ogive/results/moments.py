"""The mean and variance of a mixture whose outlying components may have none.

Any doubt about the shape of a tail gives a little weight to shapes without a mean, or with a huge
one, and they alone would decide the mixture's. So a component's moments are winsorised: they may
lie only a few times further outside its central 80% than those of the plug-in distribution do.
"""

import numpy as np

from ogive.arrays import Array
from ogive.families import Distribution
from ogive.results.finite_mixture import Mixture

TAIL = 0.1
FURTHER = 2.0


def bulk(at: Distribution) -> tuple[Array, Array]:
    """The central 80%, widened so that a large point mass at one end does not fill it."""
    first, last = at.family.end_masses(*at.theta)
    return at.ppf(TAIL * (1 - last).clip(0, 1)), at.ppf(1 - TAIL * (1 - first).clip(0, 1))


def unbounded(mixture: Mixture) -> bool:
    family = mixture.at.family
    return not (family.multivariate or family.support.discrete)


def means(mixture: Mixture) -> Array:
    """Those of the components."""
    values = mixture.at.mean()
    if not unbounded(mixture):
        return values
    usual, (lower, upper) = mixture.centre.mean(), bulk(mixture.centre)
    doubtful = ~(np.abs(values - usual) <= (upper - lower) / 2) & np.isfinite(usual)
    if doubtful.any():
        outside = np.fmax(np.maximum(usual - upper, lower - usual) / (upper - lower), 0)
        lower, upper = bulk(mixture.at[doubtful])
        slack = np.nan_to_num(FURTHER * outside[doubtful.nonzero()[1]] * (upper - lower))
        own = np.where(np.isnan(values[doubtful]), (lower + upper) / 2, values[doubtful])
        values[doubtful] = np.clip(own, lower - slack, upper + slack)
    return values


def variances(mixture: Mixture) -> Array:
    values = mixture.at.var()
    if not unbounded(mixture):
        return values
    usual = mixture.centre.var()
    doubtful = ~(values <= FURTHER**2 * usual) & np.isfinite(usual)
    if doubtful.any():
        # Two point masses can have a standard deviation of half their distance.
        ratios = np.fmax(FURTHER * np.sqrt(usual) / np.ptp(bulk(mixture.centre), axis=0), 0.5)
        limits = ratios[doubtful.nonzero()[1]] * np.ptp(bulk(mixture.at[doubtful]), axis=0)
        values[doubtful] = np.fmin(values[doubtful], limits**2)
    return np.where(np.isinf(usual), np.inf, values)


def mean(mixture: Mixture) -> Array:
    return mixture.average(means(mixture))


def variance(mixture: Mixture) -> Array:
    within = mixture.average(variances(mixture))
    return np.where(np.isinf(within), within, within + mixture.variance(means(mixture)))
