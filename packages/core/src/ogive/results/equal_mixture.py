"""Quantiles and the CRPS of an equal mixture of distributions of shape (component, row)."""

import itertools

import numpy as np
from scipy import special

from ogive.arrays import Array
from ogive.families import QUANTILE_SLACK, Distribution

MOST_STEPS = 200
LAST_STEP = 1e-7
"""From this relative error in the probability, one more Newton step leaves only rounding."""
FAR_UP = 0.999
PANEL_LEVELS = (0, 0.02, 0.1, 0.3, 0.5, 0.7, 0.9, 0.98, 1)
OUTER_TAIL = 1e-5
GAUSS_NODES, GAUSS_WEIGHTS = special.roots_sh_legendre(4)
SHARES_OF_PANEL = np.linspace(0, 1, 9)[:, None]


def log_mean(logs: Array, axis: int = 0) -> Array:
    """log(mean(exp(logs)))."""
    peak = np.nan_to_num(logs.max(axis=axis, keepdims=True), posinf=0, neginf=0)
    return np.log(np.exp(logs - peak).mean(axis=axis)) + peak.squeeze(axis)


def ppf(components: Distribution, q: Array) -> Array:
    """The mixture's quantile lies between the least and the greatest of the components'."""
    each = components.ppf(q)
    lower, upper, support = each.min(axis=0), each.max(axis=0), components.family.support
    lower, upper = np.where(q == 1, upper, lower), np.where(q == 0, lower, upper)
    if support.discrete:
        return bisect(components, q, lower - 1, upper)
    if support.mass_at_lower:
        upper = np.where(components.cdf(lower).mean(axis=0) >= q, lower, upper)
    if support.mass_at_upper:
        lower = np.where(components.cdf(support.before(upper)).mean(axis=0) < q, upper, lower)
    return newton(components, q, np.clip(each.mean(axis=0), lower, upper), lower, upper)


def among(components: Distribution, rows: Array) -> Distribution:
    return components if len(rows) == components.shape[1] else components[:, rows]


def bisect(components: Distribution, q: Array, below: Array, above: Array) -> Array:
    while True:
        middle = (below + above) // 2
        rows = np.flatnonzero((below < middle) & (middle < above))
        if not rows.size:
            return above
        level = among(components, rows).cdf(middle[rows]).mean(axis=0)
        short = level < q[rows] * (1 - QUANTILE_SLACK)
        below[rows[short]], above[rows[~short]] = middle[rows[short]], middle[rows[~short]]


def newton(components: Distribution, q: Array, y: Array, lower: Array, upper: Array) -> Array:
    """On the logarithm of a tail. A step that would leave the bracket halves it instead."""
    rows = np.flatnonzero(lower < upper)
    for _ in range(MOST_STEPS):
        if not rows.size:
            break
        at, here, far_up = among(components, rows), y[rows], q[rows] > FAR_UP
        tail = at.cdf(here).mean(axis=0)
        if far_up.any():
            tail[far_up] = at[:, far_up].sf(here[far_up]).mean(axis=0)
        excess = np.where(far_up, np.log((1 - q[rows]) / tail), np.log(tail / q[rows]))
        low = lower[rows] = np.where(excess < 0, here, lower[rows])
        high = upper[rows] = np.where(excess < 0, upper[rows], here)
        trial = here - excess * tail / at.pdf(here).mean(axis=0)
        # Positive quantiles can lie many orders of magnitude apart.
        middle = np.where(low > 0, np.sqrt(low) * np.sqrt(high), (low + high) / 2)
        close, inside = np.abs(excess) < LAST_STEP, (low < trial) & (trial < high)
        y[rows] = np.select([inside, close], [trial, here], middle)
        rows = rows[~close & (low < middle) & (middle < high)]
    return y


def crps(components: Distribution, y: Array) -> Array:
    """The components' mean score, less the integral of the variance of their cdfs."""
    total = components.crps(y).mean(axis=0)
    for start, end in itertools.pairwise(panel_edges(components)):
        if components.family.support.discrete:
            cuts = np.round(start + SHARES_OF_PANEL * (end - start))
            nodes, weights = (cuts[:-1] + cuts[1:] - 1) / 2, np.diff(cuts, axis=0)
        else:
            nodes = start + np.outer(GAUSS_NODES, end - start)
            weights = np.outer(GAUSS_WEIGHTS, end - start)
        for node, weight in zip(nodes, weights, strict=True):
            rows = np.flatnonzero(weight > 0)
            total[rows] -= weight[rows] * among(components, rows).cdf(node[rows]).var(axis=0)
    return total


def panel_edges(components: Distribution) -> Array:
    """Rough quantiles of the mixture, from one value of each component."""
    count = components.shape[0]
    levels = (np.random.default_rng(0).permutation(count) + 0.5) / count
    inner = np.quantile(components.ppf(levels[:, None]), PANEL_LEVELS, axis=0, method="nearest")
    first, last = components.ppf(OUTER_TAIL).min(axis=0), components.ppf(1 - OUTER_TAIL).max(axis=0)
    return np.vstack([first, inner, last])
