"""Each term's effect on its predictor, with a pointwise band."""

from collections.abc import Iterable
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes

from ogive.arrays import Array
from ogive.errors import OgiveError, check_choice
from ogive.results import Fit
from ogive_plot.canvas import finish, panels, plain

MOST_NAMED_LEVELS = 30
MOST_CURVES_IN_LEGEND = 10


def effects(
    fit: Fit,
    *,
    terms: Iterable[Any] | None = None,
    parameter: str | None = None,
    level: float = 0.95,
    ax: Any = None,
) -> Array:
    """One panel per term, or per chosen term. `Fit.effect` gives the numbers."""
    if parameter is not None:
        check_choice("parameter", parameter, fit.model.parameters)
    summands = [
        summand
        for summand in fit.model.only(terms).summands
        if summand.term.variables and parameter in (None, summand.parameter)
    ]
    if not summands:
        raise OgiveError("There is no effect to plot: the chosen terms have no covariates.")
    tables = [fit.effect(s.term.label, s.parameter, level=level) for s in summands]
    axes = panels(len(summands), ax)
    for panel, summand, table in zip(axes, summands, tables, strict=True):
        link = fit.model.family.links[summand.parameter].name
        scale = summand.parameter if link == "identity" else f"{link}({summand.parameter})"
        draw(panel, table.reset_index(names=list(range(table.index.nlevels))), table.index, scale)
        panel.set_title(plain(summand.term.label), fontsize="medium")
    return np.array(axes)


def draw(ax: Axes, table: pd.DataFrame, grid: pd.Index, scale: str) -> None:
    """The columns of `table` that are numbered hold the variables of `grid`."""
    variables = list(range(grid.nlevels))
    numeric = [v for v in variables if table[v].dtype != "category"]
    label = f"effect on {scale}"
    if len(numeric) > 1:
        draw_surface(ax, table, numeric[0], numeric[1], label)
        finish(ax, grid.get_level_values(numeric[0]), grid.names[numeric[1]])
        return
    along = (numeric or variables)[0]
    others = [variable for variable in variables if variable != along]
    groups = list(table.groupby(others, observed=True)) if others else [((), table)]
    handles = []
    for number, (_, part) in enumerate(groups):
        if numeric:
            handles.append(draw_curve(ax, part, along, f"C{number}"))
        else:
            dodge = 0.6 * (number + 0.5) / len(groups) - 0.3
            handles.append(draw_levels(ax, part, along, f"C{number}", dodge))
    if others and len(groups) <= MOST_CURVES_IN_LEGEND:
        names = [plain(", ".join(key)) for key, _ in groups]
        title = plain(", ".join(grid.names[variable] for variable in others))
        ax.legend(handles, names, title=title, frameon=False, fontsize="small")
    ax.axhline(0, color="0.7", linewidth=0.8, zorder=0)
    finish(ax, grid.get_level_values(along), label)


def draw_curve(ax: Axes, part: pd.DataFrame, along: int, colour: str) -> Any:
    ax.fill_between(part[along], part["lower"], part["upper"], color=colour, alpha=0.2, linewidth=0)
    return ax.plot(part[along], part["effect"], color=colour)[0]


def draw_levels(ax: Axes, part: pd.DataFrame, along: int, colour: str, dodge: float) -> Any:
    positions = np.arange(len(part))
    ax.vlines(positions + dodge, part["lower"], part["upper"], color=colour)
    if len(part) <= MOST_NAMED_LEVELS:
        names = [plain(level) for level in part[along]]
        ax.set_xticks(positions, names, rotation=90 if len("".join(names)) > 30 else 0)
    ax.set_xlim(-0.5, len(part) - 0.5)
    return ax.plot(positions + dodge, part["effect"], "o", color=colour, markersize=4)[0]


def draw_surface(ax: Axes, table: pd.DataFrame, across: int, up: int, label: str) -> None:
    """Averaged over any further variables."""
    surface = table.groupby([up, across])["effect"].mean().unstack()
    limit = np.abs(surface.to_numpy()).max() or 1
    filled = ax.contourf(
        surface.columns, surface.index, surface, 14, cmap="RdBu_r", vmin=-limit, vmax=limit
    )
    ax.figure.colorbar(filled, ax=ax, label=plain(label))
