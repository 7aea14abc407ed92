"""Finds the ordered categories of the training responses, thresholds to start from, and
the numbers that stand for the categories."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd

from ogive.arrays import Array
from ogive.data import Labels, Levels, Rows, Sample, category_codes, is_interval
from ogive.errors import DataError, FormulaError, counted, listing
from ogive.formulas import label_of
from ogive_transformation.bases import Thresholds
from ogive_transformation.latent import Latent

MOST_CATEGORIES = 200


def learn_thresholds(
    left: str, rows: Rows, latent: Latent, levels: Sequence[str] | None
) -> Thresholds:
    name, read = label_of(left), upper_ends if is_interval(left) else categories
    labels = read(left, rows, levels is not None)
    levels = labels.levels if levels is None else levels
    codes = Levels(levels).positions(labels)
    if (missed := (codes < 0) & (labels.codes >= 0)).any():
        unlisted = labels.levels[labels.codes[missed.argmax()]]
        raise DataError(f"{name} has the category {unlisted!r}, which levels= does not list.")
    totals = np.bincount(codes + 1, rows.weights, len(levels) + 1)[1:]
    used = np.flatnonzero(totals)
    if len(used) < 2:
        raise DataError(
            f"The response {name} is constant, or never ends, so there is nothing to model."
        )
    if len(used) > MOST_CATEGORIES:
        raise DataError(
            f"{name} has {len(used):,} categories, and the limit for thresholds is "
            f"{MOST_CATEGORIES}. For counts, use og.family('transformation', counts=True)."
        )
    numbers = whole_numbers(levels)
    numbers = np.arange(len(levels)) if numbers is None else numbers
    return Thresholds(
        start=latent.ppf(np.cumsum(totals[used])[:-1] / totals.sum()),
        categories=tuple(levels[code] for code in used.tolist()),
        values=numbers[used],
        declared=dict(zip(levels, numbers.tolist(), strict=True)),
    )


def whole_numbers(levels: Sequence[str]) -> Array | None:
    """The numbers that the levels spell, if those are whole and rise."""
    if not all(level.removeprefix("-").isdecimal() for level in levels):
        return None
    numbers = np.array(levels, float)
    return numbers if (np.diff(numbers) > 0).all() else None


def categories(left: str, rows: Rows, listed: bool) -> Labels:
    """`listed` says whether the user has given their order."""
    column = rows.value(left)
    if not isinstance(column, Labels):
        return Labels.of(column) if listed else whole(left, column)
    if not (listed or column.ordered or len(column.levels) <= 2):
        Sample(rows, []).is_factor(left)  # refuses numbers that were read as text
        raise DataError(
            f"The categories of {label_of(left)} have no order: {listing(column.levels)}. Give "
            "them one, with pd.Categorical(..., ordered=True) or the family's option levels=[...]."
        )
    return column


def upper_ends(left: str, rows: Rows, listed: bool) -> Labels:
    """Only these need a probability, and one number beyond them if a row is known to lie there."""
    if listed:
        raise FormulaError(f"{left} takes whole numbers for the categories, and no levels=.")
    lower, upper, _ = rows.matrix(left)
    closed = upper < np.inf
    beyond = ~closed & (lower >= upper[closed].max(initial=-np.inf)) & (lower > -np.inf)
    last = np.floor(lower.max()) + 1
    return whole(left, np.where(closed, upper, np.where(beyond, last, np.nan)))


def whole(left: str, values: Array) -> Labels:
    if (fractions := values % 1 > 0).any():
        raise DataError(
            f"Thresholds need categories or whole numbers, but {label_of(left)} is outside these "
            f"in {counted(fractions.sum())}, the first being {values[fractions][0]:g}. Families "
            "that would do: continuous_logistic, box_cox_type, gaussian."
        )
    return Labels.of(values)


def category_numbers(values: Any, basis: Thresholds) -> Array:
    """The numbers that stand for what a user passes to `pmf` or `cdf`."""
    known = basis.declared or dict(zip(basis.categories, basis.values.tolist(), strict=True))
    array = np.asarray(values)
    if not are_labels(values, array, known):
        return array.astype(float)
    labels = Labels.of(array.ravel() if array.dtype.kind == "f" else array.astype(object).ravel())
    numbers = np.array(list(known.values()), float)
    numbers = numbers[category_codes(labels, list(known), "The response")]
    return np.where(labels.codes < 0, np.nan, numbers).reshape(array.shape)


def are_labels(values: Any, array: Array, known: dict[str, float]) -> bool:
    """Where the categories are numbers that do not stand for themselves, as 4 < 3 < 2 < 1 do not,
    a number is a label. But not in the floats that `ppf`, `rvs` and `response` give."""
    if array.dtype.kind in "OU" or str(getattr(values, "dtype", "")) == "category":
        return True
    if isinstance(values, np.ndarray | np.generic) and array.dtype == float:
        return False
    numbers = list(known.values())
    spelt = pd.to_numeric(np.array(list(known), object), errors="coerce")
    if (np.isnan(spelt) | (spelt == numbers)).all() or np.isinf(array).any():
        return False
    if isinstance(values, pd.Series) and array.dtype == float:
        return not np.isin(array[~np.isnan(array)], numbers).all()
    return True
