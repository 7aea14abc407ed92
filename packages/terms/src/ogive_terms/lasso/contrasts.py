"""The differences between coefficients that a lasso penalises."""

import functools
from dataclasses import dataclass

import numpy as np

from ogive.arrays import Array


@dataclass(frozen=True, eq=False)
class Contrasts:
    """The matrix D whose rows each take one coefficient from another, with its rows in groups."""

    size: int
    pairs: Array
    """With shape (2, rows). The position `size` stands for zero."""
    sizes: Array
    """How many consecutive rows form each group. Only plain coefficients share one."""

    @functools.cached_property
    def group(self) -> Array:
        return np.repeat(np.arange(len(self.sizes)), self.sizes)

    @functools.cached_property
    def fuses(self) -> bool:
        return bool((self.pairs[1] < self.size).any())

    def __matmul__(self, coefficients: Array) -> Array:
        first, second = np.append(coefficients, 0.0)[self.pairs]
        return first - second

    def gather(self, values: Array) -> Array:
        """D'v."""
        first, second = (np.bincount(side, values, self.size + 1) for side in self.pairs)
        return (first - second)[:-1]

    def gram(self, weights: Array) -> Array:
        """D'WD, with a weight for each row."""
        (first, second), total = self.pairs, np.zeros((self.size, self.size))
        total.flat[:: self.size + 1] = np.bincount(
            self.pairs.ravel(), np.tile(weights, 2), self.size + 1
        )[:-1]
        linked = second < self.size
        total[first[linked], second[linked]] = -weights[linked]
        total[second[linked], first[linked]] = -weights[linked]
        return total

    def lengths(self, values: Array) -> Array:
        """The Euclidean length of each group of values, one for each row."""
        return np.sqrt(np.bincount(self.group, values * values))
