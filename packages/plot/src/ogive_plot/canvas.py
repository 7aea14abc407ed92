"""Axes and text, the same in every plot."""

import math
from typing import Any

import matplotlib.dates
import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
from matplotlib.axes import Axes

from ogive.errors import OgiveError

PANEL_INCHES = (4.2, 3.2)
MOST_COLUMNS = 3


def plain(text: object) -> str:
    """Keep matplotlib from reading a name with $ in it as mathematics."""
    return str(text).replace("$", r"\$")


def panels(count: int, ax: Any, inches: tuple[float, float] = PANEL_INCHES) -> list[Axes]:
    """The user's axes, or those of a new figure."""
    if ax is not None:
        given = list(np.ravel(ax))
        if len(given) < count:
            raise OgiveError(f"This plot needs {count} axes, but ax has {len(given)}.")
        return given[:count]
    columns = min(count, 2 if count == 4 else MOST_COLUMNS)
    rows = math.ceil(count / columns)
    figure = plt.figure(figsize=(inches[0] * columns, inches[1] * rows), layout="constrained")
    return [figure.add_subplot(rows, columns, number + 1) for number in range(count)]


def finish(ax: Axes, along: pd.Index, ylabel: object) -> None:
    ax.set(xlabel=plain(along.name), ylabel=plain(ylabel))
    ax.spines[["top", "right"]].set_visible(False)
    if isinstance(along, pd.DatetimeIndex):
        ax.xaxis.set_major_formatter(
            matplotlib.dates.ConciseDateFormatter(ax.xaxis.get_major_locator())
        )
