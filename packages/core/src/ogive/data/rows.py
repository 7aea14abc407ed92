"""Complete rows of clean columns, on which terms evaluate their variables."""

import dataclasses
from collections.abc import Callable, Container, Iterable, Sequence
from dataclasses import dataclass, field
from typing import Any, ClassVar, TypeAlias

import numpy as np
import pandas as pd

from ogive.arrays import Array
from ogive.data.evaluate import Evaluator
from ogive.data.labels import Labels, Levels
from ogive.data.partitions import Combine, InMemory, Partitions, add
from ogive.data.responses import RESPONSES, calls
from ogive.data.scope import Scope
from ogive.data.table import Column, Table, convert, missing, widened
from ogive.errors import DataError, counted, listing
from ogive.formulas import label_of
from ogive.parallel import chunks

Weighted: TypeAlias = tuple[Array, Array | None]
"""Values and their weights."""


@dataclass(frozen=True)
class Extent:
    lower: float
    upper: float
    mean: float
    weight: float

    def __add__(self, other: "Extent") -> "Extent":
        weight = self.weight + other.weight
        mean = self.mean + (other.mean - self.mean) * other.weight / weight
        return Extent(min(self.lower, other.lower), max(self.upper, other.upper), mean, weight)


@dataclass(eq=False)
class Rows:
    """A variable is an expression in the columns, such as "age" or "log(dose)"."""

    scope: Scope
    columns: dict[str, Column]
    count: int
    weights: Array | None = None
    values: dict[str, Column] = field(default_factory=dict)
    """The variables that have been evaluated."""

    @classmethod
    def read(
        cls,
        table: Table,
        scope: Scope,
        names: Iterable[str],
        weights: Any = None,
        optional: Container[str] = (),
    ) -> tuple["Rows", Array]:
        """The rows that are complete in the named columns, and a mask of which those are.

        A value may be missing from an `optional` column.
        """
        columns = {}
        for name in names:
            columns[name], kind = table.read(name, scope.kinds.get(name), scope.levels(name))
            scope.kinds.setdefault(name, kind)
        rows = cls(scope, columns, len(table.index), read_weights(table, weights))
        complete = np.ones(rows.count, dtype=bool)
        for name, column in columns.items():
            if name not in optional:
                complete &= ~missing(column)
        if rows.weights is not None:
            complete &= ~np.isnan(rows.weights)
        return (rows if complete.all() else rows.take(complete)), complete

    def take(self, rows: slice | Array) -> "Rows":
        return Rows(
            self.scope,
            {name: column[rows] for name, column in self.columns.items()},
            len(np.empty(self.count, dtype=bool)[rows]),
            None if self.weights is None else self.weights[rows],
            {variable: column[rows] for variable, column in self.values.items()},
        )

    def split(self, length: int = 0, unit: str | None = None) -> list["Rows"]:
        """Into `chunks`, which keep together the rows that share a value of the column `unit`."""
        pieces = chunks(self.count, length)
        if unit is None or len(pieces) == 1:
            return [self.take(rows) for rows in pieces]
        codes = self.ranks(unit)
        chunk = codes * len(pieces) // (codes.max() + 1)
        return [self.take(chunk == number) for number in np.unique(chunk)]

    def ranks(self, name: str) -> Array:
        """The position of each row's value among the sorted distinct values of a column."""
        column = self.columns[name]
        values = column.codes if isinstance(column, Labels) else column
        return np.unique(values, return_inverse=True)[1]

    def patterns(self, names: Iterable[str]) -> Array:
        """Like `ranks`, for the combinations of several columns. The first varies slowest."""
        codes = np.zeros(self.count, dtype=np.int64)
        for name in names:
            if codes.max(initial=0) + 1 < self.count:
                codes = np.unique(codes * self.count + self.ranks(name), return_inverse=True)[1]
        return codes

    def weighted(self, weights: Array) -> "Rows":
        """Those with a positive entry in `weights`, which become their weights."""
        return dataclasses.replace(self, weights=weights).take(weights > 0)

    def assign(self, **columns: Column) -> "Rows":
        """The same rows with other values in some columns, such as the nodes of a time grid."""
        return dataclasses.replace(self, columns=self.columns | columns, values={})

    def present(self, variable: str) -> Array:
        """Which rows have a value in each column of a variable."""
        # The rows of an effect's grid have values for their variables, and no columns.
        names = self.scope.columns(variable) if self.columns else []
        gaps = [missing(self.columns[name]) for name in names]
        return ~np.any([np.zeros(self.count, dtype=bool), *gaps], axis=0)

    def frequencies(self) -> Array:
        return np.ones(self.count) if self.weights is None else self.weights

    def value(self, variable: str) -> Column:
        if variable not in self.values:
            evaluator = Evaluator(self.scope, self.columns, self.weights, self.values)
            self.values[variable] = self.checked(variable, evaluator.evaluate(variable))
        return self.values[variable]

    def checked(self, variable: str, value: Any) -> Column:
        if not isinstance(value, Labels):
            if np.isscalar(value) and not isinstance(value, str):
                value = np.full(self.count, value, dtype=float)
            elif not self.scope.columns(variable):
                raise DataError(f"{variable} is not a column of the data. Add it as one.")
            self.check_finite(variable, value)
            value = widened(value)
        if len(value) != self.count:
            raise DataError(f"{variable} gives {len(value)} values for {counted(self.count)}.")
        return value

    def check_finite(self, variable: str, values: Array) -> None:
        if np.isfinite(values).all() or calls(variable, *RESPONSES):
            return
        wrong = np.nonzero(~np.isfinite(values))
        inputs = [
            f"{name} = {column[wrong[0][0]]:g}"
            for name in self.scope.columns(variable)
            if not isinstance(column := self.columns[name], Labels)
        ]
        raise DataError(
            f"{label_of(variable)} is infinite or undefined in {counted(len(set(wrong[0])))}, "
            f"first where {listing(inputs)}. Correct those values, or set them to missing."
        )

    def matrix(self, variable: str) -> Array:
        """A numeric variable of one column or several, with shape (columns, rows)."""
        value = self.value(variable)
        if isinstance(value, Labels):
            value = self.checked(variable, value.numbers(variable))
        return np.array(np.asarray(value).T, float, copy=None, ndmin=2)

    def numbers(self, variable: str) -> Array:
        columns = self.matrix(variable)
        if len(columns) != 1:
            raise DataError(f"{variable} has {len(columns)} columns, where one is needed.")
        return columns[0]

    def labels(self, variable: str) -> Labels:
        value = self.value(variable)
        return value if isinstance(value, Labels) else Labels.of_variable(value, label_of(variable))

    def is_categorical(self, variable: str) -> bool:
        """Whether it is a factor, a boolean column or a condition."""
        value = self.value(variable)
        if isinstance(value, Labels) or value.dtype == bool:
            return True
        return self.scope.kinds.get(label_of(variable)) == "boolean"

    def codes(self, variable: str, levels: Sequence[str]) -> Array:
        """The position of each row's label among `levels`."""
        column = self.labels(variable)
        codes = Levels(levels).positions(column)
        if (codes < 0).any():
            unseen = column.levels[column.codes[codes.argmin()]]
            raise DataError(
                f"{label_of(variable)} has the level {unseen!r}, which did not occur in training. "
                f"Drop such rows, or use one of: {listing(levels)}."
            )
        return codes

    # Of all the data. For data in partitions a subclass holds a few rows, and answers for all.

    is_excerpt: ClassVar[bool] = False

    @property
    def size(self) -> tuple[int, float]:
        """The number of rows, and the sum of their weights."""
        return self.count, float(self.count if self.weights is None else self.weights.sum())

    def total(self, function: Callable[["Rows"], Any], combine: Combine = add) -> Any:
        """The function of all rows, given how to combine its results for two sets of them."""
        return function(self)

    def pieces(self, length: int = 0, unit: str | None = None) -> Partitions["Rows"]:
        """As `split` makes them."""
        return InMemory(self.split(length, unit))

    def changed(self, function: Callable[["Rows"], "Rows"]) -> "Rows":
        """By a function that drops or weights each row by itself."""
        return function(self)

    def extent(self, variable: str) -> Extent:
        values = self.numbers(variable)
        mean, weight = np.average(values, weights=self.weights, returned=True)
        return Extent(float(values.min()), float(values.max()), float(mean), float(weight))

    def by_level(self, name: str, labels: Callable[["Rows"], Labels]) -> "Rows":
        """Rows in which each level of the named `labels` has its total weight."""
        return self

    def condensed(self, variable: str) -> "Rows":
        """Rows in which a variable's values have their total weights, unless those are too many."""
        return self

    def quantiles(self, function: Callable[["Rows"], Weighted], levels: Sequence[float]) -> Array:
        """Of the function's values: the least that have these shares of the weight at or below."""
        values, weights = function(self)
        if weights is None:  # one sort is several times faster than a selection for each level
            return np.sort(values)[
                np.ceil(np.multiply(levels, len(values))).astype(int).clip(1) - 1
            ]
        return np.quantile(values, levels, weights=weights, method="inverted_cdf")


def read_weights(table: Table, weights: Any) -> Array | None:
    if weights is None:
        return None
    if isinstance(weights, str):
        name, column = f"The weights {weights!r}", table.read(weights)[0]
    else:
        name, column = "The weights", convert(aligned(weights, table.index), "weights")[0]
    if isinstance(column, Labels):
        column = np.where(missing(column), np.nan, column.numbers("weights"))
    wrong = (column < 0) | np.isinf(column)
    if wrong.any():
        raise DataError(
            f"{name} must be finite and not negative, but {counted(wrong.sum())} are, "
            f"the first being {column[wrong.argmax()]:g}. Correct or drop those rows."
        )
    return column.astype(float)


def aligned(weights: Any, index: pd.Index, name: str = "weights") -> pd.Series:
    if np.ndim(weights) != 1 or len(weights) != len(index):
        raise DataError(
            f"{name} must be a column name or one number for each of the {counted(len(index))}, "
            f"not something of shape {np.shape(weights)}."
        )
    if not isinstance(weights, pd.Series):
        return pd.Series(np.asarray(weights))
    reordered = index.is_unique and not weights.index.equals(index)
    if reordered and index.isin(weights.index).all():
        raise DataError(
            f"The index of the {name} is in another order than that of the data. Make them a "
            f"column to match by label, or pass {name}.to_numpy() to match by position."
        )
    return weights
