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
        return analyse(*structure(matrix))


def structure(matrix: Matrix) -> tuple[bytes, ...]:
    return tuple(np.asarray(part, np.int32).tobytes() for part in (matrix.indptr, matrix.indices))


@functools.lru_cache(maxsize=8)
def analyse(starts: bytes, columns: bytes) -> Pattern:
    indptr, indices = np.frombuffer(starts, np.int32), np.frombuffer(columns, np.int32)
    size = len(indptr) - 1
    links = sparse.csr_array((np.ones(len(indices), bool), indices, indptr), shape=(size, size))
    links = links + links.T
    leading, column_starts, neighbours = minimum_degree(
        links.indptr.astype(np.int64), links.indices.astype(np.uint32)
    )
    lead, in_core = len(leading), np.ones(size, bool)
    in_core[leading] = False
    order, rank = np.concatenate([leading, np.flatnonzero(in_core)]), np.empty(size, np.int64)
    rank[order] = np.arange(size)
    rows = np.insert(rank[neighbours], column_starts[:-1], np.arange(lead))
    lower = sparse.csr_array(
        (np.ones(len(rows), bool), rows, column_starts + np.arange(lead + 1)), shape=(lead, size)
    )
    lower.sort_indices()
    width = size - lead
    diagonal = np.minimum((width + 1) * np.arange(1, width + 1), width**2)
    all_starts = np.concatenate([lower.indptr, lower.nnz + diagonal], dtype=np.int64)
    layout = Layout(all_starts, lower.indices.astype(np.uint32), lead)
    places = locate(*layout[:2], np.repeat(rank, np.diff(indptr)), rank[indices])
    return Pattern(layout, order, rank, places, supernodes(layout))


def supernodes(layout: Layout) -> list[Array]:
    starts, rows, lead = layout
    lengths, joined = np.diff(starts[: lead + 1]), np.zeros(lead + 1, bool)
    longer = np.flatnonzero(lengths[:-1] == lengths[1:] + 1)
    joined[longer + 1] = rows[starts[longer] + 1] == longer + 1
    bounds = np.flatnonzero(~joined)
    batch = np.append(0, np.cumsum(lengths**2))[bounds] // WORK_AT_ONCE
    cuts = [0, *(np.flatnonzero(np.diff(batch)) + 1), len(bounds)]
    return [bounds[first : last + 1] for first, last in itertools.pairwise(cuts)]
