"""Sorts the terms of one formula into linear ones, offsets and those that plugins supply."""

import ast
import inspect
import itertools
from collections.abc import Container
from dataclasses import dataclass, field
from typing import Any

from ogive.data import FUNCTIONS, OFFERED, Sample
from ogive.errors import FormulaError, check_options
from ogive.formulas import Call, Formula, as_call, names_in, parse
from ogive.registry import installed
from ogive.terms import Term, learn_linear_terms


@dataclass
class RightSide:
    linear: list[tuple[str, ...]] = field(default_factory=list)
    offsets: list[str] = field(default_factory=list)
    calls: dict[str, Call] = field(default_factory=dict)

    @classmethod
    def read(cls, formula: Formula, context: Container[str]) -> "RightSide":
        side = cls()
        for factors in formula.terms:
            calls = {f: call for f in factors if (call := as_call(f)) and is_term(call, context)}
            if not calls:
                side.linear.append(factors)
            elif len(factors) > 1:
                raise FormulaError(
                    f"{next(iter(calls))} cannot be part of the interaction {':'.join(factors)}. "
                    "For an effect that varies with another variable, use by=, as in s(x, by=g)."
                )
            elif (call := calls[factors[0]]).function != "offset":
                labels = installed().find("term", call.function).expand(factors[0])
                side.calls |= {label: as_call(label) or call for label in labels}
            elif len(call.arguments) == 1 and not call.options:
                side.offsets += call.arguments
            else:
                raise FormulaError(
                    f"{factors[0]} must hold one expression, as offset(log(t)) does."
                )
        return side

    @property
    def variables(self) -> list[str]:
        called = (variable for call in self.calls.values() for variable in variables_of(call))
        return [*itertools.chain(*self.linear), *self.offsets, *called]

    def learn(self, sample: Sample, learnt: dict[str, Term]) -> list[Term]:
        """The terms. One that several formulas have is learnt once, and shares its design."""
        for label, call in self.calls.items():
            if label not in learnt:
                learnt[label] = learn_term(sample, label, call)
        terms = [learnt[label] for label in self.calls]
        present = {names_in(factors[0]) for factors in self.linear if len(factors) == 1}
        implied = {
            (v,): None for t in terms for v in t.main_effects() if names_in(v) not in present
        }
        linear = learn_linear_terms(sample, sorted([*self.linear, *implied], key=len))
        return side_by_side(sample, [*linear, *terms])


def side_by_side(sample: Sample, terms: list[Term]) -> list[Term]:
    return [term.beside(sample, terms) for term in terms]


def is_term(call: Call, context: Container[str]) -> bool:
    if call.function in FUNCTIONS or call.function in context:
        return False
    if call.function != "offset" and call.function not in installed().names("term"):
        raise FormulaError(
            installed().explain_missing("term", call.function, also=["offset", *OFFERED])
            + " A function of your own goes in context=."
        )
    return True


def variables_of(call: Call) -> list[str]:
    kind = installed().find("term", call.function)
    if kind.supplied:
        raise FormulaError(f"{call.function}() is made by its family. Leave it out of the formula.")
    if any(isinstance(parse(argument), ast.BoolOp) for argument in call.arguments):
        raise FormulaError(
            f"{call.function}() takes no | or &. Write (1 + x | g) as re(g, 1 + x), and a "
            "condition inside I()."
        )
    variables = kind.variables_in(call)
    if constants := [variable for variable in variables if not names_in(variable)]:
        raise FormulaError(
            f"{call.function}() takes {constants[0]} for a variable, but it names no column. "
            "Write columns without quotes, and options by name, as in s(x, k=10)."
        )
    return variables


def learn_term(sample: Sample, label: str, call: Call) -> Term:
    kind = installed().find("term", call.function)
    kind = kind.choose(call)
    signature = inspect.signature(kind.learn)
    check_options(f"{call.function}()", kind.learn, call.options)
    options: dict[str, Any] = {
        name: source if name in kind.variable_options else sample.constant(source)
        for name, source in call.options.items()
        if source != "None"
    }
    try:
        signature.bind(sample, label, *call.arguments, **options)
    except TypeError as error:
        raise FormulaError(f"Cannot read {label}: {error}.") from None
    return kind.learn(sample, label, *call.arguments, **options)
