"""What an engine returns."""

import functools
from dataclasses import dataclass, field

import numpy as np

from ogive.arrays import Array, Matrix, dense
from ogive.errors import OgiveError
from ogive.linalg import Factor, Symmetric

MOST_COVARIANCE_ENTRIES = 10**8


@dataclass(frozen=True)
class Smooth:
    """How one penalty turned out, and the test that its effect is zero."""

    parameter: str
    label: str
    sp: tuple[float, ...]
    edf: float
    statistic: float
    df: float
    p_value: float
    variation: dict[str, float] = field(default_factory=dict)
    """A random effect's standard deviations and correlations."""


@dataclass(frozen=True, eq=False)
class Estimate:
    """Coefficients with a Gaussian approximation of their posterior. Aliased ones are zero."""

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

    @functools.cached_property
    def free(self) -> Array:
        return np.bincount(self.index, minlength=len(self.coefficients)) > 0

    @functools.cached_property
    def factor(self) -> Factor:
        return Symmetric.of(self.precision).factor(self.equalities)

    def covariance(self, matrix: Matrix) -> Array:
        """That of `matrix @ coefficients`."""
        if matrix.shape[0] * len(self.index) > MOST_COVARIANCE_ENTRIES:
            raise OgiveError(
                f"The covariance of {matrix.shape[0]:,} coefficients is too large to write out. "
                "Choose some with vcov(terms=...), or use confint()."
            )
        root = self.factor.whiten_gradient(dense(matrix[:, self.index]).T)
        return root.T @ root

    def standard_errors(self, matrix: Matrix) -> Array:
        """Those of `matrix @ coefficients`."""
        return np.sqrt(self.factor.variances(matrix[:, self.index]))

    def draw(self, count: int, rng: np.random.Generator) -> Array:
        """Coefficients with shape (chain, draw, coefficient)."""
        draws = np.tile(self.coefficients, (count, 1))
        draws[:, self.index] += self.factor.colour(rng.normal(size=(count, len(self.index))).T).T
        return draws[None]
