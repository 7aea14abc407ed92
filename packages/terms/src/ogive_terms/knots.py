"""Knots that fill the region that the data occupies."""

import functools
from collections.abc import Callable

import numpy as np

from ogive.arrays import Array
from ogive.data import Rows, Sample

CELLS_PER_KNOT = 4
FINEST_GRID = 4096
LEVELS = ((np.arange(100) + 0.4871) / 100).tolist()
"""Of quantiles. The odd offset keeps a round number of rows off their steps."""
SHARE_OF_RANKS = 0.75


def quantile_edges(sample: Sample, x: str, intervals: int) -> Array:
    """The edges of at most so many intervals, as shares of the range.

    They are equally spaced in a blend of ranks and values, so a crowd is resolved and a tail keeps
    some. A value that many rows share has one rank. A variable with few values has an edge at each.
    """
    if x not in sample.resolutions and sample.distinct(x, intervals + 2) <= intervals + 1:
        return shares(sample.unique(lambda rows: rows.numbers(x)), *sample.range(x))
    points = percentiles(sample, x)
    blend = SHARE_OF_RANKS * np.linspace(0, 1, len(points)) + (1 - SHARE_OF_RANKS) * points
    inner = np.interp(np.arange(1, intervals), with_whole_gaps(intervals * blend), points)
    return np.hstack([0, inner, 1])


def shares(values: Array, lower: float, upper: float) -> Array:
    """Of the range, with its ends. Values that differ only by rounding are one."""
    return np.union1d(((values - lower) / (upper - lower or 1)).round(12), [0, 1])


def percentiles(sample: Sample, x: str) -> Array:
    """The distinct ones, as `shares`."""
    values = sample.rows.quantiles(lambda rows: (rows.numbers(x), rows.weights), LEVELS)
    return shares(values, *sample.range(x))


def with_whole_gaps(places: Array) -> Array:
    """Moves the places of rising values, in intervals, so that each long step between them starts
    and ends on an edge. Otherwise the rows beside a gap would share its first wide interval."""
    gaps = np.flatnonzero(np.diff(places) > 1.0129)
    ends = places[np.unique([0, *gaps, *gaps + 1, len(places) - 1])]
    # The odd offsets keep round data off the steps.
    return np.interp(places, ends, np.floor(ends + 0.4871))


def spread_knots(
    sample: Sample, variables: tuple[str, ...], place: Callable[[list[Array]], Array], count: int
) -> Array:
    """Up to `count` knots, each as far as possible from those before it, in the coordinates that
    `place` gives to the variables' values.

    They are points of a grid, not rows, so they depend neither on the order of the rows nor on
    their repetition, and a saved model gives away no row.
    """
    lower, upper = place([np.array(sample.range(variable)) for variable in variables])
    finest = min(FINEST_GRID, int(2 ** (60 / len(variables))))
    width = np.where(upper > lower, upper - lower, 1)

    def cells_of(steps: int, rows: Rows) -> Array:
        shares = ((place([*map(rows.numbers, variables)]) - lower) / width).T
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
    return lower + width * cells[farthest_first(cells, width / width.max(), count)] / steps


def farthest_first(cells: Array, stretch: Array, count: int) -> list[int]:
    # Whole numbers make ties exact, so that rounding cannot decide them.
    points = cells * np.maximum(np.round(20 * stretch), 1)
    chosen, nearest = [0], np.full(len(points), np.inf)
    while len(chosen) < min(count, len(points)):
        nearest = np.minimum(nearest, ((points - points[chosen[-1]]) ** 2).sum(axis=1))
        chosen.append(int(nearest.argmax()))
    return chosen
