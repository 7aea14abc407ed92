"""The whole distribution of the response along one column, or in a few rows."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd

from ogive.arrays import Array
from ogive.data import Table
from ogive.errors import DataError, OgiveError, check_choice, check_count, counted
from ogive.formulas import quoted
from ogive.results import Fit, shown
from ogive_inspection.grids import (
    decimals,
    grid_of,
    numeric_columns,
    profiles_of,
    typical_rows,
    usual_axis,
)

CENTILES = (0.03, 0.1, 0.25, 0.5, 0.75, 0.9, 0.97)
MOST_ROWS = 60
CURVES = 9
TAIL = 0.002


def checked_levels(levels: Sequence[float]) -> Array:
    values = np.atleast_1d(np.asarray(levels))
    if not (len(values) and values.dtype.kind == "f" and ((values > 0) & (values < 1)).all()):
        raise OgiveError(f"levels must lie between 0 and 1, as in [0.03, 0.97], not {levels!r}.")
    return values


def centiles(
    fit: Fit,
    along: str | None = None,
    levels: Sequence[float] = CENTILES,
    *,
    at: Mapping[str, Any] | None = None,
    points: int = 200,
) -> pd.DataFrame:
    """Quantiles along one column. The others are held `at` given values, or typical ones."""
    check_count("points", points, 2)
    model, columns = fit.model.for_distribution, pd.Index(checked_levels(levels), name="centile")
    along = along or usual_axis(model)
    check_choice("numeric covariate", along, numeric_columns(model))
    # Denser at the ends, where growth and decay are steepest.
    spacing, profile = (1 - np.cos(np.linspace(0, np.pi, points))) / 2, profiles_of(model)[along]
    values = np.interp(spacing, [0, 1], [profile.lower, profile.upper])
    grid = pd.Index(shown(model, quoted(along), values), name=along)
    curves = fit.described(typical_rows(model, grid, at)).ppf(columns.to_numpy()[:, None])
    return pd.DataFrame(curves.T, grid, columns)


def densities(
    fit: Fit,
    data: Any = None,
    *,
    along: str | None = None,
    values: Sequence[Any] | None = None,
    at: Mapping[str, Any] | None = None,
    points: int = 300,
) -> pd.DataFrame:
    """The `density` and any point `mass` over the response, for each row of `data`.

    Without `data`, the rows have `values` of the column `along`, nine by default, and the other
    columns `at` given or typical values.
    """
    check_count("points", points, 2)
    model = fit.model.for_distribution
    if data is not None:
        if along is not None or values is not None or at:
            raise OgiveError("Pass either data, or along= with any values= and at=, but not both.")
        index = Table(data).index.to_flat_index()
        index = (index if index.is_unique else pd.RangeIndex(len(index))).rename(
            index.name or "row"
        )
    elif along is None and not profiles_of(model):
        data, index = {}, pd.RangeIndex(1, name="row")
    else:
        along = along or (
            usual_axis(model) if numeric_columns(model) else next(iter(profiles_of(model)))
        )
        index = grid_of(fit, model, {along: values}, CURVES)
        if values is None and index.dtype.kind == "f" and len(index) == CURVES:
            rounded = index.round(decimals(CURVES * np.diff(index).min()))
            index = rounded.where((rounded >= index[0]) & (rounded <= index[-1]), index)
        data = typical_rows(model, index, at)
    if len(index) > MOST_ROWS:
        raise OgiveError(f"Choose at most {MOST_ROWS} distributions, not {counted(len(index))}.")
    distribution, support = fit.described(data), model.family.support
    if not distribution.defined.any():
        raise DataError("The data has no complete row, so it has no distribution to show.")

    # Each row's own quantiles join an even grid, which would step over a narrow peak.
    quantiles = distribution.ppf(np.linspace(TAIL, 1 - TAIL, max(points // 8, 2))[:, None])
    low, high = np.nanmin(quantiles), np.nanmax(quantiles[np.isfinite(quantiles)])
    y = np.linspace(low, high, points)
    if support.discrete:
        y = np.unique(np.round(y))
    else:
        y = np.union1d(y, quantiles[np.isfinite(quantiles)])
    mass = np.exp(distribution.log_mass(y[:, None]) + np.zeros(len(index)))
    density = np.where(support.discrete | (mass > 0), np.nan, distribution.pdf(y[:, None]))
    grid = pd.MultiIndex.from_product([index, pd.Index(y, name=model.response_label)])
    return pd.DataFrame({"density": density.T.ravel(), "mass": mass.T.ravel()}, grid)
