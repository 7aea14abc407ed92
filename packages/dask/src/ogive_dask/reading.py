"""Counts the rows to fit in the partitions of any source, and takes their excerpt."""

from collections import Counter
from collections.abc import Container, Sequence
from typing import Any

import pandas as pd

from ogive.arrays import Array
from ogive.data import Rows, Scope, Source, Table, needs_all_rows
from ogive.errors import DataError, unknown
from ogive.models import gaps_in, no_rows, usable
from ogive_dask.excerpt import Excerpt, in_one_partition


def read_partitions(
    source: Source,
    scope: Scope,
    variables: Sequence[str],
    columns: list[str],
    weights: Any,
    optional: Container[str],
) -> tuple[Rows, pd.Index, int]:
    """The excerpt, its index, and how many rows were incomplete."""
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
