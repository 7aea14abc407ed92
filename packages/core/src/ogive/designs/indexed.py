"""A design with few distinct rows, stored as those rows and an index into them."""

import numpy as np

from ogive.arrays import Array, Matrix
from ogive.designs.cells import Cells
from ogive.jit import kernel


class Indexed(Cells):
    """Row i is `table[cell[i]]`; sums by cell are the reduced weights and reduced residuals.

    With `values`, of shape (width, rows), it is the row-wise Kronecker product of an indicator and
    those columns, times the table: a factor's interaction with numbers, for instance.
    """

    def __init__(
        self,
        cell: Array,
        table: Matrix,
        values: Array | None = None,
        multiplier: Array | None = None,
    ) -> None:
        super().__init__(cell, 1 if values is None else len(values), table, multiplier)
        self.values = values

    def local_values(self) -> list[Array | float]:
        return [1.0] if self.values is None else list(self.values)

    def add_raw(self, predictor: Array, raw: Array) -> None:
        for by_cell, values in zip(raw.reshape(-1, self.width).T, self.local_values(), strict=True):
            predictor += by_cell.take(self.cell) * values

    def sums(self, group: Array, groups: int, weights: Array) -> Array:
        sums = np.zeros((self.width, groups))
        for totals, values in zip(sums, self.local_values(), strict=True):
            add_by_group(group, weights * values, totals)
        return sums.T


@kernel
def add_by_group(group: Array, values: Array, totals: Array) -> None:
    for row in range(len(group)):
        totals[group[row]] += values[row]
