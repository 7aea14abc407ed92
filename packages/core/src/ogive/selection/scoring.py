"""Scores of predictions, row by row. Lower is better."""

import warnings
from collections.abc import Callable

import numpy as np
import pandas as pd

from ogive.arrays import Array
from ogive.errors import ExtrapolationWarning, OgiveError, counted
from ogive.results import Fit, Request


def log_score(fit: Fit, data: pd.DataFrame) -> Array:
    """Minus each row's log-likelihood."""
    rows = Request.read(fit.model, data, fit.model.response).rows
    total = np.zeros(rows.count)
    with np.errstate(all="ignore"):
        for part in fit.model.parts(rows):
            predictors = [predictor(fit.estimate.coefficients) for predictor in part.predictors]
            values = part.function.loglik(part.data, predictors)
            values = values if part.weights is None else values * part.weights
            total -= values if part.owner is None else np.bincount(part.owner, values, rows.count)
    return total


def crps(fit: Fit, data: pd.DataFrame) -> Array:
    return fit.distribution(data).crps(fit.response(data))


SCORES = {"log_score": log_score, "crps": crps}


def converged(fit: Fit) -> Fit:
    if not fit.converged:
        raise OgiveError(fit.estimate.notes[0])
    return fit


def held_out_scores(
    refit: Callable[[Array], Fit], score: str, data: pd.DataFrame, weights: Array, held_out: Array
) -> Array:
    """A score for each nonzero entry of `held_out`, in order.

    `refit` fits the model to `data` with the weights that it is given.
    """
    scores = []
    for number, fold in enumerate(held_out, 1):
        if not fold.any():
            continue
        try:
            fit = converged(refit(weights - fold))
        except OgiveError as error:
            raise OgiveError(f"Without fold {number}: {error}") from error
        # The most extreme row is held out once, whatever the model.
        with warnings.catch_warnings(action="ignore", category=ExtrapolationWarning):
            scores.append(SCORES[score](fit, data[fold > 0]))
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
