"""Scores of predictions, row by row. Lower is better."""

import warnings
from collections.abc import Callable

import numpy as np
import pandas as pd

from ogive.arrays import Array
from ogive.errors import ExtrapolationWarning, OgiveError, counted
from ogive.results import Fit, Request
from ogive.selection.cases import Cases


def log_score(fit: Fit, data: pd.DataFrame) -> Array:
    """Minus each row's log density, or the log probability of its interval."""
    predicted = fit.distribution(data)
    if not fit.model.has_intervals:
        return -predicted.logpdf(fit.response(data))
    lower, upper, entry = fit.intervals(data).to_numpy().T
    seen = np.where(lower == upper, predicted.logpdf(lower), predicted.log_between(lower, upper))
    return predicted.logsf(entry) - seen


def crps(fit: Fit, data: pd.DataFrame) -> Array:
    """Against the response as given, even where a censored family would record its bound."""
    [y] = Request.read(fit.model, data, fit.model.response).numbers(fit.model.response[:1])
    return fit.distribution(data).crps(y)


def check_has_crps(fit: Fit) -> None:
    if fit.model.has_intervals or fit.model.family.multivariate:
        raise OgiveError(
            "The CRPS needs one known number in each row, which "
            f'{fit.model.response[0]} is not. Use by="log_score".'
        )


SCORES = {"log_score": log_score, "crps": crps}


def converged(fit: Fit) -> Fit:
    if not fit.converged:
        raise OgiveError(fit.estimate.notes[0])
    return fit


def held_out_scores(refit: Callable[..., Fit], score: str, cases: Cases, held_out: Array) -> Array:
    """A score for each nonzero entry of `held_out`, in order.

    `refit(weights=...)` fits the model to the cases with other weights.
    """
    scores = []
    for number, fold in enumerate(held_out, 1):
        if not fold.any():
            continue
        try:
            fit = converged(refit(weights=cases.frequencies() - fold))
        except OgiveError as error:
            raise OgiveError(f"Without fold {number}: {error}") from error
        # The most extreme row is held out once, whatever the model.
        with warnings.catch_warnings(action="ignore", category=ExtrapolationWarning):
            scores.append(SCORES[score](fit, cases.data[fold > 0]))
    values = np.concatenate(scores)
    if undefined := int(np.sum(~np.isfinite(values))):
        raise OgiveError(f"The {score} is not finite in {counted(undefined, 'held-out row')}.")
    return values


def standard_error(values: Array, weights: Array) -> float:
    """That of the mean of independent values with frequency weights."""
    if weights.sum() <= 1:
        return np.nan
    deviations = values - np.average(values, weights=weights)
    return float(np.sqrt(np.average(deviations**2, weights=weights) / (weights.sum() - 1)))
