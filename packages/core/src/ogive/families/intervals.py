"""The likelihood of a response that is known to lie in an interval, perhaps after delayed entry."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple, Protocol

import numpy as np

from ogive.arrays import Array
from ogive.families.differences import differentiate
from ogive.families.distribution import Distribution
from ogive.families.numerics.nodes import pick
from ogive.families.parts import Data, Derivatives, RowLikelihood
from ogive.families.pieces import Piece, assemble, observed_on
from ogive.families.support import Support


class Intervals(NamedTuple):
    """What `Surv` and `Interval` say: lower < Y <= upper, given that Y > entry.

    Equal ends are an exact value. An open end, and the entry of a row without one, is infinite.
    """

    lower: Array
    upper: Array
    entry: Array

    @property
    def exact(self) -> Array:
        return self.lower == self.upper

    def open_ends(self, support: Support) -> tuple[Array, Array]:
        """Whether nothing is ruled out below, and whether nothing is above."""
        reaches = np.less if support.mass_at_lower or support.discrete else np.less_equal
        return reaches(self.lower, support.lower), self.upper >= support.upper

    def uninformative(self, support: Support) -> Array:
        below, above = self.open_ends(support)
        return (below | (self.lower == self.entry)) & above & ~self.exact

    def points(self, support: Support) -> Array:
        """One value for each row, for starting values and plots: the middle, or the closed end."""
        below, above = self.open_ends(support)
        first = np.where(below & ~self.exact, self.upper, self.lower)
        return np.where(below & above, np.nan, (first + np.where(above, first, self.upper)) / 2)

    def zscores(self, at: Distribution, position: Array) -> Array:
        """The normal quantile of a point in each row's range of centiles, given entry."""
        with np.errstate(all="ignore"):
            log_mass = np.where(
                self.exact, at.log_mass(self.lower), at.log_between(self.lower, self.upper)
            )
            start = np.where(self.exact, at.family.support.before(self.lower), self.lower)
            tails = at.log_between(self.entry, start), at.logsf(self.upper)
            entered = at.logsf(self.entry)
            return at.zscore_within(
                tails[0] - entered, log_mass - entered, tails[1] - entered, position
            )


class Linked(RowLikelihood, Protocol):
    """What the likelihood of an interval reads of a `Family`: its distribution at predictors."""

    @property
    def unit_free(self) -> list[bool]: ...
    def theta(self, predictors: Sequence[Array]) -> list[Array]: ...
    def distribution(self, theta: Sequence[Array]) -> Distribution: ...
    def where_valid(self, value: Array, theta: Sequence[Array]) -> Array: ...


@dataclass(frozen=True)
class Probability:
    """log P(lower < Y <= upper). The data are the two ends, then the family's known values."""

    family: Linked

    def loglik(self, data: Data, predictors: Sequence[Array]) -> Array:
        lower, upper, *known = data
        theta = self.family.theta(predictors)
        value = self.family.distribution([*theta, *known]).log_between(lower, upper)
        return self.family.where_valid(value, theta)

    def expand(self, data: Data, predictors: Sequence[Array]) -> Derivatives:
        return differentiate(self, data, predictors, self.family.unit_free)

    def on(self, rows: Array, data: Data, predictors: Sequence[Array]) -> list[Piece]:
        return observed_on(rows, self, data, predictors, self.family.unit_free)


@dataclass(frozen=True)
class IntervalLikelihood:
    """The data are the three columns of `Intervals`, then the family's known values."""

    family: Linked

    def loglik(self, data: Data, predictors: Sequence[Array]) -> Array:
        lower, upper, entry, *known = data
        exact, probability = lower == upper, Probability(self.family)
        value = np.zeros(len(lower))
        for rows, sign, function, columns in (
            (exact, 1, self.family, [lower]),
            (~exact, 1, probability, [lower, upper]),
            (entry > -np.inf, -1, probability, [entry, np.full_like(entry, np.inf)]),
        ):
            if rows.any():
                chosen = pick([*columns, *known], rows), pick(predictors, rows)
                value[rows] += sign * function.loglik(*chosen)
        return value

    def expand(self, data: Data, predictors: Sequence[Array]) -> Derivatives:
        lower, upper, entry, *known = data
        exact, late, probability = lower == upper, entry > -np.inf, Probability(self.family)
        if exact.all() and not late.any():
            return self.family.expand([lower, *known], predictors)
        added = observed_on(exact, self.family, [lower, *known], predictors, self.family.unit_free)
        added += probability.on(~exact, [lower, upper, *known], predictors)
        entered = probability.on(late, [entry, np.full_like(entry, np.inf), *known], predictors)
        return assemble(predictors, added, entered)
