"""The quadratic penalty of a term."""

import dataclasses
import functools
import math
import operator
from collections.abc import Callable
from dataclasses import dataclass, field
from numbers import Real
from typing import Any, ClassVar, NamedTuple, Self

import numpy as np
from scipy import sparse

from ogive.arrays import Array, Matrix
from ogive.errors import FormulaError
from ogive.linalg import Bordered, Factor


class Component(NamedTuple):
    """A summand of the penalty at given smoothing parameters, which can be scaled by itself."""

    matrix: Matrix
    rank: float
    """Its share of the penalty's rank: tr(S⁻ matrix)."""
    rank_slope: float = 0.0
    """How that share grows with the logarithm of its scale."""


class Profiled(NamedTuple):
    """The Gaussian approximation to a penalty's coefficients, with all others at their best."""

    mode: Array
    covariance: Matrix
    information: float
    """The mean of the likelihood's curvature in one coefficient."""


@dataclass(frozen=True, eq=False)
class Penalty:
    """Takes b'Sb / 2 off the log-likelihood, where b is the `columns` of a term and S is the sum
    of `matrices`, each times a smoothing parameter. If there are several, they must be
    diagonal. A sparse term has sparse matrices.

    The smoothing parameters are `sp` if given, else those that leave the columns `df` effective
    degrees of freedom, else the engine's choice. Each penalty is a line in the summary.
    """

    selects: ClassVar[bool] = False
    """Whether it sets coefficients to zero. It then identifies them itself, its shrinkage is a bias
    that intervals must allow for, and no test of its term holds."""

    label: str
    columns: slice
    matrices: tuple[Matrix, ...]
    rank: int
    sp: Any = None
    df: float | None = None
    is_random: bool = field(default=False, kw_only=True)
    """Whether its coefficients are effects of groups or regions, which grow in number with the data
    and may each rest on few rows. Their variances are then estimates in their own right."""

    def __post_init__(self) -> None:
        if self.sp is not None and self.df is not None:
            raise FormulaError(f"{self.label} has both sp= and df=. Give one of them.")
        given = np.ravel(np.array(1 if self.sp is None else self.sp, object))
        least = np.finfo(float).tiny if self.is_sparse else 0
        if len(given) not in (1, self.count) or not all(within(sp, least, 1e300) for sp in given):
            raise FormulaError(
                f"sp of {self.label} must be {'above zero' if least else 'zero or more'}"
                + f", as one number or {self.count}" * (self.count > 1)
                + f", not {self.sp!r}."
            )
        if self.df is not None and not within(self.df, self.nullity, self.nullity + self.rank):
            raise FormulaError(
                f"df of {self.label} must lie between {self.nullity} and "
                f"{self.nullity + self.rank}, not at {self.df!r}. A larger k allows more."
            )

    @property
    def size(self) -> int:
        return self.matrices[0].shape[0]

    @property
    def nullity(self) -> int:
        """The number of directions that the penalty leaves free; a sparse one leaves none."""
        return 0 if self.is_sparse else self.size - self.rank

    @functools.cached_property
    def pattern(self) -> Matrix:
        """A matrix that has an entry wherever the penalty can have one."""
        return functools.reduce(operator.add, map(abs, self.matrices))

    @property
    def count(self) -> int:
        """The number of smoothing parameters."""
        return len(self.matrices)

    @property
    def reported(self) -> int:
        """How many of them, from the first, results show. The others are latent: they make a
        penalty that is not quadratic a mixture of quadratic ones."""
        return self.count

    @property
    def has_latent(self) -> bool:
        return self.reported < self.count

    @functools.cached_property
    def is_sparse(self) -> bool:
        return sparse.issparse(self.matrices[0])

    @property
    def is_free(self) -> bool:
        """Whether the data choose its smoothness."""
        return self.sp is None and self.df is None

    @property
    def is_chosen(self) -> bool:
        """Whether the marginal likelihood can choose its smoothness."""
        return self.is_free

    @property
    def reaches(self) -> Array:
        """Which columns it penalises."""
        switched_on = 1 if self.fixed_sp is None else self.fixed_sp[:, None]
        return (switched_on * self.diagonals).sum(axis=0) > 0

    @functools.cached_property
    def fixed_sp(self) -> Array | None:
        sp = 0.0 if self.df == self.size and not self.is_sparse else self.sp
        return None if sp is None else np.full(self.count, sp, dtype=float)

    def matrix(self, sp: Array) -> Matrix:
        total = sp.item(0) * self.matrices[0]
        for number in range(1, len(self.matrices)):
            total = total + sp[number] * self.matrices[number]
        return total

    @property
    def group_sizes(self) -> Array:
        """Of the runs of coefficients that go in or out of the model together."""
        return np.array([self.size])

    def demands(self) -> list[str]:
        """What the user has asked of it, which an engine that replaces it would ignore."""
        return [f"{name}=" for name in ("sp", "df") if getattr(self, name) is not None]

    def in_units(self, unit: Callable[[], float]) -> Self:
        """Given a function for the unit of its predictor, if it has a part that needs one."""
        return self

    def stepped(self, sp: Array, steps: list[float], profiled: Callable[[], Profiled]) -> Array:
        """The smoothing parameters after `steps` in the logarithms of its `components`."""
        return sp * np.exp(steps)

    def scaled(self, sp: Array, factor: float) -> Array:
        """With the reported smoothing parameters times a factor. Latent ones follow."""
        return sp * factor

    def draw_latent(self, sp: Array, coefficients: Array, rng: np.random.Generator) -> Array:
        """The smoothing parameters, with the latent ones drawn given the rest."""
        return sp

    def for_spread(self, sp: Array) -> Array:
        """The smoothing parameters behind standard errors, given those at the mode."""
        return sp

    def balanced(self, information: float) -> Array:
        """Smoothing parameters that give each matrix the trace `information`, in proportion to
        the columns that it covers."""
        return information * (self.diagonals > 0).mean(axis=1) / self.diagonals.sum(axis=1)

    def components(self, sp: Array) -> list[Component]:
        if len(self.matrices) == 1:
            return [Component(self.matrix(sp), self.rank)]
        diagonals = self.diagonals * sp[:, None]
        shares = diagonals / np.maximum(diagonals.sum(axis=0), 1e-300)
        return [
            Component(value * matrix, share.sum(), share @ (1 - share))
            for value, matrix, share in zip(sp, self.matrices, shares, strict=True)
        ]

    def propose(
        self, sp: Array, covariance: Matrix, left: Array, right: Array, weak: Array
    ) -> tuple[Array, float] | None:
        """Smoothing parameters with a higher marginal likelihood, and their squared distance in
        standard errors, for a penalty that is not a sum of components.

        The posterior mean of bb' is the `covariance` plus `left` times `right`'."""
        return None

    @property
    def margins(self) -> tuple[Matrix, ...]:
        """The matrix behind each standard deviation that has a prior."""
        return self.matrices

    def log_prior(self, sp: Array, spreads: Array, density: Callable[[float], float]) -> float:
        """Of log sp, given the `density` of each log sd. `spreads` are those sd where sp is 1."""
        pairs = zip(spreads.tolist(), sp.tolist(), strict=True)
        return sum(density(spread / math.sqrt(value)) for spread, value in pairs)

    @functools.cached_property
    def diagonals(self) -> Array:
        return np.array([matrix.diagonal() for matrix in self.matrices])

    def roughness(self, coefficients: Array) -> Callable[[Array], float]:
        """Twice the penalty, b'Sb, as a function of the reported smoothing parameters."""
        parts = np.array([coefficients @ (matrix @ coefficients) for matrix in self.matrices])
        return lambda sp: float(sp @ parts)

    def log_determinant(self, sp: Array) -> float:
        """Of the penalty on the directions that it reaches, up to a constant."""
        if len(sp) == 1:
            return self.rank * math.log(sp[0])
        total = sp @ self.diagonals
        return float(np.log(total[total > 0]).sum())

    def normaliser(self, sp: Array, equalities: Array | None) -> tuple[int, float]:
        """The rank of the penalty, and the whole of log|S|₊."""
        matrix = self.matrix(sp)
        values = matrix.diagonal()
        if (matrix != 0).sum() > np.count_nonzero(values):
            if self.is_sparse:
                return self.rank, sparse_prior(matrix, equalities).log_determinant()
            values = np.linalg.eigvalsh(matrix)[self.size - self.rank :]
        return int(np.sum(values > 0)), float(np.log(values[values > 0]).sum())

    def weak_prior(self, sp: Array, weak: Array) -> float:
        """The log density of a prior that keeps the smoothing parameters above about `weak`."""
        return -float((ratios := weak / sp).dot(ratios))

    def intervals(
        self, sp: Array, root: Array, covariance: Matrix
    ) -> dict[str, tuple[float, float]]:
        """A 95% interval for each of `describe`, given a `root` of the covariance of log sp and the
        posterior `covariance` of the coefficients."""
        return {}

    def boundary(self, sp: Array, covariance: Matrix) -> list[str]:
        """A sentence for each of `describe` that is at the end of its range."""
        return []

    def describe(self, sp: Array) -> dict[str, float]:
        """Standard deviations and correlations to show in the summary."""
        return {}

    def only(self, kept: Array) -> Self:
        """The penalty on the columns that are not aliased."""
        matrices = tuple(matrix[np.ix_(kept, kept)] for matrix in self.matrices)
        df = None if self.df is None else min(self.df, kept.sum())
        return dataclasses.replace(self, matrices=matrices, df=df)


def sparse_prior(matrix: Matrix, equalities: Array | None) -> Factor:
    """A ridge stands in for the pseudo-inverse. What it adds lies outside the `equalities`, or in
    columns that the matrix does not reach."""
    size, diagonal = matrix.shape[0], matrix.diagonal()
    ridge = sparse.diags_array(np.where(diagonal > 0, 1e-10 * diagonal, 1))
    whole = Bordered(np.zeros((0, 0)), np.zeros((size, 0)), sparse.csr_array(matrix + ridge))
    return whole.factor(np.zeros((0, size)) if equalities is None else equalities)


def within(value: object, lower: float, upper: float) -> bool:
    return isinstance(value, Real) and lower <= float(value) <= upper
