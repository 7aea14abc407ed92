"""Reads the rows to fit: those that are complete and have a positive weight."""

from collections import Counter
from collections.abc import Container, Sequence
from typing import Any

import pandas as pd

from ogive.arrays import Array
from ogive.data import (
    Excerpt,
    Labels,
    Rows,
    Scope,
    Source,
    Table,
    in_one_partition,
    lookalikes,
    needs_all_rows,
)
from ogive.errors import DataError, DataWarning, counted, listing, unknown, warn
from ogive.formulas import as_call, names_in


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
        rows, index, incomplete = read_partitions(
            table, scope, variables, columns, weights, optional
        )
    else:
        rows, used, incomplete = usable(table, scope, columns, weights, optional)
        if rows.count == 0:
            raise no_rows(len(used), gaps_in(table, columns))
        index = table.index if used.all() else table.index[used]
    warn_of_lookalikes(rows, variables)
    return rows, index, incomplete


def read_partitions(
    source: Source,
    scope: Scope,
    variables: Sequence[str],
    columns: list[str],
    weights: Any,
    optional: Container[str],
) -> tuple[Rows, pd.Index, int]:
    if not isinstance(weights, str | None):
        raise needs_all_rows("An array of weights, unlike a column's name, is matched by position")
    if weights is not None and weights not in source:
        raise DataError(unknown("column", weights, source.keys))

    def read(frame: pd.DataFrame) -> list[tuple[Rows, Array, int]]:
        return [usable(Table(frame), Scope(), columns, weights, optional)]

    def count(piece: tuple[Rows, Array, int]) -> tuple[int, int, int, Counter[tuple[str, str]]]:
        rows, used, incomplete = piece
        kinds = Counter(rows.scope.kinds.items() if rows.count else ())
        return len(used), rows.count, incomplete, kinds

    tables = source.tables(
        columns if weights is None or weights in columns else [*columns, weights]
    )
    pieces = tables.expand(read)
    with in_one_partition():
        given, used, incomplete, kinds = pieces.total(count) or (0, 0, 0, ())
    if used == 0:
        raise no_rows(given, tables.total(lambda frame: gaps_in(Table(frame), columns)) or {})
    for name, kind in kinds:
        if scope.kinds.setdefault(name, kind) != kind:
            raise DataError(
                f"The column {name!r} holds a {scope.kinds[name]} in one partition and a {kind} "
                "in another. Give it one type."
            )
    filled = pieces.expand(lambda piece: piece[:1] if piece[0].count else [])
    rows = Excerpt.of(filled, used, scope, variables)
    return rows, pd.RangeIndex(rows.count), incomplete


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
