"""The coordinates in which the node model is fitted: free steps away from the fit to all rows."""

from typing import NamedTuple, Self

import numpy as np
from scipy import linalg

from ogive.arrays import Array, Matrix, dense
from ogive.engines import GaussianEstimate
from ogive.errors import FormulaError
from ogive.linalg import from_parts
from ogive.models import Model, Posterior

MOST_COEFFICIENTS = 200
LEAST_SHRINKAGE = 0.1
"""In rows. It keeps a fit finite where its rows alone would send it to infinity."""
MARGIN = 1e-3
"""The share of the root's distance from an inequality that every fit keeps. On the bound itself, a
rising curve would be flat, and a value that one node lacks could be impossible there."""


def check_node_size(size: int) -> None:
    if size > MOST_COEFFICIENTS:
        raise FormulaError(
            f"The formulas have {size:,} coefficients, and a model that is fitted in every node "
            f"may have {MOST_COEFFICIENTS}. Move variables from the formulas to partition=."
        )


class Space(NamedTuple):
    """The model's coefficients are `root + basis @ u`. The other fields are in terms of u."""

    root: Array
    basis: Array
    """Orthonormal. It leaves out aliased coefficients, and keeps the terms' equalities."""
    penalty: Array
    penalty_gradient: Array
    """The penalty's gradient at the root, whose smoothing parameters every node keeps."""
    inequalities: Array
    slack: Array
    """The terms' constraints are inequalities @ u + slack >= 0."""
    moves: Array
    """u'(moves)u is the mean square by which u changes the unit-free predictors."""
    metric: Array
    """The information of one typical row, which gives every direction a natural length."""

    @classmethod
    def around(cls, root: GaussianEstimate, posterior: Posterior) -> Self:
        block = posterior.everything
        size, at_root = len(block.index), root.coefficients[block.index]
        free = np.eye(size)
        if block.equalities.size:
            dense_size = size - block.equalities.shape[1]
            free = linalg.block_diag(np.eye(dense_size), linalg.null_space(block.equalities))
        basis = np.zeros((posterior.model.size, free.shape[1]))
        basis[block.index] = free

        def written_out(blocks: list[tuple[slice, Matrix]]) -> Array:
            matrix = np.zeros((size, size))
            for part, values in blocks:
                matrix[part, part] += dense(values)
            return matrix

        penalty = written_out(block.penalties(root.sp))
        moves = written_out(list(block.mean_squares))
        precision = from_parts(root.precision)
        information = free.T @ np.column_stack([precision @ column for column in free.T])
        return cls(
            root.coefficients,
            basis,
            free.T @ penalty @ free,
            free.T @ penalty @ at_root,
            block.inequalities @ free,
            (1 - MARGIN) * np.maximum(block.inequalities @ at_root, 0),
            free.T @ moves @ free,
            information / posterior.nobs + free.T @ moves @ free,
        )

    @property
    def size(self) -> int:
        return self.basis.shape[1]

    def cost(self, u: Array) -> Array:
        return (u * (u @ self.penalty / 2 + self.penalty_gradient)).sum(axis=1)

    def shrunk(self, rows: float, centre: Array) -> Self:
        """With a penalty that draws every fit towards `centre`, as strongly as so many rows."""
        prior = rows * self.metric
        return self._replace(
            penalty=self.penalty + prior, penalty_gradient=self.penalty_gradient - prior @ centre
        )

    def coefficients(self, u: Array) -> Array:
        """From u with a row for each fit, to coefficients with a column for each."""
        return self.root[:, None] + self.basis @ u.T


def level_of(model: Model, space: Space, needed_by: str) -> Array:
    """The direction that adds one to the predictor of the first parameter."""
    first = model.parameters[0]
    host, direction = model.family.shares_level.get(first, first), np.zeros(model.size)
    for summand in model.summands:
        if summand.parameter == host and (level := summand.term.level()) is not None:
            # A term gives its level in the coefficients that it reports.
            units = dense(model.to_data_units[summand.columns])[:, summand.columns]
            direction[summand.columns] = np.linalg.solve(units, level)
            return space.basis.T @ direction
    raise FormulaError(f"{needed_by} needs an intercept in the formula of {first}.")
