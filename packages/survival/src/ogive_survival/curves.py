"""What any model of an event time predicts. Each function is a method of every fit.

They give a frame with an `estimate` for each row and time; `interval=0.95` adds `lower` and
`upper`. With `given`, the subject is known to have survived until that time.
"""

from collections.abc import Callable
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from ogive import Fit
from ogive.arrays import Array
from ogive.errors import OgiveError
from ogive.families import Distribution
from ogive_survival import areas
from ogive_survival.observed import check_continuous, numbers, one_time

POINTS = 100


def survival(
    fit: Fit,
    data: Any = None,
    times: ArrayLike | None = None,
    *,
    given: float | None = None,
    interval: float | None = None,
) -> pd.DataFrame:
    """The probability to survive past each time; by default, over the fitted follow-up."""
    return over_times(
        fit, data, times, given, interval, lambda at, t: np.exp(log_survival(at, t, given))
    )


def cumulative_hazard(
    fit: Fit,
    data: Any = None,
    times: ArrayLike | None = None,
    *,
    given: float | None = None,
    interval: float | None = None,
) -> pd.DataFrame:
    """Minus the logarithm of `survival`."""
    return over_times(fit, data, times, given, interval, lambda at, t: -log_survival(at, t, given))


def hazard(
    fit: Fit, data: Any = None, times: ArrayLike | None = None, *, interval: float | None = None
) -> pd.DataFrame:
    """The rate of events at each time, among those who reach it."""
    times = follow_up(fit, None)[1:] if times is None else times
    return over_times(fit, data, times, None, interval, lambda at, t: at.hazard(t))


def quantiles(
    fit: Fit,
    data: Any = None,
    levels: ArrayLike = 0.5,
    *,
    given: float | None = None,
    interval: float | None = None,
) -> pd.DataFrame:
    """The times by which these shares have had the event."""
    return tabulate(
        fit,
        data,
        "level",
        levels,
        interval,
        lambda at, q: quantile(at, q, one_time("given", given)),
    )


def restricted_mean(
    fit: Fit,
    data: Any = None,
    times: ArrayLike | None = None,
    *,
    given: float | None = None,
    interval: float | None = None,
) -> pd.DataFrame:
    """The mean time lived before each of `times`, counted from zero or from `given`.

    By default, before the end of the fitted follow-up.
    """
    times = follow_up(fit, given)[-1] if times is None else times
    return over_times(
        fit, data, times, given, interval, lambda at, t: areas.restricted_mean(at, t.ravel(), given)
    )


def log_survival(at: Distribution, times: Array, given: float | None) -> Array:
    return (
        at.logsf(times) if given is None else at.logsf(np.maximum(times, given)) - at.logsf(given)
    )


def quantile(at: Distribution, levels: Array, given: float | None) -> Array:
    if given is None or ((levels < 0) | (levels > 1)).any():
        return at.ppf(levels)
    return np.maximum(at.ppf(-np.expm1(np.log1p(-levels) + at.logsf(given))), given)


def follow_up(fit: Fit, given: float | None) -> Array:
    """Times up to the last one fitted; denser at the start, where curves are steepest."""
    check_continuous(fit)
    if fit.training is None:
        raise OgiveError("A loaded model holds no training rows to take times from. Pass times.")
    seen = fit.response()
    start = min(seen.min(), 0) if one_time("given", given) is None else given
    return start + (seen.max() - start) * np.linspace(0, 1, POINTS + 1) ** 2


def over_times(
    fit: Fit,
    data: Any,
    times: ArrayLike | None,
    given: float | None,
    interval: float | None,
    function: Callable[[Distribution, Array], Array],
) -> pd.DataFrame:
    given = one_time("given", given)
    return tabulate(
        fit, data, "time", follow_up(fit, given) if times is None else times, interval, function
    )


def tabulate(
    fit: Fit,
    data: Any,
    name: str,
    values: ArrayLike,
    interval: float | None,
    function: Callable[[Distribution, Array], Array],
) -> pd.DataFrame:
    check_continuous(fit)
    points = numbers(f"{name}s", values)
    table = fit.feature(lambda at: function(at, points[:, None]), data, interval=interval)
    rows, positions = (table.index.get_level_values(level) for level in (0, 1))
    return table.set_axis(pd.MultiIndex.from_arrays([rows, pd.Index(points[positions], name=name)]))
