"""What follows from the chi-square law of an estimated scale: its interval, and t draws."""

import math

import numpy as np
from numpy.polynomial import chebyshev
from scipy import special

from ogive.arrays import Array
from ogive.engines import Estimate, GaussianEstimate, central_levels
from ogive.models import Model
from ogive.terms import INTERCEPT

NORMAL_ERRORS = ("gaussian", "lognormal")
DEGREE = 12


def residual_scale(model: Model, estimate: Estimate) -> str | None:
    """The parameter that is the one standard deviation of normal errors, if there is one. Its
    logarithm is then the last coefficient."""
    estimated = isinstance(estimate, GaussianEstimate) and math.isfinite(estimate.residual_df)
    if model.family.name not in NORMAL_ERRORS or not estimated:
        return None
    name = model.parameters[-1]
    last = [(s.parameter, s.term.label) for s in model.summands if s.columns.stop == model.size]
    return name if last == [(name, INTERCEPT)] and model.family.links[name].name == "log" else None


def log_ratio(df: Array | float, levels: Array) -> Array:
    """The quantiles of log(sigma / s), where df s² / sigma² is chi-square."""
    return np.log(df / special.chdtri(df, levels)) / 2


def scale_quantiles(estimate: Estimate, levels: Array) -> Array:
    """Those of the true logarithm of the `residual_scale`, less its estimate."""
    assert isinstance(estimate, GaussianEstimate)
    return log_ratio(estimate.residual_df, levels) + math.log(estimate.inflation) / 2


def scale_reach(estimate: Estimate, level: float) -> Array:
    return scale_quantiles(estimate, central_levels(level))


def stretches(df: Array, levels: Array) -> Array:
    """sigma / s with shape (level, row), or (level, 1) if the rows have the same `df`. At uniform
    `levels` it turns normal draws into t draws.

    Its logarithm is interpolated in 1 / √df, since rows times draws are too many to invert.
    """
    if df.size and df.min() == df.max():
        return np.exp(log_ratio(df[0], levels) if df[0] < np.inf else 0 * levels)[:, None]
    nodes = chebyshev.chebpts1(DEGREE + 1)
    series = chebyshev.chebfit(nodes, log_ratio(4 / (nodes[:, None] + 1) ** 2, levels), DEGREE)
    return np.exp(series.T @ chebyshev.chebvander(2 / np.sqrt(df) - 1, DEGREE).T)
