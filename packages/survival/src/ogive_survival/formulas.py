"""What the formulas of a hazard model say about time."""

import ast
import contextlib
from collections.abc import Iterable, Iterator, Sequence

import pandas as pd

from ogive.data import Rows, as_days
from ogive.errors import FormulaError
from ogive.formulas import Formula, as_call, names_in, parse
from ogive_survival.clock import Clock

USUAL_BASIS = 20


def factors_of(formulas: Iterable[Formula]) -> list[str]:
    return [factor for formula in formulas for term in formula.terms for factor in term]


def terms_in_time(formula: Formula, times: Sequence[str]) -> list[tuple[str, ...]]:
    return [term for term in formula.terms if set(times) & set(names_of(term))]


def names_of(factors: Iterable[str]) -> list[str]:
    return list(dict.fromkeys(name for factor in factors for name in names_in(factor)))


def refuse_time(parameter: str, formula: Formula, times: Sequence[str], clock: Clock) -> None:
    for term in terms_in_time(formula, times):
        raise FormulaError(
            f"{parameter} is constant over time, so it cannot hold {':'.join(term)}. Move that "
            f"term to the first formula, that of lambda, in which {clock.time} is the running time."
        )


def holds_baseline(term: tuple[str, ...], clock: Clock, rows: Rows, steep: bool) -> bool:
    """Whether a term in time can change every row's hazard alike. A time-varying coefficient, an
    offset and a pure interaction cannot, and a surface is too coarse for a `steep` hazard."""
    call = as_call(term[0]) if len(term) == 1 else None
    if call and call.function in ("ti", "offset", "re"):
        return False
    if call and call.options.get("by", "None") != "None":
        if not rows.is_categorical(call.options["by"]):
            return False
        term = call.arguments
    if set(clock.columns).isdisjoint(names_of(term)):
        return False
    surface = call is not None and len(call.arguments) > 1
    return not clock.others_in(term, rows) or (surface and not steep)


def with_baseline(formula: Formula, clock: Clock) -> Formula:
    """Hazards change fastest at the start, so the spline looks closest there."""
    return Formula(formula.left, (*formula.terms, (f"s({clock.time}, spacing='log')",)))


def with_log_spacing(formula: Formula, clock: Clock) -> Formula:
    """Each P-spline in time that says nothing of its intervals looks closest at the start."""

    def respaced(factor: str) -> str:
        call = as_call(factor)
        plain = call and set(call.options) <= {"k", "by", "shrink", "df"}
        in_time = call and call.function == "s" and call.arguments in [*zip(clock.units)]
        return f"{factor[:-1]}, spacing='log')" if plain and in_time else factor

    return Formula(formula.left, tuple(tuple(map(respaced, term)) for term in formula.terms))


def syntax(terms: Iterable[tuple[str, ...]]) -> Iterator[ast.AST]:
    return (node for term in terms for factor in term for node in ast.walk(parse(factor)))


def numbers_in(node: ast.AST, rows: Rows) -> list[float]:
    """The literal numbers of an expression, and those that it names in the context."""
    found = []
    for part in ast.walk(node):
        value = part.value if isinstance(part, ast.Constant) else None
        if isinstance(part, ast.Name) and part.id not in rows.columns:
            value = rows.scope.context.get(part.id)
        if isinstance(value, int | float):
            found.append(float(value))
    return found


def jumps(terms: Iterable[tuple[str, ...]], clock: Clock, rows: Rows) -> list[float]:
    """The numbers and dates with which these terms compare anything, as x:I(time > 30) does; and
    the times at which the clock's column has those values."""
    found = []
    for node in (node for node in syntax(terms) if isinstance(node, ast.Compare)):
        found += numbers_in(node, rows)
        for side in (node.left, *node.comparators):
            if isinstance(side, ast.Constant) and isinstance(side.value, str):
                with contextlib.suppress(ValueError):  # a label
                    found += as_days(pd.to_datetime([side.value], format="ISO8601")).tolist()
    intercept, slope = clock.line or (0.0, 1.0)
    return found + [intercept + slope * number for number in found]


def largest_basis(terms: Iterable[tuple[str, ...]], rows: Rows) -> float:
    """The size of the finest spline in one variable, or the usual size if that is more."""
    calls = [n for n in syntax(terms) if isinstance(n, ast.Call) and len(n.args) == 1]
    sizes = [
        option.value for call in calls for option in call.keywords if option.arg in ("k", "df")
    ]
    return max([USUAL_BASIS, *(k for size in sizes for k in numbers_in(size, rows))])
