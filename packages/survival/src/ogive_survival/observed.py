"""The event times against which any survival model is judged, and its residuals."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from ogive import Fit
from ogive.arrays import Array
from ogive.data import as_days
from ogive.errors import DataError, OgiveError, counted
from ogive.families import Intervals
from ogive.results import Request
from ogive_survival.cox import Cox
from ogive_survival.ties import GroupedTimes, exposure_in_interval


@dataclass(frozen=True, eq=False)
class FollowUp:
    """Each complete row is at risk in (entry, stop]."""

    entry: Array
    stop: Array
    event: Array
    weights: Array
    request: Request

    @classmethod
    def read(cls, fit: Fit, data: Any, asked: str) -> "FollowUp":
        check_continuous(fit)
        if fit.model.family.unit is not None:
            raise OgiveError(
                f"{asked} would count every row of a subject, with effects that have seen the "
                "subject's event. Judge this model by forecast() on held-out subjects, or by loo()."
            )
        response, request = fit.model.response[0], fit.observed(data)
        ends = request.rows.matrix(response) if request.rows.count else np.empty((3, 0))
        lower, upper, entry = (
            ends if fit.model.has_intervals else (ends[0], ends[0], ends[0] - np.inf)
        )
        if (wrong := (lower < upper) & (upper < np.inf)).any():
            raise DataError(
                f"{asked} needs exact or right-censored times, but {response} is censored on the "
                f"left or in an interval in {counted(wrong.sum())}. Use residuals() or loglik()."
            )
        return cls(entry, lower, lower == upper, request.rows.frequencies(), request)

    def everywhere(self, values: Array) -> Array:
        """With NaN for the incomplete rows."""
        return self.request.fill(values[None].astype(float))[0]


def check_continuous(fit: Fit) -> None:
    family = fit.model.family
    if family.multivariate or family.support.discrete:
        raise OgiveError(
            f"Survival methods need one continuous time, and the {family.name} family does not "
            "model one. Ask distribution() instead."
        )


def is_dated(fit: Fit) -> bool:
    """Whether the model's time is a column of dates."""
    return fit.model.scope.kinds.get(fit.model.response_label) == "date"


def as_times(values: Any, dated: bool) -> Array:
    """Numbers as they are, dates as days if time is `dated`, and NaN for anything else."""
    series = pd.Series(values if np.ndim(values) else [values]).infer_objects()
    if series.dtype.kind in "iuf":
        return series.to_numpy(float, na_value=np.nan)
    text = series.astype(str)
    text = text.where(text.str.match(r"\d{4}-\d\d-\d\d") & dated)
    return as_days(pd.to_datetime(text, format="ISO8601", errors="coerce", utc=True))


def numbers(name: str, values: Any, dated: bool = False) -> Array:
    flat = np.ndim(values) <= 1 and np.size(values)
    if not (flat and np.isfinite(array := as_times(values, dated)).all()):
        raise OgiveError(f"{name} must be a finite number or a list of them, not {values!r}.")
    return array


def one_time(name: str, value: float | None) -> float | None:
    if value is not None and len(numbers(name, value)) > 1:
        raise OgiveError(f"{name} must be one time, not {value!r}.")
    return value


def exposures(fit: Fit, data: Any, follow_up: FollowUp) -> Array:
    """An event among grouped times has the mean over its interval."""
    at, family = fit.described(data), fit.model.family

    def hazard(start: Array, end: Array) -> Array:
        return at.logsf(follow_up.everywhere(start)) - at.logsf(follow_up.everywhere(end))

    if not isinstance(family, Cox):
        return hazard(follow_up.entry, follow_up.stop)
    written = Intervals(
        follow_up.stop, np.where(follow_up.event, follow_up.stop, np.inf), follow_up.entry
    )
    recorded = family.recorded_intervals(written)
    if not family.shifts.size:
        return hazard(recorded.entry, recorded.lower)
    entry, stop, end = GroupedTimes.of(recorded, family.shifts)
    return hazard(entry, stop) + exposure_in_interval(hazard(stop, end))


def cox_snell_residuals(fit: Fit, data: Any = None) -> pd.Series:
    """Each row's cumulative hazard while at risk. If the model is right, they are standard
    exponential values, censored where the times are."""
    follow_up = FollowUp.read(fit, data, "A Cox-Snell residual")
    return pd.Series(exposures(fit, data, follow_up), follow_up.request.index, name="cox_snell")


def martingale_residuals(fit: Fit, data: Any = None) -> pd.Series:
    """Each row's number of events, less the number that the model expects."""
    follow_up = FollowUp.read(fit, data, "A martingale residual")
    values = follow_up.everywhere(follow_up.event) - exposures(fit, data, follow_up)
    return pd.Series(values, follow_up.request.index, name="martingale")
