"""The likelihood of the node model, for many sets of weights and coefficients at once.

A sparse matrix of weights has a row for each fit and a column for each row of the data. All its
entries go through the family in one call, so no Python code runs per fit.
"""

import dataclasses
import functools
from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np
from scipy import sparse

from ogive.arrays import Array, Matrix
from ogive.data import Rows
from ogive.families import Data, Part, RowLikelihood
from ogive.jit import kernel
from ogive.models import Model
from ogive_transformation.trees.selection import sum_between
from ogive_transformation.trees.space import Space

ENTRIES_IN_CACHE = 128


class FitRows(NamedTuple):
    """The rows of a part that the fits use. Those of fit f run from starts[f] to starts[f + 1]."""

    starts: Array
    rows: Array
    weights: Array

    def sum(self, values: Array) -> Array:
        """Weighted, for each fit."""
        return sum_between(self.starts, self.weights * values)


@dataclass(frozen=True)
class DensePart:
    """A part of the likelihood, with its designs written out."""

    function: RowLikelihood
    data: Data
    design: Array
    """With shape (row, predictor, coordinate)."""
    offset: Array
    """The predictors at the root, with shape (row, predictor)."""
    owners: Matrix
    """The weight of each of its rows in each row of the data; None if they are the same rows."""

    @classmethod
    def of(cls, part: Part, space: Space, count: int, rate: float) -> Self:
        design = np.stack([p.matrix(len(space.root)) @ space.basis for p in part.predictors], 1)
        offset, owners = np.stack(part.at(space.root), 1), None
        if part.owner is not None or part.weights is not None or rate != 1:
            own = np.arange(len(design))
            weights = np.full(len(own), rate) * (1 if part.weights is None else part.weights)
            places = own if part.owner is None else part.owner, own
            owners = sparse.csr_array((weights, places), shape=(count, len(own)))
        return cls(part.function, part.data, design, offset, owners)

    @functools.cached_property
    def spans(self) -> Array:
        """For each predictor, the start and the end of the coordinates that it depends on."""
        used = np.count_nonzero(self.design, axis=0) > 0
        return np.column_stack([used.argmax(axis=1), used.shape[1] - used[:, ::-1].argmax(axis=1)])

    def entries(self, weights: Matrix) -> FitRows:
        if self.owners is not None:
            weights = weights @ self.owners
        return FitRows(
            weights.indptr.astype(np.intp), weights.indices.astype(np.intp), weights.data
        )

    def at(self, entries: FitRows, u: Array) -> tuple[Data, list[Array]]:
        data = [column.take(entries.rows, axis=0) for column in self.data]
        return data, list(predict(self.design, self.spans, self.offset, *entries[:2], u))


@dataclass(frozen=True)
class NodeModel:
    space: Space
    pieces: tuple[DensePart, ...]
    count: int
    """Of the rows of the data."""

    @classmethod
    def of(cls, model: Model, rows: Rows, space: Space) -> Self:
        parts = model.parts(dataclasses.replace(rows, weights=None))
        rate = model.family.learning_rate
        pieces = tuple(DensePart.of(part, space, rows.count, rate) for part in parts)
        return cls(space, pieces, rows.count)

    def singly(self, rows: Array) -> Matrix:
        """The weights that give each of the `rows` a fit of its own."""
        entries = np.ones(len(rows)), rows, np.arange(len(rows) + 1)
        return sparse.csr_array(entries, shape=(len(rows), self.count))

    def used(self, weights: Matrix) -> Iterator[tuple[DensePart, FitRows]]:
        pairs = ((piece, piece.entries(weights)) for piece in self.pieces)
        return ((piece, entries) for piece, entries in pairs if len(entries.rows))

    def loglik(self, weights: Matrix, u: Array) -> Array:
        total = np.zeros(len(u))
        for piece, entries in self.used(weights):
            total += entries.sum(piece.function.loglik(*piece.at(entries, u)))
        return total

    def quadratic(self, weights: Matrix, u: Array) -> tuple[Array, Array, Array]:
        """Each fit's penalised log-likelihood, its gradient, and its working curvature."""
        space = self.space
        value, gradient = -space.cost(u), -u @ space.penalty - space.penalty_gradient
        curvature = np.tile(space.penalty, (len(u), 1, 1))
        for piece, entries in self.used(weights):
            point = piece.at(entries, u)
            derivatives = piece.function.expand(*point)
            logliks = derivatives.loglik() if derivatives.loglik else piece.function.loglik(*point)
            value += entries.sum(logliks)
            pairs = np.array(list(derivatives.weights), dtype=np.intp).reshape(-1, 2)
            stacked = stack([*derivatives.score, *derivatives.weights.values()], len(entries.rows))
            add_products(piece.design, piece.spans, *entries, pairs, stacked, gradient, curvature)
        return value, gradient, curvature

    def scores(self, weights: Matrix, u: Array) -> Array:
        """The unweighted score of each entry of `weights`, at the coefficients of its fit."""
        total = np.zeros((weights.nnz, self.space.size))
        for piece in self.pieces:
            starts, rows, place = weights.indptr, weights.indices, np.arange(weights.nnz)
            scale = np.ones(len(rows))
            if piece.owners is not None:
                own = piece.owners[rows]
                starts, rows, scale = own.indptr[starts], own.indices, own.data
                place = place.repeat(np.diff(own.indptr))
            if len(rows):
                entries = FitRows(starts.astype(np.intp), rows.astype(np.intp), scale)
                score = stack(list(piece.function.expand(*piece.at(entries, u)).score), len(rows))
                add_scores(piece.design, entries.rows, scale, score, place, total)
        return total


def stack(columns: list[Array | float], length: int) -> Array:
    stacked = np.empty((len(columns), length))
    for row, column in zip(stacked, columns, strict=True):
        row[:] = column
    return stacked


@kernel
def predict(
    design: Array, spans: Array, offset: Array, starts: Array, rows: Array, u: Array
) -> Array:
    eta = np.empty((len(spans), len(rows)))
    for fit in range(len(u)):
        for j in range(len(spans)):
            for entry in range(np.uintp(starts[fit]), np.uintp(starts[fit + 1])):
                row, total = np.uintp(rows[entry]), 0.0
                for a in range(np.uintp(spans[j, 0]), np.uintp(spans[j, 1])):
                    total += design[row, j, a] * u[fit, a]
                eta[j, entry] = offset[row, j] + total
    return eta


@kernel
def add_products(
    design: Array,
    spans: Array,
    starts: Array,
    rows: Array,
    weights: Array,
    pairs: Array,
    derivatives: Array,
    gradient: Array,
    curvature: Array,
) -> None:
    """X'u and X'WX for each fit. `derivatives` has the scores, then the weights of the `pairs`."""
    _, predictors, size = design.shape
    width = 1
    for fit in range(len(gradient)):
        width = max(width, min(starts[fit + 1] - starts[fit], ENTRIES_IN_CACHE))
    x, scaled = np.zeros((predictors, size, width)), np.empty((size + 1, width))
    product = np.empty((size, size + 1))
    for fit in range(len(gradient)):
        for first in range(starts[fit], starts[fit + 1], width):
            # Transposed, so that the loops and BLAS run along the entries. Spare ones count zero.
            last = min(first + width, starts[fit + 1])
            count, w = last - first, weights[first:last]
            own = rows[first:last]
            for j in range(predictors):
                for a in range(np.uintp(spans[j, 0]), np.uintp(spans[j, 1])):
                    for n in range(count):
                        x[j, a, n] = design[np.uintp(own[n]), j, a]
            for j in range(predictors):
                scaled[:] = 0.0
                score = derivatives[j, first:last]
                for n in range(count):
                    scaled[size, n] = w[n] * score[n]
                for pair in range(len(pairs)):
                    if j == pairs[pair, 0] or j == pairs[pair, 1]:
                        k = pairs[pair, 0] + pairs[pair, 1] - j
                        bend = derivatives[predictors + pair, first:last]
                        for a in range(np.uintp(spans[k, 0]), np.uintp(spans[k, 1])):
                            for n in range(count):
                                scaled[a, n] += w[n] * bend[n] * x[k, a, n]
                low, high = spans[j, 0], spans[j, 1]
                np.dot(x[j, low:high], scaled.T, product[low:high])
                for a in range(low, high):
                    gradient[fit, a] += product[a, size]
                    for b in range(size):
                        curvature[fit, a, b] += product[a, b]


@kernel
def add_scores(
    design: Array, rows: Array, scale: Array, score: Array, place: Array, total: Array
) -> None:
    for entry in range(len(rows)):
        row, target = rows[entry], place[entry]
        for j in range(len(score)):
            factor = scale[entry] * score[j, entry]
            for a in range(design.shape[2]):
                total[target, a] += factor * design[row, j, a]
