"""The data behind a picture."""

from collections.abc import Iterable, Mapping
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.axis import Axis
from matplotlib.dates import date2num

from ogive.arrays import Array
from ogive.data import Table, as_dates
from ogive.results import Fit
from ogive_inspection.grids import typical_rows
from ogive_plot.canvas import title
from ogive_plot.words import names_of, text_of

MOST_HELD = 3


def covariates(fit: Fit, names: Iterable[str], data: Any = None) -> pd.DataFrame:
    """Those of the names that are numeric columns, from `data` or else from any training rows."""
    if data is None and fit.training is None:
        return pd.DataFrame()
    table, kinds = Table(fit.data() if data is None else data), fit.model.scope.kinds
    columns = {}
    for name in names:
        if kinds.get(name) in ("number", "date"):
            values: Any = table.read(name, kinds[name])[0]
            columns[name] = as_dates(values) if kinds[name] == "date" else values
    return pd.DataFrame(columns)


def as_numbers(values: Any) -> Array:
    return date2num(values) if values.dtype.kind == "M" else np.asarray(values, dtype=float)


def last_follow_up(fit: Fit, data: Any = None) -> float:
    """The greatest response that was seen, if censoring hides what lies beyond; else infinity."""
    if not fit.model.has_intervals or (data is None and fit.training is None):
        return np.inf
    lower, upper, _ = fit.intervals(data).to_numpy().T
    ends = np.concatenate([lower, upper])
    return float(ends[np.isfinite(ends)].max()) if np.isinf(upper).any() else np.inf


def title_given(ax: Axes, at: Mapping[str, Any] | None) -> None:
    if at:
        title(ax, "at " + settings(at))


def title_held(ax: Axes, fit: Fit, grid: pd.Index, at: Mapping[str, Any] | None) -> None:
    """Says where the columns are held that do not run along the grid."""
    rows = typical_rows(fit.model.for_distribution, grid[:1], at)
    held = {name: column.iloc[0] for name, column in rows.items() if name not in grid.names}
    if len(held) <= max(MOST_HELD, len(at or {})):
        title_given(ax, held)
    else:
        given = f"{settings(at)} and " if at else ""
        title(ax, f"at {given}typical values of the other columns")


def settings(at: Mapping[str, Any]) -> str:
    return ", ".join(f"{name} = {text_of(value)}" for name, value in at.items())


def name_categories(axis: Axis, fit: Fit) -> None:
    """On the axis of a response whose numbers stand for ordered categories."""
    if categories := fit.model.response_categories:
        axis.set_ticks(list(categories.values()), names_of(categories))
