"""A mode with the normal approximation to the posterior around it."""

import functools
import math
from dataclasses import dataclass, field

import numpy as np

from ogive.arrays import Array, Matrix, dense
from ogive.engines.estimate import NEARLY_NORMAL, Estimate, t_multiple
from ogive.engines.satterthwaite import satterthwaite
from ogive.engines.variance_parameters import STEP
from ogive.linalg import Factor, from_parts


def diagonal(parts: tuple[Matrix, ...]) -> Array:
    """Of a precision, whose border lies between its diagonal blocks."""
    return np.concatenate([block.diagonal() for block in parts[::2]])


@dataclass(frozen=True, eq=False, kw_only=True)
class GaussianEstimate(Estimate):
    """The coefficients at `index` have the covariance inflation · precision⁻¹ + WW'."""

    kind = "mode"
    has_spread = True

    precision: tuple[Matrix, ...]
    """In the order of `index`: its dense block; then, with sparse terms, the border and the sparse
    block."""
    equalities: Array = field(default_factory=lambda: np.zeros((0, 0)))
    """C, where the coefficients of the sparse block keep Cb = 0."""
    marginal: float = math.nan
    """The log marginal likelihood, with a flat prior on the `restricted` coefficients."""
    restricted: tuple[int, ...] = ()
    """The unpenalised coefficients that it integrates over, as REML does."""
    weak_priors: dict[str, float] = field(default_factory=dict)
    """Each parameter's log density, if that is below its greatest value of zero."""
    inflation: float = 1.0
    """It multiplies the inverse of `precision`, where the scale's estimate is too small."""
    widening: Array | None = None
    """W, where the covariance has a further WW' because the smoothing parameters are estimates."""
    residual_df: float = math.inf
    """Those of any standard error, unless there are `nudged_precisions`."""
    nudged_precisions: tuple[tuple[Matrix, ...], ...] = ()
    """After a small step in each parameter of the variances."""
    nudge_root: Array | None = None
    """A root of the covariance of those parameters, in units of the steps."""

    @property
    def width(self) -> int:
        return len(self.precision[0])

    @functools.cached_property
    def factor(self) -> Factor:
        return from_parts(self.precision).factor(self.equalities)

    def covariance_root(self, matrix: Matrix) -> Array:
        columns = dense(matrix[:, self.index]).T
        root = math.sqrt(self.inflation) * self.factor.whiten_gradient(columns)
        return root if self.widening is None else np.vstack([root, self.widening.T @ columns])

    def standard_errors(self, matrix: Matrix) -> Array:
        variances = self.inflation * self.factor.variances(own := matrix[:, self.index])
        if self.widening is not None:
            variances += np.square(own @ self.widening).sum(axis=1)
        return np.sqrt(variances)

    @functools.cached_property
    def nudged_factors(self) -> dict[int, Factor]:
        """By the number of each parameter of the variances whose error could widen an interval."""
        assert self.nudge_root is not None
        factors, before = {}, diagonal(self.precision)
        for number, parts in enumerate(self.nudged_precisions):
            # A step in a smoothing parameter moves no variance by more than that share.
            rise = max(np.abs(diagonal(parts) / before - 1).max(), STEP)
            if satterthwaite(np.ones(1), rise * self.nudge_root[[number]].T) < NEARLY_NORMAL:
                factors[number] = from_parts(parts).robust_factor(self.equalities)[1]
        return factors

    def degrees_of_freedom(self, matrix: Matrix) -> Array | float:
        """Those of the `standard_errors` in any number of rows, for intervals. With random effects
        they are Satterthwaite's, by the delta method (Giesbrecht and Burns, 1985)."""
        if self.nudge_root is None or not self.nudged_factors:
            return self.residual_df
        variances = self.factor.variances(own := matrix[:, self.index])
        rises = [factor.variances(own) - variances for factor in self.nudged_factors.values()]
        df = satterthwaite(variances, self.nudge_root[list(self.nudged_factors)].T @ rises)
        # Beside a variance near zero the delta method would leave a group's own effect one degree
        # of freedom, and an interval wider than that of the group's rows by themselves.
        random = [s for s in self.smooths if math.isfinite(s.variation_df)]
        fewest = min((min(s.variation_df, s.denominator_df) for s in random), default=1)
        if df.min(initial=fewest) < fewest:
            of_groups = abs(own[:, self.width :]).sum(axis=1) > 0
            df[of_groups] = np.maximum(df[of_groups], fewest)
        return df

    def tested_df(self, matrix: Matrix) -> Array:
        """The same for the few rows of a test, whose far tail needs even large ones."""
        if self.nudge_root is None:
            return np.full(matrix.shape[0], self.residual_df)
        columns = dense(matrix[:, self.index]).T
        errors = [np.sum(columns * own, axis=0) for own in self.covariance_errors(columns)]
        return satterthwaite(np.sum(columns * self.factor.solve(columns), axis=0), np.array(errors))

    def covariance_errors(self, columns: Array) -> Array:
        """How one standard deviation of each source of error in the variances moves V `columns`,
        where V is the inverse of the precision."""
        assert self.nudge_root is not None
        drifts, factors = self.factor.solve(columns), self.nudged_factors
        changes = [
            factors[k].solve(columns) - drifts if k in factors else -self.factor.solve(products)
            for k, products in enumerate(self.nudged_products(drifts))
        ]
        return np.tensordot(self.nudge_root.T, changes, 1)

    def nudged_products(self, vectors: Array) -> list[Array]:
        """What each nudge adds to the precision, times vectors."""
        before = from_parts(self.precision) @ vectors
        return [from_parts(parts) @ vectors - before for parts in self.nudged_precisions]

    def reach(self, matrix: Matrix, level: float) -> Array:
        errors = self.standard_errors(matrix)
        return np.outer([-1, 1], t_multiple(level, self.degrees_of_freedom(matrix)) * errors)

    def draw(self, count: int, rng: np.random.Generator) -> Array:
        draws = np.tile(self.coefficients, (count, 1))
        noise = self.factor.colour(rng.normal(size=(count, len(self.index))).T).T
        draws[:, self.index] += math.sqrt(self.inflation) * noise
        if self.widening is not None:
            draws[:, self.index] += (
                rng.normal(size=(count, self.widening.shape[1])) @ self.widening.T
            )
        return draws[None]
