"""The log-logistic distribution, from its log density alone."""

import numpy as np

from ogive.arrays import Array
from ogive.families import POSITIVE, Family


class LogLogistic(Family):
    """The median is `mu`, and log(y) is logistic with the scale `sigma`."""

    parameters = {"mu": "log", "sigma": "log"}
    support = POSITIVE

    def logpdf(self, y: Array, mu: Array, sigma: Array) -> Array:
        z = np.log(y / mu) / sigma
        return z - 2 * np.logaddexp(0, z) - np.log(sigma * y)
