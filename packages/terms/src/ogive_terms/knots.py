"""Knots that fill the region that the data occupies."""

import functools
from collections.abc import Callable

import numpy as np

from ogive.arrays import Array
from ogive.data import Rows, Sample

CELLS_PER_KNOT = 4
FINEST_GRID = 4096
BINS = 20
LEVELS = (np.arange(100) + 0.4871) / 100
"""Of quantiles. The odd offset keeps a round number of rows off their steps."""
PULL_OF_ROWS = 0.6
FEWEST_IN_CROWD = 3


def shares_of_range(sample: Sample, x: str) -> Callable[[Rows], Array]:
    lower, upper = sample.range(x)
    return lambda rows: (rows.numbers(x) - lower) / (upper - lower or 1)


def distinct_quantiles(sample: Sample, shares: Callable[[Rows], Array]) -> Array:
    quantiles = sample.rows.quantiles(lambda rows: (shares(rows), rows.weights), list(LEVELS))
    return np.union1d(quantiles.round(12), [0, 1])


def quantile_edges(sample: Sample, x: str, intervals: int) -> Array:
    """The edges of at most so many intervals, as shares of the range.

    They lie between quantiles and equal steps, so a crowd is resolved and a tail keeps some.
    A variable with few values has an edge at each.
    """
    shares = shares_of_range(sample, x)
    # Values that differ only by rounding are one.
    values = sample.unique(lambda rows: shares(rows).round(12), intervals + 2)
    if len(values) <= intervals + 1:
        return values
    points = distinct_quantiles(sample, shares)
    blend = PULL_OF_ROWS * np.linspace(0, 1, len(points)) + (1 - PULL_OF_ROWS) * points
    return np.interp(np.linspace(0, 1, intervals + 1), blend, points)


def is_crowded(sample: Sample, x: str) -> bool:
    """Whether most rows share one of `BINS` equal bins, and not just by sharing a value."""
    shares = shares_of_range(sample, x)
    histogram = sample.mean(
        lambda rows, weights: np.bincount((BINS * shares(rows)).astype(int), weights, BINS + 1)
    )
    if histogram.max() <= 0.5:
        return False
    bins = (BINS * distinct_quantiles(sample, shares)).astype(int)
    return bool(np.sum(bins == histogram.argmax()) >= FEWEST_IN_CROWD)


def spread_knots(sample: Sample, variables: tuple[str, ...], scales: Array, count: int) -> Array:
    """Up to `count` knots, in the data's units, each as far as possible from those before it.

    They are points of a grid, not rows, so they depend neither on the order of the rows nor on
    their repetition, and a saved model gives away no row.
    """
    lower, upper = np.array([sample.range(variable) for variable in variables]).T
    finest = min(FINEST_GRID, int(2 ** (60 / len(variables))))
    width = np.where(upper > lower, upper - lower, 1)

    def cells_of(steps: int, rows: Rows) -> Array:
        shares = [(rows.numbers(v) - lower[n]) / width[n] for n, v in enumerate(variables)]
        # The odd offset keeps round values of the data off the cells' edges.
        places = [(steps * share + 0.4871).astype(int) for share in shares]
        return np.ravel_multi_index(places, (steps + 1,) * len(variables))

    steps = min(int(np.ceil((CELLS_PER_KNOT * count) ** (1 / len(variables)))), finest) | 1
    while True:
        occupied = sample.unique(functools.partial(cells_of, steps))
        if len(occupied) >= CELLS_PER_KNOT * count / 2 or steps >= finest:
            break
        steps = 2 * steps + 1
    cells = np.column_stack(np.unravel_index(occupied, (steps + 1,) * len(variables)))
    stretch = width / scales
    return lower + width * cells[farthest_first(cells, stretch / stretch.max(), count)] / steps


def farthest_first(cells: Array, stretch: Array, count: int) -> list[int]:
    # Whole numbers make ties exact, so that rounding cannot decide them.
    points = cells * np.maximum(np.round(20 * stretch), 1)
    chosen, nearest = [0], np.full(len(points), np.inf)
    while len(chosen) < min(count, len(points)):
        nearest = np.minimum(nearest, ((points - points[chosen[-1]]) ** 2).sum(axis=1))
        chosen.append(int(nearest.argmax()))
    return chosen
