"""Linear algebra on the small matrices of a fit."""

import math

import numpy as np
from scipy.linalg import blas, lapack

from ogive.arrays import Array

ALIASED_BELOW = 1e-11
"""A column is aliased if earlier ones leave less than this share of its sum of squares."""


class Cholesky:
    """The factor L of a positive definite matrix LL'. Raises `LinAlgError` for any other."""

    def __init__(self, matrix: Array) -> None:
        self.lower, failed = lapack.dpotrf(matrix.T, lower=True)
        if failed or not math.isfinite(self.lower.trace()):
            raise np.linalg.LinAlgError("The matrix is not positive definite.")

    def solve(self, right: Array) -> Array:
        return lapack.dpotrs(self.lower, right, lower=True)[0]

    def inverse(self) -> Array:
        root = lapack.dtrtri(self.lower, lower=True)[0]
        return root.T @ root

    def whiten(self, vectors: Array) -> Array:
        """L'x: coordinates in which the matrix is the identity."""
        return self.lower.T @ vectors

    def colour(self, vectors: Array) -> Array:
        """The inverse of `whiten`; it turns standard normal noise into posterior draws."""
        return lapack.dtrtrs(self.lower, vectors, lower=True, trans=True)[0]

    def whiten_gradient(self, vectors: Array) -> Array:
        """L⁻¹g, whose squared length is g' inverse g."""
        columns = vectors.reshape(len(vectors), -1)
        return blas.dtrsm(1.0, self.lower, columns, lower=True).reshape(vectors.shape)


def with_positive_eigenvalues(matrix: Array) -> Array:
    """Reflect any negative curvature, so that a Newton step climbs even near a saddle."""
    nudged = matrix.copy()
    nudged.flat[:: len(matrix) + 1] *= 1 + 1e-9
    try:
        Cholesky(nudged)
    except np.linalg.LinAlgError:
        scale = np.sqrt(np.abs(matrix.diagonal())) + 1e-150
        values, vectors = np.linalg.eigh(matrix / scale / scale[:, None])
        root = vectors * np.sqrt(np.abs(values)) * scale[:, None]
        return root @ root.T
    return matrix


def independent_columns(gram: Array, least_size: float) -> Array:
    """Which columns of X, given X'X, add something to those before them."""
    needed = ALIASED_BELOW * np.maximum(gram.diagonal(), least_size)
    lower, failed = lapack.dpotrf(gram.T, lower=True)
    if not failed and (lower.diagonal() ** 2 > needed).all():
        return np.ones(len(gram), dtype=bool)
    # LAPACK's pivoting would choose by size, and users expect the later column to go.
    lower = np.zeros_like(gram)
    for column in range(len(gram)):
        rest = gram[column:, column] - lower[column:, :column] @ lower[column, :column]
        if rest[0] > needed[column]:
            lower[column:, column] = rest / np.sqrt(rest[0])
    return lower.diagonal() > 0
