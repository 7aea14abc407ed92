"""The shape of grown trees, and the way of a row through them."""

from collections.abc import Sequence
from typing import NamedTuple, Self

import numpy as np

from ogive.arrays import Array
from ogive.jit import kernel

LEAF = -1
ROWS_IN_CACHE = 2048


class Trees(NamedTuple):
    """The nodes of any number of trees. All fields but `roots` and `sides` have one entry each."""

    roots: Array
    variable: Array
    """The number of the covariate that splits, or LEAF."""
    left: Array
    """The left child. The right one follows it."""
    cut: Array
    """Values up to this go left. It is NaN for a nominal variable."""
    missing_left: Array
    first_side: Array
    sides: Array
    """From a nominal split's `first_side` on: whether each level goes left."""

    @classmethod
    def join(cls, groves: Sequence[Self]) -> Self:
        shifted, nodes, sides = [], 0, 0
        for grove in groves:
            places = {"roots": grove.roots + nodes, "left": grove.left + nodes}
            shifted.append(grove._replace(first_side=grove.first_side + sides, **places))
            nodes, sides = nodes + len(grove.left), sides + len(grove.sides)
        return cls(*map(np.concatenate, zip(*shifted, strict=True)))

    def pruned(self, splits: Array) -> tuple[Self, Array]:
        """With only the `splits`, which must include those above them; and which nodes remain."""
        splits, remains = splits & (self.variable != LEAF), np.zeros(len(self.left), bool)
        remains[np.concatenate([self.roots, self.left[splits], self.left[splits] + 1])] = True
        place = remains.cumsum() - 1
        changed = self._replace(
            variable=np.where(splits, self.variable, LEAF), left=place[self.left * splits]
        )
        by_node = {name: getattr(changed, name)[remains] for name in self._fields[1:-1]}
        return self._replace(roots=place[self.roots], **by_node), remains

    def leaves(self, values: Array) -> Array:
        """The leaf of each row in each tree, with shape (tree, row). `values` is by variable."""
        return descend(*self, np.ascontiguousarray(values))


@kernel
def descend(
    roots: Array,
    variable: Array,
    left: Array,
    cut: Array,
    missing_left: Array,
    first_side: Array,
    sides: Array,
    values: Array,
) -> Array:
    count = values.shape[1]
    leaves, moving = np.empty((len(roots), count), np.int32), np.empty(ROWS_IN_CACHE, np.uintp)
    for first in range(0, count, ROWS_IN_CACHE):
        for tree in range(len(roots)):
            at, remaining = leaves[tree], min(ROWS_IN_CACHE, count - first)
            for n in range(remaining):
                moving[n], at[first + n] = first + n, roots[tree]
            # A level at a time: the steps of different rows overlap, where those of one would wait.
            while remaining and variable[roots[tree]] != LEAF:
                kept = 0
                for n in range(remaining):
                    row = moving[n]
                    node = np.uintp(at[row])
                    value = values[np.uintp(variable[node]), row]
                    goes_left = value <= cut[node]
                    if np.isnan(value):
                        goes_left = missing_left[node]
                    elif np.isnan(cut[node]):
                        goes_left = sides[np.uintp(first_side[node] + int(value))]
                    at[row] = child = left[node] + 1 - goes_left
                    moving[np.uintp(kept)] = row
                    kept += variable[np.uintp(child)] != LEAF
                remaining = kept
    return leaves
