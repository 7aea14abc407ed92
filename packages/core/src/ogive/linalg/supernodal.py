"""Loops over the sparse leading columns of a Cholesky factor L.

A supernode is a run of columns with the same rows. Its arithmetic is on whole vectors, and its
rows are searched for once (Ashcraft, Grimes, Lewis, Peyton and Simon, 1987).
"""

from typing import NamedTuple

import numpy as np

from ogive.arrays import Array
from ogive.jit import kernel, summing_kernel

ABSENT = -1


class Layout(NamedTuple):
    """L by columns, each starting with its diagonal. The columns from `lead` on are the core.

    A dense core lists no `rows`, and its values are a square array for LAPACK. Any other core
    keeps the entries of A, and the loops here leave them alone.
    """

    starts: Array
    rows: Array
    lead: int

    @property
    def has_dense_core(self) -> bool:
        return bool(self.starts[-1] > len(self.rows))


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
def place_of(starts: Array, rows: Array, one: int, other: int) -> int:
    row, column = max(one, other), min(one, other)
    first, stop = starts[column], starts[column + 1]
    if first >= len(rows):
        return first + row - column
    place = find(rows, first, stop, row)
    return place if place < stop and rows[place] == row else ABSENT


@kernel
def locate(starts: Array, rows: Array, at_rows: Array, at_columns: Array) -> Array:
    places = np.empty(len(at_rows), np.int64)
    for entry in range(len(places)):
        places[entry] = place_of(starts, rows, at_rows[entry], at_columns[entry])
    return places


@kernel
def eliminate(starts: Array, rows: Array, lead: int, bounds: Array, lower: Array) -> bool:
    """Turns some supernodes of A into those of L, and subtracts LL' from the later columns."""
    work, end = np.empty(len(starts)), len(starts) if starts[-1] > len(rows) else lead
    for node in range(len(bounds) - 1):
        own, width = bounds[node], bounds[node + 1] - bounds[node]
        first, height = starts[own], starts[own + 1] - starts[own]
        for j in range(height):
            column, count = np.int64(rows[first + j]), np.uint64(height - j)
            if column >= end:
                break
            target, stop, below = starts[column], starts[column + 1], np.uint64(first + j)
            for i in range(count):
                work[i] = 0
            for k in range(min(j, width)):
                source = np.uint64(starts[own + k] + j - k)
                value = lower[source]
                for i in range(count):
                    work[i] += value * lower[source + i]
            if j < width:
                pivot = lower[target] - work[0]
                if not 0 < pivot < np.inf:
                    return False
                scale, top = 1 / np.sqrt(pivot), np.uint64(target)
                for i in range(count):
                    lower[top + i] = (lower[top + i] - work[i]) * scale
            elif column < lead:
                for i in range(count):
                    target = find(rows, target, stop, rows[below + i])
                    lower[np.uint64(target)] -= work[i]
                    target += 1
            else:
                top = np.uint64(target - column)
                for i in range(count):
                    lower[top + rows[below + i]] -= work[i]
    return True


@summing_kernel
def invert(
    starts: Array, rows: Array, lead: int, bounds: Array, lower: Array, inverse: Array
) -> None:
    """Each column of Z = A⁻¹ on L's pattern, from those after it: Z[j+1:, j] = -Z[j+1:, j+1:]
    L[j+1:, j] / L[j, j] (Takahashi, Fagan and Chen, 1973).

    A core that is not dense has written its own share of that product where the result will go.
    """
    work, product = np.empty(0), np.empty(len(starts))
    end = len(starts) if starts[-1] > len(rows) else lead
    for node in range(len(bounds) - 2, -1, -1):
        own, width = bounds[node], bounds[node + 1] - bounds[node]
        first, height = starts[own], starts[own + 1] - starts[own]
        if len(work) < height**2:
            work = np.empty(height**2)
        known = find(rows, first + width, first + height, end) - first
        # Line j of `work` holds the column of Z for the supernode's jth row, from its diagonal on.
        for j in range(width, known):
            column, count = np.int64(rows[first + j]), np.uint64(height - j)
            source, stop, below = starts[column], starts[column + 1], np.uint64(first + j)
            line = np.uint64(j * height)
            if column < lead:
                for i in range(count):
                    source = find(rows, source, stop, rows[below + i])
                    work[line + i] = inverse[np.uint64(source)]
                    source += 1
            else:
                top = np.uint64(source - column)
                for i in range(count):
                    work[line + i] = inverse[top + rows[below + i]]
        for k in range(width - 1, -1, -1):
            top, length = np.uint64(starts[own + k]), np.uint64(height - k)
            for i in range(length):
                product[i] = inverse[top + i]
            for j in range(1, known - k):
                line, at = np.uint64((k + j) * height), np.uint64(j)
                value, total = lower[top + at], 0.0
                for i in range(np.uint64(1), length - at):
                    product[at + i] += work[line + i] * value
                    total += work[line + i] * lower[top + at + i]
                product[at] += total + work[line] * value
            scale, total, line = 1 / lower[top], 1.0, np.uint64(k * height)
            for i in range(np.uint64(1), length):
                work[line + i] = inverse[top + i] = -product[i] * scale
                total += product[i] * lower[top + i]
            work[line] = inverse[top] = total * scale * scale


@kernel
def forward(starts: Array, rows: Array, lead: int, lower: Array, vectors: Array) -> None:
    for column in range(lead):
        scale = 1 / lower[starts[column]]
        for k in range(vectors.shape[1]):
            vectors[column, k] *= scale
        for place in range(np.uint64(starts[column] + 1), np.uint64(starts[column + 1])):
            row, value = rows[place], lower[place]
            for k in range(vectors.shape[1]):
                vectors[row, k] -= value * vectors[column, k]


@kernel
def backward(starts: Array, rows: Array, lead: int, lower: Array, vectors: Array) -> None:
    for done in range(lead):
        column = np.uint64(lead - 1 - done)
        first, stop = starts[lead - 1 - done], starts[lead - done]
        for place in range(np.uint64(first + 1), np.uint64(stop)):
            row, value = rows[place], lower[place]
            for k in range(vectors.shape[1]):
                vectors[column, k] -= value * vectors[row, k]
        scale = 1 / lower[first]
        for k in range(vectors.shape[1]):
            vectors[column, k] *= scale


@kernel
def quadratic_forms(
    starts: Array, rows: Array, inverse: Array, row_starts: Array, columns: Array, values: Array
) -> Array:
    """x'Zx for each sparse row x, or NaN if that needs an entry of Z that L lacks."""
    result = np.zeros(len(row_starts) - 1)
    for row in range(len(result)):
        total = 0.0
        for one in range(row_starts[row], row_starts[row + 1]):
            for other in range(row_starts[row], one + 1):
                place = place_of(starts, rows, columns[one], columns[other])
                entry = np.nan if place == ABSENT else inverse[place]
                total += (1 + (other < one)) * values[one] * values[other] * entry
            if np.isnan(total):
                break
        result[row] = total
    return result


@kernel
def sparse_forward(
    starts: Array,
    rows: Array,
    lead: int,
    lower: Array,
    row_starts: Array,
    columns: Array,
    values: Array,
    widest: int,
) -> tuple[Array, Array, Array, Array]:
    """`forward` for sparse rows, which visits only their paths up the elimination tree.

    Returns each row's sum of squares in the leading columns, and by rows what is left in the core,
    which must be at most `widest` entries for each.
    """
    size, count = len(starts) - 1, len(row_starts) - 1
    squares, work, heads = np.zeros(count), np.zeros(size), columns.copy()
    left_starts, left_columns = np.zeros(count + 1, np.int64), np.empty(count * widest, np.int64)
    left_values, seen, kept = np.empty(len(left_columns)), np.full(size, ABSENT), 0
    for row in range(count):
        own = range(row_starts[row], row_starts[row + 1])
        column = size
        for entry in own:
            head = heads[entry]
            work[head] += values[entry]
            column = min(column, head)
            if head >= lead and seen[head] != row:
                seen[head], left_columns[kept] = row, head
                kept += 1
        while column < lead:
            first, stop = starts[column], starts[column + 1]
            solved, work[column] = work[column] / lower[first], 0
            squares[row] += solved * solved
            for place in range(first + 1, stop):
                later = rows[place]
                work[later] -= lower[place] * solved
                if later >= lead and seen[later] != row:
                    seen[later], left_columns[kept] = row, later
                    kept += 1
            finished, column = column, size
            for entry in own:
                if heads[entry] == finished:
                    heads[entry] = rows[first + 1] if stop > first + 1 else size
                column = min(column, heads[entry])
        for place in range(left_starts[row], kept):
            left_values[place], work[left_columns[place]] = work[left_columns[place]], 0
        left_starts[row + 1] = kept
    return squares, left_starts, left_columns[:kept], left_values[:kept]
