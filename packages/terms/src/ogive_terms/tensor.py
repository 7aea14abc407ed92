"""Tensor products of P-splines, with one smoothing parameter for each variable."""

import dataclasses
import functools
import math
from dataclasses import dataclass
from typing import Any, ClassVar, Self

import numpy as np

from ogive.arrays import Array
from ogive.data import Rows, Sample
from ogive.designs import Design, Stencil, row_kronecker
from ogive.errors import FormulaError
from ogive.terms import check_size
from ogive_terms.bsplines import Margin
from ogive_terms.smooth import Smooth

MOST_VARIABLES = 4


@dataclass(frozen=True, eq=False, kw_only=True)
class Tensor(Smooth):
    """`te(x, z)`: a surface in variables of any units, main effects included."""

    example = "te(x, v)"
    has_main_effects: ClassVar[bool] = True

    margins: tuple[tuple[Any, ...], ...]

    @classmethod
    def learn(
        cls,
        sample: Sample,
        label: str,
        *variables: str,
        k: Any = None,
        by: str | None = None,
        order: Any = 2,
        cyclic: Any = False,
        shrink: bool = False,
        extrapolate: str | None = None,
        spacing: Any = None,
        sp: Any = None,
        df: float | None = None,
    ) -> Self:
        if not 1 <= len(variables) <= MOST_VARIABLES:
            raise FormulaError(f"{label} must have from one to {MOST_VARIABLES} variables.")

        def each(name: str, option: Any) -> list[Any]:
            given = list(option) if isinstance(option, list | tuple) else [option] * len(variables)
            if len(given) != len(variables):
                raise FormulaError(
                    f"{name} of {label} must be one value, or one for each variable."
                )
            return given

        sizes = each("k", (8 if len(variables) < 3 else 5) if k is None else k)
        orders, cycles = each("order", order), each("cyclic", cyclic)
        margins = [
            Margin.learn(sample, label, *options, extrapolate)
            for options in zip(
                variables, sizes, orders, cycles, each("spacing", spacing), strict=True
            )
        ]
        check_size(label, math.prod(margin.splines for margin in margins))
        parts = map(functools.partial(cls.margin_axes, sample), variables, margins, orders)
        axes, roughness = zip(*parts, strict=True)
        diagonals = np.array([grid.ravel() for grid in np.meshgrid(*roughness, indexing="ij")])
        product = functools.reduce(np.kron, axes)
        fields = {"margins": tuple(map(tuple, margins)), "sp": sp, "df": df}
        return cls.build(
            sample, label, variables, product, diagonals, by, shrink, cls.has_main_effects, **fields
        )

    @classmethod
    def margin_axes(cls, sample: Sample, x: str, margin: Margin, order: int) -> tuple[Array, Array]:
        axes, roughness = margin.axes(order)
        if cls.has_main_effects:
            return axes, roughness
        means = sample.mean(
            lambda rows, weights: Stencil(margin.entries(rows.numbers(x)), axes).gradient(weights)
        )
        return (axes - means)[:, 1:], roughness[1:]

    def amplified(self) -> Self:
        margins = tuple(tuple(Margin(*margin).damped()) for margin in self.margins)
        return dataclasses.replace(self, margins=margins)

    def ranges(self) -> list[tuple[float, float]]:
        return [Margin(*margin).undamped_range() for margin in self.margins]

    def curves(self, inputs: list[Array], level: Array | None, multiplier: Array | None) -> Design:
        first, *others = (Margin(*margin) for margin in self.margins)
        entries = first.entries(inputs[0])
        for margin, x in zip(others, inputs[1:], strict=True):
            entries = row_kronecker(entries, margin.entries(x), margin.splines)
        if level is not None:
            entries = entries._replace(start=entries.start + level * self.bases.shape[1])
        return Stencil(entries, self.table, multiplier)

    def far_outside(self, rows: Rows) -> Array:
        pairs = zip(self.margins, self.inputs, strict=True)
        return np.any([Margin(*margin).far_outside(rows.numbers(x)) for margin, x in pairs], axis=0)


@dataclass(frozen=True, eq=False, kw_only=True)
class TensorInteraction(Tensor):
    """`ti(x, z)`: only what the surface has beyond its main effects, to stand beside them."""

    example = "ti(x, v)"
    has_main_effects = False
