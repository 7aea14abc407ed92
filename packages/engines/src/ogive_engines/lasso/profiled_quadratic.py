"""A quadratic model of the log posterior in the lassos' coefficients, with the other terms
profiled out. Its curvature is the Schur complement H₁₁ - H₁₂ (H₂₂ + S)⁻¹ H₂₁.

It serves many steps along the path. Only the gradient must be fresh for them to end at the exact
solution, and the curvature is kept in scale with each predictor's total weight.
"""

import dataclasses

import numpy as np

from ogive.arrays import Array
from ogive.engines import Quadratic
from ogive.linalg import Bordered
from ogive.models import Columns
from ogive_engines.lasso.other_terms import OtherTerms
from ogive_engines.lasso.working_set import QuadraticLasso, WorkingSet


class ProfiledQuadratic:
    """`everything` is all terms, and `terms` the lassos. `slope` is that of the log posterior."""

    def __init__(
        self,
        other_terms: OtherTerms,
        everything: Columns,
        terms: list[range],
        working_set: WorkingSet,
        coefficients: Array,
        slope: Array,
    ) -> None:
        self.working_set, self.block, others = working_set, other_terms.block, other_terms.posterior
        block, chosen = self.block, dict(zip(terms, working_set.columns, strict=True))
        self.index = np.concatenate([term.start + own for term, own in chosen.items()])
        whole = others.likelihood.curvature(coefficients, everything, chosen)
        if not whole.is_finite():
            raise np.linalg.LinAlgError("The curvature is not finite.")
        columns = np.concatenate([t.start + chosen.get(t, np.arange(len(t))) for t in everything])
        kept = others.free[columns]
        whole = (whole if kept.all() else whole.only(kept)).reflected()
        inside = np.isin(columns[kept][: len(whole.dense)], self.index)
        own, across = whole.dense[inside][:, inside], whole.dense[~inside][:, inside]
        if isinstance(whole, Bordered):
            across = np.vstack([across, whole.border[:, inside]])
        curvature, at = whole.only(~inside).plus(other_terms.weak_priors), coefficients[block.index]
        gradient = slope[block.index] + block.penalty_gradient(at, other_terms.sp)
        self.quadratic = Quadratic(block, at, gradient, curvature)
        first = self.quadratic.step(other_terms.sp)
        self.factor, self.across = first.factor, first.factor.whiten_gradient(across)
        self.unheld = own - self.across.T @ self.across
        self.sizes = np.sqrt(np.abs(self.unheld.diagonal()))
        self.hold(first.active)

    def hold(self, active: Array) -> None:
        """The other terms cannot follow across their `active` inequalities."""
        self.active, self.curvature = active, self.unheld
        if active.size:
            blocked = np.linalg.qr(self.factor.whiten_gradient(active.T))[0].T @ self.across
            self.curvature = self.unheld + blocked.T @ blocked

    def follow(self, coefficients: Array, white: Array) -> tuple[Array, Array]:
        """The other terms' best step under the `white` gradient, plain and whitened."""
        change = self.factor.colour(white)
        if not self.block.inequalities.size:
            return change, white
        quadratic = dataclasses.replace(self.quadratic, coefficients=coefficients)
        change, active = quadratic.within_inequalities(change, self.factor)
        if not np.array_equal(active, self.active):
            self.hold(active)
        return change, self.factor.whiten(change)

    def step(
        self, coefficients: Array, slope: Array, lambdas: Array, growth: Array, tolerance: float
    ) -> tuple[Array, float, Array]:
        """The best coefficients at each term's λ, their squared distance in standard errors, and
        the step to them in about those units.

        `growth` is the factor by which each coefficient's standard error has fallen.
        """
        working_set, own, others = self.working_set, self.index, self.block.index
        scaled, slope = coefficients * growth, slope / growth
        by_group = growth[own[[part.start for part in working_set.parts]]][working_set.term]
        lambdas = lambdas[working_set.term] / by_group
        white = self.factor.whiten_gradient(slope[others])
        profiled = slope[own] - self.follow(scaled[others], white)[1] @ self.across
        self.problem = QuadraticLasso(
            working_set,
            self.curvature,
            lambdas * working_set.weights,
            lambdas * working_set.ridges / by_group,
        )
        self.solution = self.problem.solve(scaled[own], profiled, tolerance)
        move = self.solution - scaled[own]
        coupled = self.across @ move
        change, white = self.follow(scaled[others], white - coupled)
        best = coefficients.copy()
        best[own] = self.solution / growth[own]
        best[others] += change / growth[others]
        white += coupled
        return (
            best,
            float(move @ self.unheld @ move + white @ white),
            np.append(self.sizes * move, white),
        )

    def dfs(self) -> Array:
        """Of each lasso, after the last step."""
        dfs = self.problem.dfs(self.solution)
        return np.array([dfs[part].sum() for part in self.working_set.parts]).round(5)
