"""Precision weights for the families whose standard deviation is proportional to `sigma`."""

import numpy as np

from ogive.arrays import Array
from ogive.families import Family


class DividesSigma(Family):
    """The mean must not depend on `sigma`."""

    def with_precision(
        self, precision: Array, mu: Array, sigma: Array, *shape: Array
    ) -> tuple[Array, ...]:
        return mu, sigma / np.sqrt(precision), *shape
