"""An order of elimination that keeps a Cholesky factor sparse, and the factor's pattern."""

import numpy as np

from ogive.arrays import Array
from ogive.jit import kernel

FILLED_IN = 0.4
"""LAPACK is faster than sparse loops once every column has this share of the rows that are left."""
SMALLEST_CORE = 100
WIDEST_SEPARATOR = 8
"""In units of √size. The factor of a planar graph has shorter columns, so a graph that needs a
longer one has no sparse factor, and the search for one can stop."""
SHORT_SEARCH, READS_PER_ENTRY = 50_000_000, 25
"""A long search also stops once it has read each entry this often. A map needs about ten reads."""
LIVE = -1


@kernel
def minimum_degree(starts: Array, links: Array) -> tuple[Array, Array, Array]:
    """Eliminates a node with the fewest neighbours, until the rest have filled in (Tinney and
    Walker, 1967), on the quotient graph of George and Liu (1980). Overwrites `links`, in which a
    node may have a link to itself.

    Returns the nodes eliminated, and by columns the neighbours that each had then. A degree is
    only a lower bound until its node comes up, which spares most of the counting.
    """
    size = len(starts) - 1
    stops, degree = starts[1:].copy(), np.maximum(starts[1:] - starts[:-1] - 1, 0)
    # Nodes queue by degree, in rings. Place `size + d` is the head of the ring of degree d.
    after, before = np.arange(2 * size + 1), np.arange(2 * size + 1)
    for node in range(size):
        enqueue(after, before, node, size + degree[node])
    order, column_starts = np.empty(size, np.int64), np.zeros(size + 1, np.int64)
    rows = np.empty(len(links) + size, np.uint32)
    column_of, absorbed_by = np.full(size, LIVE), np.arange(size)
    seen = np.zeros(size, np.int64)
    done = least = visit = reads = 0
    while done < size:
        while after[size + least] >= size:
            least += 1
        node, first = after[size + least], column_starts[done]
        if first + size > len(rows):
            rows = np.concatenate((rows, np.empty_like(rows)))
        visit += 1
        seen[node], kept, stop = visit, starts[node], first
        for link in range(starts[node], stops[node]):
            other = links[link]
            while absorbed_by[other] != other:
                absorbed_by[other] = absorbed_by[absorbed_by[other]]
                other = absorbed_by[other]
            if seen[other] == visit:
                continue
            seen[other], links[kept] = visit, other
            kept += 1
            if column_of[other] == LIVE:
                rows[stop] = other
                stop += 1
                continue
            column = column_of[other]
            reads += column_starts[column + 1] - column_starts[column]
            for member in rows[column_starts[column] : column_starts[column + 1]]:
                rows[stop] = member
                stop += seen[member] != visit
                seen[member] = visit
        stops[node], degree[node] = kept, stop - first
        if degree[node] > least:
            enqueue(after, before, node, size + degree[node])
            continue
        longest = min(FILLED_IN * (size - done), WIDEST_SEPARATOR * np.sqrt(size))
        futile = reads > max(SHORT_SEARCH, READS_PER_ENTRY * (len(links) + first))
        if (least >= longest or futile) and size - done >= SMALLEST_CORE:
            break
        dequeue(after, before, node)
        for other in links[starts[node] : kept]:
            if column_of[other] != LIVE:
                absorbed_by[other] = node
        for other in rows[first:stop]:
            degree[other] -= 1
            enqueue(after, before, other, size + degree[other])
        order[done], column_of[node], column_starts[done + 1] = node, done, stop
        done, least = done + 1, max(least - 1, 0)
    return order[:done], column_starts[: done + 1], rows[: column_starts[done]]


@kernel
def dequeue(after: Array, before: Array, node: int) -> None:
    after[before[node]], before[after[node]] = after[node], before[node]


@kernel
def enqueue(after: Array, before: Array, node: int, head: int) -> None:
    """Moves `node` to the end of a ring."""
    dequeue(after, before, node)
    last = before[head]
    after[last], before[node], after[node], before[head] = node, last, head, node
