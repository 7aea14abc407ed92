"""The base learner of a growing term, such as a tree. The term divides the rows into cells, and
each cell takes the Newton step (Σ W + λ)⁻¹ Σ u from its rows' scores u and weights W (Friedman,
Hastie and Tibshirani, 2000). The ridge λ is the information of one average row."""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from ogive.arrays import Array
from ogive.engines import TRUST_RADIUS
from ogive.models import Block
from ogive.terms import Growing
from ogive_engines.boost.likelihood import RunningLikelihood

SEARCH_DF = 2
"""What it costs to search for a division, beyond the values of the new cell."""


class NewPiece(NamedTuple):
    piece: Any
    values: Array
    """With the shape (parameter, cell)."""

    @property
    def df(self) -> int:
        parameters, cells = self.values.shape
        return (cells - 1) * (parameters + SEARCH_DF)

    def by_row(self, block: Block, route: Callable[[Any], Array]) -> dict[range, Array]:
        return dict(zip(block.terms, self.values[:, route(self.piece)], strict=True))


class GrowingLearner:
    def __init__(self, term: Growing, block: Block, likelihood: RunningLikelihood) -> None:
        self.block, self.likelihood = block, likelihood
        self.split, self.route = term.splitter(likelihood.rows), term.router(likelihood.rows)

    def propose(self) -> tuple[float, NewPiece | None]:
        """The merit of the best piece, and that piece with its full step."""
        score, weights = self.likelihood.by_row(self.block.terms)
        # In these axes the parameters are uncorrelated, and an average row has information one.
        scales, axes = np.linalg.eigh(
            weights.sum(axis=2) / self.likelihood.rows.frequencies().sum()
        )
        axes /= np.sqrt(np.maximum(np.abs(scales), 1e-12 * np.abs(scales).max() + 1e-300))
        sizes = np.abs(np.tensordot(axes @ axes.T, weights)) / len(score)
        piece = self.split(axes.T @ score, np.tile(sizes, (len(score), 1)))
        if piece is None:
            return 0.0, None
        cells = self.route(piece)
        slopes = sums_by(cells, score) @ axes
        values, vectors = np.linalg.eigh(axes.T @ sums_by(cells, weights) @ axes)
        # One more average row in each cell keeps a step finite where the weights vanish.
        turned = np.einsum("cpv,cp->cv", vectors, slopes) / (np.abs(values) + 1)
        steps = np.einsum("cpv,cv->cp", vectors, turned)
        changes = steps @ axes.T
        if self.block.mean_squares:
            changes *= TRUST_RADIUS / np.abs(changes).max(axis=1, keepdims=True).clip(TRUST_RADIUS)
        new_piece = NewPiece(piece, changes.T)
        return float(np.vdot(steps, slopes)) / max(new_piece.df, 1), new_piece


def sums_by(cells: Array, values: Array) -> Array:
    """Over the last axis, with the cells first."""
    sums = [np.bincount(cells, row) for row in values.reshape(-1, len(cells))]
    return np.transpose(sums).reshape(-1, *values.shape[:-1])
