"""Centile curves, as on a growth chart."""

import math
from collections.abc import Mapping, Sequence
from typing import Any

import pandas as pd
from matplotlib.axes import Axes

from ogive.data import Table
from ogive.formulas import label_of
from ogive.results import CENTILES, Fit
from ogive_plot.canvas import finish, panels, plain

MOST_POINTS = 20_000


def centiles(
    fit: Fit,
    *,
    along: str | None = None,
    levels: Sequence[float] = CENTILES,
    at: Mapping[str, Any] | None = None,
    points: Any = True,
    ax: Axes | None = None,
) -> Axes:
    """Quantiles along one column; `Fit.centiles` gives the numbers.

    `points` is a table of observations to show, True for the training rows, or False for none.
    """
    curves = fit.centiles(along, sorted(levels), at=at)
    (ax,) = panels(1, ax, (7.5, 5))
    if points is not False and (points is not True or fit.training is not None):
        draw_points(ax, fit, fit.data() if points is True else points, str(curves.index.name))
    for level, curve in curves.items():
        mirror = [
            other for other in curves if other > 0.5 > level and abs(other + level - 1) < 1e-9
        ]
        if mirror:
            ax.fill_between(
                curves.index, curve, curves[mirror[0]], color="C0", alpha=0.1, linewidth=0
            )
        ax.plot(curves.index, curve, color="C0", linewidth=2 if level == 0.5 else 1)
        end = (curves.index[-1], curve.iloc[-1])
        ax.annotate(
            f"{100 * level:g}%",
            end,
            (4, 0),
            textcoords="offset points",
            va="center",
            fontsize="small",
        )
    finish(ax, curves.index, label_of(fit.model.response[0]))
    if at:
        ax.set_title(plain(", ".join(f"{name} = {value}" for name, value in at.items())))
    return ax


def draw_points(ax: Axes, fit: Fit, data: Any, along: str) -> None:
    x, y = Table(data).series(along).to_numpy(), fit.response(data).to_numpy()
    shown = pd.DataFrame({"x": x, "y": y, "marker": "o"})
    if fit.model.has_intervals:
        # A censored value is drawn at its closed end, pointing to where the truth lies.
        ends = fit.intervals(data)
        shown.loc[ends.upper.to_numpy() == math.inf, "marker"] = "^"
        shown.loc[(ends.lower < ends.upper).to_numpy() & (ends.upper.to_numpy() == y), "marker"] = (
            "v"
        )
    shown = shown.sample(min(len(shown), MOST_POINTS), random_state=0)
    size = min(12, max(3, 4000 / max(len(shown), 1)))
    for marker, rows in shown.groupby("marker"):
        ax.scatter(
            rows.x, rows.y, size, "0.45", marker=marker, alpha=0.35, linewidths=0, rasterized=True
        )
