"""Any feature of each row's distribution, with an interval from draws of the coefficients."""

import copy
import dataclasses
from collections.abc import Callable
from typing import Any

import numpy as np
import pandas as pd

from ogive.arrays import Array
from ogive.engines import draw_quantiles
from ogive.engines.estimate import central_levels
from ogive.families import Distribution
from ogive.parallel import serial_blas, spread
from ogive.results.features import Feature
from ogive.results.prediction import Predictions, distribution_at
from ogive.results.request import Request

ENTRIES_AT_ONCE = 2_000_000


def feature_table(
    predictions: Callable[[Request], Predictions],
    request: Request,
    of: Any,
    interval: float | None,
    count: int,
    rng: np.random.Generator,
) -> pd.DataFrame:
    whole = predictions(request)
    model, levels = whole.model, None if interval is None else central_levels(interval)
    feature, averaged = Feature.read(model, of), whole.averages_draws
    centre = evaluate(feature, whole.at_coefficients())
    width = len(centre) if centre.ndim > 1 else 1
    table = np.full((1 if levels is None else 3, width, len(request.index)), np.nan)
    table[0] = centre

    def summarise(places: Array) -> Array:
        piece = Request(request.rows.take(places), pd.RangeIndex(len(places)), places >= 0)
        # Every piece gets the same draws, so that a row does not depend on the others.
        own = feature
        if feature.by_row is not None:
            own = dataclasses.replace(feature, by_row=feature.by_row[request.complete][places])
        values = at_draws(predictions(piece), own, shared, copy.deepcopy(rng))
        by_draw = np.swapaxes(values.reshape(width, -1, len(places)), 1, 2)
        flat = by_draw.reshape(width * len(places), -1)
        summaries = [flat.mean(axis=1), *([] if levels is None else draw_quantiles(flat, levels))]
        return np.reshape(summaries, (-1, width, len(places)))

    if request.rows.count and (averaged or levels is not None):
        length = max(ENTRIES_AT_ONCE // (count * (whole.count + width)), 1)
        pieces = np.split(np.arange(request.rows.count), range(length, request.rows.count, length))
        with serial_blas:
            shared = whole.shared_draws(count, rng)
            drawn = np.concatenate(list(spread(summarise, pieces)), axis=2)
        first = 0 if averaged else 1
        table[first:, :, request.complete] = drawn[first:]
    index = request.index if centre.ndim == 1 else crossed(request.index, width)
    values = table.T.reshape(len(index), len(table))
    return pd.DataFrame(values, index, ["estimate", "lower", "upper"][: len(table)])


def evaluate(feature: Feature, distribution: Distribution) -> Array:
    """A multivariate family's columns go first, like the several values of any other feature."""
    beside = [] if feature.by_row is None else [np.resize(feature.by_row, distribution.shape)]
    with np.errstate(all="ignore"):
        values = np.asarray(feature.function(distribution, *beside), dtype=float)
    return values.T if distribution.family.multivariate else values


def at_draws(
    predictions: Predictions, feature: Feature, shared: Any, rng: np.random.Generator
) -> Array:
    """The feature sees the draws end to end, as further rows."""
    eta = predictions.predictor_draws(shared, rng)
    known = [np.broadcast_to(column, eta.shape[1:]).ravel() for column in predictions.known()]
    return evaluate(feature, distribution_at(predictions.model, eta.reshape(len(eta), -1), known))


def crossed(rows: pd.Index, width: int) -> pd.MultiIndex:
    """Each row's label with the number of each of its values."""
    labels = rows.to_flat_index().repeat(width).rename(rows.name or "row")
    numbers = pd.Index(np.tile(np.arange(width), len(rows)), name="value")
    return pd.MultiIndex.from_arrays([labels, numbers])
