"""Reads columns from the user's table, whichever library it comes from."""

import contextlib
from collections.abc import Container, Mapping
from typing import Any, TypeAlias

import narwhals.stable.v2 as nw
import numpy as np
import pandas as pd

from ogive.arrays import Array
from ogive.data.labels import Labels, LongIntegers, blurred
from ogive.data.partitions import Source, needs_all_rows
from ogive.errors import DataError, unknown
from ogive.registry import installed

Column: TypeAlias = Array | Labels
"""Floats with NaN for missing, integers, or labels. A float32 stays one, for conditions."""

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
            data, self.index = by_index(data)
            keys = list(data)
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
        if isinstance(values, pd.Series) and not isinstance(values.dtype, pd.ArrowDtype):
            return values
        if np.isscalar(values) or not hasattr(values, "__len__"):
            return pd.Series(values, index=self.index)
        series = as_series(values)
        if isinstance(series.dtype, pd.CategoricalDtype) and self.is_mere_coding(series):
            return series.cat.reorder_categories(series.cat.categories.sort_values())
        return series

    def is_mere_coding(self, series: pd.Series) -> bool:
        """An unordered Arrow dictionary lists its values as they came, unless pandas made it."""
        arrow = isinstance(self.data, nw.DataFrame) and self.data.implementation.is_pyarrow()
        return arrow and not (series.cat.ordered or self.data.to_native().schema.pandas_metadata)

    def frame(self) -> pd.DataFrame:
        """A data frame whose columns can be replaced without changing the user's."""
        if isinstance(self.data, pd.DataFrame):
            return self.data.copy(deep=False)
        columns = {key: self.series(name).set_axis(self.index) for name, key in self.keys.items()}
        return pd.DataFrame(columns, self.index, copy=False)

    def read(
        self, name: str, expected: str | None = None, known: Container[str] = ()
    ) -> tuple[Column, str]:
        """A copy of the column, and its kind: "number", "boolean", "date" or "factor".

        `expected` is the kind that it had in training, and `known` are its levels there.
        """
        series = self.series(name)
        column, kind = convert(series, name)
        if isinstance(column, Labels):
            column = column.tidied(known)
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
        return (Labels.of_variable(column, name) if expected == "factor" else column), kind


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


def by_index(columns: Mapping[Any, Any]) -> tuple[Mapping[Any, Any], pd.Index]:
    """A dict of columns with its Series in one order, and their index. A single value stands for
    every row."""
    lengths = {
        name: len(values)
        for name, values in columns.items()
        if hasattr(values, "__len__") and not np.isscalar(values)
    }
    if len(set(lengths.values())) > 1:
        raise DataError(f"The columns must have one length, but their lengths are {lengths}.")
    indexes = {n: values.index for n, values in columns.items() if isinstance(values, pd.Series)}
    if not indexes:
        return columns, pd.RangeIndex(max(lengths.values(), default=1))
    first, index = next(iter(indexes.items()))
    others = [name for name, own in indexes.items() if not own.equals(index)]
    for name in others:
        # A column without an index could follow either order.
        same_labels = index.is_unique and index.isin(indexes[name]).all()
        if not same_labels or len(indexes) < len(lengths):
            at = int(np.argmax(index.to_flat_index() != indexes[name].to_flat_index()))
            raise DataError(
                f"The Series {first!r} and {name!r} have different indexes, first at "
                f"{index[at : at + 1].tolist()[0]!r} and {indexes[name][at : at + 1].tolist()[0]!r}"
                ". Pass pd.DataFrame(data) to match by label, or .to_numpy() to match by position."
            )
    return {**columns, **{name: columns[name].reindex(index) for name in others}}, index


def as_series(values: Any) -> pd.Series:
    """With the digits of its integers and the order of its categories."""
    if isinstance(getattr(values, "dtype", None), pd.ArrowDtype) and isinstance(values, pd.Series):
        coded = nw.from_native(values, series_only=True).dtype == nw.Categorical
        return as_series(values.array.__arrow_array__()).set_axis(values.index) if coded else values
    if not isinstance(values, list | tuple | np.ndarray):
        values = nw.from_native(values, allow_series=True, pass_through=True)
    if not isinstance(values, nw.Series):
        if getattr(values, "ndim", 1) != 1:
            raise DataError(f"A column must have one dimension, not the shape {values.shape}.")
        if hasattr(values, "buffers"):  # an Arrow array, which narwhals takes only in chunks
            return values.to_pandas(integer_object_nulls=True)
        series = pd.Series(values)
        if isinstance(values, list | tuple) and series.dtype == float:
            # pandas has made floats of any integers that stand beside None.
            long = np.flatnonzero(blurred(series.to_numpy()))
            if any(isinstance(values[row], int | np.integer) for row in long):
                return pd.Series(values, dtype=object)
        return series
    if values.dtype == nw.Enum:
        levels = values.cat.get_categories().to_list()
        return pd.Series(pd.Categorical(values.to_numpy(), levels, ordered=True))
    if values.dtype == nw.Categorical:
        if not values.implementation.is_pyarrow():
            return pd.Series(values.to_list(), dtype="category")
        native = values.to_native()
        if not (native.type.ordered and native.num_chunks > 1):
            return native.to_pandas()
        own = Labels.joined([Labels.of_categories(c.to_pandas().array) for c in native.chunks])
        return pd.Series(pd.Categorical.from_codes(own.codes, own.levels, ordered=True))
    if values.dtype in (nw.Int128, nw.UInt128):
        return pd.Series(values.to_list(), dtype=object)
    if values.dtype.is_integer() and values.null_count():
        filled, gaps = values.fill_null(0).to_numpy(), values.is_null().to_numpy()
        return pd.Series(pd.arrays.IntegerArray(filled, gaps))
    return pd.Series(values.to_numpy())


def convert(series: pd.Series, name: str) -> tuple[Column, str]:
    if isinstance(series.dtype, pd.CategoricalDtype):
        return Labels.of_categories(series.array), "factor"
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
            return Labels.of(series.values, declared=False), "factor"
    raise DataError(
        f"The column {name!r} holds values such as {series.dropna().iloc[0]!r}, which are "
        "neither real numbers, dates nor labels."
    )


def as_numbers(series: pd.Series) -> Column:
    dtype = series.dtype
    if dtype in (np.float64, np.int64):
        return series.to_numpy(copy=True)
    if dtype.kind in "iub" and not series.hasnans:
        unsigned = dtype.kind == "u" and dtype.itemsize == 8
        return series.to_numpy(np.uint64 if unsigned else np.int64, copy=True)
    narrow = dtype.kind == "f" and getattr(dtype, "itemsize", 8) == 4
    values = series.to_numpy(np.float32 if narrow else float, copy=True, na_value=np.nan)
    if dtype.kind != "f" and blurred(values).any():
        exact = Labels.of(series)
        if all(text.removeprefix("-").isdecimal() for text in exact.levels):
            return LongIntegers(exact.codes, exact.levels, declared=False)[:]
    return values


def as_days(dates: Any) -> Array:
    days = (pd.to_datetime(dates, utc=True) - EPOCH) / DAY
    return days.to_numpy(float, copy=True, na_value=np.nan)


def as_dates(days: Array) -> pd.DatetimeIndex:
    return pd.to_datetime(np.round(days * 86400).astype("datetime64[s]"))


def missing(column: Column) -> Array:
    return column.codes < 0 if isinstance(column, Labels) else np.isnan(column)


def widened(values: Any) -> Any:
    return values.astype(float) if getattr(values, "dtype", None) == np.float32 else values
