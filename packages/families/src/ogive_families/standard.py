"""Symmetric standard distributions, from which families are built by shifting and scaling."""

from abc import ABC, abstractmethod
from dataclasses import dataclass

import numpy as np
from scipy import special

from ogive.arrays import Array
from ogive_families.stirling import HALF_LOG_TWO_PI, remainder, remainder_slopes


class Standard(ABC):
    @abstractmethod
    def logpdf(self, z: Array) -> Array: ...

    @abstractmethod
    def cdf(self, z: Array) -> Array: ...

    @abstractmethod
    def ppf(self, q: Array) -> Array: ...

    @abstractmethod
    def pull(self, z: Array) -> Array:
        """Minus the slope of the log density."""

    @abstractmethod
    def information(self) -> tuple[Array | float, Array | float]:
        """The Fisher information of a shift, and of the logarithm of a scale."""


class Normal(Standard):
    cdf = staticmethod(special.ndtr)
    ppf = staticmethod(special.ndtri)

    def logpdf(self, z: Array) -> Array:
        return -0.5 * z * z - HALF_LOG_TWO_PI

    def pull(self, z: Array) -> Array:
        return z

    def information(self) -> tuple[float, float]:
        return 1.0, 2.0


@dataclass(frozen=True)
class Student(Standard):
    df: Array

    def logpdf(self, z: Array) -> Array:
        df, half = self.df, self.df / 2
        constant = remainder(half + 0.5) - remainder(half) + half * np.log1p(1 / df) - 0.5
        return constant - HALF_LOG_TWO_PI - (half + 0.5) * np.log1p(z * z / df)

    def cdf(self, z: Array) -> Array:
        return special.stdtr(self.df, z)

    def ppf(self, q: Array) -> Array:
        return special.stdtrit(self.df, q)

    def pull(self, z: Array) -> Array:
        return z * (self.df + 1) / (self.df + z * z)

    def information(self) -> tuple[Array, Array]:
        return (self.df + 1) / (self.df + 3), 2 * self.df / (self.df + 3)

    def by_log_df(self, z: Array) -> tuple[Array, Array, Array]:
        """The score of log df, its information, and its information jointly with the log scale."""
        df, half = self.df, self.df / 2
        (slope, bend), (next_slope, next_bend) = map(remainder_slopes, (half, half + 0.5))
        constant = next_slope - slope + np.log1p(1 / df) - 1 / (df + 1)
        score = half * (constant - np.log1p(z * z / df)) + 0.5 * z * self.pull(z)
        product = (df + 1) * (df + 3)
        information = half * half * (bend - next_bend) + (2.5 * df + 1.5) / (df + 1) / product
        return score, information, -2 * df / product
