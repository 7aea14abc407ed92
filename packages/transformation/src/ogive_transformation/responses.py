"""The training responses as single numbers, from which a polynomial is chosen."""

import functools
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from scipy import special

from ogive.arrays import Array
from ogive.data import Rows, is_interval
from ogive.families import Intervals, Support
from ogive.formulas import as_call

LEVELS = (0.1, 0.5, 0.9)
"""Of the ends and the middle. A tenth of the data on each side settles the slope of a tail, and no
outlier moves an end."""
OUTLIERS, OUTER_LEVEL = 2.5, 0.015
"""So many rows, and at least this share, lie beyond the quantiles that show a tail's shape."""


class Points(NamedTuple):
    """A value for each row that tells something. `ended` is false where the truth lies above it."""

    values: Array
    ended: Array
    weights: Array | None


@dataclass(frozen=True)
class Responses:
    """Those of the training rows, which may lie in partitions."""

    left: str
    rows: Rows
    support: Support
    bounds: Sequence[float | None]
    """Where the family is censored or truncated."""

    @property
    def are_times(self) -> bool:
        call = as_call(self.left)
        return call is not None and call.function == "Surv" and not self.support.discrete

    @functools.cached_property
    def points(self) -> Points:
        rows = self.rows
        if is_interval(self.left):
            intervals = Intervals(*rows.matrix(self.left))
            values, ended = intervals.points(self.support), intervals.upper < np.inf
            values = np.ceil(values) if self.support.discrete else values
        else:
            values = rows.numbers(self.left)
            ended = np.ones(len(values), dtype=bool)
        lower, upper = self.bounds
        if lower is not None or upper is not None:
            values = np.clip(values, lower, upper)
        # A time of zero that is censored says nothing. Other misfits are reported by the frame.
        kept = self.support.contains(values) & (ended | (values != 0) | (not self.are_times))
        if kept.all():
            return Points(values, ended, rows.weights)
        weights = None if rows.weights is None else rows.weights[kept]
        return Points(values[kept], ended[kept], weights)

    @functools.cached_property
    def any_ended(self) -> bool:
        return bool(self.points.ended.any())

    @functools.cached_property
    def distinct(self) -> Array:
        """The values that have ended, or else all."""
        return np.unique(self.points.values[self.points.ended | (not self.any_ended)])

    @functools.cached_property
    def deciles(self) -> Array:
        return self.quantiles()

    @functools.cached_property
    def positive(self) -> bool:
        """Whether all are, and neither a count nor a bound says that zero is possible."""
        least = self.points.values.min() if self.bounds[0] is None else self.bounds[0]
        return bool(least > 0 and not self.support.discrete)

    @functools.cached_property
    def tail_score(self) -> float:
        """The normal score of the outermost quantiles that a few outliers do not reach."""
        return -float(special.ndtri(np.clip(OUTLIERS / self.rows.size[1], OUTER_LEVEL, 0.2)))

    @functools.cached_property
    def tails(self) -> Array:
        """The five quantiles that are equidistant in normal data, out to the `tail_score`."""
        return self.quantiles(levels=special.ndtr(np.linspace(-1, 1, 5) * self.tail_score))

    def quantiles(self, above: float = -np.inf, levels: Iterable[float] = LEVELS) -> Array:
        """Of the values that have ended, or else of all."""
        left, support, bounds, every = self.left, self.support, self.bounds, not self.any_ended

        def chosen(rows: Rows) -> tuple[Array, Array | None]:
            values, ended, weights = Responses(left, rows, support, bounds).points
            kept = (values > above) & (ended | every)
            return values[kept], None if weights is None else weights[kept]

        return self.rows.quantiles(chosen, [level - 1e-9 for level in levels])
