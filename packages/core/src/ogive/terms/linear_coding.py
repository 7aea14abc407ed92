"""Learns the linear terms of one predictor: their contrasts, names and standardisation."""

import dataclasses
import functools
import itertools
import math
from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd
from formulaic import Formula
from formulaic.transforms.contrasts import Contrasts, CustomContrasts, TreatmentContrasts
from scipy import sparse

from ogive.arrays import Array, Matrix, dense
from ogive.data import Levels, Sample
from ogive.errors import DataError, FormulaError, check_choice, counted
from ogive.formulas import as_call, label_of
from ogive.terms.linear import INTERCEPT, Linear
from ogive.terms.standardise import standardise
from ogive.terms.term import MOST_COEFFICIENTS, check_size

MOST_SINGLE_LEVELS = 20
Scoping = dict[str, bool]
"""One group of a term's columns: the factors in it, and whether each loses a level."""


def learn_linear_terms(sample: Sample, terms: Sequence[tuple[str, ...]]) -> list[Linear]:
    variables = dict.fromkeys(itertools.chain(*terms))
    factors = list(filter(sample.is_factor, variables))
    for variable in factors:
        # An excerpt shows up an ID, before a pass over partitions would collect all its levels.
        if len((labels := sample.rows.labels(variable)).levels) > MOST_COEFFICIENTS:
            check_size(label_of(variable), len(pd.unique(labels.codes)))
    levels = {variable: sample.levels(variable) for variable in factors}
    for variable, own in levels.items():
        if len(own) == sample.rows.size[0] == sample.weight > MOST_SINGLE_LEVELS:
            raise DataError(
                f"{label_of(variable)} has another value in each of the {counted(len(own))}, like "
                f"an ID, and would fit them exactly. Leave it out, as in y ~ . - {variable}."
            )
    coded = []
    for term, scopings in zip(terms, scope_terms(terms, levels), strict=True):
        linear = code_term(sample, term, {v: levels[v] for v in term if v in levels}, scopings)
        if linear.size:
            coded.append(linear)
        else:
            sample.note(f"Aliased, and left out: {linear.label}, which adds no column.")
    standard = [dataclasses.replace(term, **standardise(sample, term, coded)) for term in coded]
    return [dataclasses.replace(term, means=term.mean_row(sample)) for term in standard]


def scope_terms(terms: Sequence[tuple[str, ...]], factors: dict[str, Any]) -> list[list[Scoping]]:
    """Ask formulaic, on a stand-in frame, how to code the factors without redundant columns."""
    if not factors:
        return [[{}] for _ in terms]
    variables = {f"v{n}": v for n, v in enumerate(dict.fromkeys(itertools.chain(*terms)))}
    short = {variable: name for name, variable in variables.items()}
    stand_in = pd.DataFrame(
        {n: pd.Categorical([0, 1]) if v in factors else [0.0, 1.0] for n, v in variables.items()}
    )
    formula: Any = Formula([":".join(short[v] for v in term) or "1" for term in terms])
    return [
        [
            {
                variables[part.factor.expr]: part.reduced
                for part in scoped.factors
                if variables[part.factor.expr] in factors
            }
            for scoped in structure.scoped_terms
        ]
        for structure in formula.get_model_matrix(stand_in, output="numpy").model_spec.structure
    ]


def code_term(
    sample: Sample,
    variables: tuple[str, ...],
    levels: dict[str, tuple[str, ...]],
    scopings: list[Scoping],
) -> Linear:
    label = ":".join(map(label_of, variables)) or INTERCEPT
    numbers = {v: number_names(sample, v) for v in sorted(variables) if v not in levels}
    check_size(label, math.prod(map(len, [*levels.values(), *numbers.values()])))
    codings, names = [], []
    for scoping in scopings:
        parts = {v: code_factor(sample, v, levels[v], scoping.get(v)) for v in levels}
        if parts:
            codings.append(functools.reduce(sparse.kron, [matrix for matrix, _ in parts.values()]))
        choices = {v: part_names for v, (_, part_names) in parts.items()} | numbers
        for choice in itertools.product(*choices.values()):
            chosen = dict(zip(choices, choice, strict=True))
            names.append(":".join(chosen[v] for v in variables if chosen[v]) or INTERCEPT)
    return Linear(
        label=label,
        variables=variables,
        names=tuple(names),
        levels=levels,
        coding=sparse.hstack(codings, format="csr") if codings else np.ones((1, 1)),
        centres={v: np.zeros(len(columns)) for v, columns in numbers.items()},
        scales={v: np.ones(len(columns)) for v, columns in numbers.items()},
    )


def number_names(sample: Sample, variable: str) -> list[str]:
    count = len(sample.rows.matrix(variable))
    if count == 1:
        return [label_of(variable)]
    return [f"{variable}[{number + 1}]" for number in range(count)]


def code_factor(
    sample: Sample, variable: str, levels: tuple[str, ...], reduced: bool | None
) -> tuple[Matrix, list[str]]:
    """A matrix of levels by columns, and the columns' names. None leaves the factor out."""
    if reduced is None:
        return sparse.csr_array(np.ones((len(levels), 1))), [""]
    if reduced and len(levels) == 1:
        return sparse.csr_array((1, 0)), []
    contrasts = contrasts_of(sample, variable, levels)
    try:
        matrix: Array = contrasts.get_coding_matrix(levels, reduced, sparse=True)
    except ValueError as error:
        raise FormulaError(f"The contrasts of {variable} do not fit its levels: {error}") from None
    pattern = contrasts.get_factor_format(levels, reduced)
    fields = contrasts.get_coding_column_names(levels, reduced)
    names = [pattern.format(name=label_of(variable), field=field) for field in fields]
    return sparse.csr_array(matrix, dtype=float), names


def contrasts_of(sample: Sample, variable: str, levels: tuple[str, ...]) -> Any:
    call = as_call(variable)
    if not call or call.function != "C":
        return TreatmentContrasts()
    for option in call.options:
        check_choice(f"option of {variable}", option, ["contrasts", "levels"])
    source = next(iter(call.arguments[1:]), call.options.get("contrasts", "contr.treatment"))
    contrasts = sample.constant(source)
    if callable(contrasts):
        contrasts = contrasts()
    if not isinstance(contrasts, Contrasts):
        return CustomContrasts(dense(contrasts))
    if isinstance(base := getattr(contrasts, "base", None), str | int | float):
        position = Levels(levels).position(str(base))
        contrasts.base = levels[position] if position >= 0 else base
    return contrasts
