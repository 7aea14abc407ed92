"""A feature of the distribution along one or two covariates.

Each plot has the options of the method of the same name, which gives its numbers.
"""

from typing import Any

import pandas as pd
from matplotlib.axes import Axes

from ogive.results import Fit
from ogive_inspection.ale import ale as ale_table
from ogive_inspection.grids import numeric_columns
from ogive_inspection.partial_dependence import partial_dependence as partial_dependence_table
from ogive_inspection.partial_dependence import slices as slices_table
from ogive_inspection.partial_dependence import surface as surface_table
from ogive_inspection.quantities import Quantity
from ogive_plot.canvas import SINGLE_INCHES, panels
from ogive_plot.grids import draw, inches_needed
from ogive_plot.observations import covariates, title_given, title_held
from ogive_plot.options import with_options_of


@with_options_of(ale_table)
def ale(fit: Fit, *, ax: Axes | None = None, **options: Any) -> Axes:
    table = fit.ale(**without_unseen_band(fit, options))
    pure = table.index.nlevels == 2 and not options["main_effects"]
    return show(fit, table, options, ax, "interaction in " if pure else "local effect on ", reach=0)


@with_options_of(partial_dependence_table)
def partial_dependence(fit: Fit, *, ax: Axes | None = None, **options: Any) -> Axes:
    table = fit.partial_dependence(**without_unseen_band(fit, options))
    title_given(ax := show(fit, table, options, ax, "average "), options["at"])
    return ax


@with_options_of(surface_table)
def surface(fit: Fit, *, ax: Axes | None = None, **options: Any) -> Axes:
    table = fit.surface(**without_unseen_band(fit, options))
    title_held(ax := show(fit, table, options, ax), fit, table.index, options["at"])
    return ax


@with_options_of(slices_table)
def slices(fit: Fit, *, ax: Axes | None = None, **options: Any) -> Axes:
    table = fit.slices(**options)
    title_held(ax := show(fit, table, options, ax, curves=True), fit, table.index, options["at"])
    return ax


def without_unseen_band(fit: Fit, options: dict[str, Any]) -> dict[str, Any]:
    """Two numbers make a surface, which shows no band, and so need not wait for one."""
    along, numeric = options["along"], numeric_columns(fit.model)
    is_surface = isinstance(along, list | tuple) and sum(name in numeric for name in along) == 2
    return options | {"level": None} if is_surface else options


def show(
    fit: Fit,
    table: pd.DataFrame,
    options: dict[str, Any],
    ax: Axes | None,
    prefix: str = "",
    **style: Any,
) -> Axes:
    (ax,) = panels(1, ax, SINGLE_INCHES, [inches_needed(table)])
    label = prefix + Quantity.read(fit, options["of"]).label
    draw(ax, table, label, covariates(fit, table.index.names, options.get("data")), **style)
    return ax
