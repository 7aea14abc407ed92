"""The covariates over which an effect is averaged."""

import functools
from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd

from ogive.arrays import Array
from ogive.data import Labels, blurred
from ogive.errors import DataError
from ogive.formulas import quoted
from ogive.models import Model
from ogive.results import Fit, Request, shown
from ogive_inspection.grids import numeric_columns, profiles_of

ROWS_EVALUATED = 20_000
"""About how many predictions one picture takes by default, however many rows there are."""


def distinct_rows(table: Any) -> tuple[Array, Array, Array]:
    """Their sorted hashes, a position of each, and which of them each row is."""
    hashes = pd.util.hash_pandas_object(pd.DataFrame(table), index=False).to_numpy()
    return np.unique(hashes, return_index=True, return_inverse=True)


def for_hashing(column: Array | Labels) -> Array:
    """The same for equal numbers of any type, and different for different IDs."""
    if isinstance(column, Labels):
        return column.codes
    floats = column.astype(float)
    return column if blurred(floats).any() else floats


def evenly(weights: Array, count: int) -> tuple[Array, Array]:
    """Positions at equal steps of the cumulative weight, with the share that each stands for.

    If neighbours are alike, such a sample gives averages far better than a random one does.
    """
    steps = (np.arange(count) + 0.5) / count * weights.sum()
    positions, repeats = np.unique(np.searchsorted(np.cumsum(weights), steps), return_counts=True)
    return positions, repeats / count


class Population:
    """The distinct rows of covariates with their weights, in an order that looks random.

    So nothing that follows depends on the order of the rows, or on whether repeats were weights.
    """

    def __init__(self, fit: Fit, model: Model, data: Any) -> None:
        self.model, self.numeric = model, numeric_columns(model)
        if data is None:
            rows = fit.request(model, None).rows
        else:
            rows = Request.read(model, data, model.response[1:], fit.record.weights).rows
            rows = rows.weighted(rows.frequencies())
        if rows.count == 0:
            raise DataError("The data has no complete row to average over.")
        columns = {name: rows.columns[name] for name in profiles_of(model)}
        codes = {name: for_hashing(column) for name, column in columns.items()}
        self.hashes, first, inverse = distinct_rows(codes)
        self.weights = np.bincount(inverse, rows.frequencies())
        self.columns = {name: column[first] for name, column in columns.items()}

    @functools.cached_property
    def priorities(self) -> Array:
        return self.weights * 2.0**64 / (self.hashes + 1.0)

    def sample(self, rows: Array, most: int) -> tuple[Array, Array]:
        """At most `most` of these rows, with shares that make averages over them stand for all.

        This is priority sampling (Duffield, Lund and Thorup, 2007), which keeps every heavy row.
        """
        weights = self.weights[rows]
        if len(rows) > most:
            order = np.argpartition(-self.priorities[rows], most)
            threshold = self.priorities[rows[order[most]]]
            rows, weights = rows[order[:most]], np.maximum(weights[order[:most]], threshold)
        return rows, weights / weights.sum()

    def frame(self, rows: Array, changed: Mapping[str, Any]) -> pd.DataFrame:
        """Some rows in the data's terms, with other values in some columns."""
        columns = {n: shown(self.model, quoted(n), c[rows]) for n, c in self.columns.items()}
        return pd.DataFrame(columns | dict(changed))

    def numbers(self, name: str) -> Array:
        """A column's values or codes, with NaN where a tree's partition has none."""
        column = self.columns[name]
        if isinstance(column, Labels):
            return np.where(column.codes < 0, np.nan, column.codes)
        return column.astype(float)

    def distinct(self, name: str) -> Array:
        values = self.numbers(name)
        return np.unique(values[~np.isnan(values)])

    def quantiles(self, name: str, levels: Array) -> Array:
        """Distinct values that occur."""
        values = self.numbers(name)
        seen = ~np.isnan(values)
        # The nudge keeps a round number of rows off the quantile's steps.
        levels = levels * (1 - 1e-9)
        return np.unique(
            np.quantile(values[seen], levels, weights=self.weights[seen], method="inverted_cdf")
        )

    def index(self, name: str, values: Array) -> pd.Index:
        """Values or codes of a column in the data's terms. A factor's index is categorical."""
        column = self.columns[name]
        if isinstance(column, Labels):
            labels = [column.levels[int(code)] for code in values]
        else:
            labels = shown(self.model, quoted(name), values.astype(column.dtype))
        if name in self.numeric:
            return pd.Index(labels, name=name)
        return pd.CategoricalIndex(labels, labels, name=name)
