"""One term's effect on its predictor, with a pointwise band."""

from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse

from ogive.arrays import Array, Matrix
from ogive.data import Labels, Rows
from ogive.engines import Estimate
from ogive.errors import OgiveError, check_count, listing
from ogive.families import Predictor
from ogive.formulas import label_of
from ogive.models import Model, Summand
from ogive.results import Fit, shown

MOST_GRID_POINTS = 40_000


def find_summand(model: Model, term: str, parameter: str | None) -> Summand:
    summands = model.only([term if parameter is None else (parameter, term)]).summands
    first = [summand for summand in summands if summand.parameter == summands[0].parameter]
    if len(first) != 1:
        labels = listing(summand.term.label for summand in first)
        raise OgiveError(f"{term} must name one term with coefficients, but matches: {labels}.")
    return first[0]


def effect(
    fit: Fit,
    term: str,
    parameter: str | None = None,
    *,
    level: float | None = 0.95,
    points: int = 200,
) -> pd.DataFrame:
    """A term's effect on its predictor, with a pointwise band, over the training range."""
    if fit.model.partition:
        raise OgiveError(
            "The coefficients of this fit differ by row, so a term has no one effect. Use "
            "coef(data), or centiles() along a variable."
        )
    summand = find_summand(fit.model, term, parameter)
    return summand_effect(fit.model, fit.estimate, summand, level, points)


def summand_effect(
    model: Model, estimate: Estimate, summand: Summand, level: float | None, points: int
) -> pd.DataFrame:
    check_count("points", points, 2)
    term, profiles = summand.term, model.scope.profiles
    if term.variables and not term.axes():
        return coefficient_effects(model, estimate, summand, level)
    axes = {variable: profiles[variable] for variable, held in term.axes().items() if held is None}
    numeric = sum(not profile.levels for profile in axes.values())
    points = min(points, int(MOST_GRID_POINTS ** (1 / max(numeric, 1))))
    shape = [len(profile.levels) or points for profile in axes.values()]
    positions = np.indices(shape).reshape(len(shape), int(np.prod(shape)))
    grid: dict[str, Any] = {
        variable: Labels(position, profile.levels)
        if profile.levels
        else np.linspace(profile.lower, profile.upper, points)[position]
        for (variable, profile), position in zip(axes.items(), positions, strict=True)
    }
    count = positions.shape[1]
    held = {v: np.full(count, value) for v, value in term.axes().items() if value is not None}
    rows = Rows(model.scope, {}, count, values=grid | held)

    matrix = Predictor(count, {summand.columns: term.design(rows)}).sparse_matrix(model.size)
    values = matrix @ estimate.coefficients
    # A centred smooth is certain where it crosses zero, and its band would pinch there. Adding the
    # uncertainty of the mean level restores the coverage (Marra and Wood, 2012).
    if level is not None and term.penalties() and not (held or term.sparse):
        matrix += sparse.csr_array(np.ones((count, 1))) @ mean_row(model, summand.parameter)
    columns = {label_of(variable): shown(model, variable, grid[variable]) for variable in grid}
    table = banded(estimate, values, matrix, level)
    return table.set_index([pd.Index(c, name=n) for n, c in columns.items()]) if grid else table


def coefficient_effects(
    model: Model, estimate: Estimate, summand: Summand, level: float | None
) -> pd.DataFrame:
    matrix = model.to_data_units[summand.columns.start : summand.columns.stop]
    names = summand.term.coefficient_names()
    table = banded(estimate, matrix @ estimate.coefficients, matrix, level)
    return table.set_index(pd.CategoricalIndex(names, names, name="coefficient"))


def banded(estimate: Estimate, values: Array, matrix: Matrix, level: float | None) -> pd.DataFrame:
    reach = np.full((2, 1), np.nan)
    if level is not None and estimate.has_spread:
        reach = estimate.reach(matrix, level)
    return pd.DataFrame(
        {"estimate": values, "lower": values + reach[0], "upper": values + reach[1]}
    )


def mean_row(model: Model, parameter: str) -> Matrix:
    """The mean over the training rows of the design of one predictor."""
    row = np.zeros((1, model.size))
    for summand in model.summands:
        if summand.parameter == parameter:
            row[0, summand.columns] = summand.term.column_means()
    return sparse.csr_array(row)
