"""Some entries of a product of matrices that is too large to write out."""

from typing import TypeAlias

import numpy as np

from ogive.arrays import Array, Matrix
from ogive.jit import summing_kernel

Stored: TypeAlias = tuple[Array, Array, Array]

SWEEP_SPEEDUP = 16
"""Clearing scattered entries of a vector costs this many times as much, per entry, as a sweep."""


def stored(matrix: Matrix) -> Stored:
    """By rows. Unsigned indices spare the kernels a test for negative ones."""
    by_rows = matrix.tocsr()
    starts, columns = (
        np.asarray(i, np.int32).view(np.uint32) for i in (by_rows.indptr, by_rows.indices)
    )
    return starts, columns, by_rows.data


@summing_kernel
def add_outer(starts: Array, columns: Array, left: Array, right: Array, values: Array) -> None:
    """Adds LR' to the entries of a matrix stored by rows."""
    for row in range(len(starts) - 1):
        for place in range(starts[row], starts[row + 1]):
            column, total = columns[place], 0.0
            for k in range(left.shape[1]):
                total += left[row, k] * right[column, k]
            values[place] += total


@summing_kernel
def sample_gram(
    left: Stored, right: Stored, wanted: Stored, width: int, lines: Array, values: Array
) -> None:
    """Entries of LRR' in some `lines`, where R has `width` columns. Each entry of `wanted` is the
    place in `values` for that entry of the product."""
    (left_starts, left_columns, left_values), (starts, columns, right_values) = left, right
    (wanted_starts, others, places), work = wanted, np.zeros(width)
    for line in lines:
        own, touched = range(left_starts[line], left_starts[line + 1]), 0
        for entry in own:
            inner, value = left_columns[entry], left_values[entry]
            for place in range(starts[inner], starts[inner + 1]):
                work[columns[place]] += value * right_values[place]
                touched += 1
        for entry in range(wanted_starts[line], wanted_starts[line + 1]):
            other, total = others[entry], 0.0
            for place in range(starts[other], starts[other + 1]):
                total += work[columns[place]] * right_values[place]
            values[places[entry]] = total
        if SWEEP_SPEEDUP * touched > width:
            work[:] = 0
            continue
        for entry in own:
            for place in range(starts[left_columns[entry]], starts[left_columns[entry] + 1]):
                work[columns[place]] = 0
