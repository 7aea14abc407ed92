"""How a sampler's chains moved: one panel per quantity, and one colour per chain."""

from typing import Any

import numpy as np
import pandas as pd

from ogive.arrays import Array
from ogive.registry import installed
from ogive.results import Fit
from ogive_plot.canvas import finish, panels, title, zero_line
from ogive_plot.options import with_options_of

PANEL_INCHES = (4.2, 2.2)


@with_options_of(installed().find("method", "trace"))
def trace(fit: Fit, *, ax: Any = None, **options: Any) -> Array:
    """Each quantity against the number of the draw. `fit.trace` gives the numbers."""
    return draw(fit.trace(**options), ax, "", 0.6)


@with_options_of(installed().find("method", "autocorrelation"))
def autocorrelation(fit: Fit, *, ax: Any = None, **options: Any) -> Array:
    """Each quantity's correlation with its past. `fit.autocorrelation` gives the numbers."""
    table = fit.autocorrelation(**options)
    axes = draw(table, ax, "autocorrelation", 1.2)
    for panel in axes:
        zero_line(panel)
        panel.set_ylim(min(table.min(axis=None), 0) - 0.05, 1.05)
    return axes


def draw(table: pd.DataFrame, ax: Any, label: str, linewidth: float) -> Array:
    axes = panels(table.shape[1], ax, PANEL_INCHES)
    for panel, (name, values) in zip(axes, table.items(), strict=True):
        by_chain = values.unstack("chain")
        for chain, line in by_chain.items():
            panel.plot(line, color=f"C{chain}", linewidth=linewidth, alpha=0.8)
        title(panel, name)
        finish(panel, by_chain.index, label)
    return np.array(axes)
