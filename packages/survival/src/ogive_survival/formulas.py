"""What the formulas of a hazard model say about time."""

import ast
from collections.abc import Iterable, Iterator, Sequence

from ogive.data import Rows
from ogive.errors import FormulaError
from ogive.formulas import Formula, as_call, label_of, names_in, parse, quoted

USUAL_BASIS = 20


def time_column(left: str) -> str:
    """The column that holds the end of each row's time at risk."""
    call = as_call(left)
    if call and call.function == "Interval":
        raise FormulaError(
            "A hazard model takes Surv(time, event) or Surv(start, stop, event). For "
            "Interval(), use a parametric family, or 'transformation' with link='cloglog'."
        )
    stop = call.arguments[-2] if call and call.function == "Surv" else left
    if not isinstance(parse(stop), ast.Name):
        raise FormulaError(
            f"The time in a hazard model must be a column, because the terms of lambda run along "
            f"it, and {stop} is not one. Add it to the data as a column."
        )
    return label_of(stop)


def terms_in_time(formula: Formula, times: Sequence[str]) -> list[tuple[str, ...]]:
    return [term for term in formula.terms if set(times) & set(names_of(term))]


def names_of(factors: Iterable[str]) -> list[str]:
    return list(dict.fromkeys(name for factor in factors for name in names_in(factor)))


def refuse_time(parameter: str, formula: Formula, times: Sequence[str]) -> None:
    for term in terms_in_time(formula, times):
        raise FormulaError(
            f"{parameter} is constant over time, so it cannot hold {':'.join(term)}. Move that "
            f"term to the first formula, that of lambda, in which {times[0]} is the running time."
        )


def holds_baseline(term: tuple[str, ...], time: str, rows: Rows, steep: bool) -> bool:
    """Whether a term in time can change every row's hazard alike. A time-varying coefficient, an
    offset and a pure interaction cannot, and a surface is too coarse for a `steep` hazard."""
    call = as_call(term[0]) if len(term) == 1 else None
    if call and call.function in ("ti", "offset", "re"):
        return False
    if call and call.options.get("by", "None") != "None":
        if not rows.is_categorical(call.options["by"]):
            return False
        term = call.arguments
    columns = [name for name in names_of(term) if name in rows.columns]
    surface = call is not None and len(call.arguments) > 1 and time in columns
    return columns == [time] or (surface and not steep)


def with_baseline(formula: Formula, time: str) -> Formula:
    """Hazards change fastest at the start, so the spline looks closest there."""
    return Formula(formula.left, (*formula.terms, (f"s({quoted(time)}, spacing='log')",)))


def with_log_spacing(formula: Formula, time: str) -> Formula:
    """Each P-spline in time that says nothing of its intervals looks closest at the start."""

    def respaced(factor: str) -> str:
        call = as_call(factor)
        plain = call and set(call.options) <= {"k", "by", "shrink", "df"}
        in_time = call and (call.function, call.arguments) == ("s", (quoted(time),))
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


def jumps(terms: Iterable[tuple[str, ...]], rows: Rows) -> list[float]:
    """The numbers with which these terms compare anything, as x:I(time > 30) does."""
    comparisons = (node for node in syntax(terms) if isinstance(node, ast.Compare))
    return [number for node in comparisons for number in numbers_in(node, rows)]


def fineness(terms: Iterable[tuple[str, ...]], rows: Rows) -> float:
    """How much finer than usual the finest spline in one variable is."""
    calls = [n for n in syntax(terms) if isinstance(n, ast.Call) and len(n.args) == 1]
    sizes = [
        option.value for call in calls for option in call.keywords if option.arg in ("k", "df")
    ]
    return max([USUAL_BASIS, *(k for size in sizes for k in numbers_in(size, rows))]) / USUAL_BASIS
