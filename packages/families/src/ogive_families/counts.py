"""Fast quantiles of the counts for which P(k) = (a + b / k) P(k - 1): Panjer's class."""

from abc import abstractmethod

import numpy as np

from ogive.arrays import Array
from ogive.families import COUNTS, QUANTILE_SLACK, Family
from ogive.jit import kernel

LONGEST_WALK = 500


class Panjer(Family):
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
