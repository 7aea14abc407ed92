"""How many responses fall into each bin, and how many the fitted distributions expect there."""

from typing import Any

import numpy as np
import pandas as pd
from scipy import spatial, special

from ogive.arrays import Array
from ogive.engines.estimate import central_levels
from ogive.errors import OgiveError, check_count
from ogive.families import Distribution, Support
from ogive.inspection.observations import Observations
from ogive.inspection.population import distinct_rows, evenly
from ogive.models import Model
from ogive.results import Fit

MOST_COUNTS = 50
CONTINUOUS_BINS = 30
FIRST_SAMPLE = 4000
TOLERANCE = 0.15
"""The standard error of a sampled expectation, as a share of the count's standard deviation."""


def has_rootogram(model: Model) -> bool:
    return not (model.has_intervals or model.family.multivariate)


def rootogram(
    fit: Fit, data: Any = None, *, bins: int | None = None, level: float = 0.95
) -> pd.DataFrame:
    """How many responses were `observed` and `expected` in each bin (Kleiber and Zeileis, 2016).

    The index has the bins' middles, and `width` their size. The first and the last bin are open.
    """
    if not has_rootogram(fit.model):
        raise OgiveError(
            f"A rootogram counts known single values, which {fit.model.response[0]} does not "
            "give. Use the 'pit' or 'worm' plot."
        )
    if bins is not None:
        check_count("bins", bins, 2)
    seen = Observations.of(fit, data)
    used = seen.weights > 0
    y, weights = seen.y[used], seen.weights[used]
    middles, tops, width = choose_bins(y, weights, fit.model.family.support, bins)
    observed = np.bincount(np.searchsorted(tops[:-1], y), weights, len(tops))
    expected, variance = expected_counts(seen.distribution[used], weights, tops[:-1])
    # The square root steadies the variance of a count, and is nearly normal.
    error = np.sqrt(np.divide(variance, 4 * expected, np.zeros(len(tops)), where=expected > 0))
    roots = np.sqrt(expected) + special.ndtri(central_levels(level))[:, None] * error
    lower, upper = np.maximum(roots, 0) ** 2
    columns = {"observed": observed, "expected": expected, "lower": lower, "upper": upper}
    return pd.DataFrame(
        columns | {"width": width}, pd.Index(middles, name=fit.model.response_label)
    )


def choose_bins(
    y: Array, weights: Array, support: Support, count: int | None
) -> tuple[Array, Array, float]:
    """Their middles, the greatest value in each, and their width."""
    low, high = np.quantile(y, [0.001, 0.999], weights=weights, method="inverted_cdf")
    if support.discrete:
        low, high = y.min(), y.max() if np.ptp(y) < MOST_COUNTS else high
        width = np.ceil((high - low + 1) / (count or MOST_COUNTS))
        middles = np.arange(low, high + 1, width) + (width - 1) / 2
        return middles, middles + (width - 1) / 2, width
    # A point mass at the lower end is the top of a bin that holds nothing else.
    own, count = int(support.mass_at_lower and (y == low).sum() > 1), count or CONTINUOUS_BINS
    width = (high - low) / count or 1.0
    tops = low + width * np.arange(1 - own, count + 1)
    return tops - width / 2, tops, width


def expected_counts(at: Distribution, weights: Array, edges: Array) -> tuple[Array, Array]:
    """The mean and variance of each bin's count.

    Of many rows it takes a sample, which grows until its error is small beside the count's own.
    """
    theta, size = np.column_stack(at.theta), FIRST_SAMPLE
    _, rows, inverse = distinct_rows(theta)
    weights = np.bincount(inverse, weights)
    if len(rows) > 2 * size:
        order = alike_in_turn(theta[rows])
    while len(rows) > 2 * size:
        chosen, shares = evenly(weights[order], size)
        sample = at[rows[order[chosen]]]
        expected, variance, roughness = bin_sums(sample, shares * weights.sum(), edges)
        # Successive differences estimate the variance of a systematic sample's total.
        errors = (weights.sum() / size) ** 2 * roughness / 2
        shortfall = np.max(errors / np.maximum(variance, 1)) / TOLERANCE**2
        if shortfall <= 1:
            return expected, variance
        size = int(size * max(shortfall**0.5, 2))
    return bin_sums(at[rows], weights, edges)[:2]


def alike_in_turn(points: Array) -> Array:
    """An order in which neighbours lie close: that of the leaves of a k-d tree."""
    points = points[:, np.isfinite(points).all(axis=0)]
    scale = np.where(np.ptp(points, axis=0) > 0, points.std(axis=0), 1)
    return spatial.KDTree((points - points[0]) / scale, 4).indices


def bin_sums(at: Distribution, weights: Array, edges: Array) -> tuple[Array, Array, Array]:
    """For each bin: the count's mean and variance, and the sum of the squared differences between
    the probabilities of successive rows."""
    sums, before = [], np.zeros(len(weights))
    for edge in [*edges, np.inf]:
        below = at.cdf(edge)
        inside, before = np.clip(below - before, 0, 1), below
        steps = np.diff(inside)
        sums.append([weights @ inside, weights @ (inside * (1 - inside)), steps @ steps])
    expected, variance, roughness = np.transpose(sums)
    return expected, variance, roughness
