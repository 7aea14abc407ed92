"""The gradient of -tr(ΣH) / 2 by the coefficients, where H = X'WX moves with the weights W.

At Σ = (H + S)⁻¹ it is the gradient of -log|H + S| / 2. Each row adds minus half its leverage, times
the slope of the logarithm of its weight.
"""

import functools
import itertools
from collections.abc import Sequence
from typing import Any

import numpy as np

from ogive.arrays import Array
from ogive.designs import row_products
from ogive.families import Pooled
from ogive.linalg import Symmetric
from ogive.models.chunk import Chunk, Columns

STEP = 1e-4
"""Of a predictor, as a share of the change that one row can just detect."""


class RowCovariances:
    """Those of the predictors in each row, given the covariance of each block's coefficients."""

    def __init__(self, chunk: Chunk, blocks: Sequence[tuple[Columns, Symmetric]]) -> None:
        self.placed = [(chunk.place(terms), covariance) for terms, covariance in blocks]
        self.rows, self.entries = chunk.joined[0].rows, functools.cache(lambda d: d.entries())
        self.of = functools.cache(self.compute)

    def compute(self, j: int, k: int) -> Array | float:
        total: Any = 0.0
        for placed, covariance in self.placed:
            pairs = (
                itertools.combinations_with_replacement(placed[j], 2)
                if j == k
                else itertools.product(placed[j], placed[k])
            )
            for (rows, left), (columns, right) in pairs:
                middle = covariance.between(rows, columns)
                product = row_products(left, middle, right, self.rows, self.entries)
                total += 2 * product if j == k and rows != columns else product
        return total


def leverage_gradient(
    chunk: Chunk, coefficients: Array, terms: Columns, blocks: Sequence[tuple[Columns, Symmetric]]
) -> Array:
    """By the coefficients of `terms`. Predictors at nodes are taken to have no variance."""
    part, weights = chunk.part, chunk.derivatives(coefficients).weights
    covariances, on_rows = RowCovariances(chunk, blocks), len(chunk.on_rows)
    scores: list[Any] = [0.0] * len(part.predictors)
    for by in (k for k in range(on_rows) if (k, k) in weights):
        size = abs(float(np.mean(weights[by, by])))
        step = STEP / np.sqrt(max(size, 1.0 if part.predictors[by].unit_free else 1e-300))
        moved = [eta + step if k == by else eta for k, eta in enumerate(chunk.predictors)]
        for (j, k), after in part.function.expand(part.data, moved).weights.items():
            before = weights.get((j, k), 0.0)
            if isinstance(after, Pooled) and j < on_rows:
                # Third derivatives are symmetric, so this is also that of (j, by) by the nodes.
                shared = chunk.weighted(covariances.of(min(j, by), max(j, by)))
                scores[k] -= (after.total(shared) - before.total(shared)) / (2 * step)
            elif k < on_rows and np.any(change := after - before):
                change = np.where(np.isfinite(change), change, 0) / (step * (1 + (j == k)))
                scores[by] -= chunk.weighted(covariances.of(j, k) * change)
    return chunk.sum_scores(terms, scores)
