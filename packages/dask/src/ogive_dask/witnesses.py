"""Picks, from pieces of rows, the few that show which values occur, and joins them."""

import itertools
from collections.abc import Iterator, Sequence

import numpy as np
import pandas as pd

from ogive.arrays import Array
from ogive.data import Column, Labels, Rows

FEW_VALUES = 256
MOST_LEVELS = 10_000


def witnesses(rows: Rows, variables: Sequence[str]) -> Rows:
    """For each variable and column, a row with each of its extremes; or with each of its values,
    if those are few."""
    values = {id(v): v for v in (*rows.columns.values(), *map(rows.value, variables))}
    return rows.take(np.unique(np.concatenate([*itertools.chain(*map(notable, values.values()))])))


def notable(value: Column) -> Iterator[Array]:
    if isinstance(value, Labels):
        yield one_of_each(value.codes)[:MOST_LEVELS]
        return
    for column in np.atleast_2d(value.T):
        if len(pd.unique(column[: 4 * FEW_VALUES])) <= FEW_VALUES:
            codes, distinct = pd.factorize(column, use_na_sentinel=False)
            if len(distinct) <= FEW_VALUES:
                yield one_of_each(codes)
                continue
        yield np.array([column.argmin(), column.argmax()])
        if not (finite := np.isfinite(column)).all():
            yield np.flatnonzero(finite)[[column[finite].argmin(), column[finite].argmax()]]


def one_of_each(codes: Array) -> Array:
    """The position of a row for each code, from -1 on, that occurs."""
    positions = np.full(codes.max() + 2, -1)
    positions[codes] = np.arange(len(codes))
    return positions[positions >= 0]


def is_number(value: Column) -> bool:
    return not isinstance(value, Labels) and value.ndim == 1


def packed(rows: Rows) -> Rows:
    """Without evaluated variables, or any text but their own."""
    columns = dict(rows.columns)
    for name, column in columns.items():
        if isinstance(column, Labels) and not column.declared:
            used = np.unique(column.codes[column.codes >= 0])
            codes = np.where(column.codes < 0, -1, used.searchsorted(column.codes))
            levels = tuple(column.levels[code] for code in used)
            columns[name] = Labels(codes.astype(np.int32), levels, declared=False)
    return Rows(rows.scope, columns, rows.count, rows.weights)


def joined(pieces: Sequence[Rows]) -> Rows:
    first = pieces[0]
    return Rows(
        first.scope,
        {name: end_to_end([rows.columns[name] for rows in pieces]) for name in first.columns},
        sum(rows.count for rows in pieces),
        None if first.weights is None else np.concatenate([rows.frequencies() for rows in pieces]),
    )


def end_to_end(columns: Sequence[Column]) -> Column:
    if any(isinstance(column, Labels) for column in columns):
        return Labels.joined([c if isinstance(c, Labels) else Labels.of(c) for c in columns])
    return np.concatenate([np.asarray(column) for column in columns])
