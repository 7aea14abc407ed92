"""The response of given rows, and its randomised quantile residuals."""

from typing import Any

import numpy as np
import pandas as pd

from ogive.arrays import Array
from ogive.data import Rows
from ogive.families import Distribution, Intervals
from ogive.models import Model, Observations
from ogive.results.request import Request


def response(model: Model, request: Request) -> Array:
    """With NaN in the incomplete rows."""

    def read(rows: Rows) -> Array:
        return np.atleast_2d(Observations.read(model.family, model.response, rows).y.T)

    values = request.map(read, len(model.family.columns) or 1)
    return values.T if model.family.multivariate else values[0]


def intervals(model: Model, request: Request) -> Intervals:
    return Intervals(*request.map(lambda rows: rows.matrix(model.response[0]), 3))


def zscores(model: Model, request: Request, at: Distribution, position: Any) -> Array:
    """At a `position` from 0 to 1 in the range of centiles that each observation covers."""
    if model.has_intervals:
        return model.family.recorded_intervals(intervals(model, request)).zscores(at, position)
    return at.zscore(response(model, request), position)


def residuals(model: Model, request: Request, at: Distribution, rng: np.random.Generator) -> Any:
    columns = [len(model.family.columns)] * model.family.multivariate
    z = zscores(model, request, at, rng.uniform(size=(len(request.index), *columns)))
    return by_column(model, z, request.index, "residual")


def by_column(model: Model, values: Array, index: pd.Index, name: str | None = None) -> Any:
    if values.ndim == 1:
        return pd.Series(values, index, name=name)
    return pd.DataFrame(values, index, model.family.columns[: values.shape[1]])
