"""A smooth curve for each of many groups, as a random effect."""

import ast
import dataclasses
import functools
from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from ogive.arrays import Array
from ogive.data import Rows, Sample
from ogive.designs import Stencil
from ogive.errors import DataError
from ogive.formulas import Call, label_of, operands
from ogive.terms import INTERCEPT
from ogive_terms.bsplines import Margin, centres_of
from ogive_terms.group_penalty import Independent
from ogive_terms.grouped import Grouped, factors_of

LINE = 2
"""A curve's first coefficients are its level and its slope. The others are its bends."""


@dataclass(frozen=True, eq=False, kw_only=True)
class GroupCurves(Grouped):
    """`fs(x, g)`: a P-spline in x for each group. Levels, slopes and bends have a variance each."""

    example = "fs(x, g)"
    variable_options = ()

    margin: tuple[Any, ...]
    basis: Array
    """With shape (B-spline, coefficient of one curve)."""
    slope_scale: float

    @classmethod
    def variables_in(cls, call: Call) -> list[str]:
        return [part for argument in call.arguments for part in operands(argument, ast.MatMult)]

    @classmethod
    def learn(cls, sample: Sample, label: str, x: str, group: str, *, k: int = 5) -> Self:
        margin = Margin.learn(sample, label, x, k, LINE)
        if sample.distinct(x, LINE + 1) <= LINE:
            raise DataError(f"{label} needs three values of {x}. For lines, use re({group}, {x}).")
        axes, roughness = margin.axes(LINE)
        factors = factors_of(sample, group)
        bends = (f"bend{number + 1}" for number in range(len(roughness) - LINE))
        term = cls(
            label=label,
            variables=(x, *factors),
            factors=factors,
            groups=(),
            names=(INTERCEPT, label_of(x), *bends),
            margin=tuple(margin),
            basis=axes / np.sqrt(np.where(roughness > 0, roughness, 1)),
            slope_scale=1.0,
        )
        gram = sample.mean(lambda rows, weights: (own := term.values(rows)) * weights @ own.T)
        basis = term.basis @ separated(gram)
        span = np.ptp(centres_of(margin.edges)) * (margin.upper - margin.lower) / margin.intervals
        slope = (basis[-1, 1] - basis[0, 1]) / span
        groups = sample.levels(term.grouping, term.labels)
        return dataclasses.replace(term, groups=groups, basis=basis, slope_scale=abs(float(slope)))

    def amplified(self) -> Self:
        return dataclasses.replace(self, margin=tuple(Margin(*self.margin).damped()))

    def values(self, rows: Rows) -> Array:
        entries = Margin(*self.margin).entries(rows.numbers(self.variables[0]))
        return np.ascontiguousarray(Stencil(entries, self.basis).matrix().T)

    @functools.cached_property
    def kinds(self) -> Array:
        """The variance that each of a curve's coefficients has."""
        return np.minimum(np.arange(len(self.names)), LINE)

    @functools.cached_property
    def penalty(self) -> Independent:
        matrices = tuple(
            self.for_every_group(np.diag(1.0 * (self.kinds == kind))) for kind in range(LINE + 1)
        )
        return Independent(
            self.label,
            slice(0, self.size),
            matrices,
            self.size,
            names=(*self.names[:LINE], "bends"),
            to_data_units=np.diag([1, self.slope_scale, 1]),
        )

    def group_root(self, sp: Array) -> Array:
        return np.diag(sp[self.kinds] ** -0.5)

    def far_outside(self, rows: Rows) -> Array:
        return Margin(*self.margin).far_outside(rows.numbers(self.variables[0]))


def separated(gram: Array) -> Array:
    """The change of basis after which level, slope and bends are orthogonal in the training rows,
    and each has a mean square of one."""
    change = np.eye(len(gram))
    change[:LINE, :LINE] = np.linalg.inv(np.linalg.cholesky(gram[:LINE, :LINE])).T
    change[:LINE, LINE:] = -np.linalg.solve(gram[:LINE, :LINE], gram[:LINE, LINE:])
    bends = change[:, LINE:]
    bends /= np.sqrt(np.trace(bends.T @ gram @ bends))
    return change
