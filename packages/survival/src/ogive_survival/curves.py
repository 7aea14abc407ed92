"""What any model of an event time predicts. Each function is a method of every fit.

They give a frame with an `estimate` for each row and time; `interval=0.95` adds `lower` and
`upper`. With `given`, the subject is known to have survived until that time: one for all
rows, one for each, or the name of a column. If the model's time is a date, times may be dates too.
"""

from collections.abc import Callable
from typing import Any, TypeAlias

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from ogive import Fit
from ogive.arrays import Array
from ogive.data import Table, aligned
from ogive.errors import DataError, OgiveError
from ogive.families import Distribution
from ogive.results import Feature
from ogive_survival import areas
from ogive_survival.hazard_family import HazardFamily
from ogive_survival.observed import as_times, check_continuous, is_dated, numbers

POINTS = 100

Given: TypeAlias = Array | float | None
Curve: TypeAlias = Callable[[Distribution, Array, Given], Array]


def survival(
    fit: Fit,
    data: Any = None,
    times: ArrayLike | None = None,
    *,
    given: Any = None,
    interval: float | None = None,
) -> pd.DataFrame:
    """The probability to survive past each time; by default, over the fitted follow-up."""
    return over_times(fit, data, times, given, interval, lambda *own: np.exp(log_survival(*own)))


def cumulative_hazard(
    fit: Fit,
    data: Any = None,
    times: ArrayLike | None = None,
    *,
    given: Any = None,
    interval: float | None = None,
) -> pd.DataFrame:
    """Minus the logarithm of `survival`."""
    return over_times(fit, data, times, given, interval, lambda *own: -log_survival(*own))


def hazard(
    fit: Fit, data: Any = None, times: ArrayLike | None = None, *, interval: float | None = None
) -> pd.DataFrame:
    """The rate of events at each time, among those who reach it."""
    times = follow_up(fit, None)[1:] if times is None else times
    return over_times(fit, data, times, None, interval, lambda at, t, _: at.hazard(t))


def quantiles(
    fit: Fit,
    data: Any = None,
    levels: ArrayLike = 0.5,
    *,
    given: Any = None,
    interval: float | None = None,
) -> pd.DataFrame:
    """The times by which these shares have had the event."""
    return tabulate(fit, data, "level", levels, read_given(fit, data, given), interval, quantile)


def restricted_mean(
    fit: Fit,
    data: Any = None,
    times: ArrayLike | None = None,
    *,
    given: Any = None,
    interval: float | None = None,
) -> pd.DataFrame:
    """The mean time lived before each of `times`, counted from the origin or from `given`.

    By default, before the end of the fitted follow-up.
    """
    times = follow_up(fit, None)[-1] if times is None else times
    return over_times(
        fit, data, times, given, interval, lambda at, t, s: areas.restricted_mean(at, t.ravel(), s)
    )


def log_survival(at: Distribution, times: Array, given: Given) -> Array:
    return (
        at.logsf(times) if given is None else at.logsf(np.maximum(times, given)) - at.logsf(given)
    )


def quantile(at: Distribution, levels: Array, given: Given) -> Array:
    if given is None or ((levels < 0) | (levels > 1)).any():
        return at.ppf(levels)
    return np.maximum(at.inverse_cumulative_hazard(-np.log1p(-levels) - at.logsf(given)), given)


def read_given(fit: Fit, data: Any, given: Any) -> Given:
    """One time, or one for each row, of which a missing one gives its row no curve."""
    if given is None:
        return None
    table = None if data is None else Table(data)
    index = fit.request(fit.model, None).index if table is None else table.index
    name, dated = "given", is_dated(fit)
    if isinstance(given, str) and np.isnan(as_times(given, dated)).all():
        name = f"The column {given!r} of given="
        if table is not None:
            given = table.series(given).set_axis(index)
        elif fit.training and given in fit.training.rows.columns:
            given = pd.Series(fit.training.rows.columns[given], index)
        else:
            raise DataError(f"given={given!r} is no column that the model uses. Pass data.")
    if not isinstance(given, pd.Series) and np.size(given) == 1:
        return numbers(name, given, dated).item()
    if isinstance(given, pd.Series) and given.index.is_unique and index.isin(given.index).all():
        given = given.reindex(index)
    series = aligned(given, index, name)
    values = as_times(series, dated)
    if (wrong := ~np.isfinite(values) & series.notna().to_numpy()).any():
        raise DataError(f"{name} must hold finite times, not {series[wrong].tolist()[0]!r}.")
    return values


def follow_up(fit: Fit, given: Given) -> Array:
    """Times up to the last one fitted; denser at the start, where curves are steepest."""
    check_continuous(fit)
    if fit.training is None:
        raise OgiveError("A loaded model holds no training rows to take times from. Pass times.")
    seen = fit.response()
    family = fit.model.family
    start = family.origin.time if isinstance(family, HazardFamily) else min(seen.min(), 0)
    if given is not None and not np.isnan(given).all():
        start = np.nanmin(given)
    return start + (seen.max() - start) * np.linspace(0, 1, POINTS + 1) ** 2


def over_times(
    fit: Fit, data: Any, times: Any, given: Any, interval: float | None, function: Curve
) -> pd.DataFrame:
    given = read_given(fit, data, given)
    times = follow_up(fit, given) if times is None else times
    return tabulate(fit, data, "time", times, given, interval, function)


def tabulate(
    fit: Fit,
    data: Any,
    name: str,
    values: Any,
    given: Given,
    interval: float | None,
    function: Curve,
) -> pd.DataFrame:
    check_continuous(fit)
    points = numbers(f"{name}s", values, name == "time" and is_dated(fit))
    by_row = given if isinstance(given, np.ndarray) else None
    feature = Feature(name, lambda at, own=given: function(at, points[:, None], own), by_row=by_row)
    table = fit.feature(feature, data, interval=interval)
    rows, positions = (table.index.get_level_values(level) for level in (0, 1))
    return table.set_axis(pd.MultiIndex.from_arrays([rows, pd.Index(points[positions], name=name)]))
