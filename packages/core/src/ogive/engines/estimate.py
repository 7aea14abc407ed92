"""What an engine returns."""

import functools
import math
from dataclasses import dataclass, field
from typing import ClassVar

import numpy as np
from scipy import special

from ogive.arrays import Array, Matrix, dense
from ogive.data import Rows
from ogive.engines.satterthwaite import satterthwaite
from ogive.engines.variance_parameters import STEP
from ogive.errors import OgiveError
from ogive.linalg import Factor, Symmetric
from ogive.models import Model
from ogive.terms import Term

MOST_COVARIANCE_ENTRIES = 10**8
DRAWS_AT_MODE = 1000
NEARLY_NORMAL = 1000
"""With these degrees of freedom, a 95% interval is 0.1% wider than the normal one."""


def central_levels(level: float) -> Array:
    """The probabilities at the ends of an equal-tailed interval."""
    if isinstance(level, bool) or not (isinstance(level, float) and 0 < level < 1):
        raise OgiveError(f"The level of an interval lies between 0 and 1, as 0.95 does: {level!r}.")
    return np.array([0.5 - level / 2, 0.5 + level / 2])


def draw_quantiles(values: Array, levels: Array) -> Array:
    """Of each row, with shape (level, row).

    The kth of n draws stands for k / (n + 1), the chance that a further one lies below it. By
    NumPy's usual rule, a 95% interval from 50 draws would hold only 91%.
    """
    ordered = np.sort(values, axis=1)  # NumPy sorts faster than it selects
    return np.quantile(ordered, levels, axis=1, overwrite_input=True, method="weibull")


def normal_multiple(level: float) -> float:
    """How many standard errors a central interval reaches to each side."""
    return float(special.ndtri(central_levels(level)[1]))


def t_multiple(level: float, df: Array | float) -> Array:
    """Likewise, if the standard error is an estimate with `df` degrees of freedom."""
    z, df = normal_multiple(level), np.asarray(df, float)
    if df.size > 1 and df.min() == df.max():
        df = df.min(keepdims=True)
    # With many, Fisher's (1925) expansion has nine digits and takes a tenth of the time.
    multiple = np.array(z + ((z**3 + z) / 4 + (5 * z**5 + 16 * z**3 + 3 * z) / 96 / df) / df)
    few = df < NEARLY_NORMAL
    multiple[few] = special.stdtrit(df[few], central_levels(level)[1])
    return multiple


def diagonal(parts: tuple[Matrix, ...]) -> Array:
    """Of a precision, whose border lies between its diagonal blocks."""
    return np.concatenate([block.diagonal() for block in parts[::2]])


@dataclass(frozen=True)
class Smooth:
    """How one penalty turned out, and the test that its effect is zero."""

    parameter: str
    label: str
    sp: tuple[float, ...]
    edf: float
    statistic: float = math.nan
    """An F, or a chi-square if `denominator_df` is infinite."""
    df: float = math.nan
    p_value: float = math.nan
    variation: dict[str, float] = field(default_factory=dict)
    """A random effect's standard deviations and correlations."""
    intervals: dict[str, tuple[float, float]] = field(default_factory=dict)
    """At 95%, for each of those."""
    variation_df: float = math.inf
    """Those of the variance between groups: the number of groups, less one."""
    denominator_df: float = math.inf


@dataclass(frozen=True, eq=False)
class Estimate:
    """Coefficients with a Gaussian approximation of their posterior. Aliased ones are zero."""

    kind: ClassVar[str] = "mode"
    """The name under which a plugin offers this class's `ogive.results.Kind`."""
    usual_plot: ClassVar[str] = "effects"
    held_out_by: ClassVar[str | None] = None
    """The method that gives a fit which predicts each training row as if it were new, if the
    estimate follows those rows too closely to be checked on them."""
    without_spread: ClassVar[str] = "This fit has no standard errors, intervals or draws."
    """What users are told who ask for those where `precision` is empty."""

    coefficients: Array
    index: Array
    """The coefficients that are not aliased, in the order in which `precision` covers them."""
    precision: tuple[Matrix, ...]
    """Its dense block; then, with sparse terms, the border and the sparse block."""
    equalities: Array
    smooths: tuple[Smooth, ...]
    edf: float
    loglik: float
    converged: bool
    iterations: int
    method: str
    notes: tuple[str, ...] = ()
    terms: tuple[Term, ...] = field(default=(), kw_only=True)
    """If the engine changed terms, one for each of the model's summands, in their place."""
    marginal: float = field(default=math.nan, kw_only=True)
    """The log marginal likelihood, with a flat prior on the `restricted` coefficients."""
    restricted: tuple[int, ...] = field(default=(), kw_only=True)
    """The unpenalised coefficients that it integrates over, as REML does."""
    weak_priors: dict[str, float] = field(default_factory=dict, kw_only=True)
    """Each parameter's log density, if that is below its greatest value of zero."""
    inflation: float = field(default=1.0, kw_only=True)
    """It multiplies the inverse of `precision`, where the scale's estimate is too small."""
    widening: Array | None = field(default=None, kw_only=True)
    """W, where the covariance has a further WW' because the smoothing parameters are estimates."""
    residual_df: float = field(default=math.inf, kw_only=True)
    """Those of any standard error, unless there are `nudged_precisions`."""
    nudged_precisions: tuple[tuple[Matrix, ...], ...] = field(default=(), kw_only=True)
    """After a small step in each parameter of the variances."""
    nudge_root: Array | None = field(default=None, kw_only=True)
    """A root of the covariance of those parameters, in units of the steps."""

    def at(self, model: Model, rows: Rows) -> Array:
        """The coefficients for some rows: with shape (coefficients, rows) if they differ by row,
        as they do along the model's `partition`."""
        return self.coefficients

    @functools.cached_property
    def free(self) -> Array:
        return np.bincount(self.index, minlength=len(self.coefficients)) > 0

    @property
    def sp(self) -> Array:
        """The smoothing parameters of all `smooths`, end to end."""
        return np.array([value for smooth in self.smooths for value in smooth.sp])

    @property
    def has_spread(self) -> bool:
        return bool(self.precision)

    @property
    def width(self) -> int:
        """The number of dense coefficients, by which results size their chunks of rows."""
        return len(self.precision[0]) if self.precision else len(self.index)

    @functools.cached_property
    def factor(self) -> Factor:
        if not self.has_spread:
            raise OgiveError(self.without_spread)
        return Symmetric.of(self.precision).factor(self.equalities)

    def covariance(self, matrix: Matrix) -> Array:
        """That of `matrix @ coefficients`."""
        self.check_covariance(matrix.shape[0], "vcov")
        root = self.covariance_root(matrix)
        return root.T @ root

    def check_covariance(self, count: int, method: str) -> None:
        if count * len(self.index) > MOST_COVARIANCE_ENTRIES:
            raise OgiveError(
                f"The covariance of {count:,} coefficients is too large to write out. "
                f"Choose some with {method}(terms=...), or use confint()."
            )

    def covariance_root(self, matrix: Matrix) -> Array:
        columns = dense(matrix[:, self.index]).T
        root = math.sqrt(self.inflation) * self.factor.whiten_gradient(columns)
        return root if self.widening is None else np.vstack([root, self.widening.T @ columns])

    def standard_errors(self, matrix: Matrix) -> Array:
        """Those of `matrix @ coefficients`."""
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
                factors[number] = Symmetric.of(parts).robust_factor(self.equalities)[1]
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
            factors[k].solve(columns) - drifts if k in factors else -self.factor.solve(pulls)
            for k, pulls in enumerate(self.nudged_pulls(drifts))
        ]
        return np.tensordot(self.nudge_root.T, changes, 1)

    def nudged_pulls(self, vectors: Array) -> list[Array]:
        """What each nudge adds to the precision, times vectors."""
        before = Symmetric.of(self.precision) @ vectors
        return [Symmetric.of(parts) @ vectors - before for parts in self.nudged_precisions]

    def reach(self, matrix: Matrix, level: float) -> Array:
        """From `matrix @ coefficients` to each end of its interval, with shape (2, rows)."""
        errors = self.standard_errors(matrix)
        return np.outer([-1, 1], t_multiple(level, self.degrees_of_freedom(matrix)) * errors)

    def sp_by_smooth(self, count: int | None = None) -> dict[tuple[str, str], Array]:
        """The draws of sp that go with `draw(count)`, by (parameter, label) and with shape
        (chain, draw, sp). Only a sampler has any."""
        return {}

    def usual_draws(self) -> int:
        """How many draws to give when no number is asked for."""
        return DRAWS_AT_MODE

    def draw(self, count: int, rng: np.random.Generator) -> Array:
        """Coefficients with shape (chain, draw, coefficient)."""
        draws = np.tile(self.coefficients, (count, 1))
        noise = self.factor.colour(rng.normal(size=(count, len(self.index))).T).T
        draws[:, self.index] += math.sqrt(self.inflation) * noise
        if self.widening is not None:
            draws[:, self.index] += (
                rng.normal(size=(count, self.widening.shape[1])) @ self.widening.T
            )
        return draws[None]
