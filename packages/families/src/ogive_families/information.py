"""Fisher information that has no closed form, tabulated over the shape parameters.

A quadratic B-spline averages positive semi-definite matrices, so it keeps them so, and it leaves no
kink in the marginal likelihood. Beyond a table's edge the information stays level, which slows a
shape that is running to a limit until it stops.
"""

import functools
import itertools
from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np

from ogive.arrays import Array
from ogive.jit import kernel

NORMAL_NODES = np.linspace(-6, 6, 61)[:, None]
NORMAL_MASSES = np.exp(-0.5 * NORMAL_NODES**2) / np.exp(-0.5 * NORMAL_NODES**2).sum()


@dataclass(frozen=True)
class InformationTable:
    scores: Callable[..., Sequence[Array]]
    """Of normal deviates and the table's coordinates: the scores at the matching quantiles."""
    axes: tuple[tuple[float, float, int], ...]
    """The first value, last value and number of values of each of one or two coordinates."""

    @functools.cached_property
    def table(self) -> tuple[list[tuple[int, int]], Array]:
        grid = np.meshgrid(*(np.linspace(*axis) for axis in self.axes), indexing="ij")
        with np.errstate(all="ignore"):
            scores = self.scores(NORMAL_NODES, *(coordinate.ravel() for coordinate in grid))
        pairs = list(itertools.combinations_with_replacement(range(len(scores)), 2))
        products = [(NORMAL_MASSES * scores[j] * scores[k]).sum(axis=0) for j, k in pairs]
        return pairs, np.stack(products, axis=-1).reshape(len(grid[0]), -1, len(pairs))

    def __call__(self, *coordinates: Array) -> dict[tuple[int, int], Array]:
        positions = np.zeros((2, max(map(len, coordinates))))
        for n, (first, last, count) in enumerate(self.axes):
            position = (coordinates[n] - first) * ((count - 1) / (last - first))
            # fmax also keeps NaN from becoming an index.
            positions[n] = np.fmin(np.fmax(position, -1), count)
        pairs, table = self.table
        return dict(zip(pairs, interpolate(table, *positions), strict=True))


@kernel
def neighbours(position: float, count: int) -> tuple[tuple[int, int, int], tuple[float, ...]]:
    """The three entries nearest to a position, and their shares."""
    middle = round(position)
    off, last = position - middle, count - 1
    entries = max(middle - 1, 0), min(max(middle, 0), last), min(middle + 1, last)
    return entries, ((0.5 - off) ** 2 / 2, 0.75 - off**2, (0.5 + off) ** 2 / 2)


@kernel
def interpolate(table: Array, down: Array, across: Array) -> Array:
    result = np.empty((table.shape[2], len(down)))
    for row in range(len(down)):
        (top, middle, bottom), (upper, central, lower) = neighbours(down[row], table.shape[0])
        columns, shares = neighbours(across[row], table.shape[1])
        for pair in range(table.shape[2]):
            total = 0.0
            for k in range(3):
                line = table[:, columns[k], pair]
                total += shares[k] * (
                    upper * line[top] + central * line[middle] + lower * line[bottom]
                )
            result[pair, row] = total
    return result
