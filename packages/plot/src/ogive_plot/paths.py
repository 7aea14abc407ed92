"""The path of a boosted or lasso fit, with a line at the position that was chosen."""

from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes

from ogive.arrays import Array
from ogive.results import Fit
from ogive_plot.canvas import BESIDE, finish, legend, panels, title
from ogive_plot.words import names_of

PANEL_INCHES = (4.9, 3.4)
MOST_NAMED = 8
LIKELIHOODS = {"loglik": "fitted", "held_out": "held out"}


def path(fit: Fit, *, view: str | None = None, ax: Any = None) -> Array:
    """The log-likelihood, then a `view` for each parameter. `Fit.path` gives the numbers."""
    measures = fit.path()
    view = view or getattr(fit.estimate, "usual_view", "coefficients")
    table = fit.path(view).drop(columns="Intercept", level=1, errors="ignore")
    if view == "coefficients":
        table = without_bases(fit, table)
    parameters = table.columns.unique(0)
    first, *others = axes = panels(1 + len(parameters), ax, PANEL_INCHES)
    for column in measures.columns.intersection(LIKELIHOODS):
        first.plot(measures[column], label=LIKELIHOODS[column])
    chosen = measures["chosen"].idxmax()
    for criterion in () if "held_out" in measures else ("bic", "aic"):
        if measures[criterion][chosen] == measures[criterion].min():
            first.plot(
                -measures[criterion] / 2, label=f"less the penalty of the {criterion.upper()}"
            )
            break
    first.legend(frameon=False, fontsize="small")
    finish(first, measures.index, "log-likelihood")
    for panel, parameter in zip(others, parameters, strict=True):
        draw_lines(panel, table[parameter], by_entry=view == "coefficients")
        title(panel, parameter)
        finish(panel, measures.index, view)
    for panel in axes:
        panel.axvline(chosen, color="0.5", linewidth=0.8, linestyle="--")
    return np.array(axes)


def without_bases(fit: Fit, table: pd.DataFrame) -> pd.DataFrame:
    """A smooth's coefficients mean little one by one, so any others take their place."""
    smooths = [s for s in fit.model.summands if s.term.penalties() and not s.term.named]
    bases = table.columns.isin(fit.model.index[[c for s in smooths for c in s.columns]])
    return table if bases.all() else table.loc[:, ~bases]


def draw_lines(ax: Axes, table: pd.DataFrame, by_entry: bool) -> None:
    """A few lines have a colour and a name: those that reach furthest; or, `by_entry`, those that
    leave zero first, since the size of a coefficient depends on its column's units."""
    reach = table.abs().max().sort_values(ascending=False, kind="stable")
    named = reach.index[reach > 0]
    if by_entry:
        named = named[np.argsort((table[named] != 0).to_numpy().argmax(axis=0), kind="stable")]
    named = named[:MOST_NAMED]
    ax.plot(table.index, table.drop(columns=named).to_numpy(), color="0.75", linewidth=0.6)
    if len(named):
        legend(ax, ax.plot(table.index, table[named].to_numpy()), names_of(named), "", **BESIDE)
