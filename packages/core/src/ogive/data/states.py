"""Lets calls such as center(x) learn from data in partitions what they would from all its rows."""

import ast
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from ogive.arrays import Array
from ogive.data.evaluate import Evaluator
from ogive.data.functions import BASES, STANDARDISERS, check_basis_size, recurrence
from ogive.data.partitions import Partitions
from ogive.data.rows import Extent, Rows
from ogive.data.scope import Scope
from ogive.errors import FormulaError
from ogive.formulas import parse, source_of


def learn_states(
    pieces_in: Callable[[Scope], Partitions[Rows]], scope: Scope, variables: Sequence[str]
) -> None:
    nodes = (node for variable in variables for node in ast.walk(parse(variable)))
    stateful = {*BASES, *STANDARDISERS} - set(scope.functions)
    calls = [n for n in nodes if isinstance(n, ast.Call) and source_of(n.func) in stateful]
    # An inner call is shorter than the one around it, and so learns first.
    for call in sorted(calls, key=lambda call: len(source_of(call))):
        if call.args and source_of(call) not in scope.states:
            scope.states[source_of(call)] = learn_state(pieces_in(scope), scope, call)


def learn_state(pieces: Partitions[Rows], scope: Scope, call: ast.Call) -> dict[str, Any]:
    name, x = source_of(call.func), source_of(call.args[0])
    constant = Evaluator(scope, {}).value
    options = {str(option.arg): constant(option.value) for option in call.keywords}
    arguments = list(map(constant, call.args[1:]))
    check_basis_size(name, arguments, options)
    if name == "poly":
        degree = options.get("degree", arguments[0] if arguments else 1)

        def total(sums: Any) -> Array:
            return pieces.total(lambda rows: sums(rows.numbers(x), rows.frequencies()))

        return recurrence(total, degree) if isinstance(degree, int) else {}
    if name in BASES and (arguments or "df" in options or "constraints" in options):
        raise FormulaError(
            f"{source_of(call)} learns from all rows at once, which data in partitions does not "
            f"allow. Give knots= and no other size or constraint, or use s({x})."
        )
    extent: Extent = pieces.total(lambda rows: rows.extent(x))
    mean, ends = extent.mean, np.array([extent.lower, extent.upper])
    if name in STANDARDISERS:
        squares = pieces.total(lambda rows: rows.frequencies() @ (rows.numbers(x) - mean) ** 2)
        ends = mean + np.array([-1, 1]) * np.sqrt(squares / extent.weight)
    # Two rows have the same range, or the same weight, mean and variance, as all of them.
    Evaluator(scope, {}, np.full(2, extent.weight / 2), {x: ends}).evaluate(source_of(call))
    return scope.states[source_of(call)]
