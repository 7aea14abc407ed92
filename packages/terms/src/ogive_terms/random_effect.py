"""Random intercepts and slopes."""

import ast
import dataclasses
import functools
from dataclasses import dataclass
from numbers import Real
from typing import Self

import numpy as np

from ogive.arrays import Array, Matrix
from ogive.data import Rows, Sample
from ogive.errors import FormulaError
from ogive.formulas import Call, as_call, label_of, operands, parse, source_of
from ogive.terms import INTERCEPT
from ogive_terms.group_penalty import Correlated, Independent
from ogive_terms.grouped import Grouped
from ogive_terms.variables import as_factor, mean_of, root_mean_square, summands


@dataclass(frozen=True, eq=False, kw_only=True)
class RandomEffect(Grouped):
    """`re(g)`, `re(g, by=x)`, `re(g, 1 + x)` or `re(a/b)`."""

    example = "re(area)"
    variable_options = ("by", "within")

    slopes: tuple[str, ...]
    """The variables that a group's effects multiply; "1" for its intercept."""
    correlated: bool
    centres: Array
    scales: Array
    standardised: bool = True
    sd: float | None
    df: float | None

    @classmethod
    def expand(cls, label: str) -> list[str]:
        call = as_call(label)
        if not call or not call.arguments or "within" in call.options:
            return [label]
        factors = operands(call.arguments[0], ast.Div)
        rest = [*call.arguments[1:], *(f"{name}={value}" for name, value in call.options.items())]
        nestings = ([f"within={' / '.join(factors[:n])}"] * bool(n) for n in range(len(factors)))
        return [
            f"{call.function}({', '.join([factor, *rest, *within])})"
            for factor, within in zip(factors, nestings, strict=True)
        ]

    @classmethod
    def variables_in(cls, call: Call) -> list[str]:
        slopes = summands(call.arguments[1:])
        outer = operands(call.options.get("within", "1"), ast.Div)
        every = [*call.arguments[:1], *slopes, *outer, call.options.get("by", "1")]
        return [variable for variable in every if variable not in ("0", "1", "None")]

    @classmethod
    def learn(
        cls,
        sample: Sample,
        label: str,
        group: str,
        effects: str = "1",
        *,
        by: str | None = None,
        within: str | None = None,
        correlated: bool = True,
        sd: float | None = None,
        df: float | None = None,
    ) -> Self:
        given = [*(operands(within, ast.Div) if within else []), group]
        factors = tuple(as_factor(sample, factor) for factor in given)
        slopes = read_slopes(sample, label, effects, by)
        correlated = correlated and not by and len(slopes) > 1
        if correlated and (sd, df) != (None, None):
            raise FormulaError(f"sd= and df= of {label} need correlated=False.")
        if sd is not None and not (isinstance(sd, Real) and 0 < sd < np.inf):
            raise FormulaError(f"sd of {label} must be a positive number, not {sd!r}.")
        # A free covariance makes the origin of a slope's variable immaterial.
        centred = correlated and "1" in slopes
        centres = [mean_of(sample, s) if centred and s != "1" else 0.0 for s in slopes]
        scales = [root_mean_square(sample, s, c) for s, c in zip(slopes, centres, strict=True)]
        term = cls(
            label=label,
            variables=(*factors, *(slope for slope in slopes if slope != "1")),
            factors=factors,
            groups=(),
            slopes=tuple(slopes),
            names=tuple(slopes.values()),
            correlated=correlated,
            centres=np.array(centres),
            scales=np.array(scales),
            sd=sd,
            df=df,
        )
        return dataclasses.replace(term, groups=sample.levels(term.grouping, term.labels))

    def values(self, rows: Rows) -> Array | None:
        if self.slopes == ("1",):
            return None
        values = np.array([rows.numbers(slope) for slope in self.slopes])
        if not self.standardised:
            return values
        return (values - self.centres[:, None]) / self.scales[:, None]

    @functools.cached_property
    def penalty(self) -> Independent:
        width, sp = (
            len(self.slopes),
            None if self.sd is None else tuple((self.sd * self.scales) ** -2),
        )
        blocks = [np.ones((width, width))] if self.correlated else list(map(np.diag, np.eye(width)))
        units = np.diag(1 / self.scales)
        units[0] -= self.centres / self.scales
        kind, matrices = (
            Correlated if self.correlated else Independent,
            tuple(map(self.for_every_group, blocks)),
        )
        return kind(
            self.label, slice(0, self.size), matrices, self.size, sp, self.df, self.names, units
        )

    def group_root(self, sp: Array) -> Array:
        root = super().group_root(sp)
        return root if self.standardised else self.penalty.to_data_units @ root

    def axes(self) -> dict[str, float | None]:
        """Slopes that stand alone are shown as they are, and others at their variable's centre."""
        held = [1.0] * len(self.slopes) if "1" not in self.slopes else self.centres.tolist()
        return {self.grouping: None} | {
            s: at for s, at in zip(self.slopes, held, strict=True) if s != "1"
        }

    def in_data_units(self) -> Self:
        return dataclasses.replace(self, standardised=False)

    def to_data_units(self) -> dict[str, Matrix]:
        return {self.label: self.for_every_group(self.penalty.to_data_units)}


def read_slopes(sample: Sample, label: str, effects: str, by: str | None) -> dict[str, str]:
    """Each variable that a group's effects multiply, and its name."""
    if by and effects != "1":
        raise FormulaError(f"{label} has both by= and a list of effects. Give one of them.")
    if by and sample.is_factor(by):
        return {source_of(parse(f"{by} == {level!r}")): level for level in sample.levels(by)}
    given = ["0", by] if by else summands([effects])
    slopes = {} if "0" in given else {"1": INTERCEPT}
    slopes |= {slope: label_of(slope) for slope in given if slope not in ("0", "1")}
    if not slopes:
        raise FormulaError(f"{label} has no effect to fit.")
    return slopes
