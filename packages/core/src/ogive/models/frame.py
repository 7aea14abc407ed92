"""Builds the frame: a model learnt from formulas and data, together with its training rows."""

import functools
import itertools
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from ogive.arrays import Array
from ogive.data import (
    Rows,
    Sample,
    Scope,
    Source,
    Table,
    aligned,
    check_no_unit,
    needs_all_rows,
    open_ended,
    source_for,
)
from ogive.errors import DataError, FormulaError, check_choice, check_count, counted
from ogive.families import Family
from ogive.formulas import Formula, functions_in, label_of, names_in, only_in, parse_formula
from ogive.models.model import Model, Summand, labelled
from ogive.models.posterior import Posterior
from ogive.models.profiles import profile_columns
from ogive.models.reading import read_rows
from ogive.models.response import (
    Observations,
    check_support,
    check_variation,
    note_negative_times,
    response_variables,
)
from ogive.models.right_side import RightSide
from ogive.parallel import serial_blas
from ogive.terms import INTERCEPT, Term, check_size

UNNAMED_PRECISION = "(precision)"


@dataclass(frozen=True, eq=False)
class Frame:
    model: Model
    rows: Rows
    index: pd.Index
    """The labels of the rows in use."""
    incomplete: int
    """How many rows were left out for missing values."""
    notes: tuple[str, ...]

    def __repr__(self) -> str:
        return f"{self.model.family!r} on {counted(self.rows.size[0])}\n{self.terms()}"

    def terms(self) -> pd.DataFrame:
        summands = self.model.summands
        return pd.DataFrame(
            [(s.term.size, len(s.term.penalties())) for s in summands],
            labelled([(s.parameter, s.term.label) for s in summands], ["parameter", "term"]),
            ["coefficients", "penalties"],
        )

    def starts(self) -> list[Sequence[float]]:
        """The family's candidates for a starting constant in each parameter."""
        seen = Observations.read(self.model.family, self.model.response, self.rows)
        return self.model.family.starts(seen.y, self.rows.frequencies(), *seen.known)

    def posterior(self, start: Sequence[float] | None = None) -> Posterior:
        constants = self.starts()[0] if start is None else start
        rate, rows = self.model.family.learning_rate, self.rows
        if rate != 1:
            rows = rows.changed(lambda own: own.weighted(rate * own.frequencies()))
        return Posterior(self.model, rows, constants)


@serial_blas
@np.errstate(all="ignore")
def build_frame(
    formula: str | Sequence[str],
    data: Any,
    family: Family,
    weights: Any,
    context: Mapping[str, Any] | None,
    precision: Any = None,
    seed: int | None = None,
    partition_of: Callable[[Sequence[str]], tuple[str, ...]] = lambda unused: (),
) -> Frame:
    if seed is not None:
        check_count("seed", seed, 0)
    if source := source_for(data):
        check_no_unit(family.unit)
    data, weights = family.prepare(source or data, weights)
    table = data if isinstance(data, Source) else Table(data)
    scope = Scope(context=dict(context or {}))
    precision = add_precision(table, precision)
    family = family if precision is None else family.precise(precision)

    # Which variables the formulas name, and the rows that have them all
    texts = tuple(formula) if isinstance(formula, list | tuple) else (formula,)
    formulas = parse_formulas(texts, family, table, weights)
    covariates = [RightSide.read(f, scope.context).variables for f in formulas]
    left = formulas[0].left
    variables = [*family.response(left), *family.further, *itertools.chain(*covariates)]
    used = {name for variable in variables for name in names_in(variable)}
    used |= {weights} if isinstance(weights, str) else set()
    partition = partition_of([name for name in table.keys if name not in used])
    optional = {*open_ended(variables), *only_in(partition, variables), *family.optional}
    rows, index, incomplete = read_rows(table, scope, [*variables, *partition], weights, optional)

    # The family learns from the response, and then checks it
    family = family.expecting([label_of(f.left) for f in formulas[1:]]).learn(left, rows)
    response, assigned = family.response(left), assign_formulas(formulas, family)
    if idle := rows.total(functools.partial(screen, family, response)):
        index = index[informative(family, response, rows)]
        rows = without_idle(family, response, rows, idle)
    check_variation(family, response, rows)
    family = family.suited_to(assigned, rows)

    # The terms learn from the covariates
    sides = {p: RightSide.read(f, scope.context) for p, f in family.amend(assigned).items()}
    sample = Sample(rows, [v for v in variables if v not in family.further], seed or 0, family.unit)
    sample.resolutions = family.resolutions
    note_rows(sample, idle)
    note_negative_times(sample, family, response[0])
    summands = learn_terms(sample, family, assigned, sides)
    offsets = tuple((p, variable) for p, side in sides.items() for variable in side.offsets)
    size = summands[-1].columns.stop
    model = Model(texts, family, response, summands, offsets, scope, size, precision, partition)

    profile_columns(sample, model)
    needed = {name for v in (*variables, *partition) for name in (*names_in(v), *functions_in(v))}
    scope.context = {name: value for name, value in scope.context.items() if name in needed}
    return Frame(model, rows, index, incomplete, tuple(sample.notes))


def note_rows(sample: Sample, idle: int) -> None:
    if idle:
        sample.note(f"Left out for being censored on both sides: {counted(idle)}.")
    if sample.weight < (count := sample.rows.size[0]) / 2:
        sample.note(
            f"The weights are frequencies, so {counted(count)} count as {sample.weight:.3g}. "
            "If they are only relative, scale them to a mean of one, or pass them as precision=."
        )


def learn_terms(
    sample: Sample, family: Family, formulas: dict[str, Formula], sides: dict[str, RightSide]
) -> tuple[Summand, ...]:
    learnt: dict[str, Term] = {}
    own = family.own_terms(sample, formulas)
    terms = [(p, t) for p, side in sides.items() for t in own.get(p) or side.learn(sample, learnt)]
    terms = [(p, t) for p, t in terms if t.label != INTERCEPT or p not in family.shares_level]
    if not terms:
        raise FormulaError("The formulas have no term to fit, not even an intercept.")
    check_size("The model", sum(term.size for _, term in terms if not term.sparse))
    return Summand.arrange((p, t if is_linear(family, p) else t.amplified()) for p, t in terms)


def is_linear(family: Family, parameter: str) -> bool:
    """Whether a straight line in its predictor is one in the response, as in `lm`."""
    has_no_link = family.links[parameter].name == "identity"
    return parameter in family.location and has_no_link and family.support.lower == -np.inf


def parse_formulas(
    texts: Sequence[Any], family: Family, table: Table | Source, weights: Any
) -> list[Formula]:
    if not texts:
        raise FormulaError("Give at least one formula, such as 'y ~ x'.")
    left = parse_formula(texts[0], table.keys).left
    explained = [*response_variables(family, left), *family.further]
    spent = [name for variable in explained for name in names_in(variable)]
    spent += [weights] if isinstance(weights, str) else []
    return [parse_formula(text, table.keys, spent) for text in texts]


def assign_formulas(formulas: Sequence[Formula], family: Family) -> dict[str, Formula]:
    """Each parameter's formula: its own, or else its group's, or else an intercept."""
    parameters = list(family.parameters)
    first = family.group_of(parameters[0])
    named = {first: formulas[0]}
    for formula in formulas[1:]:
        name = label_of(formula.left)
        check_choice(f"{family.name} parameter", name, [*parameters, *family.groups])
        if name in named:
            raise FormulaError(
                f"{name} has two formulas. The first one in the list models {first}."
            )
        named[name] = formula
    return {p: named.get(p) or named.get(family.group_of(p), Formula(p, ((),))) for p in parameters}


def add_precision(table: Table | Source, precision: Any) -> str | None:
    """The name of the column of precision weights."""
    if precision is None or isinstance(precision, str):
        return precision
    if isinstance(table, Source):
        raise needs_all_rows(
            "An array of precisions, unlike a column's name, is matched by position"
        )
    table.add(UNNAMED_PRECISION, aligned(precision, table.index, "precision"))
    return UNNAMED_PRECISION


def informative(family: Family, response: tuple[str, ...], rows: Rows) -> Array:
    """A row that is censored on both sides says nothing, so it must not even move a knot."""
    intervals = Observations.read(family, response, rows).intervals
    if intervals is None:
        return np.ones(rows.count, dtype=bool)
    return ~intervals.uninformative(family.support)


def screen(family: Family, response: tuple[str, ...], rows: Rows) -> int:
    """Check the response, and count the idle rows, which are not `informative`."""
    check_support(family, response, rows)
    return rows.count - int(informative(family, response, rows).sum())


def without_idle(family: Family, response: tuple[str, ...], rows: Rows, idle: int) -> Rows:
    if idle == rows.size[0]:
        raise DataError(f"No rows to fit: {response[0]} is open at both ends in all of them.")
    # A covariate's center() learns anew, from the rows that stay.
    states = rows.scope.states.items()
    rows.scope.states = {call: state for call, state in states if call in " ".join(response)}
    return rows.changed(lambda own: own.take(informative(family, response, own)))
