"""A symmetric matrix whose first coefficients are few and dense, and whose others are many and
sparse, as those of random effects and Markov random fields are:

    D  B'
    B  A

A is factorised sparsely, and what is left of D, its Schur complement, densely.
"""

import copy
import dataclasses
import functools
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy import sparse

from ogive.arrays import Array, Matrix, dense
from ogive.linalg.cholesky import Cholesky, Factor, row_squares
from ogive.linalg.sampled_products import add_outer, stored
from ogive.linalg.sparse_cholesky import SparseCholesky
from ogive.linalg.symmetric import Symmetric


@dataclass(frozen=True, eq=False)
class Bordered(Symmetric):
    border: Array
    sparse: Matrix

    def __add__(self, other: Self) -> Self:
        parts = self.dense + other.dense, self.border + other.border, self.sparse + other.sparse
        return type(self)(*parts)

    def equals(self, other: Self) -> bool:
        is_alike = super().equals(other) and np.array_equal(self.border, other.border)
        return is_alike and not (self.sparse != other.sparse).nnz

    def trace_with(self, other: Self) -> float:
        tail = 2 * np.vdot(self.border, other.border) + self.sparse.multiply(other.sparse).sum()
        return super().trace_with(other) + float(tail)

    def __matmul__(self, vector: Array) -> Array:
        head, tail = np.split(vector, [len(self.dense)])
        top = self.dense @ head + self.border.T @ tail
        return np.concatenate([top, self.border @ head + self.sparse @ tail])

    def block(self, part: slice) -> Matrix:
        if part.start < len(self.dense):
            return super().block(part)
        own = slice(part.start - len(self.dense), part.stop - len(self.dense))
        return self.sparse[own, own]

    def between(self, rows: slice, columns: slice) -> Matrix:
        first = len(self.dense)
        down, across = (slice(part.start - first, part.stop - first) for part in (rows, columns))
        if rows.start < first:
            return (
                self.dense[rows, columns] if columns.start < first else self.border[across, rows].T
            )
        return self.border[down, columns] if columns.start < first else self.sparse[down, across]

    def plus(self, blocks: list[tuple[slice, Matrix]]) -> Self:
        first, total = len(self.dense), self.sparse
        corners = [(part.start - first, matrix) for part, matrix in blocks if part.start >= first]
        if own := [embed(matrix, corner, corner, total.shape) for corner, matrix in corners]:
            total = total + sum(own[1:], own[0])
        head = super().plus([block for block in blocks if block[0].start < first])
        return dataclasses.replace(head, sparse=total)

    def inflated(self, share: float) -> Self:
        ridge = sparse.diags_array(share * np.abs(self.sparse.diagonal()), format="csr")
        return dataclasses.replace(super().inflated(share), sparse=self.sparse + ridge)

    def only(self, kept: Array) -> Self:
        head = kept[: len(self.dense)]
        return type(self)(self.dense[np.ix_(head, head)], self.border[:, head], self.sparse)

    def padded(self, kept: Array) -> Self:
        head = kept[: len(kept) - len(self.border)]
        border = np.zeros((len(self.border), len(head)))
        border[:, head] = self.border
        return type(self)(Symmetric(self.dense).padded(head).dense, border, self.sparse)

    def is_finite(self) -> bool:
        return bool(np.isfinite(self.dense.sum() + self.sparse.sum()))

    def factor(self, equalities: Array) -> Factor:
        return BorderedFactor(self, equalities)


def from_parts(parts: Sequence[Matrix]) -> Symmetric:
    """The inverse of `Symmetric.parts`."""
    return (Symmetric if len(parts) == 1 else Bordered)(*parts)


def embed(matrix: Matrix, row: int, column: int, shape: tuple[int, int]) -> Matrix:
    """A sparse matrix of `shape` that holds `matrix` from (row, column) on."""
    inner = matrix.tocsr() if sparse.issparse(matrix) else sparse.csr_array(matrix)
    starts = np.zeros(shape[0] + 1, sparse.get_index_dtype(maxval=max(inner.nnz, *shape)))
    starts[row : row + inner.shape[0]] = inner.indptr[:-1]
    starts[row + inner.shape[0] :] = inner.indptr[-1]
    columns = inner.indices.astype(starts.dtype) + column
    return sparse.csr_array((inner.data, columns, starts), shape=shape)


class BorderedFactor(Factor):
    """Conditioning on equalities, such as a sum to zero, keeps them out of the sparse factor."""

    def __init__(self, matrix: Bordered, equalities: Array) -> None:
        self.first, self.tail = len(matrix.dense), SparseCholesky(matrix.sparse)
        self.forbidden, self.lengths = np.linalg.qr(self.tail.whiten_gradient(equalities.T))
        self.border = self.allowed(self.tail.whiten_gradient(matrix.border))
        self.head = Cholesky(matrix.dense - self.border.T @ self.border)

    def allowed(self, white: Array) -> Array:
        return white - self.forbidden @ (self.forbidden.T @ white) if self.forbidden.size else white

    def colour(self, vectors: Array) -> Array:
        head = self.head.colour(vectors[: self.first])
        tail = self.tail.colour(self.allowed(vectors[self.first :]) - self.border @ head)
        return np.concatenate([head, tail])

    def whiten(self, vectors: Array) -> Array:
        head, tail = np.split(vectors, [self.first])
        return np.concatenate([self.head.whiten(head), self.tail.whiten(tail) + self.border @ head])

    def whiten_gradient(self, vectors: Array) -> Array:
        tail = self.allowed(self.tail.whiten_gradient(vectors[self.first :]))
        head = self.head.whiten_gradient(vectors[: self.first] - self.border.T @ tail)
        return np.concatenate([head, tail])

    def log_determinant(self) -> float:
        conditioning = np.log(self.lengths.diagonal() ** 2).sum()
        return self.head.log_determinant() + self.tail.log_determinant() + float(conditioning)

    @functools.cached_property
    def corrections(self) -> tuple[Array, Array]:
        """G and U, for which the sparse coefficients have the covariance A⁻¹ + GG' - UU'."""
        return self.tail.colour(self.border @ self.head.root), self.tail.colour(self.forbidden)

    def covariance(self, part: slice, pattern: Matrix) -> Matrix:
        if part.start < self.first:
            return self.head.covariance(part)
        pattern, first = pattern.tocsr(), part.start - self.first
        values = self.tail.inverse_at(first, pattern)
        for sign, root in zip((1.0, -1.0), self.corrections, strict=True):
            if root.size:
                own = root[first : first + pattern.shape[0]]
                add_outer(*stored(pattern)[:2], sign * own, own, values)
        return sparse.csr_array((values, pattern.indices, pattern.indptr), pattern.shape, copy=True)

    def variances(self, matrix: Matrix) -> Array:
        head, tail = dense(matrix[:, : self.first]), matrix[:, self.first :]
        added, removed = self.corrections
        conditional = np.maximum(self.tail.variances(tail) - row_squares(tail @ removed), 0)
        return conditional + row_squares(head @ self.head.root - tail @ added)

    def selected(self, pattern: Matrix) -> tuple[Matrix, ...]:
        tail = self.covariance(slice(self.first, self.first + pattern.shape[0]), pattern)
        return *self.head.selected(), -self.corrections[0] @ self.head.root.T, tail

    def given(self, held: Array) -> Self:
        if not held.any():
            return self
        twin = copy.copy(self)
        twin.head = self.head.given(held)
        vars(twin).pop("corrections", None)
        return twin
