"""Reads the rows to fit: those that are complete and have a positive weight."""

from collections import Counter
from collections.abc import Container, Sequence
from typing import Any

import pandas as pd

from ogive.arrays import Array
from ogive.data import (
    Labels,
    Rows,
    Scope,
    Source,
    Table,
    lookalikes,
)
from ogive.errors import DataError, DataWarning, counted, listing, unknown, warn
from ogive.formulas import as_call, names_in
from ogive.registry import installed


def read_rows(
    table: Table | Source,
    scope: Scope,
    variables: Sequence[str],
    weights: Any,
    optional: Container[str],
) -> tuple[Rows, pd.Index, int]:
    """The rows, their index, and how many were incomplete."""
    names = dict.fromkeys(name for variable in variables for name in names_in(variable))
    for name in names:
        if name not in table and not scope.knows(name):
            raise DataError(unknown("column", name, table.keys))
    columns = [name for name in names if name in table]
    if isinstance(table, Source):
        read = installed().find("reader", "partitions")
        rows, index, incomplete = read(table, scope, variables, columns, weights, optional)
    else:
        rows, used, incomplete = usable(table, scope, columns, weights, optional)
        if rows.count == 0:
            raise no_rows(len(used), gaps_in(table, columns))
        index = table.index if used.all() else table.index[used]
    warn_of_lookalikes(rows, variables)
    return rows, index, incomplete


def usable(
    table: Table, scope: Scope, columns: list[str], weights: Any, optional: Container[str]
) -> tuple[Rows, Array, int]:
    """The rows, a mask of which those are, and how many were incomplete."""
    rows, used = Rows.read(table, scope, columns, weights, optional)
    incomplete = len(used) - rows.count
    if rows.weights is not None and not rows.weights.all():
        used[used] = rows.weights > 0
        rows = rows.take(rows.weights > 0)
    if rows.count < len(used):
        for name, column in rows.columns.items():
            if isinstance(column, Labels) and (numbers := column.under_units()) is not None:
                rows.columns[name], scope.kinds[name] = numbers, "number"
    return rows, used, incomplete


def warn_of_lookalikes(rows: Rows, variables: Sequence[str]) -> None:
    """Case may be meant, as in AA and Aa. Declared categories say so, and so does levels=."""
    listed = [v for v in variables if (call := as_call(v)) and "levels" in call.options]
    for name, column in rows.columns.items():
        if not isinstance(column, Labels) or column.declared or not lookalikes(column.levels):
            continue
        pairs = [f"{first!r} and {second!r}" for first, second in lookalikes(column.used())]
        if pairs and name not in rows.scope.columns(*listed):
            warn(
                f"The column {name!r} has levels that look alike, and are kept apart: "
                f"{listing(pairs)}. Spell them alike, or make the column a pd.Categorical if they "
                "are meant to differ.",
                DataWarning,
            )


def gaps_in(table: Table, columns: list[str]) -> Counter[str]:
    return Counter({name: int(table.series(name).isna().sum()) for name in columns})


def no_rows(given: int, gaps: dict[str, int]) -> DataError:
    named = [f"{name} in {counted(count)}" for name, count in gaps.items() if count]
    return DataError(
        f"No rows to fit: of {counted(given)}, none is complete with a positive weight. "
        + (f"Values are missing from {listing(named)}." if named else "")
    )
