"""How a sampler's chains moved: one panel per quantity, and one colour per chain."""

from collections.abc import Iterable
from typing import Any

import numpy as np
import pandas as pd

from ogive.arrays import Array
from ogive.results import Fit
from ogive_plot.canvas import finish, panels, plain

PANEL_INCHES = (4.2, 2.2)


def trace(
    fit: Fit, *, terms: Iterable[Any] | None = None, per_term: int = 4, ax: Any = None
) -> Array:
    """Each quantity against the number of the draw. `Fit.trace` gives the numbers."""
    return draw(fit.trace(terms, per_term=per_term), ax, "", 0.6)


def autocorrelation(
    fit: Fit,
    *,
    terms: Iterable[Any] | None = None,
    per_term: int = 4,
    lags: int = 40,
    ax: Any = None,
) -> Array:
    """Each quantity's correlation with its past. `Fit.autocorrelation` gives the numbers."""
    table = fit.autocorrelation(terms, per_term=per_term, lags=lags)
    axes = draw(table, ax, "autocorrelation", 1.2)
    for panel in axes:
        panel.axhline(0, color="0.7", linewidth=0.8, zorder=0)
        panel.set_ylim(min(table.min(axis=None), 0) - 0.05, 1.05)
    return axes


def draw(table: pd.DataFrame, ax: Any, label: str, linewidth: float) -> Array:
    axes = panels(table.shape[1], ax, PANEL_INCHES)
    for panel, (name, values) in zip(axes, table.items(), strict=True):
        by_chain = values.unstack("chain")
        for chain, line in by_chain.items():
            panel.plot(line, color=f"C{chain}", linewidth=linewidth, alpha=0.8)
        panel.set_title(plain(name), fontsize="medium")
        finish(panel, by_chain.index, label)
    return np.array(axes)
