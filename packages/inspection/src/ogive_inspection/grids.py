"""The values of one or two covariates at which something is shown, while the others are held."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd

from ogive.arrays import Array
from ogive.data import Profile
from ogive.errors import OgiveError, check_choice, check_count
from ogive.formulas import quoted
from ogive.models import Model
from ogive.results import Fit, shown

Along = str | Sequence[str] | Mapping[str, Any]
"""One or two columns; or a dict from each to its values, or to None for its training range."""

FEW_VALUES = 6
LEAST_SHARE = 0.3
"""Of a grid's points, on each side of the mean."""


def profiles_of(model: Model) -> dict[str, Profile]:
    """Of the columns that a prediction needs."""
    columns = model.scope.columns(*model.covariates, *model.partition, *model.response[1:])
    return {column: model.scope.profiles[quoted(column)] for column in columns}


def numeric_columns(model: Model) -> list[str]:
    """Those of the covariates that act as numbers, and not as levels."""
    profiles, covariates = model.scope.profiles, [*model.covariates, *model.partition]
    as_numbers = [v for v in covariates if not getattr(profiles.get(v), "levels", ())]
    return [name for name in model.scope.columns(*as_numbers) if not profiles[quoted(name)].levels]


def usual_axis(model: Model) -> str:
    """The first numeric column of a smooth, or else of any term. A 0/1 column comes last."""
    numeric, profiles = numeric_columns(model), profiles_of(model)
    if not numeric:
        raise OgiveError(
            "These curves need a numeric covariate, and this model has none. To compare the "
            "levels of a factor, use densities() or surface()."
        )
    smoothed = [v for s in model.summands if s.term.penalties() for v in s.term.variables]
    wide = [name for name in numeric if (profiles[name].lower, profiles[name].upper) != (0, 1)]
    return next(n for n in [*model.scope.columns(*smoothed), *wide, *numeric] if n in numeric)


def chosen_columns(model: Model, along: str | Iterable[str]) -> list[str]:
    columns = [along] if isinstance(along, str) or not np.iterable(along) else list(along)
    if len(columns) not in (1, 2) or len(set(columns)) < len(columns):
        raise OgiveError(f"along must name one column or two different ones, not {along!r}.")
    for column in columns:
        check_choice("covariate", column, profiles_of(model))
    return columns


def across(profile: Profile, points: int) -> Array:
    """Evenly spaced, unless the column is skewed: then denser where its rows crowd."""
    shares, span = np.linspace(0, 1, points), profile.upper - profile.lower
    mean = (float(profile.typical) - profile.lower) / (span or np.nan)
    if 0 < (nearer := min(mean, 1 - mean)) < LEAST_SHARE:
        shares **= np.log(nearer) / np.log(LEAST_SHARE)
        shares = shares if mean < 0.5 else 1 - shares[::-1]
    return np.interp(shares, [0, 1], [profile.lower, profile.upper])


def training_range(fit: Fit, model: Model, column: str, points: int) -> pd.Index:
    """Numbers across the range; or all the values of a factor, or of a number that has few."""
    profiles = model.scope.profiles
    profile = profiles[quoted(column)]
    if column in numeric_columns(model):
        values = np.unique(across(profile, points))
        if fit.training is not None:
            seen = pd.Series(fit.training.rows.columns[column]).dropna().unique()
            values = np.sort(seen) if len(seen) <= FEW_VALUES else values
        return pd.Index(shown(model, quoted(column), values), name=column)
    uses = [p for v, p in profiles.items() if p.levels and model.scope.columns(v) == [column]]
    levels = max((use.levels for use in uses), key=len, default=())
    if not levels:
        raise OgiveError(
            f"Say which values of {column} to show, as in along={{{column!r}: [1, 2]}}."
        )
    if model.scope.kinds[column] in ("number", "boolean"):
        levels = pd.to_numeric([{"True": "1", "False": "0"}.get(text, text) for text in levels])
    return pd.CategoricalIndex(levels, levels, name=column)


def grid_of(fit: Fit, model: Model, along: Along, points: int) -> pd.Index:
    check_count("points", points, 2)
    axes = []
    for column in chosen_columns(model, along):
        given = along[column] if isinstance(along, Mapping) else None
        if given is None:
            axes.append(training_range(fit, model, column, points))
            continue
        values = pd.Index(np.atleast_1d(given), name=column).unique()
        if values.hasnans or values.empty:
            raise OgiveError(f"The values of {column} must be some, and none missing: {given!r}.")
        numeric = column in numeric_columns(model)
        axes.append(values if numeric else pd.CategoricalIndex(values, values, name=column))
    return product(axes)


def product(axes: Sequence[pd.Index]) -> pd.Index:
    return axes[0] if len(axes) == 1 else pd.MultiIndex.from_product(axes)


def set_columns(
    model: Model, grid: pd.Index, at: Mapping[str, Any] | None, repeats: int = 1
) -> dict[str, Any]:
    """The grid's columns with each point repeated, and those that are held `at` one value."""
    if not isinstance(at, Mapping | pd.Series | None):
        raise OgiveError(f"at must be a dict from columns to their values, not {at!r}.")
    for column, value in (at := {} if at is None else dict(at)).items():
        check_choice("covariate", column, [c for c in profiles_of(model) if c not in grid.names])
        if not pd.api.types.is_scalar(value) or pd.isna(value):
            raise OgiveError(f"at must hold {column} at one value, not at {value!r}.")
    return {name: grid.get_level_values(name).repeat(repeats).array for name in grid.names} | at


def typical_rows(model: Model, grid: pd.Index, at: Mapping[str, Any] | None = None) -> pd.DataFrame:
    """A row for each point of the grid, with the other columns `at` given or typical values."""
    typical = {
        column: shown(model, quoted(column), np.full(len(grid), profile.typical))
        for column, profile in profiles_of(model).items()
    }
    return pd.DataFrame(typical | set_columns(model, grid, at))


def decimals(span: float) -> int:
    """The decimal places that resolve about a hundredth of a range."""
    return max(2 - int(np.floor(np.log10(span or 1))), 0)
