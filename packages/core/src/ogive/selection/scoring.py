"""Scores of predictions, row by row. Lower is better."""

import numpy as np
import pandas as pd

from ogive.arrays import Array
from ogive.errors import OgiveError
from ogive.families import Intervals
from ogive.models import Model
from ogive.results import Fit, Request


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


def has_crps(model: Model) -> bool:
    return not (model.has_intervals or model.family.multivariate)


def check_score(name: str, model: Model) -> None:
    if model.family.unit is not None:
        raise OgiveError(
            f"The rows of one {model.family.unit} have no separate scores in the "
            f"{model.family.name} family. Compare such models by a criterion."
        )
    if name == "crps" and not has_crps(model):
        raise OgiveError(
            "The CRPS needs one known number in each row, which "
            f'{model.response[0]} is not. Use "log_score".'
        )


SCORES = {"log_score": log_score, "crps": crps}


def standard_error(scores: pd.Series, frequencies: pd.Series, clusters: Array | None) -> float:
    """That of the mean of scores, which are independent between any clusters. Their index has the
    rows' positions, at which `clusters` has their codes."""
    values, weights = scores.to_numpy(), frequencies.to_numpy()
    if weights.sum() <= 1:
        return np.nan
    deviations = values - np.average(values, weights=weights)
    if clusters is not None:
        own = clusters[scores.index]
        count, sums = len(np.unique(own)), np.bincount(own, weights * deviations)
        return float(np.sqrt(np.divide(sums @ sums * count, count - 1)) / weights.sum())
    return float(np.sqrt(np.average(deviations**2, weights=weights) / (weights.sum() - 1)))
