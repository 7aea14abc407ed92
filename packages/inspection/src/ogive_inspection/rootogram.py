"""How many responses fall into each bin, and how many the fitted distributions expect there."""

from typing import Any

import numpy as np
import pandas as pd
from scipy import spatial, special

from ogive.arrays import Array
from ogive.engines import central_levels
from ogive.errors import OgiveError, check_count
from ogive.families import Distribution, Support
from ogive.models import Model
from ogive.results import Fit
from ogive_inspection.observations import CheckedRows
from ogive_inspection.population import distinct_rows, evenly

MOST_COUNTS = 50
CONTINUOUS_BINS = 30
FIRST_SAMPLE = 4000
TOLERANCE = 0.2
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
    seen = CheckedRows.of(fit, data)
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
        order, importance = arranged(theta[rows])
        rows, weights = rows[order], weights[order]
    while len(rows) > 2 * size:
        chosen, shares = evenly(weights * importance, size)
        shares /= importance[chosen]
        expected, variance, error = bin_sums(
            at[rows[chosen]], shares * weights.sum() / shares.sum(), edges
        )
        shortfall = np.sqrt(np.max(error / np.maximum(variance, 1))) / TOLERANCE
        if shortfall <= 1:
            return expected, variance
        size = int(size * max(shortfall, 2))
    return bin_sums(at[rows], weights, edges)[:2]


def arranged(theta: Array) -> tuple[Array, Array]:
    """An order of the rows in which neighbours are alike, and how densely to sample each in turn.

    The order is that of a k-d tree's leaves. The few unusual rows fill the outer bins, so they
    are sampled most.
    """
    theta = theta[:, np.isfinite(theta).all(axis=0)]
    varying = theta[:, np.ptp(theta, axis=0) > 0]
    points = (varying - varying.mean(axis=0)) / varying.std(axis=0)
    order = spatial.KDTree(points, 4).indices
    return order, 1 + np.mean(points[order] ** 2, axis=1)


def bin_sums(at: Distribution, weights: Array, edges: Array) -> tuple[Array, Array, Array]:
    """For each bin: the count's mean and variance, and the mean's sampling variance, which the
    differences between successive rows of a systematic sample reveal."""
    squares = np.minimum(weights[1:], weights[:-1]) ** 2 / 2
    sums, before = [], np.zeros(len(weights))
    for edge in [*edges, np.inf]:
        below = at.cdf(edge)
        inside, before = np.clip(below - before, 0, 1), below
        sums.append(
            [weights @ inside, weights @ (inside * (1 - inside)), squares @ np.diff(inside) ** 2]
        )
    expected, variance, error = np.transpose(sums)
    return expected, variance, error
