"""The local maximum-likelihood fit of each row, to the training rows that a forest weights."""

import math
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from ogive.arrays import Array
from ogive.parallel import serial_blas, spread
from ogive_transformation.trees.neighbours import Neighbours, over_leaves
from ogive_transformation.trees.newton import maximise
from ogive_transformation.trees.node_model import NodeModel

ENTRIES_AT_ONCE = 200_000
PROBES = 32
"""The training rows at which a forest measures its standard errors."""
TOLERANCE = 1e-3
"""For weights that add up to the size of a leaf."""
Batch = Callable[[Array, Array | None], tuple[Array, ...]]
"""From leaves and own rows to arrays with an entry for each row."""


def spaced(count: int, most: int) -> Array:
    return np.linspace(0, count - 1, min(count, most)).round().astype(int)


@dataclass(frozen=True)
class LocalFitter:
    neighbours: Neighbours
    model: NodeModel
    """On one row of each of the neighbours' groups."""
    starts: Array
    """A rough fit for each node."""

    def start(self, leaves: Array) -> Array:
        return over_leaves(self.starts, leaves) / len(leaves)

    def fits(self, leaves: Array, own: Array | None) -> tuple[Array, Array]:
        """`own` are the training rows that the rows are, if they are to be out of bag."""
        weights = self.neighbours.weights(leaves, own)
        u, _, converged = maximise(self.model, weights, self.start(leaves), TOLERANCE)
        return u, converged

    def batched(
        self, fit: Batch, leaves: Array, own: Array | None, entries: float
    ) -> tuple[Array, ...]:
        """`entries` is about how many rows one fit runs over."""
        trees, count = leaves.shape
        step = math.ceil(ENTRIES_AT_ONCE / max(entries, trees, self.model.space.size**2))

        def some(rows: slice) -> tuple[Array, ...]:
            return fit(leaves[:, rows], None if own is None else own[rows])

        with serial_blas:
            batches = [slice(first, first + step) for first in range(0, max(count, 1), step)]
            return tuple(map(np.concatenate, zip(*spread(some, batches), strict=True)))

    def in_batches(self, leaves: Array, own: Array | None) -> tuple[Array, ...]:
        """The fits, and which converged."""
        return self.batched(self.fits, leaves, own, self.neighbours.usual_count)

    def __call__(self, leaves: Array, own: Array | None = None) -> tuple[Array, ...]:
        if own is not None:
            return self.in_batches(leaves, own)
        # Rows in the same leaves have the same fit. A hash of 64 bits finds them.
        factors = np.random.default_rng(0).integers(2**62, size=len(leaves))
        hashes = np.einsum("t,tr->r", 2 * factors + 1, leaves)
        _, first, place = np.unique(hashes, return_index=True, return_inverse=True)
        u, converged = self.in_batches(leaves[:, first], None)
        return u[place], converged[place]
