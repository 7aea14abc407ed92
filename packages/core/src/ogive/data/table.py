"""Reads columns from the user's table, whichever library it comes from."""

import contextlib
from collections.abc import Mapping
from typing import Any, TypeAlias

import narwhals.stable.v2 as nw
import numpy as np
import pandas as pd

from ogive.arrays import Array
from ogive.data.labels import Labels
from ogive.data.partitions import Source, needs_all_rows
from ogive.errors import DataError, unknown
from ogive.registry import installed

Column: TypeAlias = Array | Labels
"""Floats with NaN for missing, integers, or labels."""

NUMBERS = {"integer", "floating", "mixed-integer-float", "decimal", "boolean", "empty"}
DATES = {"datetime64", "datetime", "date"}
DURATIONS = {"timedelta64", "timedelta"}
EPOCH = pd.Timestamp(0, unit="s", tz="UTC")
DAY = np.timedelta64(1, "D")


class Table:
    """A pandas or polars frame, an Arrow table or a dict of columns. It is never changed."""

    def __init__(self, data: Any) -> None:
        if isinstance(data, pd.DataFrame):
            keys, self.index = list(data.columns), data.index
        elif isinstance(data, Mapping):
            keys, self.index = list(data), index_of(data)
        elif isinstance(data, pd.Series):
            raise DataError(
                "data must be a frame, not a Series. Take one row as frame.iloc[[0]], and one "
                'column as frame[["x"]].'
            )
        elif source_for(data):
            raise needs_all_rows("This call needs all rows at once")
        else:
            try:
                data = nw.from_native(data, eager_only=True)
            except TypeError:
                raise DataError(
                    "data must be a pandas or polars frame, an Arrow table or a dict of columns, "
                    f"not a {type(data).__name__}. To fit large data, pass the path of Parquet "
                    "files or a Dask frame, which ogive-dask reads."
                ) from None
            keys, self.index = data.columns, pd.RangeIndex(len(data))
        self.data = data
        self.keys = {str(key): key for key in keys}
        self.added: dict[str, pd.Series] = {}

    def add(self, name: str, values: pd.Series) -> None:
        """Offer a further column, which is not among the `keys` that a formula's dot stands for."""
        self.added[name] = values

    def __contains__(self, name: object) -> bool:
        return name in self.keys or name in self.added

    def series(self, name: str) -> pd.Series:
        if name in self.added:
            return self.added[name]
        if name not in self.keys:
            raise DataError(unknown("column", name, self.keys))
        values = self.data[self.keys[name]]
        if isinstance(values, pd.DataFrame):
            raise DataError(f"The data has several columns named {name!r}. Rename all but one.")
        if isinstance(values, pd.Series):
            return values
        if np.isscalar(values) or not hasattr(values, "__len__"):
            return pd.Series(values, index=self.index)
        return as_series(values)

    def frame(self) -> pd.DataFrame:
        """A data frame whose columns can be replaced without changing the user's."""
        if isinstance(self.data, pd.DataFrame):
            return self.data.copy(deep=False)
        return pd.DataFrame({key: self.series(name).array for name, key in self.keys.items()})

    def read(self, name: str, expected: str | None = None) -> tuple[Column, str]:
        """A copy of the column, and its kind: "number", "boolean", "date" or "factor".

        `expected` is the kind that it had in training.
        """
        series = self.series(name)
        column, kind = convert(series, name)
        if expected in (None, kind) or missing(column).all():
            return column, kind
        if expected == "date" and kind == "factor":
            dates = pd.to_datetime(
                series.astype(object), format="ISO8601", errors="coerce", utc=True
            )
            if dates.count() == series.count():
                return as_days(dates), "date"
        if "date" in (expected, kind):
            raise DataError(
                f"The column {name!r} held a {expected} in training, but now holds "
                f"{series.dropna().tolist()[0]!r}. Give it the same type."
            )
        return (Labels.of(column) if expected == "factor" else column), kind


def source_for(data: Any) -> Source | None:
    """The data, opened by the plugin that offers a source for its class, if it is in partitions."""
    if isinstance(data, pd.DataFrame | dict | None):
        return None
    if isinstance(data, Source):
        return data
    offered = installed().names("source")
    for kind in type(data).__mro__:
        if (name := f"{kind.__module__.partition('.')[0]}.{kind.__name__}") in offered:
            return installed().find("source", name)(data)
    return None


def index_of(columns: Mapping[Any, Any]) -> pd.Index:
    """The index of a dict of columns, in which a single value stands for every row."""
    lengths = {
        name: len(values)
        for name, values in columns.items()
        if hasattr(values, "__len__") and not np.isscalar(values)
    }
    if len(set(lengths.values())) > 1:
        raise DataError(f"The columns must have one length, but their lengths are {lengths}.")
    return pd.RangeIndex(max(lengths.values(), default=1))


def as_series(values: Any) -> pd.Series:
    values = nw.from_native(values, allow_series=True, pass_through=True)
    if not isinstance(values, nw.Series):
        if getattr(values, "ndim", 1) != 1:
            raise DataError(f"A column must have one dimension, not the shape {values.shape}.")
        return pd.Series(values)
    if values.dtype == nw.Enum:
        return pd.Series(pd.Categorical(values.to_numpy(), values.cat.get_categories().to_list()))
    if values.dtype == nw.Categorical:
        return pd.Series(values.to_list(), dtype="category")
    return pd.Series(values.to_numpy())


def convert(series: pd.Series, name: str) -> tuple[Column, str]:
    if isinstance(series.dtype, pd.CategoricalDtype):
        levels = Labels.of(series.array.categories.to_numpy())
        labels = tuple(levels.levels[code] for code in levels.codes)
        codes = series.array.codes.astype(np.int32)
        return Labels(codes, labels, ordered=bool(series.dtype.ordered)), "factor"
    content = pd.api.types.infer_dtype(series)
    if content in NUMBERS:
        return as_numbers(series), "boolean" if content == "boolean" else "number"
    if content in DATES:
        return as_days(series), "date"
    if content == "period":
        return as_days(pd.Series(pd.PeriodIndex(series).to_timestamp())), "date"
    if content in DURATIONS:
        return (pd.to_timedelta(series) / DAY).to_numpy(float, copy=True, na_value=np.nan), "number"
    with contextlib.suppress(TypeError):  # values that cannot be hashed
        if content != "complex":
            return Labels.of(series, declared=False), "factor"
    raise DataError(
        f"The column {name!r} holds values such as {series.dropna().iloc[0]!r}, which are "
        "neither real numbers, dates nor labels."
    )


def as_numbers(series: pd.Series) -> Column:
    if series.dtype.kind in "ib" and not series.hasnans:
        return series.to_numpy(np.int64, copy=True)
    return series.to_numpy(float, copy=True, na_value=np.nan)


def as_days(dates: Any) -> Array:
    days = (pd.to_datetime(dates, utc=True) - EPOCH) / DAY
    return days.to_numpy(float, copy=True, na_value=np.nan)


def as_dates(days: Array) -> pd.DatetimeIndex:
    return pd.to_datetime(np.round(days * 86400).astype("datetime64[s]"))


def missing(column: Column) -> Array:
    return column.codes < 0 if isinstance(column, Labels) else np.isnan(column)
