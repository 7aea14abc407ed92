"""Pictures of calibration. Grey is where a right model stays, point by point.

Each plot has the options of the method of the same name, which gives its numbers. It returns one
axes, or an array with a panel for each group and each column of a multivariate response.
"""

from collections.abc import Callable
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.ticker import MaxNLocator, PercentFormatter
from scipy.special import ndtr, ndtri

from ogive.results import Fit
from ogive_inspection import calibration
from ogive_inspection.rootogram import rootogram as rootogram_table
from ogive_plot.canvas import (
    BAND,
    GREY,
    finish,
    name_ticks,
    panels,
    single,
    title,
    zero_line,
)
from ogive_plot.observations import name_categories
from ogive_plot.options import with_options_of
from ogive_plot.words import text_of

ALARM = "C3"


Drawing = Callable[[Axes, pd.DataFrame, Fit], None]


@with_options_of(calibration.qq)
def qq(fit: Fit, *, ax: Any = None, **options: Any) -> Any:
    return each_group(fit, fit.qq(**options), draw_qq, ax)


@with_options_of(calibration.worm)
def worm(fit: Fit, *, ax: Any = None, **options: Any) -> Any:
    return each_group(fit, fit.worm(**options), draw_worm, ax)


@with_options_of(calibration.pit)
def pit(fit: Fit, *, ax: Any = None, **options: Any) -> Any:
    return each_group(fit, fit.pit(**options), draw_pit, ax)


@with_options_of(calibration.coverage)
def coverage(fit: Fit, *, ax: Any = None, **options: Any) -> Any:
    """Each centile is a line, which the shares of the groups should follow. A miss is red."""
    inner = 1 if options["by"] is None else 2
    return each_group(fit, fit.coverage(**options), draw_coverage, ax, inner)


@with_options_of(rootogram_table)
def rootogram(fit: Fit, *, ax: Any = None, **options: Any) -> Any:
    """Observed counts hang from the expected ones, and should end in the band about zero."""
    return each_group(fit, fit.rootogram(**options), draw_rootogram, ax)


@with_options_of(calibration.diagnostics)
def diagnostics(fit: Fit, *, ax: Any = None, **options: Any) -> Any:
    """A Q-Q plot, a worm plot, a PIT histogram, and a rootogram or the coverage of centiles."""
    if fit.model.family.multivariate:
        return worm(fit, ax=ax, **options)
    tables = fit.diagnostics(**options)
    axes = panels(len(tables), ax)
    for panel, (check, table) in zip(axes, tables.items(), strict=True):
        DRAWINGS[check](panel, table, fit)
    return np.array(axes)


def each_group(fit: Fit, table: pd.DataFrame, draw: Drawing, ax: Any, inner: int = 1) -> Any:
    """A panel for each value of the index but its `inner` levels. New panels share a scale."""
    outer = list(range(table.index.nlevels - inner))
    if not outer:
        draw(ax := single(ax), table, fit)
        return ax
    groups = list(
        table.groupby([table.index.get_level_values(n) for n in outer], sort=False, observed=True)
    )
    axes = panels(len(groups), ax)
    for panel, (key, part) in zip(axes, groups, strict=True):
        draw(panel, part.droplevel(outer), fit)
        names = (f"{n}: {text_of(v)}" for n, v in zip(table.index.names, key, strict=False))
        title(panel, ", ".join(names))
    if ax is None:
        limits = np.array([panel.get_ylim() for panel in axes])
        for panel in axes:
            panel.set_ylim(limits.min(), limits.max())
    return np.array(axes)


def draw_residuals(ax: Axes, table: pd.DataFrame, label: str) -> None:
    x, y = table.index, table.iloc[:, 0]
    ax.fill_between(x, table["lower"], table["upper"], color=BAND, linewidth=0, zorder=0)
    ax.plot(x, y, "o", color="C0", markersize=3.5 if len(x) < 300 else 2.5, markeredgewidth=0)
    finish(ax, x.rename("normal quantile"), label)


def draw_qq(ax: Axes, table: pd.DataFrame, fit: Fit) -> None:
    draw_residuals(ax, table, f"quantile residual of {fit.model.response_label}")
    ax.axline((0, 0), slope=1, color=GREY, linewidth=0.8, zorder=1)


def draw_worm(ax: Axes, table: pd.DataFrame, fit: Fit) -> None:
    draw_residuals(ax, table, "deviation of the residual")
    zero_line(ax)
    deviation = table["deviation"][np.isfinite(table["deviation"])]
    reach = 1.1 * max(deviation.abs().max(), 3 * table["upper"].min())
    ax.set_ylim(-reach, reach)


def draw_pit(ax: Axes, table: pd.DataFrame, fit: Fit) -> None:
    ax.axhspan(table["lower"].iloc[0], table["upper"].iloc[0], color=BAND, lw=0, zorder=0)
    ax.bar(table.index, table["density"], 0.92 / len(table), color="C0", alpha=0.6)
    ax.axhline(1, color=GREY, linewidth=0.8)
    ax.set_xlim(0, 1)
    ax.xaxis.set_major_formatter(PercentFormatter(1))
    finish(ax, table.index.rename(f"centile of {fit.model.response_label}"), "density")


def draw_coverage(ax: Axes, table: pd.DataFrame, fit: Fit) -> None:
    table = pd.concat({"all rows": table}, names=[""]) if table.index.nlevels == 1 else table
    names, centiles = (table.index.unique(n) for n in (0, 1))
    # Where the bands of neighbouring centiles would overlap, they stand to either side of the dots.
    ends = table[["lower", "upper"]].to_numpy().reshape(len(names), -1, 2)
    dodge = 0.15 * (ends[:, 1:, 0] < ends[:, :-1, 1]).any()
    x = np.arange(len(names))
    for number, centile in enumerate(centiles):
        own, middles = table.xs(centile, level=1), x + dodge * (-1) ** number
        ax.bar(middles, own.upper - own.lower, 2 * dodge or 0.8, own.lower, color=BAND, zorder=0)
        ax.axhline(centile, color=GREY, linewidth=0.6, zorder=1)
        ax.plot(x, own.below, "-o", color="C0", linewidth=1, markersize=4, clip_on=False)
        missed = ~own.below.between(own.lower - 1e-9, own.upper + 1e-9)
        ax.plot(x[missed], own.below[missed], "o", color=ALARM, markersize=5)
    # On the normal scale the outer centiles, which matter most, are as legible as the median.
    edge = max(min(centiles.min(), 1 - centiles.max()) / 20, 1e-6)
    ax.set_yscale("function", functions=(lambda p: ndtri(np.clip(p, edge, 1 - edge)), ndtr))
    ax.set_yticks(centiles, [f"{100 * centile:g}%" for centile in centiles])
    ax.set_ylim(edge, 1 - edge)
    name_ticks(ax, names)
    finish(ax, names, "share below the centile")


def draw_rootogram(ax: Axes, table: pd.DataFrame, fit: Fit) -> None:
    ax.use_sticky_edges = False
    unbounded = fit.model.family.support.upper == np.inf and len(fit.model.response) == 1
    roots, x, width = np.sqrt(table), table.index, table["width"]
    ax.bar(x, roots.upper - roots.lower, width, roots.expected - roots.upper, color=BAND, zorder=0)
    ax.bar(
        x, -roots.observed, 0.85 * width, roots.expected, color="C0", alpha=0.6, label="observed"
    )
    ax.plot(x, roots.expected, "-o", color=ALARM, linewidth=1.2, markersize=3, label="expected")
    ax.axhline(0, color=GREY, linewidth=0.8)
    ax.xaxis.set_major_locator(MaxNLocator("auto", integer=fit.model.family.support.discrete))
    name_categories(ax.xaxis, fit)
    if len(x) > 2 and table.expected.iloc[-1] > table.expected.iloc[-2] and unbounded:
        place: dict[str, Any] = {"textcoords": "offset points", "ha": "right", "size": "small"}
        ax.annotate("or more", (x[-1], roots.expected.iloc[-1]), (4, 5), **place)
    ax.set_ymargin(0.12)
    ax.legend(frameon=False, fontsize="small", ncols=2, loc="upper right", borderaxespad=0)
    finish(ax, x, "square root of the count")


DRAWINGS: dict[str, Drawing] = {
    "qq": draw_qq,
    "worm": draw_worm,
    "pit": draw_pit,
    "coverage": draw_coverage,
    "rootogram": draw_rootogram,
}
