"""The design contract, and its plainest kind."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from typing import Any

import numpy as np

from ogive.arrays import Array, Matrix

ROWS_IN_CACHE = 4096


class Design(ABC):
    """A matrix X with one row per observation and one column per coefficient."""

    @abstractmethod
    def add_to(self, predictor: Array, coefficients: Array) -> None:
        """Add X b to `predictor`, in place."""

    @abstractmethod
    def gradient(self, score: Array) -> Array:
        """X'u."""

    @abstractmethod
    def cross(self, other: "Design", weights: Array) -> Matrix:
        """X'WZ, where Z is `other`: this design itself, or any other on the same rows."""

    @abstractmethod
    def matrix(self) -> Matrix:
        """X written out. Results call this on small chunks; engines never do."""

    def combined(self, combinations: Matrix) -> Matrix:
        """AX, for an A with a column for each row of X."""
        return combinations @ self.matrix()


class Dense(Design):
    """Holds every entry; `columns` has one array of rows per coefficient."""

    def __init__(self, columns: Array) -> None:
        self.columns = np.ascontiguousarray(columns, dtype=float)

    @staticmethod
    def join(designs: Sequence[Any]) -> "Dense":
        """Dense designs side by side. They become views of the whole, so nothing is held twice."""
        whole = Dense(np.vstack([design.columns for design in designs]))
        ends = np.cumsum([len(design.columns) for design in designs])
        for design, view in zip(designs, np.split(whole.columns, ends), strict=False):
            design.columns = view
        return whole

    def add_to(self, predictor: Array, coefficients: Array) -> None:
        single = len(coefficients) == 1
        predictor += coefficients[0] * self.columns[0] if single else coefficients @ self.columns

    def gradient(self, score: Array) -> Array:
        return np.dot(self.columns, score)

    def cross(self, other: Design, weights: Array) -> Matrix:
        if not isinstance(other, Dense):
            return other.cross(self, weights).T
        if len(self.columns) == 1:
            return other.gradient(weights * self.columns[0])[None]
        total = np.zeros((len(self.columns), len(other.columns)))
        for first in range(0, len(weights), ROWS_IN_CACHE):
            rows = slice(first, first + ROWS_IN_CACHE)
            if other is self and weights[rows].min() >= 0:  # ZZ' takes half the work
                scaled = self.columns[:, rows] * np.sqrt(weights[rows])
                total += scaled @ scaled.T
            else:
                total += (self.columns[:, rows] * weights[rows]) @ other.columns[:, rows].T
        return total

    def matrix(self) -> Array:
        return self.columns.T
