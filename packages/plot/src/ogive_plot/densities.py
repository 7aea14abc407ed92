"""The distribution of the response in a few rows."""

from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes

from ogive.results import Fit
from ogive_inspection import distributions
from ogive_plot.canvas import colours, finish, legend, single
from ogive_plot.observations import last_follow_up, name_categories, title_held
from ogive_plot.options import with_options_of
from ogive_plot.words import names_of

MOST_OVERLAID = 4
RIDGE_HEIGHT = 1.8
MOST_BARS = 60


@with_options_of(distributions.densities)
def densities(
    fit: Fit, *, stacked: bool | None = None, ax: Axes | None = None, **options: Any
) -> Axes:
    """`Fit.densities` gives the numbers. More than four are `stacked` as ridges by default."""
    table, data, at = fit.densities(**options), options["data"], options["at"]
    rows, y = (table.index.unique(n) for n in (0, 1))
    stacked = len(rows) > MOST_OVERLAID if stacked is None else stacked
    discrete, ax = fit.model.family.support.discrete, single(ax)
    heights = table["mass" if discrete else "density"].to_numpy().reshape(len(rows), -1)
    masses = table["mass"].to_numpy().reshape(len(rows), -1)
    palette = colours(len(rows), ordered=stacked or (data is None and rows.dtype != "category"))
    # A density may be infinite at the end of its support, which must not flatten the rest.
    top = np.nanmax(heights if discrete else np.nanquantile(heights[np.isfinite(heights)], 0.998))
    names = names_of(rows)
    scale = RIDGE_HEIGHT / top if stacked else 1
    handles: list[Any] = []
    for number, colour in enumerate(palette):
        base, order = number * stacked, 2 + (len(rows) - number) / len(rows)
        height = scale * np.minimum(heights[number], 1.15 * top)
        style = {"color": colour, "zorder": order}
        if discrete and len(y) <= MOST_BARS:
            share = 1 if stacked else len(rows)
            x = y + (0 if stacked else 0.8 * ((number + 0.5) / share - 0.5))
            handles.append(ax.bar(x, height / (1 + stacked), 0.8 / share, base, **style))
            continue
        ax.fill_between(y, base, base + height, alpha=0.55 if stacked else 0.15, lw=0, **style)
        handles += ax.plot(y, base + height, linewidth=1.2, **style)
        if not discrete:
            # A probability has other units than a density, so it is written, not drawn to scale.
            own = pd.Series(masses[number], y).loc[lambda mass: mass > 0]
            ax.scatter(own.index, base + 0 * own, 10 + 120 * own, color=colour, zorder=4)
            names[number] += "".join(f" ({mass:.0%} at {end:g})" for end, mass in own.items())
    finish(ax, y, rows.name if stacked else "probability" if discrete else "density")
    name_categories(ax.xaxis, fit)
    if stacked:
        ax.set_yticks(range(len(rows)), names)
    elif len(rows) > 1 or (masses.any() and not discrete):
        legend(ax, handles, names, rows.name)
    if y[0] < (last := last_follow_up(fit)) < y[-1]:
        ax.set_xlim(y[0] - 0.03 * (last - y[0]), last)
    if data is None and rows.name in fit.model.scope.kinds:
        title_held(ax, fit, rows, at)
    return ax
