"""A number for each pair of covariates or terms."""

from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes

from ogive.arrays import Array
from ogive.errors import OgiveError, check_choice
from ogive.results import Fit
from ogive_inspection import ale
from ogive_inspection.concurvity import concurvity as concurvity_table
from ogive_inspection.quantities import Quantity
from ogive_plot.canvas import SLANTED, colour_bar, panels, title
from ogive_plot.options import with_options_of
from ogive_plot.words import CHARACTERS_PER_INCH, names_of

MOST_WRITTEN = 12
CELL_INCHES = 0.42
WIDEST_INCHES = 8


@with_options_of(ale.interactions)
def interactions(fit: Fit, *, ax: Axes | None = None, **options: Any) -> Axes:
    """Main effects on the diagonal, and pairs below. `Fit.interactions` gives the numbers."""
    table = fit.interactions(**options)
    (ax,) = panels(1, ax, inches_for(table.index))
    lower = table.where(np.tri(len(table), dtype=bool))
    draw_matrix(ax, lower, table.max(axis=None) or 1, "standard deviation of the effect")
    title(ax, f"Effects and interactions in {Quantity.read(fit, options['of']).label}")
    return ax


@with_options_of(concurvity_table, "data", "terms")
def concurvity(fit: Fit, *, measure: str = "observed", ax: Any = None, **options: Any) -> Array:
    """A panel for each parameter, with the share of each row's term that each column's explains.

    `Fit.concurvity(pairwise=True)` gives the numbers.
    """
    check_choice("measure", measure, ["observed", "worst"])
    shares = fit.concurvity(pairwise=True, **options)[measure]
    if shares.empty:
        raise OgiveError("There is no concurvity to plot: no parameter has two terms.")
    groups = list(shares.groupby(level="parameter", sort=False))
    axes = panels(len(groups), ax, max(inches_for(own.index.unique("term")) for _, own in groups))
    for panel, (parameter, own) in zip(axes, groups, strict=True):
        order = own.index.unique("term")
        table = own.droplevel(0).unstack().loc[order, order]
        draw_matrix(panel, table, 1, "share explained by the column")
        title(panel, f"{measure.capitalize()} concurvity in {parameter}")
    return np.array(axes)


def inches_for(names: pd.Index) -> tuple[float, float]:
    cells = float(np.clip(CELL_INCHES * len(names), 3, WIDEST_INCHES))
    margin = max(map(len, names_of(names))) / CHARACTERS_PER_INCH
    return cells + margin + 1.4, cells + 0.65 * margin + 0.8


def draw_matrix(ax: Axes, table: pd.DataFrame, top: float, label: str) -> None:
    cells = ax.pcolormesh(table.to_numpy(), cmap="Blues", vmin=0, vmax=top, ec="white", lw=1.5)
    digits = max(2 - int(np.ceil(np.log10(top))), 0)
    for (row, column), value in np.ndenumerate(table if len(table) <= MOST_WRITTEN else []):
        if np.isfinite(value):
            colour = "white" if value > 0.6 * top else "0.15"
            text = f"{value:.{digits}f}" if digits < 6 and top < 1e6 else f"{value:.1e}"
            ax.text(column + 0.5, row + 0.5, text, color=colour, ha="center", va="center", size=9)
    middles = np.arange(len(table)) + 0.5
    ax.set_xticks(middles, names_of(table.columns), **SLANTED)
    ax.set_yticks(middles, names_of(table.index))
    ax.set_ylim(len(table), 0)
    ax.tick_params(length=0)
    ax.spines[:].set_visible(False)
    colour_bar(ax, cells, label)
