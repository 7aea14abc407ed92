"""A feature of the distribution along one or two covariates.

Each plot has the options of the method of the same name, which gives its numbers.
"""

from typing import Any

import pandas as pd
from matplotlib.axes import Axes

from ogive import inspection
from ogive.results import Fit
from ogive_plot.canvas import single, title_held
from ogive_plot.grids import draw
from ogive_plot.observations import covariates
from ogive_plot.options import with_options_of


@with_options_of(inspection.ale)
def ale(fit: Fit, *, ax: Axes | None = None, **options: Any) -> Axes:
    table = fit.ale(**without_unseen_band(fit, options))
    pure = table.index.nlevels == 2 and not options["main_effects"]
    return show(
        fit, table, options, ax, "interaction in" if pure else "local effect on", centred=True
    )


@with_options_of(inspection.partial_dependence)
def partial_dependence(fit: Fit, *, ax: Axes | None = None, **options: Any) -> Axes:
    table = fit.partial_dependence(**without_unseen_band(fit, options))
    return show(fit, table, options, ax, "average")


@with_options_of(inspection.surface)
def surface(fit: Fit, *, ax: Axes | None = None, **options: Any) -> Axes:
    return show(fit, fit.surface(**without_unseen_band(fit, options)), options, ax)


@with_options_of(inspection.slices)
def slices(fit: Fit, *, ax: Axes | None = None, **options: Any) -> Axes:
    return show(fit, fit.slices(**options), options, ax, curves=True)


def without_unseen_band(fit: Fit, options: dict[str, Any]) -> dict[str, Any]:
    """Two numbers make a surface, which shows no band, and so need not wait for one."""
    along, numeric = options["along"], inspection.numeric_columns(fit.model)
    is_surface = isinstance(along, list | tuple) and sum(name in numeric for name in along) == 2
    return options | {"level": None} if is_surface else options


def show(
    fit: Fit,
    table: pd.DataFrame,
    options: dict[str, Any],
    ax: Axes | None,
    prefix: str = "",
    **style: bool,
) -> Axes:
    ax, label = single(ax), f"{prefix} {inspection.Quantity.read(fit, options['of']).label}"
    draw(ax, table, label.strip(), covariates(fit, table.index.names, options.get("data")), **style)
    title_held(ax, options.get("at"))
    return ax
