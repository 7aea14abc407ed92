"""Fast quantiles of counts whose probabilities follow a recursion."""

from abc import abstractmethod
from collections.abc import Sequence

import numpy as np
from scipy import special

from ogive.arrays import Array
from ogive.families import COUNTS, QUANTILE_SLACK, Family, pick, search_count
from ogive.jit import kernel

LONGEST_WALK = 500
COUNTS_AT_ONCE = 200_000


class Walked(Family):
    """A count without a closed distribution function, which a compiled loop adds up from zero."""

    support = COUNTS

    @abstractmethod
    def walk(self, level: Array, last: Array, *theta: Array) -> tuple[Array, Array]:
        """The k at which the total reaches `level`, or else `last`; and the total there."""

    def walk_in_stages(self, level: Array, last: Array, theta: Sequence[Array]) -> Array:
        """Ctrl-C is heard only between two calls of a compiled loop."""
        stages = 1 + int(np.fmin(self.mean(*theta).sum() / COUNTS_AT_ONCE, len(level)))
        pieces = np.array_split(np.arange(len(level)), stages)
        return np.hstack(
            [self.walk(level[rows], last[rows], *pick(theta, rows)) for rows in pieces]
        )

    def cdf(self, y: Array, *theta: Array) -> Array:
        return np.minimum(self.walk_in_stages(np.ones_like(y), y, theta)[1], 1)

    def ppf(self, q: Array, *theta: Array) -> Array:
        return self.walk_in_stages(q * (1 - QUANTILE_SLACK), np.full_like(q, np.inf), theta)[0]


class Panjer(Family):
    """Panjer's class, in which P(k) = (a + b / k) P(k - 1)."""

    support = COUNTS

    @abstractmethod
    def recursion(self, *theta: Array) -> tuple[Array, Array, Array]:
        """P(0), a and b."""

    def log_densities(self, values: Array, *theta: Array) -> Array:
        """By the recursion, in the rows whose values follow one another."""
        _, a, b = self.recursion(*theta)
        result = np.vstack([self.logpdf(values[0], *theta), np.log(a + b / values[1:])])
        result = result.cumsum(axis=0)
        if (apart := (np.diff(values, axis=0) != 1).any(axis=0) | np.isnan(result[-1])).any():
            result[:, apart] = super().log_densities(values[:, apart], *pick(theta, apart))
        return result

    def ppf(self, q: Array, *theta: Array) -> Array:
        result = walk_up(q * (1 - QUANTILE_SLACK), *map(np.array, self.recursion(*theta)))
        far = np.isnan(result)
        if far.any():
            q, own = q[far], pick(theta, far)
            # A gamma of the same mean and variance is seldom more than a few counts off.
            mean, variance = self.mean(*own), self.variance(*own)
            guess = special.gammaincinv(mean**2 / variance, q) * variance / mean
            result[far] = search_count(self, q, own, np.floor(np.nan_to_num(guess)))
        return result


@kernel
def walk_up(q: Array, at_zero: Array, a: Array, b: Array) -> Array:
    """Add up probabilities until they reach q. NaN where that takes too long."""
    result = np.empty(len(q))
    for row in range(len(q)):
        k, mass, total = 0, at_zero[row], at_zero[row]
        while total < q[row] and k < LONGEST_WALK and mass > 1e-300:
            k += 1
            mass *= a[row] + b[row] / k
            total += mass
        result[row] = k if total >= q[row] else np.nan
    return result
