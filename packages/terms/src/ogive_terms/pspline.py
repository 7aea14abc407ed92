"""P-splines (Eilers and Marx, 1996): many B-splines, with a penalty on their differences."""

import dataclasses
import functools
from dataclasses import dataclass
from typing import Self

import numpy as np
import pandas as pd
from scipy import sparse

from ogive.arrays import Array, Matrix
from ogive.data import Rows, Sample
from ogive.designs import Design, Indexed, Piecewise
from ogive.errors import check_choice, check_count
from ogive.terms import Penalty, Term, check_size
from ogive_terms import bsplines

FAR = 0.2
"""Beyond this share of the training range, a row is far outside."""
MOST_INDEXED_VALUES = 100
MOST_DENSE_COLUMNS = 200


@dataclass(frozen=True, eq=False, kw_only=True)
class PSpline(Term):
    """`s(x)`. It sums to zero over the training rows, so the intercept keeps the level.

    With a factor `by`, each level has its own curve and smoothness, and the factor's main effect
    keeps the levels. With a numeric `by`, the curve multiplies it and is not centred.
    """

    lower: float
    upper: float
    extrapolate: str
    bases: Array
    """With shape (curve, B-spline, coefficient)."""
    roughness: Array
    levels: tuple[str, ...]
    by_scale: float | None
    repeats: bool
    """Whether x has so few values that an index into them is the cheapest design."""
    sp: float | None
    df: float | None

    @classmethod
    def learn(
        cls,
        sample: Sample,
        label: str,
        x: str,
        *,
        k: int = 20,
        by: str | None = None,
        order: int = 2,
        sp: float | None = None,
        df: float | None = None,
        extrapolate: str = "linear",
    ) -> Self:
        check_count(f"order of {label}", order)
        fewest = max(bsplines.DEGREE, order) + 1
        check_count(f"k of {label}", k, fewest)
        check_choice(f"extrapolate of {label}", extrapolate, ["linear", "constant"])
        levels = sample.levels(by) if by and sample.is_factor(by) else ()
        check_size(label, k * max(len(levels), 1))

        distinct = sample.distinct(x, max(k, MOST_INDEXED_VALUES + 1))
        if max(distinct, fewest) < k:
            k = max(distinct, fewest)
            sample.note(f"{label} uses k={k}, because {x} has only {distinct} distinct values.")
        by_scale = None
        if by and not levels:
            by_scale = (
                sample.mean(lambda rows, weights: weights @ rows.numbers(by) ** 2) ** 0.5 or 1
            )
        axes, roughness = bsplines.difference_axes(k, order)
        lower, upper = sample.range(x)
        spline = cls(
            label=label,
            variables=(x, by) if by else (x,),
            lower=lower,
            upper=upper,
            extrapolate=extrapolate,
            bases=np.tile(axes, (max(len(levels), 1), 1, 1)),
            roughness=roughness / (by_scale or 1) ** 2,
            levels=levels,
            by_scale=by_scale,
            repeats=distinct <= MOST_INDEXED_VALUES and not levels,
            sp=sp,
            df=df,
        )
        return spline if by_scale else spline.centred(sample)

    def centred(self, sample: Sample) -> Self:
        """Drop the constant, and take each other column's mean off it: B-splines sum to one."""
        means = self.mean_row(sample).reshape(len(self.bases), 1, -1)
        bases = self.bases[:, :, 1:] - means[:, :, 1:] / means[:, :, :1]
        return dataclasses.replace(self, bases=bases, roughness=self.roughness[1:])

    @property
    def size(self) -> int:
        return len(self.bases) * len(self.roughness)

    def curve_labels(self) -> list[str]:
        return [f"{self.label}[{level}]" for level in self.levels] or [self.label]

    def coefficient_names(self) -> list[str]:
        return [f"{c}.{n + 1}" for c in self.curve_labels() for n in range(len(self.roughness))]

    def penalties(self) -> list[Penalty]:
        width, rank = len(self.roughness), int(np.count_nonzero(self.roughness))
        matrix = np.diag(self.roughness)
        return [
            Penalty(label, slice(n * width, (n + 1) * width), matrix, rank, self.sp, self.df)
            for n, label in enumerate(self.curve_labels())
        ]

    def main_effects(self) -> tuple[str, ...]:
        return self.variables[1:] if self.levels else ()

    def axes(self) -> dict[str, float | None]:
        return super().axes() | ({self.variables[1]: 1.0} if self.by_scale else {})

    @functools.cached_property
    def table(self) -> Matrix:
        k = self.bases.shape[1]
        curves = bsplines.pieces(k).reshape(-1, k) @ self.bases
        if not self.levels:
            return curves[0]
        table = sparse.csr_array(sparse.block_diag(curves))
        return table.toarray() if self.size <= MOST_DENSE_COLUMNS else table

    def locate(self, x: Array) -> tuple[Array, Array]:
        inside = x.clip(self.lower, self.upper) if self.extrapolate == "constant" else x
        return bsplines.locate(inside, self.lower, self.upper, self.bases.shape[1])

    def design(self, rows: Rows) -> Design:
        x = rows.numbers(self.variables[0])
        multiplier = rows.numbers(self.variables[1]) / self.by_scale if self.by_scale else None
        if self.repeats and rows.count > 50 * MOST_INDEXED_VALUES:
            index, values = pd.factorize(x)
            if len(values) <= MOST_INDEXED_VALUES:
                unique_rows = Piecewise(*self.locate(values), self.table).matrix()
                return Indexed(index, unique_rows, multiplier=multiplier)
        piece, position = self.locate(x)
        if self.levels:
            pieces = len(bsplines.pieces(self.bases.shape[1]))
            piece += pieces * rows.codes(self.variables[1], self.levels)
        return Piecewise(piece, position, self.table, multiplier)

    def far_outside(self, rows: Rows) -> Array:
        x, margin = rows.numbers(self.variables[0]), FAR * (self.upper - self.lower)
        return (x < self.lower - margin) | (x > self.upper + margin)
