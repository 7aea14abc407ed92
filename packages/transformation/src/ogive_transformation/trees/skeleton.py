"""A few training rows whose likelihoods, weighted, add up to that of any leaf.

As functions of the coefficients, the log-likelihoods of all rows lie close to a space of few
dimensions. A skeleton is a set of rows that spans it: an interpolative decomposition.
"""

from typing import NamedTuple, Self

import numpy as np
from scipy import linalg, sparse

from ogive.arrays import Array, Matrix
from ogive.jit import kernel
from ogive_transformation.trees.local_fit import spaced
from ogive_transformation.trees.neighbours import Neighbours, over_leaves
from ogive_transformation.trees.node_model import NodeModel

DIRECTIONS = 4
ROWS_AT_ONCE = 4096
RESIDUAL = 1e-5
"""The most that a skeleton misses of any row's profile, as a share of a typical profile."""


def profiles(model: NodeModel, rows: Array, anchors: Array, directions: Array) -> Array:
    """For some of the rows: at each anchor, the slopes of the log-likelihood along that
    anchor's directions, and the working curvature along the first of them."""
    total = np.zeros((len(rows), len(anchors) * (DIRECTIONS + 1)))
    for piece, entries in model.used(model.singly(rows)):
        design = np.ascontiguousarray(piece.design[entries.rows].transpose(1, 2, 0))
        offset = piece.offset[entries.rows].T
        data = [column.take(entries.rows, axis=0) for column in piece.data]
        found = np.zeros((len(anchors), DIRECTIONS + 1, len(entries.rows)))
        for own, anchor, ways in zip(found, anchors, directions, strict=True):
            derivatives = piece.function.expand(data, list(offset + anchor @ design))
            along = ways @ design
            for score, change in zip(derivatives.score, along, strict=True):
                own[:-1] += score * change
            for (j, k), weight in derivatives.weights.items():
                own[-1] += (1 + (j != k)) * weight * along[j, 0] * along[k, 0]
        owners = sparse.csr_array((entries.weights, np.arange(len(entries.rows)), entries.starts))
        total += owners @ found.reshape(total.shape[1], -1).T
    return total


def extend(basis: Array, rank: int, vectors: Array) -> tuple[list[int], Array] | None:
    """Add to the `rank` orthonormal rows of `basis` until they span the `vectors`, the farthest
    first. Returns those taken, and the coordinates of all; None if `basis` is too short."""
    taken, places = [], np.empty((len(basis), len(vectors)))
    places[:rank] = basis[:rank] @ vectors.T
    missed = np.einsum("ij,ij->i", vectors, vectors) - (places[:rank] ** 2).sum(axis=0)
    while not missed[worst := int(missed.argmax())] <= RESIDUAL**2:
        if rank == len(basis) or not np.isfinite(missed[worst]):
            return None
        rest = vectors[worst] - places[:rank, worst] @ basis[:rank]
        rest -= basis[:rank] @ rest @ basis[:rank]
        basis[rank] = rest / np.linalg.norm(rest)
        places[rank] = vectors @ basis[rank]
        missed -= places[rank] ** 2
        missed[worst] = 0
        taken.append(worst)
        rank += 1
    return taken, np.ascontiguousarray(places[:rank].T)


@kernel
def add_members(
    nexts: Array, ends: Array, members: Array, held: Array, first: int, places: Array, sums: Array
) -> None:
    """Add the `places` of the rows from `first` on to the sums of the leaves that hold them. A
    leaf's members are in order, and `nexts` moves on past those that are done."""
    for leaf in range(len(sums)):
        while nexts[leaf] < ends[leaf] and members[nexts[leaf]] < first + len(places):
            row, weight = np.uintp(members[nexts[leaf]] - first), held[nexts[leaf]]
            for a in range(places.shape[1]):
                sums[leaf, a] += weight * places[row, a]
            nexts[leaf] += 1


class Skeleton(NamedTuple):
    population: int
    """The number of rows that it was chosen from."""
    rows: Array
    sums: Array
    """The weights of the rows, of either sign, that stand for each leaf with members."""
    places: Array
    """Each node's row in `sums`."""

    @classmethod
    def of(
        cls,
        neighbours: Neighbours,
        model: NodeModel,
        anchors: Array,
        most: int,
        rng: np.random.Generator,
    ) -> Self | None:
        """One that holds around the `anchors`, or None if that takes more than `most` rows."""
        members, filled = neighbours.members, neighbours.lengths > 0
        lengths, axes = np.linalg.eigh(model.space.metric)
        shape = len(anchors), DIRECTIONS, model.space.size
        directions = rng.normal(size=shape) @ (axes / lengths**0.5).T
        basis = np.empty((most, len(anchors) * (DIRECTIONS + 1) + 1))
        chosen: list[int] = []
        triangle, sums, scale = np.zeros((most, most)), np.zeros((filled.sum(), 0)), None
        waiting = members.indptr[:-1][filled], members.indptr[1:][filled]
        runs = np.array_split(np.arange(model.count), -(-model.count // ROWS_AT_ONCE))
        # The rows are sorted, so a sample of all goes first. It sets the scale, and adds to no sum.
        samples = [spaced(model.count, ROWS_AT_ONCE)] * (len(runs) > 1)
        for number, rows in enumerate(samples + runs):
            found = profiles(model, rows, anchors, directions)
            if scale is None:
                scale = np.sqrt(np.mean(found**2, axis=0) * found.shape[1])
            # The constant keeps the total weight of each leaf.
            vectors = np.column_stack([np.ones(len(rows)), found / scale])
            if (extended := extend(basis, len(chosen), vectors)) is None:
                return None
            taken, places = extended
            rank = places.shape[1]
            triangle[len(chosen) : rank, :rank] = places[taken]
            chosen.extend(rows[taken])
            if taken:
                sums = np.pad(sums, [(0, 0), (0, len(taken))])
            if number >= len(samples):
                add_members(*waiting, members.indices, members.data, rows[0], places, sums)
        sums = linalg.solve_triangular(triangle[:rank, :rank], sums.T, trans="T", lower=True).T
        nodes = (filled.cumsum() - 1).clip(0).astype(np.int32)
        return cls(model.count, np.array(chosen), np.ascontiguousarray(sums), nodes)

    def weights(self, leaves: Array, factors: Array, own: Array, own_weight: Array) -> Matrix:
        """To the same effect as the neighbours' weights; see `Neighbours.factors`."""
        count, width = leaves.shape[1], len(self.rows) + 1
        starts, summed = np.arange(count + 1), over_leaves(self.sums, self.places[leaves], factors)
        values = np.column_stack([summed, -own_weight])
        columns = np.column_stack([np.tile(self.rows, (count, 1)), own])
        shape = count, self.population
        weights = sparse.csr_array((values.ravel(), columns.ravel(), width * starts), shape)
        weights.eliminate_zeros()
        return weights
