"""Reading a term's variables, and their centre and scale."""

import ast
from collections.abc import Iterable

import numpy as np

from ogive.data import Labels, Sample
from ogive.errors import FormulaError
from ogive.formulas import operands, parse


def summands(arguments: Iterable[str]) -> list[str]:
    """The variables of lists such as x + z. A formula's other signs would be arithmetic."""
    listed = [summand for argument in arguments for summand in operands(argument, ast.Add)]
    for summand in listed:
        if isinstance(getattr(parse(summand), "op", None), ast.Mult | ast.Sub | ast.USub):
            raise FormulaError(
                f"A term's list of variables takes only +, so {summand} is ambiguous. List each "
                f"variable, write I({summand}) for arithmetic, or 0 + x for no intercept."
            )
    return list(dict.fromkeys(listed))


def as_factor(sample: Sample, variable: str) -> str:
    """A variable that gives labels, leaving a numeric column free to be a number elsewhere."""
    if is_arithmetic(variable):
        raise FormulaError(
            f"{variable} would do arithmetic on the labels of groups. Make a column of their "
            f"combinations, or write I({variable}) if they are numbers."
        )
    return variable if isinstance(sample.rows.value(variable), Labels) else f"C({variable})"


def is_arithmetic(variable: str) -> bool:
    return isinstance(getattr(parse(variable), "op", None), ast.Add | ast.Sub | ast.Mult | ast.Div)


def factor_in(sample: Sample, variable: str | None) -> str | None:
    """For a slope or `by=`: the variable as a factor if it is one or a boolean, and else None."""
    if variable is None:
        return None
    if is_arithmetic(variable):
        for name in sample.scope.columns(variable):
            if sample.scope.kinds[name] == "factor":
                raise FormulaError(
                    f"{variable} would do arithmetic on the labels of the factor {name}. Make a "
                    f"column of the combinations, or write I({variable}) if they are numbers."
                )
    if sample.is_factor(variable) or sample.rows.is_categorical(variable):
        return as_factor(sample, variable)
    return None


def mean_of(sample: Sample, variable: str) -> float:
    return float(sample.mean(lambda rows, weights: weights @ rows.numbers(variable)))


def root_mean_square(sample: Sample, variable: str, centre: float = 0.0) -> float:
    squares = sample.mean(lambda rows, weights: weights @ (rows.numbers(variable) - centre) ** 2)
    return float(np.sqrt(squares)) or 1.0
