"""The quadratic model of the posterior in one block, and the Newton step that it suggests."""

from dataclasses import dataclass

import numpy as np

from ogive.arrays import Array
from ogive.models import Block, Cholesky

TRUST_RADIUS = 3.0
"""The most that a step may move a unit-free predictor, as a root mean square over the rows."""
LEAST_INFORMATION = 1e-12
"""Per row. It keeps a parameter finite whose best value is a limit, such as a t's infinite df."""


@dataclass(frozen=True, eq=False)
class Step:
    change: Array
    gain: float
    """The slope of the log posterior along the whole step; twice the gain that is expected."""
    factor: Cholesky


@dataclass(frozen=True, eq=False)
class Quadratic:
    block: Block
    coefficients: Array
    gradient: Array
    curvature: Array

    def slope(self, sp: Array) -> Array:
        return self.gradient - self.block.penalty(sp) @ self.coefficients

    def precision(self, sp: Array) -> Array:
        precision = self.curvature + self.block.penalty(sp)
        for part, metric in self.block.mean_squares:
            precision[part, part] += LEAST_INFORMATION * self.block.nobs * metric
        return precision

    def factor(self, sp: Array) -> Cholesky:
        return factor_with_ridge(self.precision(sp))

    def step(self, sp: Array) -> Step:
        """Newton's step, damped in each predictor that it would move beyond the trust radius."""
        slope, precision = self.slope(sp), self.precision(sp)
        for _ in range(30):
            factor = factor_with_ridge(precision)
            change = factor.solve(slope)
            moves = self.block.moves(change)
            if max(moves, default=0) <= TRUST_RADIUS:
                break
            for (part, metric), move in zip(self.block.mean_squares, moves, strict=True):
                if move > TRUST_RADIUS:
                    stiffness = abs(change[part] @ slope[part]) / move**2
                    precision[part, part] += stiffness * (1.5 * move / TRUST_RADIUS - 1) * metric
        return Step(change, float(change @ slope), factor)


def factor_with_ridge(precision: Array) -> Cholesky:
    """Rounding can tip a nearly flat direction below zero; the least ridge that helps is added."""
    for ridge in 100.0 ** np.arange(-7, 3):
        try:
            return Cholesky(precision)
        except np.linalg.LinAlgError:
            precision[np.diag_indices_from(precision)] += (
                ridge * np.abs(precision.diagonal()) + 1e-300
            )
    return Cholesky(precision)
