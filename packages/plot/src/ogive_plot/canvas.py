"""Axes with their labels, legends and colours, the same in every plot."""

import math
from collections.abc import Sequence
from typing import Any

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.dates import AutoDateLocator, ConciseDateFormatter

from ogive.errors import OgiveError
from ogive_plot.words import CHARACTERS_PER_INCH, names_of, text_of, wrapped

Size = tuple[float, float]

PANEL_INCHES = (4.2, 3.2)
SINGLE_INCHES = (6.4, 4.4)
MOST_COLUMNS = 3
MOST_PANELS = 48
GREY = "0.45"
BAND = "0.88"
SLANTED: dict[str, Any] = {"rotation": 40, "ha": "right", "rotation_mode": "anchor"}
BESIDE: dict[str, Any] = {"loc": "upper left", "bbox_to_anchor": (1, 1), "handlelength": 1}


def panels(
    count: int, ax: Any, inches: Size = PANEL_INCHES, needs: Sequence[Size] = ()
) -> list[Axes]:
    """The user's axes, or those of a new figure. A panel is larger where it `needs` more."""
    if ax is not None:
        given = list(np.ravel(ax))
        if not all(isinstance(own, Axes) for own in given):
            raise OgiveError(f"ax must be matplotlib axes, or an array of them, not {ax!r}.")
        if len(given) < count:
            raise OgiveError(f"This plot needs {count} axes, but ax has {len(given)}.")
        return given[:count]
    if count > MOST_PANELS:
        raise OgiveError(
            f"This plot would have {count:,} panels, and the limit is {MOST_PANELS}. Choose fewer "
            "terms or groups, or pass your own axes."
        )
    columns = min(count, 2 if count == 4 else MOST_COLUMNS)
    sizes = np.full((math.ceil(count / columns) * columns, 2), inches)
    sizes[: len(needs)] = np.maximum(np.reshape(needs, (-1, 2)), inches)
    widths = sizes[:, 0].reshape(-1, columns).max(axis=0)
    heights = sizes[:, 1].reshape(-1, columns).max(axis=1)
    figure = plt.figure(figsize=(widths.sum(), heights.sum()), layout="constrained")
    cells = figure.add_gridspec(len(heights), columns, height_ratios=heights)
    return [figure.add_subplot(cells[number]) for number in range(count)]


def single(ax: Any) -> Axes:
    return panels(1, ax, SINGLE_INCHES)[0]


def inches_of(ax: Axes) -> Size:
    return ax.bbox.width / ax.figure.dpi, ax.bbox.height / ax.figure.dpi


def label_axes(ax: Axes, xlabel: object, ylabel: object) -> None:
    width, height = inches_of(ax)
    ax.set(xlabel=wrapped(xlabel, width), ylabel=wrapped(ylabel, height))
    ax.spines[["top", "right"]].set_visible(False)


def finish(ax: Axes, along: pd.Index, ylabel: object) -> None:
    label_axes(ax, along.name, ylabel)
    if isinstance(along, pd.DatetimeIndex):
        locator = AutoDateLocator(minticks=2, maxticks=max(round(1.7 * inches_of(ax)[0]), 5))
        ax.xaxis.set(major_locator=locator, major_formatter=ConciseDateFormatter(locator))


def title(ax: Axes, text: object) -> None:
    ax.set_title(wrapped(text, inches_of(ax)[0]), fontsize="medium")


def legend(
    ax: Axes, handles: Sequence[Any], names: list[str], heading: object, **place: Any
) -> None:
    style: dict[str, Any] = {"fontsize": "small", "title_fontsize": "small", "edgecolor": "none"}
    ax.legend(handles, names, title=wrapped(heading, 2.5), framealpha=0.6, **style, **place)


def colour_bar(ax: Axes, colours: Any, label: str) -> None:
    bar = ax.figure.colorbar(
        colours, ax=ax, label=wrapped(label, 0.9 * inches_of(ax)[1]), shrink=0.9
    )
    bar.outline.set_visible(False)


def zero_line(ax: Axes, upright: bool = False) -> None:
    (ax.axvline if upright else ax.axhline)(0, color="0.7", linewidth=0.8, zorder=0)


def colours(count: int, ordered: bool = False) -> list[Any]:
    """The style's own cycle; or a ramp, for values that have an order or outnumber the cycle."""
    if count == 1 or not (ordered or count > len(plt.rcParams["axes.prop_cycle"])):
        return [f"C{number}" for number in range(count)]
    return list(plt.get_cmap("viridis")(np.linspace(0.05, 0.8, count)))


def fit_side_by_side(names: list[str], inches: float) -> bool:
    longest = max(len(line) for name in names for line in name.split("\n"))
    return len(names) * (longest + 1) <= CHARACTERS_PER_INCH * inches


def name_ticks(ax: Axes, levels: Sequence[Any]) -> None:
    """If they are crowded, a range takes two lines; and if they still are, they slant."""
    names = names_of(levels)
    if not fit_side_by_side(names, inches := 1.35 * inches_of(ax)[0]):
        names = names_of(text_of(level).replace(" to ", "\nto ") for level in levels)
    slant = {} if fit_side_by_side(names, inches) else SLANTED
    ax.set_xticks(range(len(names)), names, fontsize="small", **slant)
