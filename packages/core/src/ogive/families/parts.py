"""The one form that every likelihood takes: a sum of parts, each a row-wise function of linear
predictors.

An ordinary family has one part, with a predictor for each parameter. Predictors may also share
terms, and a part's rows need not be the data's: the two ends of an interval, or the nodes of a time
grid, are the same terms evaluated on other columns. Where a row's value holds an integral, one
predictor can stand on the rows and another on nodes that the rows share: see `pooled`.
"""

import dataclasses
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Protocol, TypeAlias

import numpy as np
from scipy import sparse

from ogive.arrays import Array, Matrix, dense
from ogive.data import Rows
from ogive.designs import Design

Data: TypeAlias = Sequence[Array]
"""What a part knows of each row; for an ordinary family, the response first."""


@dataclass(frozen=True)
class Derivatives:
    """Each row's derivatives of its log-likelihood by the predictors."""

    score: Sequence[Any]
    """An array for each predictor; `Pooled` for one at nodes, as are the weights it enters."""
    weights: Mapping[tuple[int, int], Any]
    """Minus the second derivatives, or their expectation, keyed by (i, j) with i <= j. A pair
    that is left out is zero, and predictors that no pair joins are updated separately."""
    observed: bool = False
    """Whether the weights are fit for standard errors. If not, core differences the score."""
    loglik: Callable[[], Array] | None = None
    """Gives each row's log-likelihood, if the derivatives have done most of that work."""
    observe: Callable[[], "Derivatives"] | None = None
    """Gives the observed weights, if differences of the score cannot."""
    gauss_newton: bool = False
    """Whether the weights leave out the curvature of a map from the predictors."""


class RowLikelihood(Protocol):
    def loglik(self, data: Data, predictors: Sequence[Array]) -> Array:
        """Each row's log-likelihood; not finite where the predictors are impossible."""

    def expand(self, data: Data, predictors: Sequence[Array]) -> Derivatives: ...


@dataclass(frozen=True)
class Predictor:
    """A linear predictor on some rows. Each design is keyed by its range of coefficients."""

    rows: int
    designs: dict[range, Design]
    offset: Array | float = 0.0
    unit_free: bool = False
    at_nodes: bool = False
    """Whether its rows are nodes that the part's rows share. Such predictors come last."""

    def __call__(self, coefficients: Array) -> Array:
        """`coefficients` may have a column for each row."""
        values = np.full(self.rows, self.offset)
        for columns, design in self.designs.items():
            own = coefficients[columns.start : columns.stop]
            if own.ndim == 1:
                design.add_to(values, own)
            else:
                values += (design.matrix() * own.T).sum(axis=1)
        return values

    def at_draws(self, coefficients: Array) -> Array:
        """With shape (row, draw), from coefficients of shape (coefficient, draw)."""
        matrices = {columns: design.matrix() for columns, design in self.designs.items()}
        joined = {c: matrix for c, matrix in matrices.items() if not sparse.issparse(matrix)}
        left = np.hstack([np.empty((self.rows, 0)), *joined.values()])
        values = left @ coefficients[[column for columns in joined for column in columns]]
        for columns, matrix in matrices.items():
            if columns not in joined:
                values += matrix @ coefficients[columns.start : columns.stop]
        if np.any(self.offset):
            values += np.reshape(self.offset, (-1, 1))
        return values

    def matrix(self, size: int) -> Array:
        """The derivative of each row by all `size` coefficients, written out."""
        matrix = np.zeros((self.rows, size))
        for columns, design in self.designs.items():
            matrix[:, columns.start : columns.stop] = dense(design.matrix())
        return matrix

    def sparse_matrix(self, size: int) -> Matrix:
        """Likewise, for a model with very many coefficients."""
        total = sparse.csr_array((self.rows, size))
        for columns, design in self.designs.items():
            part = sparse.csr_array(design.matrix())
            total += sparse.csr_array(
                (part.data, part.indices + columns.start, part.indptr), total.shape
            )
        return total

    def __add__(self, other: "Predictor") -> "Predictor":
        """The sum of two predictors that have no term in common."""
        designs, offset = self.designs | other.designs, self.offset + other.offset
        unit_free = self.unit_free and other.unit_free
        return Predictor(self.rows, designs, offset, unit_free, self.at_nodes)


class PredictorBuilder(Protocol):
    def __call__(self, parameter: str, rows: Rows, running: bool | None = None) -> Predictor:
        """The terms of a formula on some rows: all, or those that do or do not use a `running`
        column."""


@dataclass(frozen=True)
class Negated:
    function: RowLikelihood

    def loglik(self, data: Data, predictors: Sequence[Array]) -> Array:
        return -self.function.loglik(data, predictors)

    def expand(self, data: Data, predictors: Sequence[Array]) -> Derivatives:
        own = self.function.expand(data, predictors)
        weights = {pair: -weight for pair, weight in own.weights.items()}
        return Derivatives([-score for score in own.score], weights, own.observed)


@dataclass(frozen=True)
class Part:
    function: RowLikelihood
    data: Data
    predictors: Sequence[Predictor]
    weights: Array | None = None
    owner: Array | None = None
    """The row of the data that each row of the part belongs to, if not simply its own."""
    sums: Sequence[tuple[int, int]] = ()
    """Pairs of predictors that add up to one quantity, so that a term of one can be aliased with
    a term of the other."""

    def at(self, coefficients: Array) -> list[Array]:
        """The predictors, for coefficients that may have a column for each row of the data."""
        if coefficients.ndim > 1 and self.owner is not None:
            coefficients = coefficients[:, self.owner]
        return [predictor(coefficients) for predictor in self.predictors]

    def logliks(self, coefficients: Array) -> Array:
        """The weighted log-likelihood of each of the part's rows."""
        values = self.function.loglik(self.data, self.at(coefficients))
        return values if self.weights is None else self.weights * values

    def negated(self) -> "Part":
        """As for the probability of the range to which the data are truncated."""
        return dataclasses.replace(self, function=Negated(self.function))
