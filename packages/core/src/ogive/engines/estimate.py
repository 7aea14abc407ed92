"""What an engine returns."""

import functools
from dataclasses import dataclass

import numpy as np

from ogive.arrays import Array, Matrix, dense
from ogive.models import Cholesky


@dataclass(frozen=True)
class Smooth:
    """How one penalty turned out, and the test that its effect is zero."""

    parameter: str
    label: str
    sp: float
    edf: float
    statistic: float
    df: float
    p_value: float


@dataclass(frozen=True, eq=False)
class Estimate:
    """Coefficients with a Gaussian approximation of their posterior. Aliased ones are zero."""

    coefficients: Array
    free: Array
    """Which coefficients are not aliased; `precision` covers those."""
    precision: Array
    smooths: tuple[Smooth, ...]
    edf: float
    loglik: float
    converged: bool
    iterations: int
    method: str
    notes: tuple[str, ...] = ()

    @functools.cached_property
    def factor(self) -> Cholesky:
        return Cholesky(self.precision)

    def covariance_root(self, matrix: Matrix) -> Array:
        """A matrix R for which RR' is the covariance of `matrix @ coefficients`."""
        return self.factor.whiten_gradient(dense(matrix)[:, self.free].T).T

    def covariance(self, matrix: Matrix) -> Array:
        """That of `matrix @ coefficients`."""
        root = self.covariance_root(matrix)
        return root @ root.T

    def standard_errors(self, matrix: Matrix) -> Array:
        """Those of `matrix @ coefficients`."""
        root = self.covariance_root(matrix)
        return np.sqrt(np.einsum("ij,ij->i", root, root))

    def draw(self, count: int, rng: np.random.Generator) -> Array:
        """Coefficients with shape (chain, draw, coefficient)."""
        draws = np.tile(self.coefficients, (count, 1))
        draws[:, self.free] += self.factor.colour(rng.normal(size=(count, self.free.sum())).T).T
        return draws[None]
