"""The Cholesky factor of a sparse matrix, and those entries of the inverse that it reaches.

SuperLU finds the ordering and the pattern once. A fit then refactorises that pattern dozens of
times, which these loops do far faster than a fresh call would.
"""

import functools
from dataclasses import dataclass

import numpy as np
from scipy import sparse
from scipy.sparse.linalg import splu

from ogive.arrays import Array, Matrix
from ogive.jit import kernel


@dataclass(frozen=True)
class Pattern:
    """L by columns, each starting with its diagonal. Row i of the matrix is row `rank[i]` of L."""

    starts: Array
    rows: Array
    rank: Array


@functools.lru_cache(maxsize=8)
def analyse(starts: bytes, columns: bytes) -> Pattern:
    indptr, indices = np.frombuffer(starts, np.int32), np.frombuffer(columns, np.int32)
    size = len(indptr) - 1
    links = sparse.csc_array((np.ones(len(indices)), indices, indptr), shape=(size, size))
    links = links + links.T
    # In a barely dominant graph Laplacian no fill-in cancels or underflows.
    laplacian = sparse.diags_array(links.sum(axis=0) + 1e-9) - links
    options = {"SymmetricMode": True}
    factors = splu(sparse.csc_array(laplacian), "MMD_AT_PLUS_A", 0, options=options)
    lower = sparse.csc_array(factors.L)
    lower.sort_indices()
    return Pattern(*(np.array(a, np.int64) for a in (lower.indptr, lower.indices, factors.perm_c)))


def entries_of(matrix: Matrix, rank: Array) -> tuple[Array, Array, Array]:
    """The rows and columns of the entries after reordering, and their values."""
    entries = sparse.csr_array(matrix).tocoo()
    return rank[entries.row], rank[entries.col], np.array(entries.data, float)


class SparseCholesky:
    """A = P'LL'P. Raises `LinAlgError` unless A is positive definite."""

    def __init__(self, matrix: Matrix) -> None:
        structure = (part.astype(np.int32).tobytes() for part in (matrix.indptr, matrix.indices))
        pattern = analyse(*structure)
        self.rank, self.order = pattern.rank, np.argsort(pattern.rank)
        self.lower = pattern.starts, pattern.rows, np.zeros(len(pattern.rows))
        if not factorise(*self.lower, *entries_of(matrix, self.rank)):
            raise np.linalg.LinAlgError("The matrix is not positive definite.")

    def colour(self, vectors: Array) -> Array:
        result = np.array(vectors, order="C")
        backward(*self.lower, result.reshape(len(result), -1))
        return result[self.rank]

    def whiten_gradient(self, vectors: Array) -> Array:
        result = np.ascontiguousarray(vectors[self.order])
        forward(*self.lower, result.reshape(len(result), -1))
        return result

    def whiten(self, vectors: Array) -> Array:
        starts, rows, values = self.lower
        return sparse.csr_array((values, rows, starts)) @ vectors[self.order]

    @functools.cached_property
    def inverse(self) -> Array:
        return selected_inverse(*self.lower)

    def inverse_at(self, rows: Array, columns: Array) -> Array:
        """Entries of the inverse at places where the matrix has one."""
        return look_up(*self.lower[:2], self.inverse, self.rank[rows], self.rank[columns])

    def variances(self, matrix: Matrix) -> Array:
        """The diagonal of X A⁻¹ X' for a sparse X."""
        x = sparse.csr_array(matrix)
        row_starts, values = x.indptr.astype(np.int64), np.array(x.data, float)
        return squared_solves(*self.lower, row_starts, self.rank[x.indices], values)


@kernel
def find(rows: Array, first: int, stop: int, row: int) -> int:
    """The first place from `first` on whose row is at least `row`. Mostly it is `first`."""
    if first < stop and rows[first] >= row:
        return first
    while first < stop:
        middle = (first + stop) // 2
        if rows[middle] < row:
            first = middle + 1
        else:
            stop = middle
    return first


@kernel
def factorise(
    starts: Array, rows: Array, lower: Array, at_rows: Array, at_columns: Array, values: Array
) -> bool:
    for entry in range(len(values)):
        row, column = at_rows[entry], at_columns[entry]
        if row >= column:
            lower[find(rows, starts[column], starts[column + 1], row)] += values[entry]
    for column in range(len(starts) - 1):
        first, stop = starts[column], starts[column + 1]
        if not lower[first] > 0:
            return False
        pivot = np.sqrt(lower[first])
        for place in range(first, stop):
            lower[place] /= pivot
        for place in range(first + 1, stop):
            target, end = starts[rows[place]], starts[rows[place] + 1]
            for other in range(place, stop):
                target = find(rows, target, end, rows[other])
                lower[target] -= lower[place] * lower[other]
                target += 1
    return True


@kernel
def selected_inverse(starts: Array, rows: Array, lower: Array) -> Array:
    """Takahashi's recursion: each column of the inverse, on L's pattern, from those after it."""
    inverse = np.zeros(len(lower))
    for column in range(len(starts) - 2, -1, -1):
        first, stop = starts[column], starts[column + 1]
        for place in range(first + 1, stop):
            source, end = starts[rows[place]], starts[rows[place] + 1]
            for other in range(place, stop):
                source = find(rows, source, end, rows[other])
                inverse[place] -= inverse[source] * lower[other]
                if other != place:
                    inverse[other] -= inverse[source] * lower[place]
                source += 1
        diagonal = 1 / lower[first]
        for place in range(first + 1, stop):
            inverse[place] /= lower[first]
            diagonal -= inverse[place] * lower[place]
        inverse[first] = diagonal / lower[first]
    return inverse


@kernel
def look_up(starts: Array, rows: Array, values: Array, at_rows: Array, at_columns: Array) -> Array:
    found = np.zeros(len(at_rows))
    for entry in range(len(found)):
        row = max(at_rows[entry], at_columns[entry])
        column = min(at_rows[entry], at_columns[entry])
        place = find(rows, starts[column], starts[column + 1], row)
        if place < starts[column + 1] and rows[place] == row:
            found[entry] = values[place]
    return found


@kernel
def forward(starts: Array, rows: Array, lower: Array, vectors: Array) -> None:
    for column in range(len(starts) - 1):
        own, inverse = vectors[column], 1 / lower[starts[column]]
        for k in range(len(own)):
            own[k] *= inverse
        for place in range(starts[column] + 1, starts[column + 1]):
            later, value = vectors[rows[place]], lower[place]
            for k in range(len(own)):
                later[k] -= value * own[k]


@kernel
def backward(starts: Array, rows: Array, lower: Array, vectors: Array) -> None:
    for column in range(len(starts) - 2, -1, -1):
        own, inverse = vectors[column], 1 / lower[starts[column]]
        for place in range(starts[column] + 1, starts[column + 1]):
            later, value = vectors[rows[place]], lower[place]
            for k in range(len(own)):
                own[k] -= value * later[k]
        for k in range(len(own)):
            own[k] *= inverse


@kernel
def squared_solves(
    starts: Array, rows: Array, lower: Array, row_starts: Array, columns: Array, values: Array
) -> Array:
    """|L⁻¹x|² for each sparse row x. A solve visits only the paths up the elimination tree."""
    size = len(starts) - 1
    result, work, heads = np.zeros(len(row_starts) - 1), np.zeros(size), columns.copy()
    for row in range(len(result)):
        own = range(row_starts[row], row_starts[row + 1])
        column = size
        for entry in own:
            work[heads[entry]] += values[entry]
            column = min(column, heads[entry])
        while column < size:
            first, stop = starts[column], starts[column + 1]
            solved, work[column] = work[column] / lower[first], 0
            result[row] += solved * solved
            for place in range(first + 1, stop):
                work[rows[place]] -= lower[place] * solved
            finished, column = column, size
            for entry in own:
                if heads[entry] == finished:
                    heads[entry] = rows[first + 1] if stop > first + 1 else size
                column = min(column, heads[entry])
    return result
