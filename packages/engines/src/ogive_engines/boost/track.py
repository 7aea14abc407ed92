"""The likelihood and its derivatives along a run, as sums over the sheets of some rows."""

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
from ogive_engines.boost.sheet import Move, Sheet

ROW = "(row)"
MOST_DRIFT = 0.15
"""In |new - old| / (new + old) of a predictor's weights: a change of a third."""


class Track:
    """Every method is a sum over the sheets, at the derivatives of the last `expand`."""

    def __init__(self, model: Model, rows: Rows, coefficients: Array) -> None:
        self.rows, self.sheets = rows, list[Sheet]()
        sparse_terms = {summand.columns for summand in model.summands if summand.term.sparse}
        numbered = dataclasses.replace(rows, columns=rows.columns | {ROW: np.arange(rows.count)})
        for piece in numbered.split(2 * model.size, model.family.unit):
            for part in model.parts(piece):
                owner = np.asarray(piece.columns[ROW])
                owner = owner if part.owner is None else owner[part.owner]
                self.sheets.append(Sheet(Chunk(part, sparse_terms), owner, coefficients))
        # Chunks are judged together, so that the order of the rows does not matter, and so are the
        # parameters of a group, since they share their learners.
        owners = {
            summand.columns: model.family.group_of(summand.parameter) for summand in model.summands
        }
        alike, self.at_nodes = defaultdict(list), set[range]()
        for sheet in self.sheets:
            for k, predictor in enumerate(sheet.part.predictors):
                if predictor.at_nodes:
                    self.at_nodes.update(predictor.designs)
                else:
                    alike[frozenset(owners[c] for c in predictor.designs)].append((sheet, k))
        self.watched = list(alike.values())

    def total(self, function: Callable[[Sheet], Any]) -> Any:
        if len(self.sheets) == 1:
            return function(self.sheets[0])
        return functools.reduce(operator.add, spread(function, self.sheets))

    def attempt(self, move: Move) -> float:
        """The log-likelihood after a move, which `accept` then makes."""
        return float(self.total(lambda sheet: sheet.logliks(move).sum()))

    def accept(self) -> None:
        for sheet in self.sheets:
            sheet.eta, sheet.ready = sheet.trial, sheet.ahead

    def expand(self) -> Array:
        """Find the derivatives, and return the gradient by all coefficients."""
        return self.total(Sheet.expand)

    def bend(self, move: Move) -> Array:
        """What a move takes off the gradient: the curvature times the move."""
        return self.total(lambda sheet: sheet.bend(move))

    def curvature(self, terms: Columns) -> Symmetric:
        return self.total(lambda sheet: sheet.chunk.curvature(terms, sheet.weights))

    def diagonal(self) -> Array:
        """Of the curvature, for the dense columns that only one predictor has; NaN for others."""
        return self.total(Sheet.diagonal)

    def drifted(self) -> set[range]:
        """The terms whose weights have moved far since this last named them."""
        stale: set[range] = set()
        for uses in self.watched:
            changes, sizes = np.sum([sheet.drift(k) for sheet, k in uses], axis=0).T
            if (changes > MOST_DRIFT * sizes).any():
                for sheet, k in uses:
                    stale.update(sheet.part.predictors[k].designs, self.at_nodes)
                    sheet.old_weights[k] = sheet.derivatives.weights.get((k, k), 0.0)
        return stale

    def by_row(self, terms: Columns) -> tuple[Array, Array]:
        """Each row's score and curvature by a constant added to each of some terms, with the
        shapes (term, row) and (term, term, row)."""
        count = self.rows.count
        score, weights = np.zeros((len(terms), count)), np.zeros((len(terms), len(terms), count))
        for sheet in self.sheets:
            held = [
                [m for m, c in enumerate(terms) if c in p.designs] for p in sheet.part.predictors
            ]
            for members, values in zip(held, sheet.derivatives.score, strict=True):
                for m in members:
                    score[m] += np.bincount(sheet.owner, sheet.chunk.weighted(values), count)
            for (j, k), weight in sheet.weights.items():
                for m, n in ((m, n) for m in held[j] for n in held[k]):
                    sums = np.bincount(sheet.owner, sheet.chunk.weighted(weight), count)
                    weights[m, n] += sums
                    if j != k:
                        weights[n, m] += sums
        return score, weights
