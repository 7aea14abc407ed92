"""Local designs in which each row belongs to one cell, and cells share no columns of R.

Products are then sums over the rows of each cell, and R'WR is block diagonal.
"""

from abc import abstractmethod

import numpy as np
from scipy import sparse

from ogive.arrays import Array, Matrix
from ogive.designs.design import Design
from ogive.designs.local import Entries, Local


class Cells(Local):
    def __init__(self, cell: Array, width: int, table: Matrix, multiplier: Array | None) -> None:
        super().__init__(table, multiplier)
        self.cell = np.ascontiguousarray(cell, dtype=np.uint32)
        self.width = width
        self.count = table.shape[0] // width

    @abstractmethod
    def local_values(self) -> list[Array | float]:
        """The `width` local values of all rows."""

    @abstractmethod
    def sums(self, group: Array, groups: int, weights: Array) -> Array:
        """The weighted local values summed by `group`, with shape (groups, width)."""

    def own_sums(self, weights: Array) -> Array:
        """Weighted products of local values by cell, with shape (count, width, width)."""
        products = [self.sums(self.cell, self.count, weights * v) for v in self.local_values()]
        return np.stack(products, axis=2)

    def entries(self) -> Entries:
        values = np.empty((len(self.cell), self.width))
        for position, column in enumerate(self.local_values()):
            values[:, position] = column
        return Entries(self.cell * self.width, np.arange(self.width, dtype=np.uint32), values)

    def raw_gradient(self, score: Array) -> Array:
        return self.sums(self.cell, self.count, score).ravel()

    def raw_cross(self, other: Local, weights: Array) -> Array:
        if not isinstance(other, Cells) or min(self.width, other.width) > 1:
            return super().raw_cross(other, weights)
        if other.width > self.width:
            return other.raw_cross(self, weights).T
        pair, (value,) = other.cell * self.count + self.cell, other.local_values()
        return self.sums(pair, other.count * self.count, weights * value).reshape(other.count, -1).T

    def cross(self, other: Design, weights: Array) -> Matrix:
        if other is not self:
            return super().cross(other, weights)
        blocks = self.own_sums(self.multiplied(self.multiplied(weights)))
        if isinstance(self.table, np.ndarray):
            by_cell = self.table.reshape(self.count, self.width, -1)
            return self.table.T @ (blocks @ by_cell).reshape(self.table.shape)
        positions = np.arange(self.count + 1)
        by_cells = blocks.ravel() if self.width == 1 else blocks, positions[:-1], positions
        kind = sparse.csr_array if self.width == 1 else sparse.bsr_array
        middle = kind(by_cells, shape=(self.table.shape[0],) * 2).tocsr()
        return self.times_table(self.from_raw(middle))
