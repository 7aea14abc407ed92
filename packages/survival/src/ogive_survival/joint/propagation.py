"""Averages a subject's survival over its random effects, by expectation propagation (Minka, 2001).

Given the marker the effects are normal. Survival multiplies that by exp(-H), where the logarithm of
the cumulative hazard H is nearly linear in them, so the posterior is skew in one direction only.
Its moments there come from quadrature. The engine then climbs a power of H that has the exact slope
at the posterior mean, and a curvature that gives the exact variance.

To take the posterior as normal instead would shrink a strong association by a quarter.
"""

from typing import NamedTuple

import numpy as np

from ogive.arrays import Array

SCORES = np.linspace(-8, 6, 41)
"""The trapezoid rule's nodes, in standard deviations of log H. The left tail is the long one."""
LEAST_SPREAD = 1e-4


class Site(NamedTuple):
    """For each subject, the stand-in for exp(-H). All are 1 where the posterior is normal."""

    factor: Array
    """Its slope by log H, relative to the mean of H under a normal posterior."""
    power: Array
    """Its curvature, relative to its slope."""
    lever: Array
    bend: Array
    """A larger alpha also widens the prior of log H. These two scale the variance in the exact
    curvature of alpha: with log H, and with itself."""


def matched(total: Array, variance: Array, pull: Array, weight: Array) -> Site:
    """One round of the propagation.

    So far log H is taken as normal with this `variance`, which gives H the mean `total`; and the
    stand-in for exp(-H) has the slope minus `pull` and the curvature `weight`.
    """
    spread = np.maximum(np.sqrt(variance), LEAST_SPREAD)
    steps = np.outer(SCORES, spread)
    growth = np.exp(steps - variance / 2)
    left_by_marker = np.maximum(1 - weight * spread**2, 0)
    log_density = pull * steps - np.outer(SCORES**2 / 2, left_by_marker) - total * growth
    density = np.exp(log_density - log_density.max(axis=0))
    density /= density.sum(axis=0)

    def mean(values: Array) -> Array:
        return np.einsum("ns,ns->s", density, values)

    factor, move = mean(growth), mean(steps)
    centred, relative = steps - move, growth / factor
    squares = centred**2
    variance, covariance = mean(squares), mean(centred * relative)
    # By Stein's lemma, the curvature is the slope of the regression of H on its logarithm.
    power = covariance / variance
    # Alpha's score holds that covariance. These are its logarithm's slopes by the mean of log H,
    # and by the logarithm of the prior's spread.
    by_mean = (mean(squares * relative) - variance) / variance / covariance
    widening = squares - variance - mean(squares * centred) / variance * centred
    prior_precision = 1 / variance - power * total * factor
    by_spread = prior_precision * mean(widening * centred * relative) / covariance
    bend = by_spread - 1 - by_mean**2 * variance
    return Site(factor * np.exp(-power * move), power, by_mean / power, bend)
