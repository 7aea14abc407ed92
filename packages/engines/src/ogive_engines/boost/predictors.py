"""The predictors on one chunk of rows, which follow the steps without being evaluated afresh."""

import functools
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np

from ogive.arrays import Array
from ogive.designs import Dense
from ogive.families import Derivatives, Pooled, Predictor
from ogive.models import Chunk, Columns
from ogive_engines.boost.gradients import Gradients


class Move(NamedTuple):
    """A change of some terms' coefficients, and what a new piece adds to each row of others."""

    terms: Columns
    change: Array
    """Of all coefficients."""
    pieces: Mapping[range, Array] = {}


def intercept_of(predictor: Predictor) -> range | None:
    for columns, design in predictor.designs.items():
        if len(columns) == 1 and isinstance(design, Dense) and (design.columns == 1).all():
            return columns
    return None


class ChunkPredictors:
    """One chunk. `owner` has the position, among all rows, of each of its own."""

    def __init__(self, chunk: Chunk, owner: Array, coefficients: Array) -> None:
        self.chunk, self.part, self.owner = chunk, chunk.part, owner
        self.size = len(coefficients)
        self.eta = self.trial = [predictor(coefficients) for predictor in chunk.joined]
        self.derivatives, self.known_weights = Derivatives([], {}), dict[tuple[int, int], Any]()
        self.ahead: Derivatives | None = None
        """The derivatives at `trial`, if they came with its log-likelihood."""
        self.ready: Derivatives | None = None
        """Likewise at `eta`."""
        self.old_weights: dict[int, Array | float] = {}
        self.intercepts = list(map(intercept_of, self.part.predictors))

    @functools.cached_property
    def gradients(self) -> Gradients:
        return Gradients(self.chunk.joined, self.size)

    @property
    def weights(self) -> dict[tuple[int, int], Any]:
        """Kept, since a family may work each out only when it is asked for."""
        self.known_weights = self.known_weights or dict(self.derivatives.weights)
        return self.known_weights

    def expand(self) -> Array:
        self.derivatives = self.ready or self.part.function.expand(self.part.data, self.eta)
        self.known_weights = {}
        scores = map(self.chunk.weighted, self.derivatives.score)
        return self.gradients([np.ascontiguousarray(score, float) for score in scores])

    def added(self, move: Move, predictors: Sequence[Array]) -> list[Array]:
        """The `predictors` after a move. Those that it does not touch are the same objects."""
        after = []
        for k, eta in enumerate(predictors):
            designs, intercept, moved = self.part.predictors[k].designs, self.intercepts[k], eta
            # Intercepts change at every step, so the copy that is needed anyway adds them.
            if intercept and intercept in move.terms:
                moved = eta + move.change[intercept.start]
            for columns in move.terms:
                if columns in designs and columns != intercept:
                    moved = eta.copy() if moved is eta else moved
                    designs[columns].add_to(moved, move.change[columns.start : columns.stop])
            for columns, values in move.pieces.items():
                if columns in designs:
                    moved = moved + values[self.owner]
            after.append(moved)
        return after

    def logliks(self, move: Move) -> Array:
        self.trial = self.added(move, self.eta)
        function, data = self.part.function, self.part.data
        # Nearly every move is accepted, so its derivatives are wanted next.
        self.ahead = function.expand(data, self.trial) if self.derivatives.loglik else None
        if self.ahead and self.ahead.loglik:
            return self.chunk.weighted(self.ahead.loglik())
        return self.chunk.weighted(function.loglik(data, self.trial))

    def curvature_times(self, move: Move) -> Array:
        zeros, products = ([np.zeros(len(eta)) for eta in self.eta] for _ in range(2))
        changes, weighted = self.added(move, zeros), self.chunk.weighted
        for (j, k), weight in self.weights.items():
            if isinstance(weight, Pooled) and not self.part.predictors[j].at_nodes:
                products[j] += weighted(
                    weight.by_row * (weight.pool @ (weight.by_node * changes[k]))
                )
                products[k] += weight.total(weighted(changes[j]))
                continue
            for left, right in dict.fromkeys([(j, k), (k, j)]):
                if changes[right] is not zeros[right]:
                    products[left] += weighted(weight) * changes[right]
        return self.gradients(products)

    def diagonal(self) -> Array:
        diagonal, uses = np.zeros(self.size), np.zeros(self.size)
        for k, predictor in enumerate(self.chunk.joined):
            for columns, design in predictor.designs.items():
                own, weight = slice(columns.start, columns.stop), self.weights.get((k, k), 0.0)
                if plain := isinstance(design, Dense) and not predictor.at_nodes:
                    diagonal[own] += np.einsum(
                        "cr,cr,r->c", design.columns, design.columns, self.chunk.weighted(weight)
                    )
                uses[own] += 1 if plain else 2
        return np.where(uses > 1, np.nan, diagonal)

    def drift(self, k: int) -> Array:
        """Two pairs of a change of the weights and what it is a share of: with all rows counting
        alike, and with each counting by its weight."""
        new = self.derivatives.weights.get((k, k), 0.0)
        old = self.old_weights.setdefault(k, new)
        change, size = np.abs(new - old), np.abs(new) + np.abs(old) + 1e-300
        sums = [self.chunk.weighted(values).sum() for values in (change / size, 1.0, change, size)]
        return np.reshape(sums, (2, 2))
