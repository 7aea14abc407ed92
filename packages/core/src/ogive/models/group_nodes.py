"""A chunk's likelihood at the quadrature nodes of all groups of random effects at once."""

import copy
import dataclasses
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy import sparse

from ogive.arrays import Array, Matrix, dense
from ogive.families import Pooled, Predictor, observe
from ogive.models.chunk import Chunk, Columns


def effects_by_row(chunk: Chunk, size: int, effects: Array) -> Matrix:
    """Positive where a row depends on an effect."""
    total = sparse.csr_array((chunk.joined[0].rows, size))
    for predictor in chunk.on_rows:
        designs = {t: d for t, d in predictor.designs.items() if t in chunk.sparse_terms}
        total += abs(Predictor(predictor.rows, designs).sparse_matrix(size))
    return total[:, effects]


@dataclass(frozen=True, eq=False)
class GroupNodes:
    """Node q has the coefficients `coefficients + scores[q] @ roots`."""

    coefficients: Array
    roots: Array
    """The change of all coefficients for a unit of each element of z."""
    scores: Array
    """The z of each node."""
    effects: Array
    """The positions of the random effects."""
    cluster: Array
    """The group of each."""

    def owners(self, chunk: Chunk) -> Array:
        """Each row's group; the one after the last for a row that has no effect."""
        if chunk.owners is None:
            incidence = effects_by_row(chunk, len(self.coefficients), self.effects)
            chunk.owners = np.full(incidence.shape[0], self.cluster.max() + 1)
            chunk.owners[incidence.tocoo().row] = self.cluster[incidence.indices]
        return chunk.owners

    def predictors(self, chunk: Chunk) -> Iterator[list[Array]]:
        chunk.move_to(self.coefficients)
        centres = list(chunk.predictors)
        loadings = [
            np.array([dataclasses.replace(p, offset=0.0)(root) for root in self.roots])
            if any(term in chunk.sparse_terms for term in p.designs)
            else None
            for p in chunk.joined
        ]
        for z in self.scores:
            pairs = zip(centres, loadings, strict=True)
            yield [eta if own is None else eta + z @ own for eta, own in pairs]

    def logliks(self, chunk: Chunk) -> Array:
        """With shape (node, group)."""
        owners, count, part = self.owners(chunk), self.cluster.max() + 1, chunk.part
        values = (part.function.loglik(part.data, eta) for eta in self.predictors(chunk))
        return np.array([np.bincount(owners, chunk.weighted(v), count + 1)[:-1] for v in values])

    def weighted(self, chunk: Chunk, masses: Array) -> Iterator[tuple[list[Array], Array]]:
        """At each node, the predictors and each row's weight times its group's mass."""
        owners = self.owners(chunk)
        for eta, mass in zip(self.predictors(chunk), masses, strict=True):
            yield eta, chunk.weighted(mass.take(owners))

    def information(
        self, chunk: Chunk, z: Array, mass: Array, terms: Columns
    ) -> tuple[Array, Array]:
        """At one node: the observed information, weighted by each group's `mass`; and each
        group's score."""
        part, owners = chunk.part, self.owners(chunk)
        (eta,) = dataclasses.replace(self, scores=z[None]).predictors(chunk)
        unit_free = [predictor.unit_free for predictor in part.predictors]
        own = observe(
            part.function, part.data, eta, unit_free, part.function.expand(part.data, eta)
        )
        weights = {pair: finite(weight) for pair, weight in own.weights.items()}
        weighted = copy.copy(chunk)
        weighted.part = dataclasses.replace(part, weights=chunk.weighted(mass.take(owners)))
        information = weighted.cross_products(terms, weights).dense
        scores, rows = np.zeros((len(mass), len(information))), np.arange(len(owners) + 1)
        for designs, score in zip(chunk.place(terms), map(finite, own.score), strict=True):
            pooled = isinstance(score, Pooled)
            entries = chunk.weighted(1.0 if pooled else score), owners, rows
            sums = sparse.csc_array(entries, shape=(len(mass), len(owners)))
            for position, design in designs:
                by_group = sums @ score.times(design, None) if pooled else design.combined(sums)
                scores[:, position] += dense(by_group)
        return information, scores

    def gradient(self, chunk: Chunk, masses: Array, terms: Columns) -> Array:
        part, totals = chunk.part, [0.0] * len(chunk.joined)
        for eta, weights in self.weighted(chunk, masses):
            for k, score in enumerate(part.function.expand(part.data, eta).score):
                totals[k] += finite(
                    score.total(weights) if isinstance(score, Pooled) else score * weights
                )
        return chunk.sum_scores(terms, totals)


def finite(values: Any) -> Any:
    """A node at which a row is impossible has no mass, whatever the derivatives there."""
    if isinstance(values, Pooled) or np.isfinite(np.sum(values)):
        return values
    return np.where(np.isfinite(values), values, 0)
