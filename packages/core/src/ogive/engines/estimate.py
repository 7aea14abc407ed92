"""What an engine returns."""

import functools
import math
from dataclasses import dataclass, field
from typing import ClassVar

import numpy as np
from scipy import special

from ogive.arrays import Array, Matrix
from ogive.data import Rows
from ogive.errors import OgiveError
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


@dataclass(frozen=True, eq=False, kw_only=True)
class Estimate:
    """Coefficients, of which aliased ones are zero. Subclasses add their spread, or a path."""

    kind: ClassVar[str] = "point"
    """The name under which a plugin offers this class's `ogive.results.Kind`."""
    usual_plot: ClassVar[str] = "effects"
    held_out_by: ClassVar[str | None] = None
    """The method that gives a fit which predicts each training row as if it were new, if the
    estimate follows those rows too closely to be checked on them."""
    has_spread: ClassVar[bool] = False
    """Whether it has `covariance_root`, `standard_errors`, `reach` and `draw`."""
    without_spread: ClassVar[str] = "This fit has no standard errors, intervals or draws."
    """What users are told who ask for those in vain."""

    coefficients: Array
    index: Array
    """The coefficients that are not aliased."""
    loglik: float
    method: str
    smooths: tuple[Smooth, ...] = ()
    edf: float = math.nan
    converged: bool = True
    iterations: int = 1
    notes: tuple[str, ...] = ()
    """If it has not converged, the first says why."""
    terms: tuple[Term, ...] = ()
    """If the engine changed terms, one for each of the model's summands, in their place."""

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
    def width(self) -> int:
        """How many of `index` have dense columns when errors are computed. Results size their
        chunks of rows by it, and write sparse matrices if there are others."""
        return len(self.index)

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
        """R, where R'R is that covariance."""
        raise OgiveError(self.without_spread)

    def standard_errors(self, matrix: Matrix) -> Array:
        """Those of `matrix @ coefficients`."""
        raise OgiveError(self.without_spread)

    def reach(self, matrix: Matrix, level: float) -> Array:
        """From `matrix @ coefficients` to each end of its interval, with shape (2, rows)."""
        raise OgiveError(self.without_spread)

    def draw(self, count: int, rng: np.random.Generator) -> Array:
        """Coefficients with shape (chain, draw, coefficient)."""
        raise OgiveError(self.without_spread)

    def sp_by_smooth(self, count: int | None = None) -> dict[tuple[str, str], Array]:
        """The draws of sp that go with `draw(count)`, by (parameter, label) and with shape
        (chain, draw, sp). Only a sampler has any."""
        return {}

    def usual_draws(self) -> int:
        """How many draws to give when no number is asked for."""
        return DRAWS_AT_MODE
