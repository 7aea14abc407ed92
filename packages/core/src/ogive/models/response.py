"""Checks that a response suits its family."""

import ast

import numpy as np

from ogive.arrays import Array
from ogive.data import Rows
from ogive.errors import DataError, FormulaError, PluginError, counted, listing
from ogive.families import Family
from ogive.formulas import label_of, parse
from ogive.registry import installed


def response_variables(family: Family, left: str) -> tuple[str, ...]:
    variables = family.response(left)
    match parse(variables[0]):
        case ast.BinOp(ast.Name(), ast.Add(), ast.Name()):
            raise FormulaError(
                f"The {family.name} family takes one response. To model a sum, write I({left})."
            )
        case ast.Call(ast.Name("Trials")):
            raise FormulaError(
                f"The {family.name} family takes no Trials(). Use family='binomial'."
            )
    return variables


def check_support(family: Family, response: tuple[str, ...], rows: Rows) -> None:
    y, *known = (rows.numbers(variable) for variable in response)
    outside = ~family.support.contains(y)
    if outside.any():
        others = families_for(y)
        raise DataError(
            f"The {family.name} family needs {family.support}, but {label_of(response[0])} is "
            f"outside these in {counted(outside.sum())}, the first being {y[outside.argmax()]:g}. "
            + (f"Families that would do: {listing(others)}." if others else "")
        )
    family.check(response, y, *known)


def check_variation(response: tuple[str, ...], rows: Rows) -> None:
    y, *known = (rows.numbers(variable) for variable in response)
    if all(np.ptp(column) == 0 for column in (y, *known)):
        raise DataError(
            f"The response {label_of(response[0])} is constant, at {y[0]:g}, in all "
            f"{counted(len(y))}, so there is nothing to model."
        )


def families_for(y: Array) -> list[str]:
    """The installed families that can take these values, those with the narrowest support first."""
    registry, ranked = installed(), []
    for name in registry.names("family"):
        try:
            family = registry.find("family", name)()
            family.check(("y",), y, *(np.ones_like(y) for _ in family.response("y")[1:]))
        except (PluginError, DataError, TypeError):
            continue
        support = family.support
        if support.contains(y).all():
            narrowness = (not support.discrete, -support.lower, support.upper)
            ranked.append((*narrowness, len(family.parameters), name))
    return [entry[-1] for entry in sorted(ranked)]
