"""Designs in which each row belongs to one cell and has a few local values there.

Write X = D R T. R holds the local values, in the columns of the row's cell. The small `table` T
maps those columns to coefficients, and the diagonal D is an optional multiplier for `by=`. Every
product with X is then one pass that sums over the rows of each cell, followed by small algebra.
"""

from abc import abstractmethod

import numpy as np
from scipy import sparse

from ogive.arrays import Array, Matrix
from ogive.designs.design import Dense, Design

MOST_SUMS_PER_ROW = 32
"""A table of sums larger than this, per row, is mostly empty; a sparse product is then faster."""


class Cells(Design):
    def __init__(self, cell: Array, width: int, table: Matrix, multiplier: Array | None) -> None:
        self.cell = np.ascontiguousarray(cell, dtype=np.uint32)
        self.width = width
        self.count = table.shape[0] // width
        self.table = table
        self.multiplier = multiplier

    @abstractmethod
    def local_values(self) -> list[Array | float]:
        """The `width` local values of all rows."""

    @abstractmethod
    def add_local(self, predictor: Array, local: Array) -> None:
        """Add each row's local values times `local[cell]`."""

    @abstractmethod
    def sums(self, group: Array, groups: int, weights: Array) -> Array:
        """The weighted local values summed by `group`, with shape (groups, width)."""

    def own_sums(self, weights: Array) -> Array:
        """Weighted products of local values by cell, with shape (count, width, width)."""
        products = [self.sums(self.cell, self.count, weights * v) for v in self.local_values()]
        return np.stack(products, axis=2)

    def pair_sums(self, other: "Cells", weights: Array) -> Array:
        """Likewise by pair of cells, with shape (count, width, other.count, other.width)."""
        if other.width > self.width:
            return other.pair_sums(self, weights).transpose(2, 3, 0, 1)
        pair = self.cell * np.uint32(other.count) + other.cell
        pairs = self.count * other.count
        products = [self.sums(pair, pairs, weights * v) for v in other.local_values()]
        shape = (self.count, other.count, self.width, other.width)
        return np.stack(products, axis=2).reshape(shape).transpose(0, 2, 1, 3)

    def multiplied(self, values: Array) -> Array:
        return values if self.multiplier is None else values * self.multiplier

    def add_to(self, predictor: Array, coefficients: Array) -> None:
        local = (self.table @ coefficients).reshape(self.count, self.width)
        if self.multiplier is None:
            self.add_local(predictor, local)
        else:
            effect = np.zeros_like(predictor)
            self.add_local(effect, local)
            predictor += effect * self.multiplier

    def gradient(self, score: Array) -> Array:
        return self.sums(self.cell, self.count, self.multiplied(score)).ravel() @ self.table

    def cross(self, other: Design, weights: Array) -> Matrix:
        if isinstance(other, Dense):
            return np.array([self.gradient(weights * column) for column in other.columns]).T
        if not isinstance(other, Cells):
            return other.cross(self, weights).T
        weights = other.multiplied(self.multiplied(weights))
        if other is self:
            return self.table.T @ self.blockwise_product(self.own_sums(weights))
        left, right = self.table.shape[0], other.table.shape[0]
        if left * right <= MOST_SUMS_PER_ROW * max(len(weights), 1000):
            middle = self.pair_sums(other, weights).reshape(left, right)
        else:
            middle = self.local_matrix(weights).T @ other.local_matrix(1.0)
        return self.table.T @ middle @ other.table

    def blockwise_product(self, blocks: Array) -> Matrix:
        """The block-diagonal matrix of `blocks`, times the table."""
        if not isinstance(self.table, np.ndarray):
            positions = np.arange(self.count + 1)
            return sparse.bsr_array((blocks, positions[:-1], positions)).tocsr() @ self.table
        by_cell = self.table.reshape(self.count, self.width, -1)
        return (blocks @ by_cell).reshape(self.table.shape)

    def local_matrix(self, scale: Array | float) -> Matrix:
        """R as a sparse matrix, with its rows scaled."""
        rows = len(self.cell)
        values = np.empty((rows, self.width))
        for position, column in enumerate(self.local_values()):
            values[:, position] = column * scale
        columns = self.cell.astype(np.intp)[:, None] * self.width + np.arange(self.width)
        starts = np.arange(rows + 1) * self.width
        shape = (rows, self.table.shape[0])
        return sparse.csr_array((values.ravel(), columns.ravel(), starts), shape=shape)

    def matrix(self) -> Matrix:
        return self.local_matrix(1.0 if self.multiplier is None else self.multiplier) @ self.table
