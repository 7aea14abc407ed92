"""What a factorised precision matrix offers, and the factor of a dense one."""

import contextlib
import functools
import math
from abc import ABC, abstractmethod

import numpy as np
from scipy.linalg import blas, lapack

from ogive.arrays import Array, Matrix, dense

ALIASED_BELOW = 1e-11
"""A column is aliased if earlier ones leave less than this share of its sum of squares."""


class Factor(ABC):
    """A root R of the covariance V = RR'. Vectors may be the columns of a matrix."""

    @abstractmethod
    def colour(self, vectors: Array) -> Array:
        """Rz, which turns standard normal noise into posterior draws."""

    @abstractmethod
    def whiten(self, vectors: Array) -> Array:
        """The inverse of `colour`: coordinates in which a standard error is one."""

    @abstractmethod
    def whiten_gradient(self, vectors: Array) -> Array:
        """R'g."""

    def solve(self, vectors: Array) -> Array:
        return self.colour(self.whiten_gradient(vectors))

    @abstractmethod
    def log_determinant(self) -> float:
        """Of the precision, up to a constant if there are equalities."""

    @abstractmethod
    def covariance(self, part: slice, pattern: Matrix) -> Matrix:
        """A diagonal block of V; for a sparse term, only where `pattern` has entries."""

    @abstractmethod
    def variances(self, matrix: Matrix) -> Array:
        """The diagonal of XVX'."""

    @abstractmethod
    def selected(self, pattern: Matrix) -> tuple[Matrix, ...]:
        """V as the `parts` of a `Symmetric`. Of its sparse block, only where `pattern` has entries,
        which must be places where the precision has them."""

    @abstractmethod
    def given(self, held: Array) -> "Factor":
        """The factor when some dense coefficients are `held` fixed, and so have no variance."""


class Cholesky(Factor):
    """Raises `LinAlgError` unless the matrix is positive definite."""

    def __init__(self, matrix: Array) -> None:
        self.matrix = matrix
        self.lower: Array
        self.lower, failed = lapack.dpotrf(matrix.T, lower=True) if len(matrix) else (matrix, 0)
        self.check(failed)

    def check(self, failed: int) -> None:
        if failed or not math.isfinite(self.lower.trace()):
            raise np.linalg.LinAlgError("The matrix is not positive definite.")

    def divide(self, vectors: Array, transposed: bool) -> Array:
        if not vectors.size:
            return vectors
        if vectors.ndim == 1:
            return blas.dtrsv(self.lower, vectors, lower=1, trans=transposed)
        return blas.dtrsm(1, self.lower, vectors, lower=1, trans_a=transposed)

    def colour(self, vectors: Array) -> Array:
        return self.divide(vectors, True)

    def whiten(self, vectors: Array) -> Array:
        return self.lower.T @ vectors

    def whiten_gradient(self, vectors: Array) -> Array:
        return self.divide(vectors, False)

    def log_determinant(self) -> float:
        return 2 * float(np.log(self.lower.diagonal()).sum())

    @functools.cached_property
    def root(self) -> Array:
        return lapack.dtrtri(self.lower, lower=True)[0].T if len(self.lower) else self.lower

    def covariance(self, part: slice, pattern: Matrix = None) -> Array:
        rows = self.root[part]
        return rows.dot(rows.T)

    def variances(self, matrix: Matrix) -> Array:
        return row_squares(self.whiten_gradient(dense(matrix).T).T)

    def selected(self, pattern: Matrix = None) -> tuple[Array]:
        return (self.root @ self.root.T,)

    def given(self, held: Array) -> "Cholesky":
        return Conditional(self.matrix, held) if np.count_nonzero(held) else self


class Conditional(Cholesky):
    """The rows and columns of the `held` coefficients become the identity's, and R's are zero."""

    def __init__(self, matrix: Array, held: Array) -> None:
        self.kept = ~held
        matrix, places = matrix.copy(), held.nonzero()[0]
        matrix[places], matrix[:, places] = 0, 0
        matrix[places, places] = 1
        super().__init__(matrix)

    def divide(self, vectors: Array, transposed: bool) -> Array:
        return (super().divide(vectors, transposed).T * self.kept).T

    @functools.cached_property
    def root(self) -> Array:
        return lapack.dtrtri(self.lower, lower=True)[0].T * self.kept


def row_squares(matrix: Array) -> Array:
    return np.einsum("ij,ij->i", matrix, matrix)


def independent_columns(gram: Array, least_size: float) -> Array:
    """Which columns of X, given X'X, add something to those before them."""
    needed = ALIASED_BELOW * np.maximum(gram.diagonal(), least_size)
    with contextlib.suppress(np.linalg.LinAlgError):
        if (Cholesky(gram).lower.diagonal() ** 2 > needed).all():
            return np.ones(len(gram), dtype=bool)
    # LAPACK's pivoting would choose by size, and users expect the later column to go.
    lower = np.zeros_like(gram)
    for column in range(len(gram)):
        rest = gram[column:, column] - lower[column:, :column] @ lower[column, :column]
        if rest[0] > needed[column]:
            lower[column:, column] = rest / np.sqrt(rest[0])
    return lower.diagonal() > 0
