"""The time of a hazard model's response, along which the terms of its formulas run."""

import ast
import dataclasses
from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

import numpy as np

from ogive.arrays import Array
from ogive.data import Labels, Rows
from ogive.errors import FormulaError
from ogive.formulas import as_call, label_of, names_in, parse, quoted, source_of


class Clock(NamedTuple):
    """Time is a column, or an expression such as `days / 365` or `exit - entry`."""

    time: str
    columns: Sequence[str]
    """Those of `time` that run with it. Any other is also a covariate, and stays as it is."""
    line: tuple[float, float] | None = (0.0, 1.0)
    """The intercept and slope, if time is a line in one column. Terms may then use that column."""

    @classmethod
    def read(cls, left: str, factors: Iterable[str], rows: Rows) -> "Clock":
        """`factors` are those of all terms in all formulas."""
        call = as_call(left)
        if call and call.function == "Interval":
            raise FormulaError(
                "A hazard model takes Surv(time, event) or Surv(start, stop, event). For "
                "Interval(), use a parametric family, or 'transformation' with link='cloglog'."
            )
        *start, time = call.arguments[:-1] if call and call.function == "Surv" else [left]
        if (inner := as_call(time)) and inner.function == "I":
            time = inner.arguments[0]
        columns = rows.scope.columns(time)
        if not columns:
            raise FormulaError(f"The time in {left} must come from a column of the data.")
        if isinstance(parse(time), ast.Name):
            return cls(time, columns)
        if len(columns) == 1 and (line := line_through(rows, columns[0], time)):
            return cls(time, columns, line)
        apart = {name for factor in factors for name in names_beside(parse(factor), time)}
        running = [name for name in columns if name not in apart]
        outcomes = set(columns) - set(rows.scope.columns(*start, *subtracted(time)))
        if (outcomes and outcomes <= apart) or not running:
            raise FormulaError(
                f"{min(outcomes or columns)} is part of the time in {left}, so it cannot be a "
                f"covariate. A term in time holds the whole of it, as s({time}) does."
            )
        return cls(time, running, None)

    @property
    def units(self) -> dict[str, float]:
        """The variables that stand for time, each with the time that one unit of it takes."""
        return {self.time: 1.0} | (
            {quoted(self.columns[0]): abs(self.line[1])} if self.line else {}
        )

    def others_in(self, factors: Iterable[str], rows: Rows) -> list[str]:
        """The columns that these factors need beside time."""
        names = (name for factor in factors for name in names_beside(parse(factor), self.time))
        return [n for n in dict.fromkeys(names) if n in rows.columns and n not in self.columns]

    def set(self, rows: Rows, times: Array, also: Sequence[str] = ()) -> Rows:
        """The rows at these times, which the columns in `also` take too."""
        intercept, slope = self.line or (0.0, 1.0)
        # Without a line the columns are only placeholders, since the expression has its value.
        absent = [name for name in rows.scope.columns(self.time) if name not in rows.columns]
        columns = dict.fromkeys([*absent, *self.columns], (times - intercept) / slope)
        rows = rows.assign(**columns, **dict.fromkeys(also, times))
        return dataclasses.replace(rows, values={self.time: times})


def line_through(rows: Rows, column: str, time: str) -> tuple[float, float] | None:
    """The intercept and slope of `time` in a column, if it only shifts and scales that."""

    def linear(node: ast.expr) -> bool:
        match node:
            case ast.BinOp(left, ast.Add() | ast.Sub(), right):
                return linear(left) and linear(right)
            case ast.BinOp(left, ast.Mult() | ast.Div(), right) if constant(right):
                return linear(left)
            case ast.BinOp(left, ast.Mult(), right) if constant(left):
                return linear(right)
        return isinstance(node, ast.Name) or constant(node)

    def constant(node: ast.expr) -> bool:
        return column not in names_in(source_of(node))

    if isinstance(rows.columns[column], Labels) or not linear(parse(time)):
        return None
    at_zero, at_one = Rows(rows.scope, {column: np.array([0.0, 1.0])}, 2).numbers(time).tolist()
    return (at_zero, at_one - at_zero) if at_one != at_zero else None


def names_beside(node: ast.AST, time: str) -> Iterator[str]:
    """The names in an expression, outside the places where it holds `time`."""
    if isinstance(node, ast.expr) and source_of(node) == time:
        return
    if isinstance(node, ast.Name):
        yield label_of(source_of(node))
    for child in ast.iter_child_nodes(node):
        if not (isinstance(node, ast.Call) and child is node.func):
            yield from names_beside(child, time)


def subtracted(time: str) -> list[str]:
    """What an expression takes away, such as the date from which time is counted."""
    steps = (node for node in ast.walk(parse(time)) if isinstance(node, ast.BinOp))
    return [source_of(step.right) for step in steps if isinstance(step.op, ast.Sub)]
