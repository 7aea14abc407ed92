"""Proper scoring rules (Gneiting and Raftery, 2007), row by row. Lower is better."""

import numpy as np
import pandas as pd

from ogive.arrays import Array
from ogive.families import Intervals
from ogive.results.fit import Fit
from ogive.results.request import Request


def log_score(fit: Fit, data: pd.DataFrame) -> Array:
    """Minus each row's log density, or the log probability of its interval."""
    predicted = fit.distribution(data)
    if not fit.model.has_intervals:
        return -predicted.logpdf(fit.response(data))
    written = Intervals(*fit.intervals(data).to_numpy().T)
    lower, upper, entry = fit.model.family.recorded_intervals(written)
    seen = np.where(lower == upper, predicted.logpdf(lower), predicted.log_between(lower, upper))
    return predicted.logsf(entry) - seen


def crps(fit: Fit, data: pd.DataFrame) -> Array:
    """Against the response as given, even where a censored family would record its bound."""
    [y] = Request.read(fit.model, data, fit.model.response).numbers(fit.model.response[:1])
    return fit.distribution(data).crps(y)
