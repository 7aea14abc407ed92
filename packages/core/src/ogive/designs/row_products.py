"""The diagonal of X M Z', which turns a covariance of coefficients into one of each row."""

import itertools
from collections.abc import Callable

import numpy as np
from scipy import sparse

from ogive.arrays import Array, Matrix, dense
from ogive.designs.design import Dense, Design
from ogive.designs.local import Entries, Local
from ogive.designs.piecewise import Piecewise, pair_products
from ogive.jit import summing_kernel


def row_products(
    left: Design, middle: Matrix, right: Design, rows: int, entries: Callable[[Local], Entries]
) -> Array:
    """`entries` is `Local.entries`, which a caller with many pairs of designs can cache."""
    if isinstance(left, Dense) and isinstance(right, Dense):
        return np.einsum("ci,ci->i", middle.T @ left.columns, right.columns)
    if isinstance(left, Local) and isinstance(right, Local):
        # A sparse table is a wide one, across which a dense middle would be too large.
        is_wide = sparse.issparse(left.table) or sparse.issparse(right.table)
        if sparse.issparse(middle) or not is_wide:
            raw = left.table @ middle @ right.transposed_table
            if (
                isinstance(left, Piecewise)
                and isinstance(right, Piecewise)
                and not sparse.issparse(raw)
            ):
                cubics = left.cell, left.position, right.cell, right.position
                products = pair_products(*cubics, np.ascontiguousarray(raw))
            else:
                products = local(entries(left), raw, entries(right))
            return left.multiplied(right.multiplied(products))
    if middle.shape[0] < middle.shape[1]:
        left, middle, right = right, middle.T, left
    total = np.zeros(rows)
    for column, unit in zip(dense(middle).T, np.eye(middle.shape[1]), strict=True):
        first, second = np.zeros((2, rows))
        left.add_to(first, np.ascontiguousarray(column))
        right.add_to(second, unit)
        total += first * second
    return total


def local(left: Entries, raw: Matrix, right: Entries) -> Array:
    if not sparse.issparse(raw):
        return local_products(*left, np.ascontiguousarray(raw), *right)
    raw = sparse.csr_array(raw)
    raw.sum_duplicates()
    pairs = itertools.product(enumerate(left.offsets), enumerate(right.offsets))
    total = np.zeros(len(left.start))
    for (j, one), (k, other) in pairs:
        total += left.values[:, j] * raw[left.start + one, right.start + other] * right.values[:, k]
    return total


@summing_kernel
def local_products(
    start: Array,
    offsets: Array,
    values: Array,
    raw: Array,
    other_start: Array,
    other_offsets: Array,
    other_values: Array,
) -> Array:
    products = np.empty(len(start))
    for row in range(len(start)):
        first, other_first, total = start[row], other_start[row], 0.0
        for j in range(len(offsets)):
            line, inner = first + offsets[j], 0.0
            for k in range(len(other_offsets)):
                inner += raw[line, other_first + other_offsets[k]] * other_values[row, k]
            total += values[row, j] * inner
        products[row] = total
    return products
