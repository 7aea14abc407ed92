"""The scores on which nodes split, and the fits of the node model that they come from."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy import sparse

from ogive.arrays import Array, Matrix, dense
from ogive.errors import OgiveError, unknown
from ogive.models import Model
from ogive_transformation.trees.growth import NodeScorer
from ogive_transformation.trees.newton import Fits, covariances, maximise
from ogive_transformation.trees.node_model import NodeModel
from ogive_transformation.trees.selection import NodeRows
from ogive_transformation.trees.space import Space, level_of

RESIDUAL = "residual"
Choice = str | tuple[str, str]

EXACT, ROUGH = 1e-4, 0.5
"""Tolerances of fits."""
LARGEST_DRIFT = 0.5
ROWS_PER_COEFFICIENT = 50
"""In the rough fit of a large node."""


@dataclass(frozen=True)
class Focus:
    """The scores that count. That of a coefficient is its influence: the change in its estimate
    that a row brings about when all the others adjust, which no choice of coding alters."""

    coefficients: Array
    """A column for each chosen one: its gradient by the coordinates."""
    levels: Array
    """A column if the residual is chosen: the direction that adds a constant to the predictor."""

    @classmethod
    def of(cls, choices: Sequence[Choice], model: Model, space: Space) -> Self:
        labels = [s.term.label for s in model.summands for _ in s.columns]
        names = [
            {parameter, name, label, (parameter, name), (parameter, label)}
            for (parameter, name), label in zip(model.index, labels, strict=True)
        ]
        known = [RESIDUAL, *model.parameters, *labels, *model.index.get_level_values("name")]
        for choice in choices:
            if choice != RESIDUAL and not any(choice in own for own in names):
                raise OgiveError(unknown("score", choice, dict.fromkeys(known)))
        chosen = [not own.isdisjoint(choices) for own in names]
        gradients = (dense(model.to_data_units)[chosen] @ space.basis).T
        residual = [level_of(model, space, "scores='residual'")] if RESIDUAL in choices else []
        if not (gradients.any() or residual):
            raise OgiveError(f"The scores {list(choices)} belong to aliased coefficients only.")
        return cls(gradients, np.reshape(residual, (-1, space.size)).T)

    def __call__(self, scores: Array, weights: Matrix, covariance: Array) -> Array:
        mixes = (covariance @ self.coefficients).repeat(np.diff(weights.indptr), axis=0)
        return np.hstack([np.einsum("ek,ekq->eq", scores, mixes), scores @ self.levels])


class ModelScorer(NodeScorer):
    def __init__(self, model: NodeModel, frequencies: Array, focus: Focus | None) -> None:
        self.model, self.focus = model, focus
        everything = sparse.csr_array(frequencies[None])
        self.root = maximise(model, everything, np.zeros((1, model.space.size)), EXACT)
        super().__init__(self.chosen(everything, self.root), self.root.u[0])

    def chosen(self, weights: Matrix, fits: Fits) -> Array:
        scores = self.model.scores(weights, fits.u)
        if self.focus is None:
            return scores
        covariance = covariances(self.model.space, fits.curvature, weights.sum(axis=1))
        return self.focus(scores, weights, covariance)

    def rescore(self, nodes: NodeRows, fits: Fits, scores: Array) -> None:
        """A row that is impossible under its node's fit keeps its earlier scores."""
        fresh = self.chosen(nodes.matrix(self.model.count), fits)
        possible = slice(None) if np.isfinite(fresh.sum()) else np.isfinite(fresh).all(axis=1)
        scores[nodes.slots[possible]] = fresh[possible]


class ExactScorer(ModelScorer):
    """Fits every node exactly, and keeps the fits in the order of the nodes."""

    def __init__(self, model: NodeModel, frequencies: Array, focus: Focus | None) -> None:
        super().__init__(model, frequencies, focus)
        self.fits = [self.root]
        self.logliks = [model.loglik(sparse.csr_array(frequencies[None]), self.root.u)]

    def refit(self, nodes: NodeRows, is_open: Array, u: Array, drift: Array, scores: Array) -> None:
        weights = nodes.matrix(self.model.count)
        self.fits.append(fits := maximise(self.model, weights, u, EXACT))
        self.logliks.append(self.model.loglik(weights, fits.u))
        u[:] = fits.u
        if is_open.any():
            self.rescore(nodes.only(is_open), Fits(*(part[is_open] for part in fits)), scores)


class LazyScorer(ModelScorer):
    """Fits a node again only when it has drifted far, and then roughly, on some of its rows.

    The tests centre and whiten the scores in each node, which takes out a small drift. Chosen
    scores do not show the drift of the others, so with those every node is fitted.
    """

    def refit(self, nodes: NodeRows, is_open: Array, u: Array, drift: Array, scores: Array) -> None:
        stale = is_open & ((drift > LARGEST_DRIFT) | (self.focus is not None))
        if stale.any():
            nodes = nodes.only(stale)
            some = thinned(nodes, ROWS_PER_COEFFICIENT * u.shape[1]).matrix(self.model.count)
            fits = maximise(self.model, some, u[stale], ROUGH)
            self.rescore(nodes, fits, scores)
            u[stale], drift[stale] = fits.u, 0


def thinned(nodes: NodeRows, enough: int) -> NodeRows:
    """Evenly spaced entries of each node. They are in the order of the response, so the first and
    the last are among them."""
    counts = np.diff(nodes.starts)
    kept = np.minimum(counts, enough)
    starts = np.concatenate([[0], kept.cumsum()])
    place = np.arange(starts[-1]) - starts[:-1].repeat(kept)
    spacing = (counts - 1) / np.maximum(kept - 1, 1)
    chosen = nodes.starts[:-1].repeat(kept) + (place * spacing.repeat(kept)).round().astype(int)
    return NodeRows(starts, nodes.rows[chosen], nodes.weights[chosen], nodes.slots[chosen])
