"""Centile curves, as on a growth chart."""

import math
from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes

from ogive.data import Labels, Table
from ogive.results import Fit
from ogive_inspection import distributions
from ogive_inspection.grids import numeric_columns
from ogive_plot.canvas import GREY, finish, inches_of, panels
from ogive_plot.observations import covariates, last_follow_up, name_categories, title_held
from ogive_plot.options import with_options_of

MOST_POINTS = 20_000
LABEL_POINTS = 9
"""The height that one curve's label needs."""


@with_options_of(distributions.centiles)
def centiles(fit: Fit, *, observations: Any = True, ax: Axes | None = None, **options: Any) -> Axes:
    """A fan of quantiles along one column; `Fit.centiles` gives the numbers.

    `observations` is a table of rows to show, True for the training rows, or False for none.
    Only those are shown that have the factor levels in `at`.
    """
    curves, at = fit.centiles(**options).sort_index(axis=1), options["at"]
    (ax,) = panels(1, ax, (7.5, 5))
    data = None
    if observations is not False and (observations is not True or fit.training is not None):
        data = fit.data() if observations is True else observations
        draw_points(ax, fit, data, curves.index.name, at or {})
    pairs = [(q, p) for q in curves for p in curves if q < 0.5 and abs(q + p - 1) < 1e-9]
    for low, high in pairs:
        shade = 1 - 0.7 ** (1 / len(pairs))
        ax.fill_between(curves.index, curves[low], curves[high], color="C0", alpha=shade, lw=0)
    for level, curve in curves.items():
        thin = 0.9 if len(pairs) < 6 else 0.3
        ax.plot(curves.index, curve, color="C0", linewidth=2 if level == 0.5 else thin)
    # Beyond the longest follow-up, a centile is an extrapolation.
    bottom, last = min(ax.dataLim.ymin, curves.min(axis=None)), last_follow_up(fit, data)
    if curves.min(axis=None) < last < np.inf:
        ax.set_ylim(bottom, last + 0.03 * (last - bottom))
    label_ends(ax, curves.iloc[-1])
    finish(ax, curves.index, fit.model.response_label)
    name_categories(ax.yaxis, fit)
    title_held(ax, fit, curves.index, at)
    return ax


def label_ends(ax: Axes, ends: pd.Series) -> None:
    """The median and the outer curves come first, and a label with no room is left out."""
    room = np.ptp(ax.get_ylim()) * LABEL_POINTS / (72 * inches_of(ax)[1])
    taken: list[float] = []
    for level in sorted(ends.index, key=lambda q: (q != 0.5, -abs(q - 0.5))):
        if ends[level] <= ax.get_ylim()[1] and all(abs(ends[level] - y) >= room for y in taken):
            taken.append(ends[level])
            style: dict[str, Any] = {"textcoords": "offset points", "va": "center", "size": "small"}
            ax.annotate(f"{100 * level:g}%", (ends.name, ends[level]), (4, 0), **style)


def draw_points(ax: Axes, fit: Fit, data: Any, along: str, at: Mapping[str, Any]) -> None:
    table, y = Table(data), fit.response(data).to_numpy()
    shown = covariates(fit, [along], data).set_axis(["x"], axis=1).assign(y=y, marker="o")
    if fit.model.has_intervals:
        # A censored value is drawn at its closed end, pointing to where the truth lies.
        lower, upper, _ = fit.intervals(data).to_numpy().T
        shown.loc[upper == math.inf, "marker"] = "^"
        shown.loc[(lower < upper) & (upper == y), "marker"] = "v"
    kept = np.ones(len(shown), dtype=bool)
    for name, value in at.items():
        if name in table and name not in numeric_columns(fit.model):
            kept &= Labels.of(table.read(name)[0]).equals(value)
    shown = shown[kept].sample(min(kept.sum(), MOST_POINTS), random_state=0)
    size = np.interp(np.log10(len(shown) + 1), [2.5, 4.3], [12, 2])
    for marker, rows in shown.groupby("marker"):
        ax.scatter(rows.x, rows.y, size, GREY, marker=marker, alpha=0.3, lw=0, rasterized=True)
