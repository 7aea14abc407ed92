"""Interprets an expression's syntax tree. Nothing is handed to `eval`, so a formula from a saved
file can do no more than the arithmetic here."""

import ast
import dataclasses
import functools
import operator
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pandas as pd

from ogive.arrays import Array
from ogive.data import functions
from ogive.data.labels import Labels
from ogive.data.responses import RESPONSES
from ogive.data.scope import Scope
from ogive.data.table import Column, as_days, widened
from ogive.errors import FormulaError, OgiveError
from ogive.formulas import decode, names_in, parse, source_of
from ogive.registry import installed

OPERATORS: dict[type, Callable[..., Any]] = {
    ast.Add: np.add,
    ast.Sub: np.subtract,
    ast.Mult: np.multiply,
    ast.Div: np.divide,
    ast.FloorDiv: np.floor_divide,
    ast.Mod: np.mod,
    ast.Pow: operator.pow,
    ast.USub: np.negative,
    ast.UAdd: np.positive,
    ast.And: np.logical_and,
    ast.Or: np.logical_or,
    ast.Not: np.logical_not,
    ast.Invert: np.logical_not,
    ast.Lt: np.less,
    ast.LtE: np.less_equal,
    ast.Gt: np.greater,
    ast.GtE: np.greater_equal,
}
FUNCTIONS = {
    *functions.ROW_WISE,
    *functions.CONTRASTS,
    *functions.BASES,
    *functions.STANDARDISERS,
    *RESPONSES,
    *("C", "I", "c"),
}


@dataclass
class Evaluator:
    scope: Scope
    columns: Mapping[str, Column]
    weights: Array | None = None
    known: Mapping[str, Column] = field(default_factory=dict)
    """Expressions whose values are at hand."""
    precision: type = float
    """That of arithmetic."""

    def evaluate(self, expression: str) -> Any:
        try:
            with np.errstate(all="ignore"):
                return self.value(parse(expression))
        except OgiveError:
            raise
        except (TypeError, ValueError, LookupError, OverflowError) as error:
            raise FormulaError(f"Cannot evaluate {expression}: {error}") from error

    def value(self, node: ast.expr) -> Any:
        if self.known and (source := source_of(node)) in self.known:
            return self.known[source]
        match node:
            case ast.Constant(value):
                return value
            case ast.Name() | ast.Attribute():
                name = decode(node.id if isinstance(node, ast.Name) else ast.unparse(node))
                return self.columns[name] if name in self.columns else self.scope.constant(name)
            case ast.List(items) | ast.Tuple(items):
                return [self.value(item) for item in items]
            case ast.UnaryOp(ast.USub(), ast.Constant(int(value))):
                return -value
            case ast.UnaryOp(op, operand):
                return self.apply(op, operand)
            case ast.BinOp(left, op, right) if type(op) in OPERATORS:
                return self.apply(op, left, right)
            case ast.BoolOp(op, operands):
                return functools.reduce(OPERATORS[type(op)], map(self.numbers, operands))
            case ast.Compare(left, ops, rights):
                tests = map(self.comparing(node).compare, ops, [left, *rights], rights)
                return functools.reduce(np.logical_and, tests)
            case ast.Call():
                return self.call(node)
        raise FormulaError(f"A formula cannot hold {source_of(node)}. Compute it as a column.")

    def numbers(self, node: ast.expr) -> Any:
        return np.asarray(self.operand(node), dtype=self.precision)

    def operand(self, node: ast.expr) -> Any:
        """Numbers of any type."""
        source, value = source_of(node), self.value(node)
        if isinstance(value, Labels):
            return value.numbers(source)
        if np.ndim(value) > 0 and not self.scope.columns(source):
            raise FormulaError(f"{source} is not one number. Make it a column of the data.")
        return value

    def apply(self, op: ast.AST, *operands: ast.expr) -> Any:
        values = list(map(self.operand, operands))
        # These cannot overflow, and so keep every digit of an ID.
        divides = isinstance(op, ast.Mod | ast.FloorDiv) and np.all(np.greater(values[-1], 0))
        if not ((divides or isinstance(op, ast.cmpop)) and all(map(is_integer, values))):
            values = [np.asarray(value, dtype=self.precision) for value in values]
        result = OPERATORS[type(op)](*values)
        if np.ndim(result) > 0:
            return result
        # Options such as k=2*10 want a whole number.
        return int(result) if abs(result) < 2**53 and result == int(result) else float(result)

    def comparing(self, node: ast.Compare) -> "Evaluator":
        """A condition on float32 columns is judged in float32, where 0.1 is not above 0.1."""
        columns = [self.columns[n] for n in names_in(source_of(node)) if n in self.columns]
        if {getattr(column, "dtype", None) for column in columns} != {np.dtype(np.float32)}:
            return self
        return dataclasses.replace(self, known={}, precision=np.float32)

    def compare(self, op: ast.cmpop, left: ast.expr, right: ast.expr) -> Any:
        left, right = self.dated(left, right), self.dated(right, left)
        if type(op) in OPERATORS:
            return self.apply(op, left, right)
        first, second = self.value(left), self.value(right)
        choices = second if isinstance(op, ast.In | ast.NotIn) else [second]
        matches = functools.reduce(np.logical_or, (self.equal(first, one) for one in choices))
        return np.logical_not(matches) if isinstance(op, ast.NotEq | ast.NotIn) else matches

    def equal(self, first: Any, second: Any) -> Any:
        if isinstance(second, Labels):
            first, second = second, first
        if isinstance(first, Labels):
            return first.equals(Labels.of(second) if isinstance(second, np.ndarray) else second)
        first, second = (
            int(v) if isinstance(v, str) and v.isdecimal() else v for v in (first, second)
        )
        if is_integer(first) and is_integer(second):
            return first == second
        return np.asarray(first, self.precision) == np.asarray(second, self.precision)

    def dated(self, node: ast.expr, other: ast.expr) -> ast.expr:
        """Text that is compared with a date column is a date."""
        match node, other:
            case ast.Constant(str(text)), ast.Name(name):
                if self.scope.kinds.get(decode(name)) == "date":
                    return ast.Constant(as_days(pd.to_datetime([text], format="ISO8601")).item())
        return node

    def call(self, node: ast.Call) -> Any:
        name = source_of(node.func)
        if name in RESPONSES:
            return RESPONSES[name](self, node)
        options = {str(option.arg): self.value(option.value) for option in node.keywords}
        if name in self.scope.functions:
            arguments = [as_array(self.value(argument)) for argument in node.args]
            result = np.asarray(self.scope.functions[name](*arguments, **options))
            return Labels.of(result) if result.dtype.kind in "OU" else result
        if name in functions.ROW_WISE:
            return self.call_row_wise(name, node, options)
        if name in functions.CONTRASTS:
            return functions.CONTRASTS[name](*map(self.value, node.args), **options)
        if name == "c":
            return [self.value(item) for item in node.args]
        if name not in FUNCTIONS:
            raise FormulaError(
                installed().explain_unknown("function", name, functions.OFFERED)
                + " Pass a function of your own in context=, if it treats each row by itself."
            )
        first, *rest = node.args
        if name in ("C", "I"):
            value = self.value(first)
            return Labels.of_variable(value, source_of(first)) if name == "C" else value
        state = self.scope.states.setdefault(source_of(node), {})
        arguments = [self.value(argument) for argument in rest]
        x = widened(self.numbers(first))
        if name in functions.BASES:
            return functions.basis(name, x, self.weights, state, arguments, options)
        return functions.STANDARDISERS[name](x, self.weights, state, *arguments, **options)

    def call_row_wise(self, name: str, node: ast.Call, options: dict[str, Any]) -> Any:
        function = functions.ROW_WISE[name]
        # NumPy would take a further argument as the array to overwrite.
        most = getattr(function, "nin", 2 if function is np.round else 3)
        if len(node.args) > most or "out" in options:
            raise FormulaError(f"{source_of(node)} has too many arguments.")
        first, *rest = node.args
        others = map(self.value if function is np.round else self.numbers, rest)
        return function(self.numbers(first), *others, **options)


def is_integer(value: Any) -> bool:
    if isinstance(value, np.ndarray):
        return value.dtype.kind in "iu"
    return isinstance(value, int | np.integer)


def as_array(value: Any) -> Any:
    if isinstance(value, Labels):
        return np.array(value.levels, dtype=object)[value.codes]
    return widened(value)
