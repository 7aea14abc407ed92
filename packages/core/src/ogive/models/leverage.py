"""The gradient of -tr(ΣH) / 2 by the coefficients, where H = X'WX moves with the weights W.

At Σ = (H + S)⁻¹ it is the gradient of -log|H + S| / 2. Each row adds minus half its leverage, times
the slope of the logarithm of its weight. Those slopes come from differences.
"""

import functools
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
from scipy import sparse

from ogive.arrays import Array, Matrix
from ogive.designs import Dense, row_products
from ogive.families import Derivatives, Pooled, Predictor
from ogive.linalg import Symmetric
from ogive.models.chunk import Chunk, Columns, as_number, pairs_of

STEP = 1e-4
"""Of a predictor, as a share of the change that one row can just detect."""


class Covariances:
    """Those between a chunk's predictors, given the covariance of each block's coefficients."""

    def __init__(self, chunk: Chunk, blocks: Sequence[tuple[Columns, Symmetric]]) -> None:
        self.chunk, self.placed = chunk, [(chunk.place(terms), own) for terms, own in blocks]
        self.blocks = blocks
        self.entries = functools.cache(lambda design: design.entries())
        self.alike = functools.cache(self.between_alike)
        self.across = functools.cache(lambda j, k: list(self.between_rows_and_nodes(j, k)))

    def between_alike(self, j: int, k: int) -> Array | float:
        """Of two predictors on the rows, or of two at the nodes."""
        total: Any = 0.0
        for placed, covariance in self.placed:
            for (rows, left), (columns, right) in pairs_of(placed, j, k):
                middle, count = covariance.between(rows, columns), self.chunk.joined[j].rows
                product = row_products(left, middle, right, count, self.entries)
                total += 2 * product if j == k and rows != columns else product
        return total

    def total(self, j: int, k: int) -> float:
        """The weighted sum over the rows of `between_alike`, from X'X alone."""
        grams = ((own, self.chunk.curvature(terms, {(j, k): 1.0})) for terms, own in self.blocks)
        return sum(own.trace_with(gram) for own, gram in grams) / (1 + (j != k))

    def between_rows_and_nodes(self, j: int, k: int) -> Iterator[tuple[Matrix, Matrix]]:
        """Narrow or sparse pairs A and B, such that the covariance is the sum of the AB'."""
        for placed, covariance in self.placed:
            for columns, right in placed[k]:
                at_nodes, narrow = right.matrix(), []
                for rows, left in placed[j]:
                    middle = covariance.between(rows, columns)
                    if sparse.issparse(at_nodes) and not sparse.issparse(middle):
                        yield left.matrix(), at_nodes @ middle.T
                    else:
                        narrow.append(left.matrix() @ middle)
                if narrow:
                    yield sum(narrow), at_nodes

    def shares(self, j: int, k: int, weight: Pooled, by_node: bool) -> Array | float:
        """The covariance times a pooled weight, summed for each node or for each row."""
        by_row, pool = self.chunk.weighted(weight.by_row), weight.pool
        if self.chunk.joined[j].at_nodes:
            at_nodes = weight.by_node * self.alike(j, k)
            return at_nodes * (pool.transposed @ by_row) if by_node else by_row * (pool @ at_nodes)
        total: Any = 0.0
        for left, right in self.across(j, k):
            left, right = left * by_row[:, None], right * weight.by_node[:, None]
            product = right * (pool.transposed @ left) if by_node else left * (pool @ right)
            total += product.sum(axis=1)
        return total


def rise(before: Array | float, after: Array | float) -> Array:
    """Their difference; for near values, that along the tangent of an exponential weight."""
    logs = np.log(np.divide(after, before))
    change = np.where(np.abs(logs) < 0.01, before * logs, after - before)
    return np.where(np.isfinite(change), change, 0)


def is_intercept(predictor: Predictor) -> bool:
    designs = predictor.designs.values()
    return all(isinstance(d, Dense) and (d.columns == d.columns[:, :1]).all() for d in designs)


def has_blur(derivatives: Derivatives) -> bool:
    return any(isinstance(w, Pooled) and w.blur for w in derivatives.weights.values())


def leverage_gradient(
    chunk: Chunk, coefficients: Array, terms: Columns, blocks: Sequence[tuple[Columns, Symmetric]]
) -> Array:
    """By the coefficients of `terms`. A pooled weight is taken to move with its own node alone.

    A blur cancels most of the weights at the nodes, so their slopes alone would mislead. Such a
    chunk adds nothing, as in the plain Fellner-Schall update.
    """
    if has_blur(derivatives := chunk.derivatives(coefficients)):
        return chunk.sum_scores(terms, [])
    part, weights = chunk.part, derivatives.weights
    covariances, scores = Covariances(chunk, blocks), [0.0] * len(part.predictors)
    for by, predictor in enumerate(part.predictors):
        if (by, by) not in weights:
            continue
        size = abs(chunk.weighted(weights[by, by]).sum()) / chunk.weighted(1.0).sum()
        step = STEP / np.sqrt(max(size, 1.0 if predictor.unit_free else 1e-300))
        moved = [eta + step if k == by else eta for k, eta in enumerate(chunk.predictors)]
        for (j, k), after in part.function.expand(part.data, moved).weights.items():
            before, change = weights.get((j, k), 0.0), None
            if isinstance(after, Pooled):
                new, old = (
                    covariances.shares(j, k, w, predictor.at_nodes) for w in (after, before)
                )
                change = new - old
                if not (predictor.at_nodes or part.predictors[j].at_nodes):
                    # Third derivatives are symmetric: this is how the weight (j, by) follows k.
                    shared = chunk.weighted(covariances.alike(min(j, by), max(j, by)))
                    scores[k] -= (after.total(shared) - before.total(shared)) / (2 * step)
            elif not predictor.at_nodes and np.any(after - before):
                rises = rise(as_number(before), as_number(after))
                if rises.ndim == 0 and is_intercept(chunk.joined[by]):  # only the sum counts
                    mean = rises * covariances.total(j, k) / predictor.rows
                    change = np.full(predictor.rows, mean)
                else:
                    change = chunk.weighted(covariances.alike(j, k) * rises)
            if change is not None:
                scores[by] -= change / (step * (1 + (j == k)))
    return chunk.sum_scores(terms, scores)
