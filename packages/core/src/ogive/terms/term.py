"""The term contract."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Hashable
from dataclasses import dataclass
from typing import Any, ClassVar, Self

from ogive.arrays import Array, Matrix
from ogive.data import Rows, Sample
from ogive.designs import Design
from ogive.errors import FormulaError
from ogive.formulas import Call
from ogive.terms.penalty import Penalty

MOST_COEFFICIENTS = 5000
FAR = 0.2
"""A row is far outside if it lies this share of the training range beyond it."""


@dataclass(frozen=True, eq=False, kw_only=True)
class Term(ABC):
    """One summand of a predictor. Its fields are its whole state, and are what `save` writes:
    numbers, text, arrays, other terms, and tuples or dicts of those.

    A term that formulas call, as in `s(x, k=10, by=g)`, has a class method
    `learn(sample, label, x, *, k=20, by=None)`. Positional arguments and `variable_options` reach
    it as variables, other options as their values. Columns should be of order one in size.
    """

    variable_options: ClassVar[tuple[str, ...]] = ("by",)
    example: ClassVar[str | None] = None
    """A call for tests to use, in the columns of `ogive.testing.Example`, if not `name(x)`."""

    sparse: ClassVar[bool] = False
    """Whether its blocks of curvature are sparse, which lifts the limit on its size."""

    named: ClassVar[bool] = False
    """Whether its coefficients mean something singly, so that summaries list them if penalised."""

    supplied: ClassVar[bool] = False
    """Whether a family makes it, so that no formula calls it. It is registered to be loaded."""

    label: str
    variables: tuple[str, ...]

    @classmethod
    def expand(cls, label: str) -> list[str]:
        """The calls that a call stands for, as re(a/b) stands for two."""
        return [label]

    @classmethod
    def choose(cls, call: Call) -> type["Term"]:
        """The class that learns a call, as a thin-plate spline learns s(x, z)."""
        return cls

    @classmethod
    def variables_in(cls, call: Call) -> list[str]:
        options = [call.options.get(name, "None") for name in cls.variable_options]
        return [*call.arguments, *(option for option in options if option != "None")]

    @property
    @abstractmethod
    def size(self) -> int:
        """The number of coefficients."""

    @abstractmethod
    def design(self, rows: Rows) -> Design:
        """The design on any rows. A row's design must not depend on the other rows."""

    def beside(self, sample: Sample, terms: list["Term"]) -> Self:
        """The term as it stands among all the `terms` of one predictor."""
        return self

    def first_fit(self) -> Callable[..., Any] | None:
        """For a term that learns from fits before any engine runs, as adaptive weights do: a
        function of the frame, the family's starting constants and the run, which gives the frame
        with all such terms replaced."""
        return None

    def amplified(self) -> Self:
        """The term for a predictor in which a straight line is not one in the response. There a
        link or an exponential can make any number of an extrapolation."""
        return self

    def design_key(self, rows: Rows) -> Hashable:
        """Terms of one model with equal keys have the same design on these rows, and share it."""
        return self

    def mean_row(self, sample: Sample) -> Array:
        return sample.mean(lambda rows, weights: self.design(rows).gradient(weights))

    def coefficient_names(self) -> list[str]:
        return [f"{self.label}.{number + 1}" for number in range(self.size)]

    def penalties(self) -> list[Penalty]:
        return []

    def equalities(self) -> Array | None:
        """C, where the coefficients must keep Cb = 0. Only for sparse terms: others build such a
        constraint into their design."""
        return None

    def inequalities(self) -> Array | None:
        """A, with independent rows, where the coefficients must keep Ab >= 0."""
        return None

    def explain_aliased(self, free: Array) -> str:
        """Why a constrained term cannot be fitted, when only some coefficients are `free`."""
        return (
            f"A part of {self.label} is constant or repeats another term, so its shape cannot be "
            "imposed. Remove one of the two."
        )

    def start(self) -> Array | None:
        """Coefficients to start from, for a term that holds the level and allows for offsets."""
        return None

    def level(self) -> Array | None:
        """The reported coefficients that add one to every row, if it holds a predictor's level."""
        return None

    def unseen(self, rows: Rows, sp: Array) -> Matrix:
        """For rows of groups that training did not have, a matrix U such that their effects are
        U times standard normal noise. None if there are no such rows."""
        return None

    def doubt(self, rows: Rows, coefficients: Array) -> Array | None:
        """For rows beyond the data, a standard deviation for the way in which the term goes on
        there, which the coefficients' errors do not show. None if there are no such rows."""
        return None

    def main_effects(self) -> tuple[str, ...]:
        """Variables that must also be linear terms of the predictor; they are added if absent."""
        return ()

    def doubts(self, rows: Rows) -> list[str]:
        """Warnings about new rows that it takes, though they may not say what was meant."""
        return []

    def far_outside(self, rows: Rows) -> Array | None:
        """Which rows lie so far from the training data that the effect is a guess."""
        return None

    def axes(self) -> dict[str, float | None]:
        """The variables of an effect plot, each with None or the value to hold it at. Without any,
        the plot shows the coefficients."""
        return dict.fromkeys(self.variables)

    def column_means(self) -> Array | float:
        """The design's mean row in training; zero for a centred term."""
        return 0.0

    def in_data_units(self) -> Self:
        """The term whose coefficients `coef` reports, if this one is standardised for fitting."""
        return self

    def to_data_units(self) -> dict[str, Matrix]:
        """What each coefficient adds to the reported coefficients, by their term's label.

        Empty if the coefficients are reported as they are.
        """
        return {}


def is_far(x: Array, lower: float, upper: float, share: float = FAR) -> Array:
    """Which values lie more than a share of the range outside it."""
    return abs(x - (lower + upper) / 2) > (0.5 + share) * (upper - lower)


def check_size(label: str, coefficients: int) -> None:
    if coefficients > MOST_COEFFICIENTS:
        raise FormulaError(
            f"{label} needs {coefficients:,} coefficients, and the limit is {MOST_COEFFICIENTS:,}. "
            "Use a smaller basis or fewer levels, or re() for a factor with many."
        )
