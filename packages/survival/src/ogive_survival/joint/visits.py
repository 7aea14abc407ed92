"""A long frame as each subject's visits in order, and the spells between changes of covariates."""

import functools
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from ogive.arrays import Array
from ogive.data import Labels, Rows
from ogive.errors import DataError, counted
from ogive.families import Intervals
from ogive.formulas import quoted

ROUNDING = 1e-6
"""A visit on the last day may seem later than it by this share, if either was stored as float32."""


class Spells(NamedTuple):
    """Stretches of time at risk, by subject and in order."""

    row: Array
    """The row whose covariates hold."""
    entry: Array
    stop: Array
    event: Array


@dataclass(frozen=True, eq=False)
class Visits:
    rows: Rows
    subject: str
    time: str
    carried: Sequence[str]
    """The covariates of the hazard. Their values at a visit hold until the next visit."""

    @functools.cached_property
    def codes(self) -> Array:
        """The number of each row's subject."""
        return self.rows.ranks(self.subject)

    @functools.cached_property
    def times(self) -> Array:
        return self.rows.numbers(quoted(self.time))

    @functools.cached_property
    def order(self) -> Array:
        return np.lexsort((self.times, self.codes))

    @functools.cached_property
    def first(self) -> Array:
        """Which of the ordered rows are a subject's first."""
        return self.changes(self.codes)

    @property
    def last(self) -> Array:
        """Each subject's last row."""
        return self.order[np.roll(self.first, -1)]

    @functools.cached_property
    def count(self) -> int:
        return int(self.first.sum())

    def holding(self, times: Array) -> Array:
        """The row whose covariates hold, by subject and time."""
        starts = np.flatnonzero(self.first)
        passed = np.add.reduceat(self.times[self.order, None] <= times, starts, dtype=int)
        return self.order[starts[:, None] + np.maximum(passed - 1, 0)]

    def changes(self, column: Array | Labels) -> Array:
        """Which of the ordered rows differ from the one before."""
        values = (column.codes if isinstance(column, Labels) else column)[self.order]
        return np.append(True, values[1:] != values[:-1])[: len(values)]

    def spells(self, followed: Intervals) -> Spells:
        """`followed` is the response, in every row."""
        begins = self.first.copy()
        for name in self.carried:
            begins |= self.changes(self.rows.columns[name])
        row, first = self.order[begins], self.first[begins]
        entry = np.where(first, -np.inf, self.times[row])
        stop = np.where(np.roll(first, -1), np.inf, np.roll(entry, -1))
        entry, stop = np.maximum(entry, followed.entry[row]), np.minimum(stop, followed.lower[row])
        event = followed.exact[row] & (stop == followed.lower[row])
        at_risk = stop > entry
        return Spells(*(column[at_risk] for column in (row, entry, stop, event.astype(float))))

    def check_covariates(self) -> None:
        tied = ~self.first & ~self.changes(self.times)
        for name in self.carried:
            self.refuse(
                tied & self.changes(self.rows.columns[name]),
                f"{name} enters the hazard, so it must have one value at a time",
                f"Give such rows the same {name}, or different values of {self.time}.",
                {self.time: self.times},
            )

    def check_response(self, response: str, followed: Intervals) -> None:
        for meaning, column in zip(("time", "event", "start"), followed, strict=True):
            self.refuse(
                ~self.first & self.changes(column),
                f"The {meaning} in {response} must be the same in all rows of a subject",
                "Repeat each subject's whole follow-up in its rows, and give subjects distinct "
                "labels. A covariate that changes needs no start-stop rows here.",
            )
        self.refuse(
            (self.times > followed.lower + ROUNDING * np.abs(followed.lower))[self.order],
            "A visit must not come after the subject's event or censoring",
            f"Drop those visits, or put {self.time} on the same scale as {response}.",
            {self.time: self.times, "the follow-up ends": followed.lower},
        )

    def refuse(
        self, wrong: Array, rule: str, advice: str, shown: dict[str, Array] | None = None
    ) -> None:
        """`wrong` marks ordered rows."""
        if not wrong.any():
            return
        rows, labels = self.order[wrong], self.rows.labels(quoted(self.subject))
        where = " and ".join(f"{name} at {at[rows[0]]:g}" for name, at in (shown or {}).items())
        raise DataError(
            f"{rule}. That fails for {counted(len(np.unique(self.codes[rows])), 'subject')}, first "
            f"{self.subject} {labels.levels[labels.codes[rows[0]]]}{where and ', with '}{where}. "
            + advice
        )
