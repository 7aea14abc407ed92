"""Builds the frame: a model learnt from formulas and data, together with its training rows."""

import itertools
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import pandas as pd

from ogive.data import Rows, Sample, Scope, Table
from ogive.errors import DataError, FormulaError, check_choice, counted, listing, unknown
from ogive.families import Family
from ogive.formulas import Formula, functions_in, label_of, names_in, parse_formula, quoted
from ogive.models.likelihood import Likelihood
from ogive.models.model import Model, Summand, labelled
from ogive.models.posterior import Posterior
from ogive.models.response import check_support, check_variation, response_variables
from ogive.models.right_side import RightSide
from ogive.terms import Term, check_size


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
        return f"{self.model.family!r} on {counted(self.rows.count)}\n{self.terms()}"

    def terms(self) -> pd.DataFrame:
        summands = self.model.summands
        return pd.DataFrame(
            [(s.term.size, len(s.term.penalties())) for s in summands],
            labelled([(s.parameter, s.term.label) for s in summands], ["parameter", "term"]),
            ["coefficients", "penalties"],
        )

    def posterior(self) -> Posterior:
        y, *known = (self.rows.numbers(variable) for variable in self.model.response)
        weights = self.rows.frequencies()
        constants = self.model.family.start(y, weights, *known)
        likelihood = Likelihood.of(self.model, self.rows)
        return Posterior(self.model, likelihood, constants, float(weights.sum()))


def build_frame(
    formula: str | Sequence[str],
    data: Any,
    family: Family,
    weights: Any,
    context: Mapping[str, Any],
) -> Frame:
    table = Table(data)
    texts = tuple(formula) if isinstance(formula, list | tuple) else (formula,)
    spent = [weights] if isinstance(weights, str) else []
    left, formulas = assign_formulas(texts, family, table, spent)
    response = response_variables(family, left)
    sides = {parameter: RightSide.read(formula, context) for parameter, formula in formulas.items()}
    variables = [*response, *itertools.chain(*(side.variables for side in sides.values()))]

    scope = Scope(context=dict(context))
    rows, index, incomplete = read_rows(table, scope, variables, weights)
    check_support(family, response, rows)
    check_variation(response, rows)

    sample = Sample(rows, variables)
    learnt: dict[str, Term] = {}
    terms = [(p, term) for p, side in sides.items() for term in side.learn(sample, learnt)]
    if not terms:
        raise FormulaError("The formulas have no term to fit, not even an intercept.")
    size = sum(term.size for _, term in terms)
    check_size("The model", sum(term.size for _, term in terms if not term.sparse))
    offsets = tuple((p, variable) for p, side in sides.items() for variable in side.offsets)
    model = Model(texts, family, response, Summand.arrange(terms), offsets, scope, size)

    axes = [axis for _, term in terms for axis in term.axes()]
    for variable in [*axes, *map(quoted, scope.columns(*model.covariates, *response[1:]))]:
        sample.profile(variable)
    needed = {name for v in variables for name in (*names_in(v), *functions_in(v))}
    scope.context = {name: value for name, value in context.items() if name in needed}
    return Frame(model, rows, index, incomplete, tuple(sample.notes))


def assign_formulas(
    texts: Sequence[Any], family: Family, table: Table, spent: list[str]
) -> tuple[str, dict[str, Formula]]:
    """The response, and each parameter's formula."""
    if not texts:
        raise FormulaError("Give at least one formula, such as 'y ~ x'.")
    first = parse_formula(texts[0], table.keys, spent)
    parameters = list(family.parameters)
    formulas = {parameters[0]: first}
    for text in texts[1:]:
        formula = parse_formula(text, table.keys, [*spent, *names_in(first.left)])
        parameter = label_of(formula.left)
        check_choice(f"{family.name} parameter", parameter, parameters)
        if parameter in formulas:
            raise FormulaError(
                f"{parameter} has two formulas. The first one in the list models {parameters[0]}."
            )
        formulas[parameter] = formula
    return first.left, {p: formulas.get(p, Formula(p, ((),))) for p in parameters}


def read_rows(
    table: Table, scope: Scope, variables: list[str], weights: Any
) -> tuple[Rows, pd.Index, int]:
    """The rows to fit, their index, and how many were incomplete."""
    names = dict.fromkeys(name for variable in variables for name in names_in(variable))
    for name in names:
        if name not in table.keys and not scope.knows(name):
            raise DataError(unknown("column", name, table.keys))
    columns = [name for name in names if name in table.keys]
    rows, used = Rows.read(table, scope, columns, weights)
    incomplete = len(used) - rows.count
    if rows.weights is not None and not rows.weights.all():
        used[used] = rows.weights > 0
        rows = rows.take(rows.weights > 0)
    if rows.count == 0:
        gaps = [f"{n} in {counted(c)}" for n in columns if (c := table.series(n).isna().sum())]
        raise DataError(
            f"No rows to fit: of {counted(len(used))}, none is complete with a positive weight. "
            + (f"Values are missing from {listing(gaps)}." if gaps else "")
        )
    return rows, table.index if used.all() else table.index[used], incomplete
