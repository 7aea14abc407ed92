"""Survival, hazard or cumulative hazard over time, with a curve for each row."""

from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes

from ogive.errors import OgiveError, check_choice, counted
from ogive.results import Fit
from ogive_plot.canvas import panels
from ogive_plot.grids import draw

MOST_CURVES = 50


def survival(
    fit: Fit,
    *,
    data: Any = None,
    of: str = "survival",
    times: Any = None,
    given: Any = None,
    interval: float | None = 0.95,
    ax: Axes | None = None,
) -> Axes:
    """The index of `data` names the curves. `Fit.survival`, or the method that `of` names, gives
    the numbers. A fit without intervals is drawn without bands."""
    check_choice("curve", of, ["survival", "hazard", "cumulative_hazard"])
    count = len(fit.predict(data))
    if not 0 < count <= MOST_CURVES:
        raise OgiveError(
            f"This draws a curve for each row, up to {MOST_CURVES}, and there are "
            f"{counted(count)}. Pass a few as data=."
        )
    options: dict[str, Any] = {"interval": interval if fit.estimate.has_spread else None}
    if of != "hazard":
        options["given"] = given
    table = getattr(fit, of)(data, times, **options)
    labels, along = (table.index.get_level_values(level) for level in (0, 1))
    curves = pd.Series(labels[:: len(table) // count].map(str))
    names = curves.where(~curves.duplicated(), curves + " (" + curves.index.map(str) + ")")
    rows = pd.CategoricalIndex(np.repeat(names, len(table) // count), names, name=labels.name)
    (ax,) = panels(1, ax, (6, 4))
    index = pd.MultiIndex.from_arrays([along, rows]) if count > 1 else along
    draw(ax, table.set_axis(index), of.replace("_", " "))
    ax.set_ylim(0, 1.02 if of == "survival" else None)
    return ax
