"""The rows that a result is asked about."""

import operator
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from ogive.arrays import Array
from ogive.data import Labels, Rows, Table, open_ended
from ogive.errors import DataError, DataWarning, ExtrapolationWarning, counted, listing, warn
from ogive.formulas import only_in
from ogive.models import Model, not_estimable
from ogive.parallel import serial_blas, spread
from ogive.results.data_values import shown_rows

ENTRIES_AT_ONCE = 500_000


def pieces(positions: Array, entries_per_row: int) -> list[Array]:
    length = max(ENTRIES_AT_ONCE // entries_per_row, 1)
    return [positions[first : first + length] for first in range(0, len(positions), length)]


@dataclass(frozen=True, eq=False)
class Request:
    rows: Rows
    """Those that are complete, and whose prediction the training rows determine."""
    index: pd.Index
    complete: Array

    @classmethod
    def read(
        cls,
        model: Model,
        data: Any,
        also: Sequence[str] = (),
        weights: str | None = None,
        further: Sequence[str] = (),
    ) -> "Request":
        """Read the columns that the predictors need, and those of the variables in `also`.

        `further` variables are read but not evaluated, since they may have missing values.
        """
        table, variables = Table(data), [*model.covariates, *also]
        weights = weights if weights in table.keys else None
        absent = model.precision if model.precision not in table else None
        if absent and absent not in model.scope.columns(*model.covariates):
            table.add(absent, pd.Series(1.0, table.index))
        columns = model.scope.columns(*variables, *model.partition)
        optional = {*(open_ended(variables) if also else ()), *only_in(model.partition, variables)}
        columns += model.scope.columns(*further)
        optional.update(model.family.optional)
        if lacking := [name for name in columns if name not in table]:
            raise DataError(
                f"The data lacks the column {listing(map(repr, lacking))}, which the model needs. "
                f"It has: {listing(table.keys, 30) or 'none'}."
            )
        rows, complete = Rows.read(table, model.scope, columns, weights, optional)
        if rows.count:
            for variable in variables:
                rows.value(variable)
            warn_of_new_levels(model, table, rows)
            warn_if_far_outside(model, rows)
            if model.null_spaces and not (known := determined(model, rows)).all():
                complete[complete], rows = known, rows.take(known)
        return cls(rows, table.index, complete)

    def numbers(self, variables: Sequence[str]) -> list[Array]:
        return [self.map(operator.methodcaller("matrix", variable), 1)[0] for variable in variables]

    def map(self, function: Callable[[Rows], Array], width: int, size: int = 1) -> Array:
        """Stack `function(chunk)`, of shape (width, rows), with NaN for the incomplete rows.

        `size` is the number of entries per row that the function holds at once.
        """
        rows, length = self.rows, max(ENTRIES_AT_ONCE // size, 1)
        if rows.count == 0:
            return np.full((width, len(self.complete)), np.nan)
        if size == 1:
            values = np.concatenate(list(spread(function, rows.split())), axis=1)
        else:
            pieces = [rows.take(slice(n, n + length)) for n in range(0, rows.count, length)]
            with serial_blas:
                values = np.concatenate(list(spread(function, pieces)), axis=1)
        return self.fill(values)

    def by_unit(self, unit: str) -> "Request":
        """One row for each value of the column `unit`, in the order of `Rows.ranks`."""
        rows = self.rows.take(np.unique(self.rows.ranks(unit), return_index=True)[1])
        column = rows.columns[unit]
        labels = np.array(column.levels)[column.codes] if isinstance(column, Labels) else column
        return Request(rows, pd.Index(labels, name=unit), np.ones(rows.count, dtype=bool))

    def fill(self, values: Array) -> Array:
        """Columns for the complete rows, with NaN put in for the others."""
        if self.rows.count == len(self.complete):
            return values
        filled = np.full((len(values), len(self.complete)), np.nan)
        filled[:, self.complete] = values
        return filled


def warn_if_far_outside(model: Model, rows: Rows) -> None:
    terms = dict.fromkeys(s.term for s in model.summands if not model.runs(*s.term.variables))
    far = {t.label: mask for t in terms if (mask := t.far_outside(rows)) is not None and mask.any()}
    if far:
        count = np.any(list(far.values()), axis=0).sum()
        warn(
            f"{counted(count)} of {rows.count:,} lie far outside the training range of "
            f"{listing(far)}. The effect there is an extrapolation.",
            ExtrapolationWarning,
        )


def determined(model: Model, rows: Rows) -> Array:
    """Which rows get a prediction, with a warning for each kind that is not estimable."""
    known = np.ones(rows.count, dtype=bool)
    for space in model.null_spaces:
        if not (wrong := not_estimable(model, space, rows) & known).any():
            continue
        terms = [s.term for s in model.summands if s.term.label in space.vectors]
        names = model.scope.columns(*(variable for term in terms for variable in term.variables))
        first = shown_rows(model, rows.take(wrong).take(slice(1)))[names].iloc[0]
        known &= ~(wrong & space.of_cells)
        warn(
            f"The training data cannot determine {space.parameter} in {counted(wrong.sum())} of "
            f"{rows.count:,}, first where {listing(f'{n} = {v}' for n, v in first.items())}. "
            + (
                "It has no such combination, so the prediction is NaN."
                if space.of_cells
                else "Those columns were constant or collinear in it, so the prediction takes the "
                "effect of the aliased ones to be zero."
            ),
            ExtrapolationWarning,
        )
    return known


def warn_of_new_levels(model: Model, table: Table, rows: Rows) -> None:
    """Of those that no term refuses."""
    for message in dict.fromkeys(m for s in model.summands for m in s.term.doubts(rows)):
        warn(message, DataWarning)
    for name in model.lone_factors:
        known = model.scope.levels(name)
        given = Labels.of(table.read(name)[0]).used() if name in table else []
        if others := [level for level in given if known.position(level) < 0]:
            warn(
                f"The column {name!r} has the level {others[0]!r}, but had only "
                f"{known.labels[0]!r} in training. The prediction is that for the latter.",
                ExtrapolationWarning,
            )
