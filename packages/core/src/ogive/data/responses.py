"""The calls on a formula's left side. Each evaluates to an array with one row per row of data."""

import ast
from collections.abc import Callable, Iterable, Mapping
from typing import Any, Protocol

import numpy as np

from ogive.arrays import Array
from ogive.data.labels import Labels, Levels
from ogive.data.scope import Scope
from ogive.data.table import Column, missing
from ogive.errors import DataError, FormulaError, counted, listing
from ogive.formulas import as_call, functions_in, names_in, source_of


class Arguments(Protocol):
    """What evaluates the arguments of these calls."""

    scope: Scope
    columns: Mapping[str, Column]

    def value(self, node: ast.expr) -> Any: ...

    def numbers(self, node: ast.expr) -> Any: ...


def survival(evaluator: Arguments, call: ast.Call) -> Array:
    """The columns lower, upper and entry."""
    if len(call.args) not in (2, 3) or call.keywords:
        raise FormulaError(
            f"Write Surv(time, event) or Surv(start, stop, event), not {source_of(call)}."
        )
    *start, stop, event = call.args
    time = evaluator.numbers(stop)
    refuse(np.isnan(time), f"{source_of(stop)} must be a time", time)
    upper = np.where(happened(evaluator, event), time, np.inf)
    entry = entry_time(evaluator, start[0]) if start else np.array(-np.inf)
    refuse(~(entry <= time), f"In {source_of(call)}, stop must not come before start", entry, time)
    return intervals(call, time, upper, entry)


def interval(evaluator: Arguments, call: ast.Call) -> Array:
    """The columns lower, upper and entry."""
    arguments = [*call.args, *(option.value for option in call.keywords)]
    names = [option.arg for option in call.keywords]
    if len(call.args) < 2 or len(arguments) > 3 or names not in ([], ["entry"]):
        raise FormulaError(
            f"Write Interval(lower, upper) or Interval(lower, upper, entry), not {source_of(call)}."
        )

    def opened(node: ast.expr, values: Array, end: float) -> Array:
        for name in evaluator.scope.columns(source_of(node)):
            column = evaluator.columns[name]
            infinite = not isinstance(column, Labels) and np.isnan(values) & np.isinf(column)
            values = np.where(missing(column) | infinite, end, values)
        refuse(np.isnan(values), f"{source_of(node)} must be a number or missing", values)
        return values

    first, second, *third = arguments
    lower = opened(first, evaluator.numbers(first), -np.inf)
    upper = opened(second, evaluator.numbers(second), np.inf)
    entry = opened(third[0], entry_time(evaluator, third[0]), -np.inf) if third else -np.inf
    return intervals(call, lower, upper, entry)


def intervals(call: ast.Call, lower: Array, upper: Array, entry: Array | float) -> Array:
    lower, upper, entry = np.broadcast_arrays(lower, upper, entry)
    where = f"In {source_of(call)},"
    refuse(lower > upper, f"{where} lower must not exceed upper", lower, upper)
    refuse((lower == np.inf) | (upper == -np.inf), f"{where} a value must be finite", lower, upper)
    refuse(entry >= upper, f"{where} entry must come before the event", entry, upper)
    return np.column_stack([np.maximum(lower, entry), upper, entry])


def entry_time(evaluator: Arguments, node: ast.expr) -> Array:
    """Whoever enters at time 0 was there from the start; but log(start) is 0 at time 1."""
    entry = evaluator.numbers(node)
    plain = functions_in(source_of(node)) <= {"I"}
    return np.where(plain & (entry == 0), -np.inf, entry)


def happened(evaluator: Arguments, node: ast.expr) -> Array:
    name, event = source_of(node), evaluator.value(node)
    if isinstance(event, Labels):
        used = [event.levels[code] for code in np.unique(event.codes)]
        if set(used) <= {"0", "1"} or set(used) <= {"False", "True"}:
            return event.equals("1") | event.equals("True")
        example = repr(used[-1])
    else:
        if np.isin(event, (0, 1)).all():
            return np.asarray(event) == 1
        used = [f"{value:g}" for value in np.unique(event)]
        example = used[-1]
    raise DataError(
        f"The event {name} must be 1 or True for an event and 0 or False for a censored row, but "
        f"holds {listing(used)}. Say which value is the event, as in "
        f"Surv(time, {name} == {example})."
    )


def refuse(wrong: Array, rule: str, *shown: Array) -> None:
    if wrong.any():
        first = (np.broadcast_to(values, wrong.shape).flat[wrong.argmax()] for values in shown)
        raise DataError(
            f"{rule}. That fails in {counted(wrong.sum())}, first at "
            f"{' and '.join(f'{value:g}' for value in first)}. Correct or drop those rows."
        )


def limit(evaluator: Arguments, call: ast.Call) -> Array:
    """A column that may be infinite."""
    return evaluator.numbers(call.args[0])


def columns(evaluator: Arguments, call: ast.Call) -> Array:
    values = [evaluator.numbers(node) for node in call.args]
    for node, column in zip(call.args, values, strict=True):
        refuse(~np.isfinite(column), f"{source_of(node)} must be finite", column)
    return np.column_stack(values)


def indicators(evaluator: Arguments, call: ast.Call) -> Array:
    """A column for each of the listed categories."""
    column, categories = map(evaluator.value, call.args)
    return one_hot(Labels.of(column), categories, source_of(call.args[0]))


def numbered(evaluator: Arguments, call: ast.Call) -> Array:
    """The number that stands for each of the listed categories."""
    column, categories, numbers = map(evaluator.value, call.args)
    codes = category_codes(Labels.of(column), categories, source_of(call.args[0]))
    return np.array(numbers, float)[codes]


def one_hot(labels: Labels, categories: list[str], name: str) -> Array:
    codes = category_codes(labels, categories, name)
    return np.where(labels.codes[:, None] < 0, np.nan, np.eye(len(categories))[codes])


def category_codes(labels: Labels, categories: list[str], name: str) -> Array:
    codes = Levels(categories).positions(labels)
    if (unseen := (codes < 0) & (labels.codes >= 0)).any():
        raise DataError(
            f"{name} has the category {labels.levels[labels.codes[unseen.argmax()]]!r}, which did "
            f"not occur in training. Drop such rows, or use one of: {listing(categories)}."
        )
    return codes


RESPONSES: dict[str, Callable[[Arguments, ast.Call], Array]] = {
    "Surv": survival,
    "Interval": interval,
    "Limit": limit,
    "Columns": columns,
    "Indicators": indicators,
    "Numbered": numbered,
}


def calls(variable: str, *functions: str) -> bool:
    call = as_call(variable)
    return call is not None and call.function in functions


def is_interval(variable: str) -> bool:
    return calls(variable, "Surv", "Interval")


def open_ended(variables: Iterable[str]) -> set[str]:
    """The columns in which a missing value is an open end, and leaves the row complete."""
    names: dict[bool, set[str]] = {True: set(), False: set()}
    for variable in variables:
        names[calls(variable, "Interval")].update(names_in(variable))
    return names[True] - names[False]
