"""The functions of distance that thin-plate splines and kriging are made of."""

import itertools
from dataclasses import dataclass

import numpy as np
from scipy.spatial.distance import cdist

from ogive.arrays import Array

MATERN = {
    0.5: lambda r: np.exp(-r),
    1.5: lambda r: (1 + r) * np.exp(-r),
    2.5: lambda r: (1 + r + r * r / 3) * np.exp(-r),
}


@dataclass(frozen=True)
class Kernel:
    """`power` 0 is the Matérn covariance, and any other a thin plate's r ** power."""

    power: int
    degree: int
    """Of the polynomials that go unpenalised."""
    nu: float = 0.0
    length: float = 1.0

    @classmethod
    def thin_plate(cls, dimensions: int) -> "Kernel":
        order = max(2, dimensions // 2 + 1)
        return cls(2 * order - dimensions, order - 1)

    @classmethod
    def matern(cls, nu: float, length: float | None, knots: Array) -> "Kernel":
        """The length is by default the longest in the data, as Kammann and Wand (2003) advise."""
        return cls(0, 1, nu, length or cdist(knots, knots).max() or 1.0)

    def between(self, points: Array, knots: Array) -> Array:
        squares = cdist(points, knots, "sqeuclidean")
        if not self.power:
            return MATERN[self.nu](np.sqrt(squares) / self.length)
        radial = np.sqrt(squares) if self.power % 2 else np.log(squares + 1e-300)
        return radial * squares if self.power > 1 else radial

    def polynomials(self, points: Array) -> Array:
        factors = itertools.combinations_with_replacement(range(points.shape[1] + 1), self.degree)
        padded = np.column_stack([np.ones(len(points)), points])
        return np.column_stack([padded[:, list(chosen)].prod(axis=1) for chosen in factors])
