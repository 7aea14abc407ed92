"""Draws a value with its band over a grid of covariates: as curves, as levels, or as a surface."""

from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes

from ogive_plot.canvas import (
    BESIDE,
    GREY,
    colours,
    finish,
    fit_side_by_side,
    inches_of,
    label_axes,
    legend,
    zero_line,
)
from ogive_plot.observations import as_numbers
from ogive_plot.surfaces import draw_surface
from ogive_plot.words import CHARACTERS_PER_INCH, names_of

MOST_NAMED_LEVELS = 30
MOST_IN_LEGEND = 10
MOST_BANDS = 6
MOST_TICKS = 300
MOST_DOTS = 1000
INCHES_PER_LEVEL = 0.15


def draw(
    ax: Axes,
    table: pd.DataFrame,
    label: str,
    seen: pd.DataFrame | None = None,
    reach: float | None = None,
    curves: bool = False,
) -> None:
    """The table's first column is the value, and its index the grid.

    `seen` has the covariates' observed values. An effect, which is centred on zero, has a `reach`:
    its axis goes at least so far to both sides. Two numbers make a surface, unless one has only a
    few values or `curves` asks for a curve at each value of the second.
    """
    table = table.reindex(columns=[table.columns[0], "lower", "upper"])
    grid = [table.index.get_level_values(n) for n in range(table.index.nlevels)]
    numeric = [n for n, values in enumerate(grid) if values.dtype != "category"]
    fine = [n for n in numeric if grid[n].nunique() > MOST_BANDS]
    if len(fine) > 1 and not curves:
        surface = table.iloc[:, 0].groupby(level=[fine[1], fine[0]]).mean().unstack()
        further = ", ".join(str(own.name) for n, own in enumerate(grid) if n not in fine[:2])
        label += f", averaged over {further}" if further else ""
        draw_surface(ax, surface, label, seen, reach)
        return

    along = 0 if curves else (fine or numeric or [0])[0]
    others = [n for n in range(len(grid)) if n != along]
    table = table.set_axis(grid[along])
    groups = list(table.groupby([grid[n] for n in others], observed=True)) if others else []
    parts = [part for _, part in groups] or [table]
    palette = colours(len(parts), ordered=bool(set(others) & set(numeric)))
    if reach == 0 and not table.fillna(0).any(axis=None):
        reach = 1.0
    if along in numeric:
        handles = draw_curves(ax, parts, palette, label, reach)
        if seen is not None and table.index.name in seen:
            draw_rug(ax, seen[table.index.name])
    else:
        handles = draw_levels(ax, parts, palette, label, reach)
    heading = ", ".join(str(grid[n].name or "row") for n in others)
    if len(groups) > MOST_IN_LEGEND:
        handles, groups = [handles[0], handles[-1]], [groups[0], groups[-1]]
        heading += f": first and last of {len(parts):,}"
    if groups:
        names = names_of(key[0] if len(key) == 1 else key for key, _ in groups)
        legend(ax, handles, names, heading, **{} if along in numeric else BESIDE)


def draw_curves(
    ax: Axes, parts: list[pd.DataFrame], palette: list[Any], label: str, reach: float | None
) -> list[Any]:
    thin: dict[str, Any] = {"linewidth": 0.7, "alpha": 0.6} if len(parts) > MOST_IN_LEGEND else {}
    lines = []
    for part, colour in zip(parts, palette, strict=True):
        if len(parts) <= MOST_BANDS and part["lower"].notna().any():
            ax.fill_between(part.index, part["lower"], part["upper"], color=colour, alpha=0.2, lw=0)
        marker = "o" if len(part) <= MOST_BANDS else ""
        lines += ax.plot(part.index, part.iloc[:, 0], color=colour, marker=marker, ms=4, **thin)
    centre(ax, reach)
    finish(ax, parts[0].index, label)
    if len(values := parts[0].index) <= MOST_BANDS:
        ax.set_xticks(values, names_of(values))
    return lines


def draw_levels(
    ax: Axes, parts: list[pd.DataFrame], palette: list[Any], label: str, reach: float | None
) -> list[Any]:
    """Names that are too long to stand side by side make a list. Too many lose their names, and
    are sorted into a caterpillar."""
    levels, (width, height) = parts[0].index, inches_of(ax)
    many = len(levels) > MOST_NAMED_LEVELS
    names = [] if many else names_of(levels)
    listed = not many and not fit_side_by_side(names, width)
    kept = np.unique(np.linspace(0, len(levels) - 1, MOST_DOTS).round().astype(int))
    if many:
        kept = np.argsort(sum(part.iloc[:, 0].to_numpy() for part in parts), kind="stable")[kept]
    positions, dots = np.linspace(0, len(levels) - 1, len(kept)), []
    style: dict[str, Any] = {"alpha": 0.35, "linewidth": 0.8} if many else {}
    for number, (part, colour) in enumerate(zip(parts, palette, strict=True)):
        at = positions + 0.6 * (number + 0.5) / len(parts) - 0.3
        value, lower, upper = part.to_numpy()[kept].T
        (ax.hlines if listed else ax.vlines)(at, lower, upper, color=colour, **style)
        x, y = (value, at) if listed else (at, value)
        dots += ax.plot(x, y, "o", color=colour, markersize=2 if many else 4.5)
    centre(ax, reach, listed)
    if many:
        label_axes(ax, f"{levels.name}: {len(levels):,} levels, by rank", label)
    elif listed:
        ax.set_yticks(positions, names, fontsize=min(9, 72 * height / len(names)))
        ax.set_ylim(len(names) - 0.5, -0.5)
        ax.locator_params("x", nbins=4)
        label_axes(ax, label, levels.name)
    else:
        ax.set_xticks(positions, names)
        ax.set_xlim(-0.5, len(names) - 0.5)
        label_axes(ax, levels.name, label)
    return dots


def inches_needed(table: pd.DataFrame) -> tuple[float, float]:
    """The width and height of a panel with a list of its levels."""
    levels = table.index.unique(0)
    if levels.dtype != "category" or len(levels) > MOST_NAMED_LEVELS:
        return 0, 0
    longest = max(map(len, names_of(levels)))
    return 3.4 + longest / CHARACTERS_PER_INCH, 1 + INCHES_PER_LEVEL * len(levels)


def centre(ax: Axes, reach: float | None, upright: bool = False) -> None:
    if reach is not None:
        zero_line(ax, upright)
        ax.update_datalim([(-reach, -reach), (reach, reach)], updatex=upright, updatey=not upright)
        ax.autoscale_view()


def draw_rug(ax: Axes, values: pd.Series) -> None:
    """Evenly spaced order statistics, which show the density at any number of rows."""
    ordered = np.sort(as_numbers(values.dropna()))
    ticks = np.unique(ordered[np.linspace(0, len(ordered) - 1, MOST_TICKS).astype(int)])
    style: dict[str, Any] = {"color": GREY, "alpha": 0.6, "ms": 11, "markeredgewidth": 0.5}
    ax.plot(ticks, 0 * ticks, "|", transform=ax.get_xaxis_transform(), **style)
