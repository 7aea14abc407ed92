"""Where a sparse Cholesky factor has entries. A fit factorises one pattern dozens of times, so the
pattern is found once and remembered."""

import functools
import itertools
from dataclasses import dataclass

import numpy as np
from scipy import sparse

from ogive.arrays import Array, Matrix
from ogive.linalg.minimum_degree import minimum_degree
from ogive.linalg.supernodal import Layout, locate

LARGEST_DENSE_CORE = 3000
LAPACK_SPEEDUP = 50
"""A larger core is dense too if it takes less time than the leading columns, as on a huge map."""
LONGEST_FOR_ITERATIONS = 200
WORK_AT_ONCE = 1e9
"""Operations in one call of a kernel, which Ctrl-C cannot interrupt."""


@dataclass(frozen=True, eq=False)
class Pattern:
    """Row i of the matrix is row `rank[i]` of L, and row j of L is row `order[j]` of the matrix."""

    layout: Layout
    order: Array
    rank: Array
    places: Array
    """Where L stores each entry of the matrix, or its mirror image."""
    supernodes: list[Array]
    """In batches, the bounds of runs of leading columns that have the same rows."""

    @staticmethod
    def of(matrix: Matrix) -> "Pattern":
        parts = matrix.indptr, matrix.indices
        return analyse(*(np.asarray(part, np.int32).tobytes() for part in parts))


@functools.lru_cache(maxsize=8)
def analyse(starts: bytes, columns: bytes) -> Pattern:
    indptr, indices = np.frombuffer(starts, np.int32), np.frombuffer(columns, np.int32)
    size = len(indptr) - 1
    links = marks(indptr, indices, size)
    links = links + links.T
    leading, column_starts, neighbours = minimum_degree(
        links.indptr.astype(np.int64), links.indices.astype(np.uint32)
    )
    lead, dense_core = split(np.diff(column_starts), links)
    steps = np.full(size, lead)
    steps[leading[:lead]] = np.arange(lead)
    order, rank = np.argsort(steps, kind="stable"), np.empty(size, np.int64)
    rank[order] = np.arange(size)
    below = marks(column_starts[: lead + 1], rank[neighbours[: column_starts[lead]]], size)
    if not dense_core:
        below = sparse.vstack([below, sparse.triu(links[order[lead:]][:, order], lead)], "csr")
    layout = lay_out(below, lead)
    places = locate(*layout[:2], np.repeat(rank, np.diff(indptr)), rank[indices])
    return Pattern(layout, order, rank, places, supernodes(layout))


def marks(starts: Array, columns: Array, width: int) -> Matrix:
    entries = np.ones(len(columns), bool), columns, starts
    return sparse.csr_array(entries, shape=(len(starts) - 1, width))


def split(lengths: Array, links: Matrix) -> tuple[int, bool]:
    """How many of the columns with these `lengths` lead, and whether the rest are a dense core."""
    width = links.shape[0] - len(lengths)
    if width <= LARGEST_DENSE_CORE or width**3 < LAPACK_SPEEDUP * int(lengths @ lengths):
        return len(lengths), True
    # Each iteration passes over the leading columns, so only short ones with little fill pay.
    cheap = (lengths <= LONGEST_FOR_ITERATIONS) & (np.cumsum(lengths) <= links.nnz)
    return int(np.argmin(np.append(cheap, False))), False


def lay_out(below: Matrix, lead: int) -> Layout:
    """From the first columns of L, as rows that may lack the diagonal. Any others are dense."""
    below.sort_indices()
    listed, size = below.shape
    lower, width = below + marks(np.arange(listed + 1), np.arange(listed), size), size - listed
    square = np.minimum((width + 1) * np.arange(1, width + 1), width**2)
    starts = np.concatenate([lower.indptr, lower.nnz + square], dtype=np.int64)
    return Layout(starts, lower.indices.astype(np.uint32), lead)


def supernodes(layout: Layout) -> list[Array]:
    starts, rows, lead = layout
    lengths, joined = np.diff(starts[: lead + 1]), np.zeros(lead + 1, bool)
    longer = np.flatnonzero(lengths[:-1] == lengths[1:] + 1)
    joined[longer + 1] = rows[starts[longer] + 1] == longer + 1
    bounds = np.flatnonzero(~joined)
    batch = np.append(0, np.cumsum(lengths**2))[bounds] // WORK_AT_ONCE
    cuts = [0, *(np.flatnonzero(np.diff(batch)) + 1), len(bounds)]
    return [bounds[first : last + 1] for first, last in itertools.pairwise(cuts)]
