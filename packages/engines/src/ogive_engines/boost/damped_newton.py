"""Damped and penalised Newton steps, for learners and nuisance terms alike."""

import numpy as np

from ogive.arrays import Array, Matrix
from ogive.engines import TRUST_RADIUS, Quadratic
from ogive.linalg import Cholesky, Factor, Symmetric
from ogive.models import Block

LEAST_DAMPING = 0.05
"""Added for a unit-free predictor. A parameter that heads for a limit, as a t's df may before the
mean is fitted, then goes slowly enough to come back."""
GROUP_DAMPING = 0.05


def damped(block: Block, curvature: Symmetric, share: float) -> Symmetric:
    """Each unit-free predictor also gains a `share` of the information of the best determined.
    Otherwise a combination of them that the data hardly determines would take huge steps."""
    curvature, pieces = curvature.reflected(), block.mean_squares
    least = LEAST_DAMPING
    if len(pieces) > 1:
        most = max(curvature.block(part).trace() / metric.trace() for part, metric in pieces)
        least += share * most
    return curvature.plus([(part, least * metric) for part, metric in pieces])


def factorise(
    block: Block, curvature: Symmetric, penalties: list[tuple[slice, Matrix]]
) -> tuple[Factor, float]:
    """The factor of the penalised curvature, and the degrees of freedom that it leaves."""
    factor = curvature.plus(penalties).robust_factor(block.equalities)[1]
    shrunk = sum(
        (factor.covariance(part, prior.penalty.pattern) * matrix).sum()
        for prior, (part, matrix) in zip(block.priors, penalties, strict=True)
    )
    return factor, float(len(block.index) - len(block.equalities) - shrunk)


class Solver:
    """Newton's steps for a block, with one `factor` that serves many of them."""

    def __init__(self, block: Block, factor: Factor) -> None:
        self.block, self.factor = block, factor
        self.inverse = factor.covariance(slice(None)) if isinstance(factor, Cholesky) else None

    def __call__(self, coefficients: Array, slope: Array) -> Array:
        """The best that keeps the block's inequalities."""
        block = self.block
        change = self.factor.solve(slope) if self.inverse is None else self.inverse.dot(slope)
        if not block.inequalities.size:
            return change
        model = Quadratic(block, coefficients[block.index], slope, Symmetric(np.empty((0, 0))))
        return model.within_inequalities(change, self.factor)[0]


def trusted_share(block: Block, change: Array) -> float:
    return TRUST_RADIUS / max([TRUST_RADIUS, *block.moves(change)])
