"""The quadratic model of the posterior in one block, and the Newton step that it suggests."""

from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from ogive.arrays import Array
from ogive.linalg import Factor, Symmetric
from ogive.models import Block, Likelihood

TRUST_RADIUS = 3.0
"""The most that a step may move a unit-free predictor, as a root mean square over the rows."""


def precision_of(block: Block, curvature: Symmetric, sp: Array, scale: float = 1.0) -> Symmetric:
    """The curvature plus `scale` times the penalties."""
    penalties = block.penalties(sp)
    if scale != 1:
        penalties = [(part, scale * matrix) for part, matrix in penalties]
    return curvature.plus(penalties + block.least_ridge)


@dataclass(frozen=True, eq=False)
class Step:
    change: Array
    gain: float
    """The slope of the log posterior along the whole step; twice the gain that is expected."""
    factor: Factor
    active: Array
    """The inequalities that hold it back."""


class Factored(NamedTuple):
    precision: Symmetric
    factor: Factor
    given: dict[bytes, Factor]


@dataclass(frozen=True, eq=False)
class Quadratic:
    block: Block
    coefficients: Array
    gradient: Array
    curvature: Symmetric
    factored: dict[bytes, Factored] = field(default_factory=dict, kw_only=True)
    """At the latest smoothing parameters. A copy with another gradient may share it."""

    @classmethod
    def at(cls, likelihood: Likelihood, block: Block, coefficients: Array) -> "Quadratic":
        """That of the likelihood, with any negative curvature reflected."""
        gradient, curvature = likelihood.quadratic(coefficients, block.terms)
        positive = block.restrict(curvature).reflected()
        return cls(block, coefficients[block.index], gradient[block.free], positive)

    def slope(self, sp: Array) -> Array:
        return self.gradient - self.block.penalty_gradient(self.coefficients, sp)

    def precision(self, sp: Array, scale: float = 1.0) -> Symmetric:
        return precision_of(self.block, self.curvature, sp, scale)

    def factorise(self, sp: Array) -> Factored:
        if (known := self.factored.get(key := sp[self.block.sp_index].tobytes())) is None:
            self.factored.clear()
            known = Factored(*self.precision(sp).robust_factor(self.block.equalities), {})
            self.factored[key] = known
        return known

    def factor(self, sp: Array, held: Array | None = None) -> Factor:
        """That of the `precision`, given any dense coefficients that are `held`."""
        _, factor, given = self.factorise(sp)
        if held is None:
            return factor
        if (key := held.tobytes()) not in given:
            given[key] = factor.given(held)
        return given[key]

    def step(self, sp: Array) -> Step:
        """Newton's step, damped in each predictor that it would move beyond the trust radius."""
        block, slope, (precision, factor, _) = self.block, self.slope(sp), self.factorise(sp)
        for _round in range(30):
            change, active = self.within_inequalities(factor.solve(slope), factor)
            damping = [
                (
                    part,
                    abs(change[part] @ slope[part]) / move**2 * (1.5 * move / TRUST_RADIUS - 1) * m,
                )
                for (part, m), move in zip(block.mean_squares, block.moves(change), strict=True)
                if move > TRUST_RADIUS
            ]
            if not damping:
                break
            precision, factor = precision.plus(damping).robust_factor(block.equalities)
        return Step(change, float(change @ slope), factor, active)

    def within_inequalities(self, change: Array, factor: Factor) -> tuple[Array, Array]:
        """The best step that keeps them. Its dual is a non-negative least squares problem."""
        inequalities, target = self.block.inequalities, self.coefficients + change
        if not inequalities.size or (inequalities @ target >= 0).all():
            return change, inequalities[:0]
        from scipy.optimize import nnls

        normals = factor.whiten_gradient(inequalities.T)
        axes, triangle = np.linalg.qr(normals / np.linalg.norm(normals, axis=0))
        forces = nnls(triangle, -axes.T @ factor.whiten(target), maxiter=50 * len(triangle))[0]
        change = change + factor.colour(axes @ (triangle @ forces))
        # The last rounding error goes, so that a flat stretch is not the least bit downhill.
        shortfall = np.minimum(inequalities @ (self.coefficients + change), 0)
        return change - np.linalg.lstsq(inequalities, shortfall)[0], inequalities[forces > 0]
