"""The family's options: their checks, and the basis that they give on some data."""

import dataclasses
import math
from collections.abc import Sequence
from dataclasses import dataclass
from numbers import Real
from typing import Any

import numpy as np

from ogive.data import Labels, Rows, is_interval
from ogive.errors import FormulaError, OgiveError, check_choice, check_count
from ogive_transformation import polynomials
from ogive_transformation.bases import Basis, Polynomial, Thresholds
from ogive_transformation.categories import learn_thresholds
from ogive_transformation.latent import Latent
from ogive_transformation.responses import Responses

BASES = ("bernstein", "log_bernstein", "linear", "log", "thresholds")
HIGHEST_ORDER = 20
"""Beyond it the polynomials are collinear to rounding."""


@dataclass(frozen=True)
class BasisOptions:
    name: str
    order: int
    support: Sequence[float] | None
    counts: bool
    levels: Sequence[Any] | None
    conditional: bool
    bounds: Sequence[float | None]

    def __post_init__(self) -> None:
        check_choice("basis", self.name, BASES)
        check_count("order", self.order)
        check_choice("value of counts", self.counts, [True, False])
        if self.order > HIGHEST_ORDER:
            raise OgiveError(f"order may be at most {HIGHEST_ORDER}, not {self.order}.")
        if self.levels is not None and (
            np.ndim(self.levels) != 1 or len(set(self.levels)) != len(self.levels)
        ):
            raise OgiveError(f"levels must list each category once, not be {self.levels!r:.60}.")
        if self.support is None:
            return
        ends = list(self.support) if np.ndim(self.support) == 1 else []
        least = (-1 if self.counts else 0) if self.log else -math.inf
        if not (
            len(ends) == 2
            and all(isinstance(end, Real) for end in ends)
            and least < ends[0] < ends[1] < math.inf
        ):
            raise OgiveError(
                f"support must be two finite, rising numbers{f' above {least}' * self.log}, "
                f"not {self.support!r:.60}."
            )

    @property
    def log(self) -> bool:
        return self.name.startswith("log")

    @property
    def degree(self) -> int:
        return self.order if self.name.endswith("bernstein") else 1

    def standard(self) -> Basis:
        """Before the family has met data: four categories, or else `plain`."""
        if self.name != "thresholds":
            return self.plain()
        values = np.arange(-1, 3)
        return Thresholds(start=values[1:] - 1.0, categories=tuple(map(str, values)), values=values)

    def plain(self) -> Polynomial:
        """y itself, or its logarithm."""
        ends = (1.0 - self.counts, math.e - self.counts) if self.log else (0.0, 1.0)
        return Polynomial(
            start=np.linspace(0, 1, self.degree + 1) - 2 * self.counts,
            ends=ends,
            extremes=ends,
            scale_name="log" if self.log else "linear",
            scale_constants=(float(self.counts),) if self.log else (),
            counts=self.counts,
        )

    def responses(self, left: str, rows: Rows) -> Responses:
        return Responses(left, rows, self.plain().support, self.bounds)

    def learn(self, responses: Responses, latent: Latent) -> Basis:
        left, rows = responses.left, responses.rows
        if not self.is_ordered(left, rows):
            return self.learn_polynomial(responses, latent)
        if self.support is not None or self.name not in ("bernstein", "thresholds"):
            raise FormulaError(
                f"{left} has categories, and so thresholds. Leave out basis= and support=."
            )
        self.refuse_bounds()
        levels = None if self.levels is None else [str(level) for level in self.levels]
        return learn_thresholds(left, rows, latent, levels)

    def refuse_bounds(self) -> None:
        if given := [bound for bound in self.bounds if bound is not None]:
            raise OgiveError(
                f"An ordered response takes no constant bound, such as {given[0]:g}. To censor "
                "there is the same as merging the categories beyond it, and to truncate is the "
                "same as not having them. Do that in the data, or name a column of bounds."
            )

    def learn_polynomial(self, responses: Responses, latent: Latent) -> Polynomial:
        if not len(responses.points.values):
            return self.plain()
        lower, upper = (
            polynomials.find_ends(responses, self.degree) if self.support is None else self.support
        )
        basis = polynomials.place(self.plain(), responses, (float(lower), float(upper)))
        if self.degree > 1:
            basis = polynomials.with_reach(basis, responses)
        if self.name == "bernstein":
            if responses.are_times and responses.positive:
                knee = (basis.ends[0] if lower > 0 else basis.extremes[0],)
                basis = dataclasses.replace(basis, scale_name="log_below", scale_constants=knee)
            if self.support is None:
                basis = polynomials.bent_if_skewed(basis, responses)
            if not self.conditional:
                basis = polynomials.with_straight_rise(basis)
        return polynomials.with_start(basis, responses.points, latent)

    def starts_with_events(self, basis: Basis, responses: Responses) -> bool:
        """Whether some are at time zero, and no bound keeps times from being negative."""
        unbounded = self.name == "bernstein" and self.bounds[0] is None and responses.are_times
        return unbounded and isinstance(basis, Polynomial) and basis.extremes[0] == 0

    def is_ordered(self, left: str, rows: Rows) -> bool:
        if self.name == "thresholds" or self.levels is not None:
            return True
        if self.counts or is_interval(left):
            return False
        column, by_default = rows.value(left), self.name == "bernstein" and self.support is None
        return isinstance(column, Labels) or (
            by_default and bool((column * column == column).all())
        )
