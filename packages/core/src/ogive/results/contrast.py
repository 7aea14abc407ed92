"""Compares a feature of the distribution between two sets of rows."""

from collections.abc import Callable
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse

from ogive.arrays import Array, Matrix
from ogive.engines.estimate import central_levels
from ogive.errors import DataError, check_choice
from ogive.models import Model
from ogive.results.features import Feature
from ogive.results.prediction import Predictions
from ogive.results.request import Request, pieces
from ogive.results.uncertainty import design_matrix


def jacobian(predictions: Predictions, slopes: Array, chosen: Array) -> Matrix:
    """The derivative of the feature by the coefficients, in the chosen complete rows."""
    model, request = predictions.model, predictions.request
    rows = request.rows.take((np.cumsum(request.complete) - 1)[chosen])
    pairs = zip(slopes[:, chosen], model.predictors(rows), strict=True)
    return sum(sparse.diags_array(s) @ design_matrix(p, predictions.estimate) for s, p in pairs)


def contrast(
    model: Model,
    predictions: Callable[[Request], Predictions],
    method: Callable[..., Array],
    frames: tuple[Any, Any],
    of: Any,
    kind: str,
    level: float,
) -> pd.DataFrame:
    """`method` is the `contrast` of the estimate's `Kind`."""
    check_choice("kind of contrast", kind, ["difference", "ratio"])
    central_levels(level)
    requests = [Request.read(model, data, model.response[1:]) for data in frames]
    lengths = [len(request.index) for request in requests]
    if lengths[0] != lengths[1] and 1 not in lengths:
        raise DataError(
            f"The two frames have {lengths[0]} and {lengths[1]} rows. Give them the same number, "
            "or give one of them a single row."
        )
    index = requests[lengths[0] == 1 != lengths[1]].index
    table = method(list(map(predictions, requests)), of, kind, level)
    return pd.DataFrame(table.T, index, ["estimate", "lower", "upper"])


def without_interval(sides: list[Predictions], of: Any, kind: str, level: float) -> Array:
    feature = Feature.read(sides[0].model, of)
    with np.errstate(all="ignore"):
        first, second = (feature.one_per_row(side.distribution()) for side in sides)
        centre = first / second if kind == "ratio" else first - second
    return np.array([centre, np.nan * centre, np.nan * centre])


def by_delta_method(sides: list[Predictions], of: Any, kind: str, level: float) -> Array:
    model, estimate = sides[0].model, sides[0].estimate
    feature = Feature.read(model, of)
    lengths = [len(side.request.index) for side in sides]
    with np.errstate(all="ignore"):
        values = [feature.one_per_row(side.distribution()) for side in sides]
        slopes = [feature.slopes(side, side.standard_errors(), level) for side in sides]
        if kind == "ratio":
            slopes = [slope / value for slope, value in zip(slopes, values, strict=True)]
        centre = values[0] / values[1] if kind == "ratio" else values[0] - values[1]
        ends = np.full((2, len(centre)), np.nan)
        for rows in pieces(np.flatnonzero(np.isfinite(centre)), estimate.width):
            first, second = (
                jacobian(side, slope, rows % count)
                for side, slope, count in zip(sides, slopes, lengths, strict=True)
            )
            ends[:, rows] = estimate.reach(first - second, level)
        lower, upper = np.sort(centre * np.exp(ends) if kind == "ratio" else centre + ends, axis=0)
    return np.array([centre, lower, upper])
