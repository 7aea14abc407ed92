"""What censored and truncated families have in common."""

import math
from abc import abstractmethod
from collections.abc import Sequence
from numbers import Real

import numpy as np

from ogive.arrays import Array
from ogive.data import Rows, refuse
from ogive.errors import OgiveError
from ogive.families.distribution import Distribution
from ogive.families.family import Family
from ogive.families.intervals import Intervals
from ogive.families.modified import Modified
from ogive.families.numerics.continuous_rules import rules
from ogive.families.numerics.nodes import averages, pick
from ogive.families.parts import Data, Part, PredictorBuilder
from ogive.formulas import quoted

Bound = float | str | None


class Bounded(Modified):
    """A base family within limits, each a number or a column. `bounds` gives them by row."""

    def __init__(self, *, base: Family, lower: Bound = None, upper: Bound = None) -> None:
        super().__init__(base=base)
        self.lower, self.upper, self.own_parts = lower, upper, base.own_parts
        self.variables = tuple(f"Limit({quoted(b)})" for b in (lower, upper) if isinstance(b, str))
        self.check_limits()

    def check_limits(self) -> None:
        how, support = type(self).__name__.lower(), self.base.support
        if self.multivariate:
            raise OgiveError(f"The {self.name} family has several columns, and cannot be {how}.")
        if self.lower is None and self.upper is None:
            raise OgiveError(f"{how}() needs lower=, upper= or both.")
        numbers: list[float] = []
        for side, bound, end in (("lower", self.lower, -math.inf), ("upper", self.upper, math.inf)):
            if bound is None or isinstance(bound, str):
                continue
            if not isinstance(bound, Real) or math.isnan(bound):
                raise OgiveError(f"{side} must be a number or a column name, not {bound!r:.40}.")
            if bound == end or self.cuts_nothing(side, bound):
                continue
            whole = not support.discrete or bound % 1 == 0
            if not (support.lower < bound < support.upper and whole):
                raise OgiveError(
                    f"The {self.name} family takes {support}, so it cannot be {how} at "
                    f"{side}={bound:g}. A bound lies strictly inside that range."
                    + " Bounds are kept, so counts without zeros have lower=1."
                    * support.discrete
                )
            numbers.append(float(bound))
        if len(numbers) == 2 and numbers[0] >= numbers[1]:
            raise OgiveError(f"lower={self.lower} must be less than upper={self.upper}.")

    def cuts_nothing(self, side: str, bound: Real) -> bool:
        """Whether a bound on the end of the support may stand, as if there were none."""
        return False

    def limits(self, values: Sequence[Array]) -> list[Array]:
        """The lower and upper limit in each row, from the values that end with the known ones."""
        columns, shape = iter(self.split(values)[1]), np.shape(values[0])
        return [
            next(columns) if isinstance(b, str) else np.full(shape, end if b is None else b, float)
            for b, end in ((self.lower, -np.inf), (self.upper, np.inf))
        ]

    def latent(self, theta: Sequence[Array]) -> Distribution:
        return self.base.distribution(self.split(theta)[0])

    def tempered(self, centre: Sequence[Array], *theta: Array) -> Sequence[Array]:
        own, limits = self.split(theta)
        return *self.base.tempered(self.split(centre)[0], *own), *limits

    def bounds(self, *theta: Array) -> tuple[Array, Array]:
        first, last = self.base.bounds(*self.split(theta)[0])
        lower, upper = self.limits(theta)
        return np.maximum(first, lower), np.minimum(last, upper)

    def check(self, response: tuple[str, ...], y: Array, *known: Array) -> None:
        lower, upper = self.limits([y, *known])
        refuse(lower >= upper, "The lower bound must be less than the upper", lower, upper)
        if self.support.discrete:
            for bound in (lower, upper):
                refuse(bound != np.floor(bound), "The bound of a count must be whole", bound)
        super().check(response, y, *known)

    def parts(self, rows: Rows, data: Data, predictor: PredictorBuilder) -> list[Part]:
        if not self.own_parts:
            return super().parts(rows, data, predictor)
        exact = Intervals(data[0], data[0], np.full(rows.count, -np.inf))
        return self.interval_parts(rows, exact, data[1:], predictor)

    def interval_parts(
        self, rows: Rows, intervals: Intervals, known: Data, predictor: PredictorBuilder
    ) -> list[Part]:
        if not self.own_parts:
            return super().interval_parts(rows, intervals, known, predictor)
        added, *subtracted = (
            self.base.interval_parts(rows, own, self.split(known)[0], predictor)
            for own in self.of_base(intervals, [intervals.lower, *known])
        )
        return [*added, *(part.negated() for parts in subtracted for part in parts)]

    @abstractmethod
    def of_base(self, intervals: Intervals, values: Sequence[Array]) -> list[Intervals]:
        """What the observations say of the base's variable, then any range that they are given."""

    # Whether a moment exists is for the base to say, which may know it exactly.

    def mean(self, *theta: Array) -> Array:
        if self.support.discrete:
            return super().mean(*theta)
        mean, (lower, upper) = self.closed_mean(theta), self.bounds(*theta)
        if len(rows := np.flatnonzero(~np.isfinite(mean))):
            own = pick(theta, rows)
            endless = (np.where(np.isinf(lower), lower, 0) + np.where(np.isinf(upper), upper, 0))[
                rows
            ]
            heavy = (endless != 0) & ~np.isfinite(self.latent(own).mean())
            total = averages(rules(self, own), len(rows), lambda nodes: [nodes.values])[0]
            mean[rows] = np.where(heavy, endless, total)
        return mean

    def variance(self, *theta: Array) -> Array:
        if self.support.discrete:
            return super().variance(*theta)
        mean, (lower, upper) = self.mean(*theta), self.bounds(*theta)
        heavy = np.isinf(upper - lower) & ~np.isfinite(self.latent(theta).var())
        total = averages(
            rules(self, theta), len(mean), lambda nodes: [(nodes.values - mean[nodes.rows]) ** 2]
        )
        return np.where(heavy, np.inf, total[0])

    @abstractmethod
    def closed_mean(self, theta: Sequence[Array]) -> Array:
        """Not finite in the rows that need quadrature."""

    def clipped_mean(self, theta: Sequence[Array]) -> Array:
        """Of the base's variable moved onto the nearest limit; NaN if it has no `excess`."""
        own, (lower, upper) = self.split(theta)[0], self.limits(theta)
        if (above := self.base.excess(lower, *own)) is None:
            return np.full(len(lower), np.nan)
        mean = lower + above
        if np.isinf(lower).any():
            mean = np.where(np.isinf(lower), self.base.mean(*own), mean)
        if self.upper is not None and (beyond := self.base.excess(upper, *own)) is not None:
            mean -= np.where(np.isinf(upper), 0, beyond)
        return mean
