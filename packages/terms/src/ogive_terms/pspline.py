"""P-splines (Eilers and Marx, 1996): many B-splines, with a penalty on their differences."""

import ast
import dataclasses
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
import pandas as pd
from scipy import linalg

from ogive.arrays import Array
from ogive.data import Rows, Sample
from ogive.designs import Design, Indexed, Piecewise
from ogive.errors import FormulaError, check_choice
from ogive.formulas import Call, parse
from ogive.terms import Term
from ogive_terms.bsplines import Margin
from ogive_terms.radial import Kriging, ThinPlate
from ogive_terms.smooth import Smooth

MOST_INDEXED_VALUES = 100
SLOPES = {"increasing": 1, "decreasing": -1}
BENDS = {"convex": 1, "concave": -1}
OTHER_BASES = {
    "re": "re(g)",
    "fs": "fs(x, g)",
    "mrf": "mrf(region, neighbors=)",
    "cr": "s(x), which is a cubic spline too",
    "cs": "shrink=True",
    "ts": "shrink=True",
}


@dataclass(frozen=True, eq=False, kw_only=True)
class PSpline(Smooth):
    """`s(x)`."""

    margin: tuple[Any, ...]
    shape: tuple[str, ...]
    repeats: bool
    """Whether x has so few values that an index into them is the cheapest design."""

    @classmethod
    def choose(cls, call: Call) -> type[Term]:
        given = parse(call.options.get("bs", "'tp'" if len(call.arguments) > 1 else "'ps'"))
        name = given.value if isinstance(given, ast.Constant) else None
        if name in OTHER_BASES:
            raise FormulaError(f"For bs={name!r}, write {OTHER_BASES[str(name)]}.")
        kinds: dict[Any, type[Term]] = {
            "ps": cls,
            "cp": cls,
            "cc": cls,
            "tp": ThinPlate,
            "gp": Kriging,
        }
        check_choice("basis", name, kinds)
        return kinds[name]

    @classmethod
    def learn(
        cls,
        sample: Sample,
        label: str,
        x: str,
        *,
        k: int = 20,
        by: str | None = None,
        bs: str = "ps",
        order: int = 2,
        cyclic: Any = False,
        shape: Any = (),
        shrink: bool = False,
        extrapolate: str | None = None,
        spacing: str | None = None,
        sp: Any = None,
        df: float | None = None,
    ) -> Self:
        cyclic = cyclic or bs != "ps"
        margin = Margin.learn(sample, label, x, k, order, cyclic, spacing, extrapolate)
        few = sample.distinct(x, MOST_INDEXED_VALUES + 1) <= MOST_INDEXED_VALUES
        if shape := read_shape(label, shape, margin):
            # Each B-spline needs a coefficient of its own, and a bend must hold beyond the range.
            beyond = "linear" if set(shape) & set(BENDS) else margin.beyond
            margin = margin._replace(beyond=beyond, most_axes=None)
        fields = {"margin": tuple(margin), "shape": shape, "repeats": few}
        axes, roughness = margin.axes(order)
        return cls.build(
            sample, label, (x,), axes, roughness, by, shrink, True, sp=sp, df=df, **fields
        )

    def amplified(self) -> Self:
        return dataclasses.replace(self, margin=tuple(Margin(*self.margin).damped()))

    def ranges(self) -> list[tuple[float, float]]:
        return [Margin(*self.margin).undamped_range()]

    def curve_tables(self) -> Array:
        return Margin(*self.margin).pieces().reshape(-1, self.bases.shape[1]) @ self.bases

    def curves(self, inputs: list[Array], level: Array | None, multiplier: Array | None) -> Design:
        (x,), margin = inputs, Margin(*self.margin)
        if self.repeats and level is None and len(x) > 50 * MOST_INDEXED_VALUES:
            index, values = pd.factorize(x)
            if len(values) <= MOST_INDEXED_VALUES:
                unique_rows = Piecewise(*margin.locate(values), self.table).matrix()
                return Indexed(index, unique_rows, multiplier=multiplier)
        piece, position = margin.locate(x)
        if level is not None:
            piece = piece + len(margin.pieces()) * level
        return Piecewise(piece, position, self.table, multiplier)

    def inequalities(self) -> Array | None:
        """A B-spline curve is monotone, or convex, if the sequence of its coefficients is."""
        if not self.shape:
            return None
        slope, bend = (sum(signs.get(name, 0) for name in self.shape) for signs in (SLOPES, BENDS))
        first, second = map(Margin(*self.margin).differences, (1, 2))
        if slope and bend:
            # The slope of a convex or concave curve need only be held at its flatter end.
            first = first[:1] if slope == bend else first[-1:]
        signs = np.vstack([sign * rows for sign, rows in ((slope, first), (bend, second)) if sign])
        return linalg.block_diag(*(signs @ self.bases))

    def far_outside(self, rows: Rows) -> Array:
        return Margin(*self.margin).far_outside(rows.numbers(self.variables[0]))


def read_shape(label: str, shape: Any, margin: Margin) -> tuple[str, ...]:
    names = tuple(dict.fromkeys(shape if isinstance(shape, list | tuple) else [shape]))
    for name in names:
        check_choice(f"shape of {label}", name, [*SLOPES, *BENDS])
    if any(set(pair) <= set(names) for pair in (SLOPES, BENDS)) or (
        names and margin.beyond == "cyclic"
    ):
        raise FormulaError(f"Only a straight line has the shape that {label} asks for.")
    if margin.beyond in ("constant", "damped") and set(names) & set(BENDS):
        raise FormulaError(f"{label} cannot keep its shape where it levels off. Drop extrapolate=.")
    if margin.knee and set(names) & set(BENDS):
        raise FormulaError(f"{label} cannot be convex or concave with spacing='log'.")
    return names
