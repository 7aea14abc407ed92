"""Derivatives by a predictor that is evaluated at nodes, which many rows may share.

A row's integral is a weighted sum over nodes. Its derivative by the predictor at each node is then
a matrix of shape (rows, nodes), which is kept in factors and never written out.
"""

import functools
from dataclasses import dataclass

import numpy as np
from scipy import sparse

from ogive.arrays import Array, Matrix
from ogive.designs import Design


@dataclass(frozen=True, eq=False)
class Pool:
    """The weights of the nodes in each row's sum: `rows @ spans`, both sparse.

    A span is a weighted set of nodes, and a row adds up a few spans.
    """

    rows: Matrix
    spans: Matrix

    def __matmul__(self, by_node: Array) -> Array:
        return self.rows @ (self.spans @ by_node)

    @functools.cached_property
    def transposed(self) -> "Pool":
        return Pool(self.spans.T, self.rows.T)


@dataclass(frozen=True, eq=False)
class Pooled:
    """The matrix diag(by_row) @ pool @ diag(by_node)."""

    by_row: Array
    pool: Pool
    by_node: Array
    blur: "Blur | None" = None
    """Of the weights between predictors at nodes: what the curvature lacks of them."""

    def total(self, weights: Array | None) -> Array:
        """The weighted sum over the rows, for each node."""
        by_row = self.by_row if weights is None else self.by_row * weights
        return self.by_node * (self.pool.transposed @ by_row)

    def times(self, design: Design, weights: Array | None) -> Matrix:
        """The product with a design on the nodes, with each row weighted."""
        by_row, rows, spans = self.by_row, self.pool.rows, self.pool.spans
        scaled = spans.data * self.by_node[spans.indices], spans.indices, spans.indptr
        by_span = design.combined(sparse.csr_array(scaled, spans.shape))
        weighted = by_row if weights is None else by_row * weights
        if sparse.issparse(by_span):
            return sparse.diags_array(weighted) @ rows @ by_span
        return weighted[:, None] * (rows @ by_span)


@dataclass(frozen=True, eq=False)
class Blur:
    """Where a row tells of its sum over the nodes and not of each, the curvature lacks the
    covariance among them, with `masses` as weights."""

    masses: Pooled

    def covariance(self, left: Design, right: Design, weights: Array | None) -> Matrix:
        masses = self.masses
        sums = masses.by_row * (masses.pool @ masses.by_node)
        shares = np.divide(1 if weights is None else weights, sums, 0 * sums, where=sums != 0)
        of_means = masses.times(left, None).T @ masses.times(right, shares)
        return left.cross(right, masses.total(weights)) - of_means
