"""One distribution per row, with the names and broadcasting of scipy.stats."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from scipy import special

from ogive.arrays import Array
from ogive.errors import OgiveError
from ogive.families.numerics import continuous_rules, discrete_rules
from ogive.families.numerics.nodes import Nodes, averages
from ogive.families.numerics.roots import bisect
from ogive.parallel import FEWEST_ROWS_TO_SPLIT, spread

VALUES_AT_ONCE = 10_000
"""A thread ends its piece before it stops for Ctrl-C, and a value may cost a whole integral."""
FAR_TAIL = 1e-6
"""Beyond this, one minus a probability has lost too many digits for `ppf`."""
TAIL_SLACK = 1e-12
"""Keeps isf(sf(k)) at k in spite of rounding."""


class Distribution:
    """Arguments broadcast against the rows, so `ppf(q[:, None])` is a table of centiles.

    A row whose parameters are NaN gives NaN. `family` is the `Family` whose functions it applies.
    """

    def __init__(self, family: Any, theta: Sequence[ArrayLike]) -> None:
        self.family = family
        self.theta = np.broadcast_arrays(*(np.asarray(value, dtype=float) for value in theta))
        self.shape = self.theta[0].shape
        self.defined = ~np.isnan(self.theta).any(axis=0)

    def __repr__(self) -> str:
        return f"<{self.family.name} distribution of shape {self.shape}>"

    def __len__(self) -> int:
        return len(self.theta[0])

    def __getitem__(self, rows: Any) -> "Distribution":
        return type(self)(self.family, [parameter[rows] for parameter in self.theta])

    def _argument(self, values: ArrayLike) -> Array:
        array = self.family.numbers(values)
        try:
            np.broadcast_shapes(array.shape, self.shape)
        except ValueError:
            raise OgiveError(
                f"Values of shape {array.shape} do not match distributions of shape {self.shape}. "
                "To use each value with every row, pass np.array(values)[:, None]."
            ) from None
        return array

    def _apply(
        self, function: Callable[..., Array], values: list[Array], inside: Any, outside: Any
    ) -> Array:
        """`function(*values, *theta)` where `inside`, and `outside` elsewhere."""
        defined = self.defined & ~np.isnan(values[0]) if values else self.defined
        result = np.where(defined, outside, np.nan)
        inside = np.broadcast_to(inside & defined, result.shape)
        chosen = slice(None) if inside.all() else inside.ravel()
        flat = [np.broadcast_to(a, result.shape).ravel()[chosen] for a in (*values, *self.theta)]
        if count := len(flat[0]):
            pieces = spread(
                lambda first: function(*(a[first : first + VALUES_AT_ONCE] for a in flat)),
                range(0, count, VALUES_AT_ONCE),
                threads=count >= FEWEST_ROWS_TO_SPLIT,
            )
            result.reshape(-1)[chosen] = np.concatenate(list(pieces))
        return result[()]

    def _tail(
        self, function: Callable[..., Array], y: ArrayLike, ends: tuple[float, float]
    ) -> Array:
        y, (lower, upper) = self._argument(y), self.support()
        if self.family.support.discrete:
            y = np.floor(y)
        closed = self.family.support.discrete or self.family.support.mass_at_lower
        below = (y < lower) | (y == -np.inf) if closed else y <= lower
        return self._apply(function, [y], ~below & (y < upper), np.where(below, *ends))

    def support(self) -> tuple[Array | float, Array | float]:
        with np.errstate(all="ignore"):
            return self.family.bounds(*self.theta)

    def logpdf(self, y: ArrayLike) -> Array:
        y, (lower, upper) = self._argument(y), self.support()
        inside = self.family.support.contains(y) & (y >= lower) & (y <= upper)
        return self._apply(self.family.logpdf, [y], inside, -np.inf)

    def pdf(self, y: ArrayLike) -> Array:
        return np.exp(self.logpdf(y))

    logpmf, pmf = logpdf, pdf

    def cdf(self, y: ArrayLike) -> Array:
        return self._tail(self.family.cdf, y, (0.0, 1.0))

    def sf(self, y: ArrayLike) -> Array:
        return self._tail(self.family.sf, y, (1.0, 0.0))

    def logcdf(self, y: ArrayLike) -> Array:
        return self._tail(self.family.logcdf, y, (-np.inf, 0.0))

    def logsf(self, y: ArrayLike) -> Array:
        return self._tail(self.family.logsf, y, (0.0, -np.inf))

    def log_between(self, lower: ArrayLike, upper: ArrayLike) -> Array:
        """log P(lower < Y <= upper), from whichever tail keeps its digits."""
        lower, upper = self._argument(lower), self._argument(upper)
        above, below = self.logsf(lower), self.logcdf(upper)
        nearer, closed = np.minimum(above, below), np.isfinite(lower) & np.isfinite(upper)
        if not closed.any():
            return nearer
        # An infinite argument costs nothing, so each row evaluates only the tail that it needs.
        beyond = np.maximum(
            self.logsf(np.where(closed & (above < below), upper, np.inf)),
            self.logcdf(np.where(closed & (above >= below), lower, -np.inf)),
        )
        with np.errstate(all="ignore"):
            return nearer + np.log(-np.expm1(np.fmin(beyond - nearer, 0)))

    def ppf(self, q: ArrayLike) -> Array:
        q, (lower, upper) = self._argument(np.asarray(q, dtype=float)), self.support()
        if (wrong := (q < 0) | (q > 1)).any():
            raise OgiveError(
                f"A probability lies between 0 and 1, but {q[wrong].flat[0]:g} was given. "
                "The 97th centile is ppf(0.97)."
            )
        return self._apply(self.family.ppf, [q], (q > 0) & (q < 1), np.where(q == 0, lower, upper))

    def isf(self, q: ArrayLike) -> Array:
        """The value exceeded with probability `q`. Unlike `ppf(1 - q)`, it holds for a tiny `q`."""
        q = np.asarray(q, dtype=float)
        far = (q > 0) & (q < FAR_TAIL)
        result = self.ppf(np.where(far, np.nan, np.where((q < 0) | (q > 1), q, 1 - q)))
        return self._far_quantiles(np.log(np.where(far, q, np.nan)), result)

    def inverse_cumulative_hazard(self, total: ArrayLike) -> Array:
        """Like `isf(exp(-total))`, and it holds where that probability would underflow."""
        total = np.asarray(total, dtype=float)
        far = (total > -np.log(FAR_TAIL)) & (total < np.inf)
        result = self.ppf(np.where(far, np.nan, -np.expm1(-total)))
        return self._far_quantiles(np.where(far, -total, np.nan), result)

    def _far_quantiles(self, log_tail: Array, others: Array) -> Array:
        """The least y with logsf(y) <= log_tail, or `others` where that is NaN. It asks only `ppf`
        and `logsf`, so it serves any kind of distribution."""
        if (near := np.isnan(log_tail)).all():
            return others
        shape, whole = np.shape(others), self.family.support.discrete
        start, target = self.ppf(np.where(near, np.nan, 1 - FAR_TAIL)), log_tail * (1 - TAIL_SLACK)

        def is_short(y: Array, rows: Array) -> Array:
            values = np.full(start.size, np.nan)
            values[rows] = y
            return np.ravel(self.logsf(values.reshape(shape)) > target)[rows]

        with np.errstate(all="ignore"):
            stride = np.maximum(start - self.ppf(0.999), 1 if whole else np.spacing(np.abs(start)))
            below, stride = np.ravel(start - whole), stride.ravel()
            bracket = below, np.where(np.isnan(below), np.nan, np.inf)
            far = bisect(
                is_short, bracket, below + stride, whole=whole, stride=8 * stride, growth=8
            )
        return np.where(near, others, far.reshape(shape))[()]

    def median(self) -> Array:
        return self.ppf(0.5)

    def interval(self, confidence: ArrayLike) -> tuple[Array, Array]:
        """The central interval that holds the response with this probability."""
        half = np.asarray(confidence) / 2
        return self.ppf(0.5 - half), self.ppf(0.5 + half)

    def mean(self) -> Array:
        return self._apply(self.family.mean, [], True, np.nan)

    def var(self) -> Array:
        return self._apply(self.family.variance, [], True, np.nan)

    def std(self) -> Array:
        return np.sqrt(self.var())

    def expect(self, function: Callable[[Array], Array]) -> Array:
        """The mean of a smooth `function` of the response, which gets a value for every row."""
        with np.errstate(all="ignore"):
            if self.family.support.discrete:
                return self._expect_of_counts(function)
            masses = self.family.end_masses(*(parameter.ravel() for parameter in self.theta))
            first, last = (mass.reshape(self.shape) for mass in masses)
            total, rest = np.zeros(self.shape), np.maximum(1 - first - last, 0)
            for end, mass in zip(self.support(), (first, last), strict=True):
                total += np.where(mass > 0, mass * function(end + np.zeros(self.shape)), 0)
            rule = continuous_rules.batches(*continuous_rules.WHOLE_RANGE, total.size)
            for levels, weights in rule:
                q = first + np.multiply.outer(levels.ravel(), rest)
                values = function(self.ppf(np.clip(q, np.finfo(float).tiny, np.nextafter(1, 0))))
                total += rest * np.tensordot(weights.ravel(), values, 1)
        return total[()]

    def _expect_of_counts(self, function: Callable[[Array], Array]) -> Array:
        defined, result = np.flatnonzero(self.defined), np.full(self.shape, np.nan)
        theta = [parameter.ravel()[defined] for parameter in self.theta]

        def on_all_rows(nodes: Nodes) -> list[Array]:
            values = np.full((len(nodes.values), result.size), np.nan)
            values[:, defined[nodes.rows]] = nodes.values
            answer = function(values.reshape(-1, *self.shape))
            return [answer.reshape(values.shape)[:, defined[nodes.rows]]]

        if len(defined):
            rules = discrete_rules.rules(
                self.family, theta, discrete_rules.bulk(self.family, theta)
            )
            result.flat[defined] = averages(rules, len(defined), on_all_rows)[0]
        return result[()]

    def rvs(self, size: int | tuple[int, ...] | None = None, random_state: Any = None) -> Array:
        """Random responses. `size` is the result's shape; a number of draws gives (size, rows)."""
        shape = self.shape if size is None else tuple(np.atleast_1d(size))
        if shape[len(shape) - len(self.shape) :] != self.shape and self.shape != (1,):
            shape += self.shape
        width = len(self.family.columns)
        result = np.full((*shape, width) if width else shape, np.nan)
        defined = np.broadcast_to(self.defined, shape)
        theta = [np.broadcast_to(parameter, shape)[defined] for parameter in self.theta]
        with np.errstate(all="ignore"):
            result[defined] = self.family.rvs(np.random.default_rng(random_state), *theta)
        return result[()]

    def zscore(self, y: ArrayLike, position: ArrayLike = 0.5) -> Array:
        """The normal quantile at the same centile as `y`, exact far into either tail.

        A discrete value or a point mass covers a range of centiles, and `position` picks a point in
        that range.
        """
        y, support = self._argument(y), self.family.support
        if not support.discrete and not support.has_masses:
            return normal_quantile(self.logcdf(y), self.logsf(y))
        before = self.logcdf(support.before(y))
        return self.zscore_within(before, self.log_mass(y), self.logsf(y), position)

    @staticmethod
    def zscore_within(below: Array, mass: Array, above: Array, position: ArrayLike) -> Array:
        """For a point within a range, given the log probabilities below, in and above the range."""
        with np.errstate(all="ignore"):
            return normal_quantile(
                np.logaddexp(below, mass + np.log(position)),
                np.logaddexp(above, mass + np.log1p(-np.asarray(position))),
            )

    def log_mass(self, y: ArrayLike) -> Array:
        """log P(Y = y)."""
        y, support = self._argument(y), self.family.support
        if not support.discrete and not support.has_masses:
            return np.full(y.shape, -np.inf)
        return np.where(
            support.discrete | support.on_mass(y, *self.support()), self.logpdf(y), -np.inf
        )

    def hazard(self, y: ArrayLike) -> Array:
        """The density at `y` among those who reach `y`."""
        y = self._argument(y)
        with np.errstate(invalid="ignore"):
            return np.exp(self.logpdf(y) - np.logaddexp(self.logsf(y), self.log_mass(y)))

    def cumulative_hazard(self, y: ArrayLike) -> Array:
        """Minus the log of the probability to exceed `y`."""
        return 0 - self.logsf(y)

    def crps(self, y: ArrayLike) -> Array:
        """The continuous ranked probability score, in the response's units; lower is better."""
        y = self._argument(y)
        return self._apply(self.family.crps, [y, self.cdf(y)], np.isfinite(y), np.inf)


def normal_quantile(log_below: Array, log_above: Array) -> Array:
    nearer = special.ndtri_exp(np.minimum(log_below, log_above))
    return np.where(log_below < log_above, 1, -1) * nearer
