"""The Cholesky factor of a sparse matrix, and those entries of the inverse that it reaches."""

import functools
from collections.abc import Iterator

import numpy as np
from scipy import sparse

from ogive.arrays import Array, Matrix
from ogive.linalg import supernodal
from ogive.linalg.cholesky import row_squares
from ogive.linalg.dense_core import DenseCore
from ogive.linalg.iterative_core import IterativeCore
from ogive.linalg.pattern import Pattern

ENTRIES_AT_ONCE = 500_000
ROWS_AT_ONCE = 5000


class SparseCholesky:
    """A = P'LL'P. Raises `LinAlgError` unless A is positive definite.

    The leading columns of L are sparse. The others, which fill in, are its `core`.
    """

    def __init__(self, matrix: Matrix) -> None:
        matrix.sum_duplicates()
        self.matrix, self.pattern = matrix, Pattern.of(matrix)
        self.layout, self.lead = self.pattern.layout, self.pattern.layout.lead
        self.values = np.zeros(self.layout.starts[-1])
        self.values[self.pattern.places] = matrix.data
        for bounds in self.pattern.supernodes:
            if not supernodal.eliminate(*self.layout, bounds, self.values):
                raise np.linalg.LinAlgError("The matrix is not positive definite.")
        kind = DenseCore if self.layout.has_dense_core else IterativeCore
        self.core = kind(self.layout, self.values) if self.lead < matrix.shape[0] else None

    def colour(self, vectors: Array) -> Array:
        result = np.array(vectors, order="C")
        if self.core:
            result[self.lead :] = self.core.colour(result[self.lead :])
        supernodal.backward(*self.layout, self.values, result.reshape(len(result), -1))
        return result.take(self.pattern.rank, axis=0)

    def whiten_gradient(self, vectors: Array) -> Array:
        result = vectors.take(self.pattern.order, axis=0)
        supernodal.forward(*self.layout, self.values, result.reshape(len(result), -1))
        if self.core:
            result[self.lead :] = self.core.whiten_gradient(result[self.lead :])
        return result

    def whiten(self, vectors: Array) -> Array:
        starts, rows, lead = self.layout
        ordered = vectors.take(self.pattern.order, axis=0)
        leading = self.values[: starts[lead]], rows[: starts[lead]], starts[: lead + 1]
        white = sparse.csr_array(leading, shape=(lead, len(ordered))) @ ordered
        return np.concatenate([white, self.core.whiten(ordered[lead:])]) if self.core else white

    def log_determinant(self) -> float:
        leading = 2 * float(np.log(self.values[self.layout.starts[: self.lead]]).sum())
        return leading + (self.core.log_determinant() if self.core else 0)

    @functools.cached_property
    def inverse(self) -> Array:
        """A⁻¹ on the pattern of L."""
        inverse = np.zeros(len(self.values))
        if self.core:
            self.core.invert(inverse)
        for bounds in reversed(self.pattern.supernodes):
            supernodal.invert(*self.layout, bounds, self.values, inverse)
        return inverse

    def by_rows(self, matrix: Matrix) -> tuple[Array, Array, Array]:
        """The starts, columns and values of a matrix, with its columns in the order of L."""
        x = sparse.csr_array(matrix)
        return x.indptr.astype(np.int64), self.pattern.rank.take(x.indices), np.array(x.data, float)

    def inverse_at(self, first: int, pattern: Matrix) -> Array:
        """A⁻¹ at the entries of `pattern`, a diagonal block from row `first` on, if L has them."""
        own, rank = self.matrix, self.pattern.rank[first : first + pattern.shape[0]]
        if all(map(np.array_equal, (own.indptr, own.indices), (pattern.indptr, pattern.indices))):
            return self.inverse.take(self.pattern.places)
        entries = np.repeat(rank, np.diff(pattern.indptr)), rank.take(pattern.indices)
        places = supernodal.locate(*self.layout[:2], *entries)
        return np.where(places == supernodal.ABSENT, 0, self.inverse.take(places))

    def variances(self, matrix: Matrix) -> Array:
        """The diagonal of X A⁻¹ X' for a sparse X. The selected inverse serves the rows that were
        fitted, and others need a solve."""
        x = sparse.csr_array(matrix)
        result = supernodal.quadratic_forms(*self.layout[:2], self.inverse, *self.by_rows(x))
        # A sparse solve costs the square of a row's entries, and an average over groups has many.
        long = np.diff(x.indptr).astype(float) ** 2 > len(self.values)
        for kind, solve in ((long, self.by_dense_solves), (~long, self.by_sparse_solves)):
            if (chosen := kind & np.isnan(result)).any():
                result[chosen] = np.concatenate(list(solve(x[chosen])))
        return result

    def by_dense_solves(self, x: Matrix) -> Iterator[Array]:
        step = max(ENTRIES_AT_ONCE // x.shape[1], 1)
        for first in range(0, x.shape[0], step):
            yield row_squares(self.whiten_gradient(x[first : first + step].toarray().T).T)

    def by_sparse_solves(self, x: Matrix) -> Iterator[Array]:
        # The last column on a path up the elimination tree has all the core's rows that it meets.
        longest = int(np.diff(self.layout.starts[: self.lead + 1]).max(initial=1))
        widest = min(longest * int(np.diff(x.indptr).max()), x.shape[1] - self.lead)
        step = int(np.clip(ENTRIES_AT_ONCE // (widest + 1), 1, ROWS_AT_ONCE))
        for first in range(0, x.shape[0], step):
            rows = self.by_rows(x[first : first + step])
            own, *left = supernodal.sparse_forward(*self.layout, self.values, *rows, widest)
            yield own + self.core.quadratic_forms(self.inverse, *left) if self.core else own
