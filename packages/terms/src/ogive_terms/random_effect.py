"""Random intercepts and slopes."""

import ast
import dataclasses
import functools
import itertools
from collections.abc import Iterator
from dataclasses import dataclass
from numbers import Real
from typing import Self

import numpy as np

from ogive.arrays import Array, Matrix, dense
from ogive.data import Rows, Sample
from ogive.errors import FormulaError
from ogive.formulas import Call, as_call, label_of, names_in, operands, parse_formula
from ogive.terms import INTERCEPT, Linear, learn_linear_terms
from ogive_terms.group_penalty import Correlated, Independent
from ogive_terms.grouped import Grouped, factors_of
from ogive_terms.variables import factor_in, is_arithmetic, summands

MOST_CORRELATED = 30


@dataclass(frozen=True, eq=False, kw_only=True)
class RandomEffect(Grouped):
    """`re(g)`, `re(g, by=x)`, `re(g, 1 + x + f)`, `re(a/b)`, `re(a:b)` or `re(a*b)`."""

    example = "re(area)"
    variable_options = ("by", "within")

    slopes: tuple[str, ...]
    """The numbers that a group's first effects multiply; "1" for its intercept."""
    coded: tuple[Linear, ...] = ()
    """The factors, interactions and bases whose columns its further effects multiply."""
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
        rest = [*call.arguments[1:], *(f"{name}={value}" for name, value in call.options.items())]
        return [
            f"{call.function}({', '.join([group, *rest, *within])})"
            for group, *within in groupings(call.arguments[0])
        ]

    @classmethod
    def variables_in(cls, call: Call) -> list[str]:
        listed = (effect for effects in call.arguments[1:] for effect in operands(effects, ast.Add))
        slopes = summands(part for effect in listed for part in crossed_in(effect))
        outer = operands(call.options.get("within", "1"), ast.Div)
        every = [*call.arguments[:1], *slopes, *outer, call.options.get("by", "1")]
        parts = (part for variable in every for part in operands(variable, ast.MatMult))
        return [variable for variable in parts if variable not in ("0", "1", "None")]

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
        factors = factors_of(sample, *(operands(within, ast.Div) if within else []), group)
        slopes, coded = read_effects(sample, label, effects, by)
        names = [INTERCEPT if slope == "1" else label_of(slope) for slope in slopes]
        names += [name for linear in coded for name in linear.names]
        if by and coded and len(coded[0].levels) == len(coded[0].variables) == 1:
            names = list(*coded[0].levels.values())
        correlated = correlated and not by and len(names) > 1
        if correlated and coded and len(names) > MOST_CORRELATED:
            raise FormulaError(
                f"{label} has {len(names):,} correlated effects for each group, and the limit is "
                f"{MOST_CORRELATED}. Nest a factor with many levels, as in re({group}/f)."
            )
        if correlated and (sd, df) != (None, None):
            raise FormulaError(f"sd= and df= of {label} need correlated=False.")
        if sd is not None and not (isinstance(sd, Real) and 0 < sd < np.inf):
            raise FormulaError(f"sd of {label} must be a positive number, not {sd!r}.")
        inputs = [slope for slope in slopes if slope != "1"]
        inputs += [variable for linear in coded for variable in linear.variables]
        term = cls(
            label=label,
            variables=tuple(dict.fromkeys([*factors, *inputs])),
            factors=factors,
            groups=(),
            slopes=slopes,
            coded=coded,
            names=tuple(names),
            correlated=correlated,
            centres=np.zeros(len(names)),
            scales=np.ones(len(names)),
            sd=sd,
            df=df,
        )
        term = term.with_units(sample) if inputs else term
        return dataclasses.replace(term, groups=sample.levels(term.grouping, term.labels))

    def with_units(self, sample: Sample) -> Self:
        centres = np.zeros(len(self.names))
        # A free covariance makes the origin of a slope's variable immaterial.
        if self.correlated and "1" in self.slopes:
            centres[1:] = sample.mean(lambda rows, weights: self.columns(rows)[1:] @ weights)
        squares = sample.mean(
            lambda rows, weights: (self.columns(rows) - centres[:, None]) ** 2 @ weights
        )
        scales = np.sqrt(np.where(squares > 0, squares, 1))
        return dataclasses.replace(self, centres=centres, scales=scales)

    def columns(self, rows: Rows) -> Array:
        """What a group's effects multiply, in the data's units."""
        coded = (dense(linear.design(rows).matrix()).T for linear in self.coded)
        return np.ascontiguousarray(np.vstack([*map(rows.numbers, self.slopes), *coded]))

    def values(self, rows: Rows) -> Array | None:
        if self.slopes == ("1",) and not self.coded:
            return None
        if not self.standardised:
            return self.columns(rows)
        return (self.columns(rows) - self.centres[:, None]) / self.scales[:, None]

    @functools.cached_property
    def penalty(self) -> Independent:
        width, sp = (
            len(self.names),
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
        """Slopes that stand alone are shown as they are, and others at their variable's centre.
        A factor is shown at each of its levels."""
        factors = {variable: None for linear in self.coded for variable in linear.variables}
        if len(factors) > 1 or any(linear.centres for linear in self.coded):
            return {}
        held = [1.0] * len(self.slopes) if "1" not in self.slopes else self.centres.tolist()
        numbers = {s: at for s, at in zip(self.slopes, held, strict=False) if s != "1"}
        return {self.grouping: None} | factors | numbers

    def in_data_units(self) -> Self:
        return dataclasses.replace(self, standardised=False)

    def to_data_units(self) -> dict[str, Matrix]:
        return {self.label: self.for_every_group(self.penalty.to_data_units)}


def groupings(group: str) -> list[list[str]]:
    """For each grouping that a/b, a*b or a + b stands for: the group, and any option within=."""
    factors = operands(group, ast.Div)
    parts = (part for factor in factors for part in operands(factor, ast.MatMult))
    if any(map(is_arithmetic, parts)) and len(operands(group, ast.Sub)) == 1:
        return [[":".join(term)] for term in parse_formula(f"1 ~ {group}", ()).terms if term]
    return [
        [factor, *[f"within={' / '.join(factors[:n])}"] * bool(n)]
        for n, factor in enumerate(factors)
    ]


def crossed_in(effect: str) -> list[str]:
    """The a and b of a*b."""
    parts = operands(effect, ast.Mult)
    return parts if all(map(names_in, parts)) else [effect]


def written_out(sample: Sample, effects: str) -> Iterator[str]:
    """With a + b + a:b for a*b, if a factor takes part. Of numbers it could mean their product."""
    for effect in operands(effects, ast.Add):
        parts = crossed_in(effect)
        if len(parts) > 1 and any(map(sample.rows.is_categorical, parts)):
            for count in range(len(parts)):
                yield from map(":".join, itertools.combinations(parts, count + 1))
        else:
            yield effect


def read_effects(
    sample: Sample, label: str, effects: str, by: str | None
) -> tuple[tuple[str, ...], tuple[Linear, ...]]:
    """The `slopes` and the `coded` terms. Factors have the columns that they would have in a
    formula, as in lme4."""
    if by and effects != "1":
        raise FormulaError(f"{label} has both by= and a list of effects. Give one of them.")
    given = ["0", by] if by else summands(written_out(sample, effects))
    terms: list[tuple[str, ...]] = [] if "0" in given else [()]
    slopes = ["1"] * len(terms)
    for effect in (effect for effect in given if effect not in ("0", "1")):
        parts = operands(effect, ast.MatMult)
        term = tuple(factor_in(sample, part) or part for part in parts)
        if () in terms and len(parts) == 1 and not sample.is_factor(effect):
            term = (effect,)  # beside an intercept, a boolean is its own dummy
        terms.append(term)
        if term == (effect,) and not sample.is_factor(effect):
            slopes += [effect] * (len(sample.rows.matrix(effect)) == 1)
    coded = []
    if len(terms) > len(slopes):
        linear = learn_linear_terms(sample, sorted(terms, key=len))
        plain = {(), *((slope,) for slope in slopes)}
        coded = [term.in_data_units() for term in linear if term.variables not in plain]
    if not (slopes or coded):
        raise FormulaError(f"{label} has no effect to fit.")
    return tuple(slopes), tuple(coded)
