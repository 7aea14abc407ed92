"""A dense symmetric matrix, with the few operations that engines need of any curvature."""

import dataclasses
from dataclasses import dataclass
from typing import Self

import numpy as np

from ogive.arrays import Array, Matrix
from ogive.linalg.cholesky import Cholesky, Factor

RIDGES = [100.0**power for power in range(-7, 4)]


@dataclass(frozen=True, eq=False)
class Symmetric:
    dense: Array

    def parts(self) -> tuple[Matrix, ...]:
        """Plain arrays, for saving."""
        return tuple(vars(self).values())

    def __add__(self, other: Self) -> Self:
        return type(self)(self.dense + other.dense)

    def __mul__(self, factor: float) -> Self:
        return self if factor == 1 else type(self)(*(factor * part for part in self.parts()))

    def equals(self, other: Self) -> bool:
        return np.array_equal(self.dense, other.dense)

    def trace_with(self, other: Self) -> float:
        """tr(AB)."""
        return float(np.vdot(self.dense, other.dense))

    def __matmul__(self, vector: Array) -> Array:
        return self.dense @ vector

    def block(self, part: slice) -> Matrix:
        return self.dense[part, part]

    def between(self, rows: slice, columns: slice) -> Matrix:
        return self.dense[rows, columns]

    def plus(self, blocks: list[tuple[slice, Matrix]]) -> Self:
        """The sum with some diagonal blocks."""
        total = self.dense.copy()
        for part, matrix in blocks:
            own = total[part, part]
            own += matrix
        return type(self)(total, *self.parts()[1:])

    def inflated(self, share: float) -> Self:
        """With each diagonal entry raised by a share of its size."""
        ridge = np.diag(share * np.abs(self.dense.diagonal()) + 1e-300)
        return dataclasses.replace(self, dense=self.dense + ridge)

    def only(self, kept: Array) -> Self:
        """Without the dense rows and columns that are not `kept`."""
        return type(self)(self.dense[np.ix_(kept, kept)])

    def padded(self, kept: Array) -> Self:
        """The inverse of `only`, with zeros."""
        if kept.all():
            return self
        whole = np.zeros((len(kept),) * 2)
        whole[np.ix_(kept, kept)] = self.dense
        return type(self)(whole)

    def is_finite(self) -> bool:
        return bool(np.isfinite(self.dense.sum()))

    def reflected(self) -> Self:
        """With negative curvature turned positive, so that a Newton step climbs near a saddle."""
        nudged = self.dense.copy()
        nudged.flat[:: len(nudged) + 1] *= 1 + 1e-9
        try:
            Cholesky(nudged)
        except np.linalg.LinAlgError:
            scale = np.sqrt(np.abs(self.dense.diagonal()))
            scale += 1e-10 * scale.max() + 1e-150  # or a column of rounding errors would count
            values, vectors = np.linalg.eigh(self.dense / scale / scale[:, None])
            root = vectors * np.sqrt(np.abs(values)) * scale[:, None]
            return dataclasses.replace(self, dense=root @ root.T)
        return self

    def factor(self, equalities: Array) -> Factor:
        """Given that `equalities` times the sparse coefficients is zero."""
        return Cholesky(self.dense)

    def robust_factor(self, equalities: Array) -> tuple[Self, Factor]:
        """The matrix with the least ridge that makes it positive definite, and its factor."""
        matrix = self
        for share in RIDGES:
            try:
                return matrix, matrix.factor(equalities)
            except np.linalg.LinAlgError:
                matrix = self.inflated(share)
        return matrix, matrix.factor(equalities)
