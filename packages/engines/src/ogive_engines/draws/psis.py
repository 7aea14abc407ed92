"""Pareto-smoothed importance sampling (Vehtari et al., 2024), for many rows at once.

arviz-stats gives the same numbers, but loops over the rows, which takes four to seven times as
long, and raises an error for a row whose largest weights are tied.
"""

import math

import numpy as np
from scipy import special

from ogive.arrays import Array
from ogive.results import log_mean

PRIOR_SHAPE, PRIOR_COUNT = 0.5, 10


def psis_loo(logliks: Array) -> Array:
    """Each row's log predictive density, Pareto k and penalty, from shape (row, draw)."""
    count = logliks.shape[1]
    length = int(min(count / 5, 3 * math.sqrt(count)))
    least = logliks.min(axis=1)
    weights = np.sort(np.exp(least[:, None] - logliks), axis=1)
    rest, tail, cutoff = weights[:, :-length], weights[:, -length:], weights[:, [-length - 1]]
    shape, scale = fit_pareto(tail - cutoff)
    exponential = -np.log1p(-(np.arange(length) + 0.5) / length)
    smoothed = np.minimum(cutoff + scale * exponential * special.exprel(shape * exponential), 1)
    # A raw weight times its likelihood is the same for every draw.
    products = count - length + (smoothed / tail).sum(axis=1)
    ratio = products / (rest.sum(axis=1) + smoothed.sum(axis=1))
    # Ties leave no tail to fit. That is harmless if the largest weights are all alike.
    fitted = np.isfinite(ratio)
    ratio = np.where(fitted, ratio, 1 / weights.mean(axis=1))
    k = np.select([fitted, cutoff[:, 0] < 0.5], [shape[:, 0], np.inf], np.nan)
    elpd = np.where(np.isfinite(least), least + np.log(ratio), least)
    return np.array([elpd, k, log_mean(logliks, axis=1) - elpd])


def fit_pareto(excesses: Array) -> tuple[Array, Array]:
    """The shape and scale of each sorted row, as columns (Zhang and Stephens, 2009).

    Minus their ratio, the `rate`, is the mean over a grid, weighted by the profile likelihood.
    """
    count = excesses.shape[1]
    points, quartile = 30 + math.isqrt(count), excesses[:, [int(count / 4 + 0.5) - 1]]
    grid = 1 / excesses[:, -1:] + (1 - np.sqrt(points / (np.arange(points) + 0.5))) / (3 * quartile)

    def best_shape(rate: Array) -> Array:
        return np.log1p(-rate * excesses).mean(axis=1, keepdims=True)

    shapes = np.hstack([best_shape(rate[:, None]) for rate in grid.T])
    profile = count * (np.log(-grid / shapes) - shapes - 1)
    rate = (grid * special.softmax(profile, axis=1)).sum(axis=1, keepdims=True)
    shape = best_shape(rate)
    return (count * shape + PRIOR_COUNT * PRIOR_SHAPE) / (count + PRIOR_COUNT), -shape / rate
