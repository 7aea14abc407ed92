"""Each term's effect on its predictor, with a pointwise band."""

from collections.abc import Iterable
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from ogive.arrays import Array
from ogive.errors import OgiveError, check_choice, listing
from ogive.formulas import as_call, label_of
from ogive.models import Summand
from ogive.results import Fit
from ogive_inspection.effects import effect
from ogive_plot.canvas import panels, title
from ogive_plot.grids import draw, inches_needed
from ogive_plot.observations import covariates
from ogive_plot.options import with_options_of
from ogive_plot.words import wrapped

SURFACE_POINTS = 60
MOST_SURFACES = 6
MOST_SURFACE_CELLS = 10_000
LEAST_REACH = 0.05
"""A panel's least height to each side, as a share of the range of its parameter's widest effect."""


class EffectPanel(NamedTuple):
    summand: Summand
    heading: str
    table: pd.DataFrame


@with_options_of(effect, "level")
def effects(
    fit: Fit,
    *,
    terms: Iterable[Any] | None = None,
    parameter: str | None = None,
    ax: Any = None,
    **options: Any,
) -> Array:
    """One panel per term that was selected, or per chosen term. `Fit.effect` gives the numbers."""
    if parameter is not None:
        check_choice("parameter", parameter, fit.model.parameters)
    chosen = [
        summand
        for summand in fit.model.only(terms).summands
        if (summand.term.variables or summand.term.axes())
        and parameter in (None, summand.parameter)
    ]
    if not chosen:
        raise OgiveError(
            "There is no effect to plot: the chosen terms have no covariates. "
            'plot("densities") shows the distribution.'
        )
    selected = [s for s in chosen if fit.estimate.coefficients[s.columns].any()]
    summands = selected if selected and terms is None else chosen
    seen = covariates(fit, fit.model.scope.kinds)
    drawn = [
        panel
        for summand in summands
        for panel in panels_of(summand, effect_of(fit, summand, seen, options["level"]))
    ]
    axes = panels(len(drawn), ax, needs=[inches_needed(panel.table) for panel in drawn])
    for own, (summand, heading, table), reach in zip(
        axes, drawn, least_reaches(drawn), strict=True
    ):
        label = f"effect on {fit.model.predictor_label(summand.parameter)}"
        draw(own, table, label if summand.term.axes() else f"{label} per unit", seen, reach)
        title(own, heading)
    if ax is None and (left_out := [s for s in chosen if s not in summands]):
        names = listing((f"{s.term.label} in {s.parameter}" for s in left_out), 6)
        figure = axes[0].figure
        note = wrapped(f"Zero, and not shown: {names}", figure.bbox.width / figure.dpi)
        figure.supxlabel(note, fontsize="small")
    return np.array(axes)


def effect_of(fit: Fit, summand: Summand, seen: pd.DataFrame, level: float | None) -> pd.DataFrame:
    term, model = summand.term, fit.model
    free = [variable for variable, held in term.axes().items() if held is None]
    numbers = sum(not model.scope.profiles[variable].levels for variable in free)
    binary = [name for name in map(label_of, free) if name in seen and is_binary(seen[name])]
    options: dict[str, Any] = {"level": level}
    if numbers > 1:
        # A surface shows no band, and needs fewer points along each axis than a curve.
        points = min(SURFACE_POINTS, max(int(MOST_SURFACE_CELLS ** (1 / numbers)), 10))
        options = {"level": level if numbers - len(binary) < 2 else None, "points": points}
    table = fit.effect(term.label, summand.parameter, **options)
    if not term.axes():
        return table[table["estimate"] != 0] if table["estimate"].any() else table
    for name in binary:
        table = at_values(table, name, {value: f"{value:g}" for value in seen[name].unique()})
    if (categories := model.response_categories) and model.response_label in table.index.names:
        thresholds = {value: f"≤ {name}" for name, value in list(categories.items())[:-1]}
        table = at_values(table, model.response_label, thresholds)
    return table.rename_axis(list(map(column_of, table.index.names)))


def is_binary(values: pd.Series) -> bool:
    return values.dtype.kind != "M" and bool(values.isin([values.min(), values.max()]).all())


def at_values(table: pd.DataFrame, column: str, names: dict[float, str]) -> pd.DataFrame:
    """For a number that takes a few values only: the rows that reach each first, as levels."""
    grid, values = table.index.to_frame(index=False), sorted(names)
    points = np.unique(grid[column])
    first = points[np.minimum(np.searchsorted(points, values), len(points) - 1)]
    codes = pd.Index(first).get_indexer(grid[column])
    grid[column] = pd.Categorical.from_codes(codes, [names[value] for value in values])
    return table.set_index([grid[name] for name in grid])[codes >= 0]


def panels_of(summand: Summand, table: pd.DataFrame) -> list[EffectPanel]:
    """Surfaces cannot overlap as curves do, so each level of a factor has a panel of its own."""
    label, axes = summand.term.label, [table.index.unique(n) for n in range(table.index.nlevels)]
    factors = [axis for axis in axes if axis.dtype == "category"]
    if len(axes) - len(factors) < 2 or len(factors) != 1 or len(factors[0]) > MOST_SURFACES:
        return [EffectPanel(summand, label, table)]
    name = factors[0].name
    return [
        EffectPanel(summand, f"{label}: {level}", table.xs(level, level=name))
        for level in factors[0]
    ]


def least_reaches(drawn: list[EffectPanel]) -> list[float]:
    """So that a negligible effect looks flat. A slope has other units, and its own scale."""
    ranges = pd.Series([np.ptp(panel.table.iloc[:, 0].to_numpy()) for panel in drawn])
    plain = pd.Series([set(panel.summand.term.axes().values()) == {None} for panel in drawn])
    widest = (ranges * plain).groupby([panel.summand.parameter for panel in drawn]).transform("max")
    return list(LEAST_REACH * widest * plain)


def column_of(variable: str) -> str:
    """An axis says region, not C(region)."""
    call = as_call(variable) if variable.startswith("C(") else None
    return label_of(call.arguments[0]) if call else variable
