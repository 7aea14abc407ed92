"""Fast quantiles of counts whose probabilities follow a recursion."""

from abc import abstractmethod

import numpy as np

from ogive.arrays import Array
from ogive.families import COUNTS, QUANTILE_SLACK, Family
from ogive.jit import kernel

LONGEST_WALK = 500


class Walked(Family):
    """A count without a closed distribution function, which a compiled loop adds up from zero."""

    support = COUNTS

    @abstractmethod
    def walk(self, level: Array, last: Array, *theta: Array) -> tuple[Array, Array]:
        """The k at which the total reaches `level`, or else `last`; and the total there."""

    def cdf(self, y: Array, *theta: Array) -> Array:
        return np.minimum(self.walk(np.ones_like(y), np.array(y), *theta)[1], 1)

    def ppf(self, q: Array, *theta: Array) -> Array:
        return self.walk(q * (1 - QUANTILE_SLACK), np.full_like(q, np.inf), *theta)[0]


class Panjer(Family):
    """Panjer's class, in which P(k) = (a + b / k) P(k - 1)."""

    support = COUNTS

    @abstractmethod
    def recursion(self, *theta: Array) -> tuple[Array, Array, Array]:
        """P(0), a and b."""

    def ppf(self, q: Array, *theta: Array) -> Array:
        result = walk_up(q * (1 - QUANTILE_SLACK), *map(np.array, self.recursion(*theta)))
        far = np.isnan(result)
        if far.any():
            result[far] = super().ppf(q[far], *(parameter[far] for parameter in theta))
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
