"""The terms that are refitted between steps: intercepts, a baseline, and mandatory terms."""

import numpy as np

from ogive.arrays import Array
from ogive_engines.boost.damped_newton import (
    GROUP_DAMPING,
    Solver,
    damped,
    factorise,
    trusted_share,
)
from ogive_engines.boost.likelihood import RunningLikelihood
from ogive_engines.boost.plan import Plan
from ogive_engines.boost.predictors import Move

SHAPE_RIDGE = 0.02
"""A share of the diagonal. A skewness near zero can be all but aliased with the location, and
their huge steps would halve every learner's away."""


class Nuisance:
    """Each boosting step takes one Newton step for these, which allows for the learner's own."""

    def __init__(self, plan: Plan) -> None:
        self.block, self.sp = plan.nuisance, plan.sp
        self.damping = GROUP_DAMPING if plan.model.family.groups else 0.0
        has_shape = len(plan.posterior.intercepts) > 2
        self.ridge = SHAPE_RIDGE if has_shape and not self.damping else 0.0

    def refresh(self, likelihood: RunningLikelihood) -> None:
        block = self.block
        curvature = damped(block, block.restrict(likelihood.curvature(block.terms)), self.damping)
        curvature = curvature.inflated(self.ridge)
        self.factor, self.edf = factorise(block, curvature, block.penalties(self.sp))
        self.newton = Solver(block, self.factor)

    def coupling(self, likelihood: RunningLikelihood, size: int) -> Array:
        """The curvature between these coefficients and all, with the shape (these, all)."""
        coupling = np.zeros((len(self.block.index), size))
        for row, column in zip(coupling, self.block.index, strict=True):
            row[column] = 1
            row[:] = likelihood.curvature_times(
                Move(tuple(t for t in self.block.terms if column in t), row)
            )
        return coupling

    def slope(self, coefficients: Array, gradient: Array) -> Array:
        block = self.block
        own = gradient[block.index]
        return (
            own - block.penalty_gradient(coefficients[block.index], self.sp)
            if block.priors
            else own
        )

    def step(self, coefficients: Array, slope: Array) -> Array:
        change = self.newton(coefficients, slope)
        return trusted_share(self.block, change) * change

    def penalty(self, coefficients: Array) -> float:
        if not self.block.priors:
            return 0.0
        own = coefficients[self.block.index]
        return 0.5 * float(own @ self.block.penalty_gradient(own, self.sp))
