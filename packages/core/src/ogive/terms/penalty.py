"""The quadratic penalty of a term."""

import math
from dataclasses import dataclass
from numbers import Real

from ogive.arrays import Array
from ogive.errors import FormulaError


@dataclass(frozen=True, eq=False)
class Penalty:
    """Takes sp · b'Sb / 2 off the log-likelihood, where b is the `columns` of a term.

    The smoothing parameter is `sp` if given, else the one that leaves the columns `df` effective
    degrees of freedom, else the engine's choice. Each penalty is a line in the summary.
    """

    label: str
    columns: slice
    matrix: Array
    rank: int
    sp: float | None = None
    df: float | None = None

    def __post_init__(self) -> None:
        if self.sp is not None and self.df is not None:
            raise FormulaError(f"{self.label} has both sp= and df=. Give one of them.")
        if self.sp is not None and not within(self.sp, 0, math.inf):
            raise FormulaError(f"sp of {self.label} must be zero or more, not {self.sp!r}.")
        if self.df is not None and not within(self.df, self.nullity, self.size):
            raise FormulaError(
                f"df of {self.label} must lie between {self.nullity} and {self.size}, "
                f"not at {self.df!r}. A larger k allows more."
            )

    @property
    def fixed_sp(self) -> float | None:
        return 0.0 if self.df == self.size else self.sp

    @property
    def size(self) -> int:
        return self.columns.stop - self.columns.start

    @property
    def nullity(self) -> int:
        """The number of directions that the penalty leaves free."""
        return self.size - self.rank


def within(value: object, lower: float, upper: float) -> bool:
    return isinstance(value, Real) and math.isfinite(value) and lower <= float(value) <= upper
