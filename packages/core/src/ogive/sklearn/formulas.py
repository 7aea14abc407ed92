"""The formulas for an estimator, whose response comes apart from its covariates."""

from collections.abc import Sequence
from typing import Any

import pandas as pd

from ogive.arrays import Array
from ogive.errors import FormulaError
from ogive.formulas import as_call, names_in, parse_formula, quoted

FEWEST_VALUES = 10
ROWS_PER_SMOOTH = 20
ROWS_PER_SLOPE = 5


def usual_terms(columns: pd.DataFrame, weights: Array) -> str:
    """A smooth of each number, or just slopes if the rows are few; shrunk if they are very few."""
    columns, rows = columns[weights > 0], weights.sum() / columns.shape[1]
    distinct = columns.nunique()
    names = {name: quoted(name) for name in columns if distinct[name] > 1}
    numbers = [name for name in names if columns[name].dtype.kind in "biufmM"]
    factors = {name: f"C({names[name]})" for name in names if name not in numbers}
    if not names:
        return "1"
    if rows < ROWS_PER_SLOPE:
        return f"lasso({', '.join((names | factors).values())})"
    terms = names | factors
    for name in (name for name in names if distinct[name] >= FEWEST_VALUES):
        if name in factors:
            # Some of many levels are rare, and others occur only in the rows to be predicted.
            terms[name] = f"re({names[name]})"
        elif rows >= ROWS_PER_SMOOTH:
            terms[name] = f"s({names[name]})"
    return " + ".join(terms.values())


def with_response(formula: Any, columns: Sequence[str]) -> tuple[list[str], str]:
    """The formulas, of which the first has a left side, and the column that y becomes."""
    texts = [formula] if isinstance(formula, str) else formula
    if not (isinstance(texts, list | tuple) and texts and all(isinstance(t, str) for t in texts)):
        raise FormulaError(f"formula must be None, a string or a list of strings, not {formula!r}.")
    first, *rest = texts
    if "~" not in first or first.lstrip().startswith("~"):
        name = "y"
        while name in columns:
            name += "_"
        return [f"{name} ~ {first.lstrip().removeprefix('~').strip()}", *rest], name
    left = parse_formula(first, columns).left
    call = as_call(left)
    target = call.arguments[0] if call and call.function == "Trials" else left
    if target not in [form for name in names_in(target) for form in (name, quoted(name))]:
        raise FormulaError(
            f"The left side stands for y as it is, so it must be a name or Trials(name, total), "
            f"not {left}. To transform y, use TransformedTargetRegressor; for a censored or "
            "multivariate response, og.fit and og.cross_validate."
        )
    (name,) = names_in(target)
    terms = [term for text in texts for term in parse_formula(text, columns, [name]).terms]
    if any(name in names_in(factor) for term in terms for factor in term):
        raise FormulaError(f"{name} names y, so it cannot also be a covariate.")
    return list(texts), name
