"""Tails, quantiles, moments and the CRPS of a distribution on whole numbers, by summation."""

from collections.abc import Callable, Sequence

import numpy as np

from ogive.arrays import Array
from ogive.families.numerics import nodes
from ogive.families.numerics.density import Density
from ogive.families.numerics.discrete_rules import LARGEST_WHOLE_NUMBER, bulk, rules
from ogive.families.numerics.nodes import pick
from ogive.families.numerics.roots import bisect

TERMS_AT_ONCE = 200_000
QUANTILE_SLACK = 1e-13
"""Keeps ppf(cdf(k)) at k in spite of rounding."""


def sum_between(first: Array, last: Array, summand: Callable[[Array, Array], Array]) -> Array:
    """For each row, the sum of `summand(k, row)` over k from `first` to `last`."""
    ends = np.cumsum(np.maximum(last - first + 1, 0)).astype(np.int64)
    total = np.zeros(len(ends))
    for start in range(0, ends.max(initial=0), TERMS_AT_ONCE):
        position = np.arange(start, min(start + TERMS_AT_ONCE, ends[-1]))
        row = np.searchsorted(ends, position, side="right")
        total += np.bincount(row, summand(last[row] - (ends[row] - 1 - position), row), len(ends))
    return total


def log_tail(family: Density, y: Array, theta: Sequence[Array], direction: int) -> Array:
    """log P(Y <= y) or log P(Y > y), where the probabilities fall in that direction."""
    near = y + (direction > 0)
    lower, upper = family.bounds(*theta)
    peak, far = family.logpdf(near, *theta), near
    for power in range(53):
        going = (family.logpdf(far, *theta) > peak - 45) & (
            far != (upper if direction > 0 else lower)
        )
        if not going.any():
            break
        far = np.where(going, np.clip(near + direction * 2.0**power, lower, upper), far)
    total = sum_between(
        np.minimum(near, far),
        np.maximum(near, far),
        lambda k, row: np.exp(family.logpdf(k, *pick(theta, row)) - peak[row]),
    )
    return np.where(np.isfinite(peak), peak + np.log(total), -np.inf)


def cdf(family: Density, y: Array, theta: Sequence[Array]) -> Array:
    first = np.full_like(y, family.support.lower)
    total = sum_between(first, y, lambda k, row: np.exp(family.logpdf(k, *pick(theta, row))))
    return np.minimum(total, 1)


def ppf(family: Density, q: Array, theta: Sequence[Array]) -> Array:
    return search_count(family, q, theta, np.full_like(q, family.support.lower))


def search_count(family: Density, q: Array, theta: Sequence[Array], guess: Array) -> Array:
    """The least k with cdf(k) >= q, searched outwards from the `guess`."""
    lower = family.support.lower
    upper = np.minimum(np.full_like(q, family.bounds(*theta)[1]), LARGEST_WHOLE_NUMBER)
    reached = np.zeros_like(q)

    def is_short(k: Array, rows: Array) -> Array:
        level, inside = np.ones_like(k), k < upper[rows]
        level[inside] = family.cdf(k[inside], *pick(theta, rows[inside]))
        # Rounding can stall a summed distribution function just short of a q near one.
        stalled = (level == reached[rows]) & (level > 1 - 1e-9)
        short = (level < q[rows] * (1 - QUANTILE_SLACK)) & ~stalled
        reached[rows[short]] = level[short]
        return short

    # Open above, since ever shorter steps towards `upper` would look like such a stall.
    bracket = np.full_like(q, lower - 1), np.full_like(q, np.inf)
    return bisect(is_short, bracket, np.clip(guess, lower, upper), whole=True, stride=1.0)


def moment(family: Density, theta: Sequence[Array], about: Array | float, power: int) -> Array:
    ends = bulk(family, theta)
    total = nodes.moment(rules(family, theta, ends), np.broadcast_to(about, ends[0].shape), power)
    return np.where(ends[1] < LARGEST_WHOLE_NUMBER - 1, total, np.inf)


def crps(family: Density, y: Array, level: Array, theta: Sequence[Array]) -> Array:
    return nodes.crps(rules(family, theta, bulk(family, theta), y), y)
