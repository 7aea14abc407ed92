"""What all smooths share: centring, `by=`, shrinkage, and diagonal penalties."""

import dataclasses
import functools
from abc import abstractmethod
from collections.abc import Hashable
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from scipy import sparse

from ogive.arrays import Array, Matrix
from ogive.data import Rows, Sample
from ogive.designs import Design
from ogive.errors import check_choice
from ogive.terms import Penalty, Term, check_size
from ogive_terms.variables import factor_in, root_mean_square

MOST_DENSE_COLUMNS = 200


@dataclass(frozen=True, eq=False, kw_only=True)
class Smooth(Term):
    """A smooth sums to zero over the training rows, so the intercept keeps the level.

    With a factor or boolean `by`, each level has its own curve and smoothness, and the main effect
    keeps the levels. With a numeric `by`, the curve multiplies it and is not centred.
    """

    bases: Array
    """With shape (curve, basis function, coefficient)."""
    roughness: Array
    """The diagonal of each penalty matrix of one curve."""
    by: str | None
    levels: tuple[str, ...]
    by_scale: float | None
    sp: Any
    df: float | None

    @classmethod
    def build(
        cls,
        sample: Sample,
        label: str,
        variables: tuple[str, ...],
        axes: Array,
        roughness: Array,
        by: str | None,
        shrink: bool,
        has_constant: bool = True,
        **fields: Any,
    ) -> Self:
        """`axes` maps coefficients to basis functions, and its first column to the constant."""
        check_choice(f"value of shrink in {label}", shrink, [True, False])
        factor = factor_in(sample, by)
        by, levels = factor or by, sample.levels(factor) if factor else ()
        check_size(label, axes.shape[1] * max(len(levels), 1))
        by_scale = root_mean_square(sample, by) if by and not levels else None
        smooth = cls(
            label=label,
            variables=(*variables, by) if by else variables,
            bases=np.tile(axes, (max(len(levels), 1), 1, 1)),
            roughness=np.atleast_2d(roughness) / (by_scale or 1) ** 2,
            by=by,
            levels=levels,
            by_scale=by_scale,
            **fields,
        )
        smooth = smooth.centred(sample) if has_constant and not by_scale else smooth
        free = ~smooth.roughness.any(axis=0)
        if not (shrink and free.any()):
            return smooth
        return dataclasses.replace(smooth, roughness=np.vstack([smooth.roughness, free]))

    def centred(self, sample: Sample) -> Self:
        """Drop the constant, and take each other column's mean off it."""
        means = self.mean_row(sample).reshape(len(self.bases), 1, -1)
        bases = self.bases[:, :, 1:] - self.bases[:, :, :1] * (means[:, :, 1:] / means[:, :, :1])
        return dataclasses.replace(self, bases=bases, roughness=self.roughness[:, 1:])

    @abstractmethod
    def amplified(self) -> Self:
        """The same curve within its `ranges`, which levels off beyond them."""

    @abstractmethod
    def ranges(self) -> list[tuple[float, float]]:
        """Those of the `inputs` outside which it levels off; infinite where it does not."""

    def leaves_ranges(self, rows: Rows) -> bool:
        for variable, (lower, upper) in zip(self.inputs, self.ranges(), strict=True):
            if np.isfinite(lower):
                x = rows.numbers(variable)
                if np.count_nonzero((x < lower) | (x > upper)):
                    return True
        return False

    def design_key(self, rows: Rows) -> Hashable:
        return self if self.leaves_ranges(rows) else self.label

    def doubt(self, rows: Rows, coefficients: Array) -> Array | None:
        """How far the levelled curve lies from one that goes on changing past the end of the data
        as it did over the same distance before it."""
        if not self.leaves_ranges(rows):
            return None
        inputs, (lower, upper) = (
            np.array([*map(rows.numbers, self.inputs)]),
            np.transpose(self.ranges()),
        )
        ends = inputs.T.clip(lower, upper).T
        mirrored, doubt = (2 * ends - inputs).T.clip(lower, upper).T, np.zeros(rows.count)
        for factor, at in ((2, ends), (-1, mirrored), (-1, inputs)):
            self.design_at(rows, list(at)).add_to(doubt, factor * coefficients)
        return np.where((ends == inputs).all(axis=0), 0, doubt)

    @property
    def inputs(self) -> tuple[str, ...]:
        return self.variables[:-1] if self.by else self.variables

    @property
    def size(self) -> int:
        return len(self.bases) * self.bases.shape[2]

    def curve_labels(self) -> list[str]:
        return [f"{self.label}[{level}]" for level in self.levels] or [self.label]

    def coefficient_names(self) -> list[str]:
        return [f"{c}.{n + 1}" for c in self.curve_labels() for n in range(self.bases.shape[2])]

    def penalties(self) -> list[Penalty]:
        width, rank = self.bases.shape[2], int(self.roughness.any(axis=0).sum())
        matrices = tuple(map(np.diag, self.roughness))
        return [
            Penalty(label, slice(n * width, (n + 1) * width), matrices, rank, self.sp, self.df)
            for n, label in enumerate(self.curve_labels())
        ]

    def main_effects(self) -> tuple[str, ...]:
        return self.variables[-1:] if self.levels else ()

    def axes(self) -> dict[str, float | None]:
        return super().axes() | ({self.variables[-1]: 1.0} if self.by_scale else {})

    def curve_tables(self) -> Array:
        return self.bases

    @functools.cached_property
    def table(self) -> Matrix:
        if not self.levels:
            return self.curve_tables()[0]
        table = sparse.block_diag(list(map(sparse.csr_array, self.curve_tables())), "csr")
        return table.toarray() if self.size <= MOST_DENSE_COLUMNS else table

    def design(self, rows: Rows) -> Design:
        return self.design_at(rows, [rows.numbers(variable) for variable in self.inputs])

    def design_at(self, rows: Rows, inputs: list[Array]) -> Design:
        by = self.variables[-1]
        return self.curves(
            inputs,
            rows.codes(by, self.levels) if self.levels else None,
            rows.numbers(by) / self.by_scale if self.by_scale else None,
        )

    @abstractmethod
    def curves(self, inputs: list[Array], level: Array | None, multiplier: Array | None) -> Design:
        """The design on `table`, in which each row uses the curve of its level."""
