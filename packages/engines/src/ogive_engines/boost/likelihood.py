"""The likelihood and its derivatives along a run, as sums over the chunks of some rows."""

import dataclasses
import functools
import operator
from collections import defaultdict
from collections.abc import Callable
from typing import Any

import numpy as np

from ogive.arrays import Array
from ogive.data import Rows
from ogive.linalg import Symmetric
from ogive.models import Chunk, Columns, Model
from ogive.parallel import spread
from ogive_engines.boost.predictors import ChunkPredictors, Move

ROW = "(row)"
MOST_DRIFT = 0.15
"""In |new - old| / (new + old) of a predictor's weights: a change of a third."""


class RunningLikelihood:
    """Every method is a sum over the chunks, at the derivatives of the last `expand`."""

    def __init__(self, model: Model, rows: Rows, coefficients: Array) -> None:
        self.rows, self.chunks = rows, list[ChunkPredictors]()
        sparse_terms = {summand.columns for summand in model.summands if summand.term.sparse}
        numbered = dataclasses.replace(rows, columns=rows.columns | {ROW: np.arange(rows.count)})
        for piece in numbered.split(2 * model.size, model.family.unit):
            for part in model.parts(piece):
                owner = np.asarray(piece.columns[ROW])
                owner = owner if part.owner is None else owner[part.owner]
                self.chunks.append(ChunkPredictors(Chunk(part, sparse_terms), owner, coefficients))
        # Chunks are judged together, so that the order of the rows does not matter, and so are the
        # parameters of a group, since they share their learners.
        owners = {
            summand.columns: model.family.group_of(summand.parameter) for summand in model.summands
        }
        alike, self.at_nodes = defaultdict(list), set[range]()
        for own in self.chunks:
            for k, predictor in enumerate(own.part.predictors):
                if predictor.at_nodes:
                    self.at_nodes.update(predictor.designs)
                else:
                    alike[frozenset(owners[c] for c in predictor.designs)].append((own, k))
        self.watched = list(alike.values())

    def total(self, function: Callable[[ChunkPredictors], Any]) -> Any:
        if len(self.chunks) == 1:
            return function(self.chunks[0])
        return functools.reduce(operator.add, spread(function, self.chunks))

    def attempt(self, move: Move) -> float:
        """The log-likelihood after a move, which `accept` then makes."""
        return float(self.total(lambda own: own.logliks(move).sum()))

    def accept(self) -> None:
        for own in self.chunks:
            own.eta, own.ready = own.trial, own.ahead

    def expand(self) -> Array:
        """Find the derivatives, and return the gradient by all coefficients."""
        return self.total(ChunkPredictors.expand)

    def curvature_times(self, move: Move) -> Array:
        """What a move takes off the gradient: the curvature times the move."""
        return self.total(lambda own: own.curvature_times(move))

    def curvature(self, terms: Columns) -> Symmetric:
        return self.total(lambda own: own.chunk.curvature(terms, own.weights))

    def diagonal(self) -> Array:
        """Of the curvature, for the dense columns that only one predictor has; NaN for others."""
        return self.total(ChunkPredictors.diagonal)

    def drifted(self) -> set[range]:
        """The terms whose weights have moved far since this last named them."""
        stale: set[range] = set()
        for uses in self.watched:
            changes, sizes = np.sum([own.drift(k) for own, k in uses], axis=0).T
            if (changes > MOST_DRIFT * sizes).any():
                for own, k in uses:
                    stale.update(own.part.predictors[k].designs, self.at_nodes)
                    own.old_weights[k] = own.derivatives.weights.get((k, k), 0.0)
        return stale

    def by_row(self, terms: Columns) -> tuple[Array, Array]:
        """Each row's score and curvature by a constant added to each of some terms, with the
        shapes (term, row) and (term, term, row)."""
        count = self.rows.count
        score, weights = np.zeros((len(terms), count)), np.zeros((len(terms), len(terms), count))
        for own in self.chunks:
            weighted = own.chunk.weighted
            held = [[m for m, c in enumerate(terms) if c in p.designs] for p in own.part.predictors]
            for members, values in zip(held, own.derivatives.score, strict=True):
                for m in members:
                    score[m] += np.bincount(own.owner, weighted(values), count)
            for (j, k), weight in own.weights.items():
                for m, n in ((m, n) for m in held[j] for n in held[k]):
                    sums = np.bincount(own.owner, weighted(weight), count)
                    weights[m, n] += sums
                    if j != k:
                        weights[n, m] += sums
        return score, weights
