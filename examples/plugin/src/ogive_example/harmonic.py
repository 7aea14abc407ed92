"""A periodic effect: a Fourier series with a penalty on its curvature."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from ogive import FormulaError
from ogive.data import Rows, Sample
from ogive.designs import Dense
from ogive.terms import Penalty, Term


@dataclass(frozen=True, eq=False, kw_only=True)
class Harmonic(Term):
    """The sum of a cos(2πjx / period) + b sin(2πjx / period) over j = 1, ..., k."""

    period: float
    k: int
    sp: float | None

    @classmethod
    def learn(
        cls, sample: Sample, label: str, x: str, *, period: Any = None, k: int = 6, sp: Any = None
    ) -> Self:
        """The period is the range of `x`, unless it is given."""
        lower, upper = sample.range(x)
        period = upper - lower if period is None else period
        if not (period > 0 and isinstance(k, int) and k > 0):
            raise FormulaError(f"{label} needs a period above zero, and a whole k of at least 1.")
        return cls(label=label, variables=(x,), period=float(period), k=k, sp=sp)

    @property
    def size(self) -> int:
        return 2 * self.k

    def design(self, rows: Rows) -> Dense:
        phase = 2 * np.pi * rows.numbers(self.variables[0]) / self.period
        angles = np.outer(np.arange(1, self.k + 1), phase)
        return Dense(np.vstack([np.cos(angles), np.sin(angles)]))

    def penalties(self) -> list[Penalty]:
        """The squared second derivative over one period is proportional to Σ j⁴ (a² + b²)."""
        matrix = np.diag(np.tile(np.arange(1.0, self.k + 1) ** 4, 2))
        return [Penalty(self.label, slice(0, self.size), (matrix,), rank=self.size, sp=self.sp)]
