"""Designs in which each row has a few local values.

Write X = D R T. Row i of the sparse R holds its values in the columns `start[i] + offsets`. The
small `table` T maps those columns to coefficients, and the diagonal D is an optional multiplier for
`by=`. Every product with X is then one pass over the rows, followed by small algebra.
"""

import functools
from abc import abstractmethod
from typing import NamedTuple

import numpy as np
from scipy import sparse

from ogive.arrays import Array, Matrix
from ogive.designs.design import Dense, Design
from ogive.jit import kernel

MOST_SUMS_PER_ROW = 32
"""A table of sums larger than this, per row, is mostly empty."""
MOST_COLUMNS_SINGLY = 4


class Entries(NamedTuple):
    start: Array
    offsets: Array
    values: Array
    """With shape (rows, offsets)."""


class Local(Design):
    def __init__(self, table: Matrix, multiplier: Array | None) -> None:
        self.table, self.multiplier = table, multiplier

    @functools.cached_property
    def transposed_table(self) -> Matrix:
        """SciPy takes longer to transpose a small sparse table than to multiply by it."""
        return self.table.T

    @functools.cached_property
    def has_identity_table(self) -> bool:
        """As for a column per group. Skipping T then saves most of the time of a product."""
        table, (rows, columns) = self.table, self.table.shape
        one_each = sparse.issparse(table) and rows == columns == table.nnz
        return bool(one_each and (table.diagonal() == 1).all())

    def to_raw(self, coefficients: Array) -> Array:
        """Tb."""
        return coefficients if self.has_identity_table else self.table @ coefficients

    def from_raw(self, sums: Matrix) -> Matrix:
        """T'M."""
        return sums if self.has_identity_table else self.transposed_table @ sums

    def times_table(self, matrix: Matrix) -> Matrix:
        """MT."""
        return matrix if self.has_identity_table else matrix @ self.table

    @abstractmethod
    def entries(self) -> Entries:
        """R. The methods below work from it, and subclasses override those that they do faster."""

    def add_raw(self, predictor: Array, raw: Array) -> None:
        """Add R times `raw`."""
        add_rows(*self.entries(), raw, predictor)

    def raw_gradient(self, score: Array) -> Array:
        """R'u."""
        sums = np.zeros(self.table.shape[0])
        add_columns(*self.entries(), score, sums)
        return sums

    def raw_cross(self, other: "Local", weights: Array) -> Array:
        """R'WS, where S is the other's R."""
        sums = np.zeros((self.table.shape[0], other.table.shape[0]))
        add_outer_products(*self.entries(), *other.entries(), weights, other is self, sums)
        return sums + np.triu(sums, 1).T if other is self else sums

    def raw_matrix(self, scale: Array | None = None) -> Matrix:
        """R written out, with its rows scaled."""
        start, offsets, values = self.entries()
        scaled = values if scale is None else values * scale[:, None]
        columns, ends = start[:, None] + offsets, np.arange(len(start) + 1) * len(offsets)
        shape = (len(start), self.table.shape[0])
        return sparse.csr_array(
            (scaled.ravel(), columns.ravel().astype(np.int64), ends), shape=shape
        )

    def multiplied(self, values: Array) -> Array:
        return values if self.multiplier is None else values * self.multiplier

    def add_to(self, predictor: Array, coefficients: Array) -> None:
        if self.multiplier is None:
            self.add_raw(predictor, self.to_raw(coefficients))
        else:
            effect = np.zeros_like(predictor)
            self.add_raw(effect, self.to_raw(coefficients))
            predictor += effect * self.multiplier

    def gradient(self, score: Array) -> Array:
        return self.from_raw(self.raw_gradient(self.multiplied(score)))

    def cross(self, other: Design, weights: Array) -> Matrix:
        if isinstance(other, Dense):
            if len(other.columns) <= MOST_COLUMNS_SINGLY:
                return np.array([self.gradient(weights * column) for column in other.columns]).T
            return self.combined(other.columns * weights).T
        if not isinstance(other, Local):
            return other.cross(self, weights).T
        if self.table.shape[0] * other.table.shape[0] > MOST_SUMS_PER_ROW * max(len(weights), 1000):
            return self.wide_cross(other, weights)
        middle = self.raw_cross(other, other.multiplied(self.multiplied(weights)))
        return other.times_table(self.from_raw(middle))

    def wide_cross(self, other: "Local", weights: Array) -> Matrix:
        """For an R'WS too large to write out, as where one side has a column per group."""
        narrow = isinstance(other.table, np.ndarray)
        if isinstance(self.table, np.ndarray) and not narrow:
            return other.wide_cross(self, weights).T
        weights = other.multiplied(self.multiplied(weights))
        if not narrow:
            middle = self.raw_matrix(weights).T @ other.raw_matrix()
            return other.times_table(self.from_raw(middle))
        sums, table = np.zeros((self.table.shape[0], other.table.shape[1])), other.table
        add_whole_rows(
            *self.entries(), *other.entries(), np.ascontiguousarray(table), weights, sums
        )
        return self.from_raw(sums)

    def matrix(self) -> Matrix:
        return self.raw_matrix(self.multiplier) @ self.table

    def combined(self, combinations: Matrix) -> Matrix:
        if sparse.issparse(combinations):
            return (combinations @ self.raw_matrix(self.multiplier)) @ self.table
        sums = np.zeros((self.table.shape[0], len(combinations)))
        add_dense_rows(*self.entries(), np.ascontiguousarray(self.multiplied(combinations).T), sums)
        return self.from_raw(sums).T


class Stencil(Local):
    """Holds its entries as they are. Offsets rise."""

    def __init__(self, entries: Entries, table: Matrix, multiplier: Array | None = None) -> None:
        super().__init__(table, multiplier)
        start, offsets = (np.ascontiguousarray(part, np.uint32) for part in entries[:2])
        self.stored = Entries(start, offsets, np.ascontiguousarray(entries.values, float))

    def entries(self) -> Entries:
        return self.stored


def row_kronecker(left: Entries, right: Entries, right_columns: int) -> Entries:
    """Each row the Kronecker product of the two rows, as in a tensor-product basis."""
    return Entries(
        left.start * right_columns + right.start,
        np.add.outer(left.offsets * right_columns, right.offsets).ravel(),
        np.einsum("ri,rj->rij", left.values, right.values).reshape(len(left.start), -1),
    )


@kernel
def add_rows(start: Array, offsets: Array, values: Array, raw: Array, predictor: Array) -> None:
    for row in range(len(start)):
        total = 0.0
        for k in range(len(offsets)):
            total += values[row, k] * raw[start[row] + offsets[k]]
        predictor[row] += total


@kernel
def add_columns(start: Array, offsets: Array, values: Array, weights: Array, sums: Array) -> None:
    for row in range(len(start)):
        first, weight = start[row], weights[row]
        for k in range(len(offsets)):
            sums[first + offsets[k]] += weight * values[row, k]


@kernel
def add_dense_rows(start: Array, offsets: Array, values: Array, other: Array, sums: Array) -> None:
    """R'Z."""
    for row in range(len(start)):
        for k in range(len(offsets)):
            line, value = start[row] + offsets[k], values[row, k]
            for column in range(other.shape[1]):
                sums[line, column] += value * other[row, column]


@kernel
def add_outer_products(
    start: Array,
    offsets: Array,
    values: Array,
    other_start: Array,
    other_offsets: Array,
    other_values: Array,
    weights: Array,
    upper_only: bool,
    sums: Array,
) -> None:
    for row in range(len(start)):
        first, other_first, others = start[row], other_start[row], other_values[row]
        for j in range(len(offsets)):
            line, term = sums[first + offsets[j]], weights[row] * values[row, j]
            for k in range(np.uint64(j * upper_only), np.uint64(len(other_offsets))):
                line[other_first + other_offsets[k]] += term * others[k]


@kernel
def add_whole_rows(
    start: Array,
    offsets: Array,
    values: Array,
    other_start: Array,
    other_offsets: Array,
    other_values: Array,
    other_table: Array,
    weights: Array,
    sums: Array,
) -> None:
    """R'WZ, writing out one row of Z at a time."""
    z = np.empty(other_table.shape[1])
    for row in range(len(start)):
        z[:] = 0
        for k in range(len(other_offsets)):
            source, value = other_table[other_start[row] + other_offsets[k]], other_values[row, k]
            for column in range(len(z)):
                z[column] += value * source[column]
        for j in range(len(offsets)):
            line, term = sums[start[row] + offsets[j]], weights[row] * values[row, j]
            for column in range(len(z)):
                line[column] += term * z[column]
