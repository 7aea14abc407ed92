"""The two parts of the joint likelihood, given the marker's random effects."""

import dataclasses
import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from ogive.arrays import Array
from ogive.families import Data, Derivatives
from ogive_survival.likelihood import HazardLikelihood

LOG_ROOT_TWO_PI = math.log(2 * math.pi) / 2


class Measurements:
    """The marker is normal. The predictors are mu and the logarithm of sigma."""

    def loglik(self, data: Data, predictors: Sequence[Array]) -> Array:
        mu, log_sigma = predictors
        z = (data[0] - mu) * np.exp(-log_sigma)
        return -z * z / 2 - log_sigma - LOG_ROOT_TWO_PI

    def expand(self, data: Data, predictors: Sequence[Array]) -> Derivatives:
        mu, log_sigma = predictors
        precision, residual = np.exp(-2 * log_sigma), data[0] - mu
        score = residual * precision
        return Derivatives([score, score * residual - 1], {(0, 0): precision, (1, 1): 2.0})


@dataclass(frozen=True, eq=False)
class Events(HazardLikelihood):
    """The log hazard moves with lambda + alpha * mu, and its predictors come in the order lambda,
    alpha, mu."""

    exact: bool = False

    def expand(self, data: Data, predictors: Sequence[Array]) -> Derivatives:
        own = super().expand(data, predictors)
        if self.exact:
            return own
        exact = dataclasses.replace(self, exact=True)
        return Derivatives(own.score, own.weights, observe=lambda: exact.expand(data, predictors))

    def moving(self, predictors: Sequence[Array]) -> Array:
        baseline, alpha, mu = predictors
        return baseline + alpha * mu

    def slopes(self, predictors: Sequence[Array]) -> list[Array | float]:
        _, alpha, mu = predictors
        return [1.0, mu, alpha]

    def bends(self) -> dict[tuple[int, int], float]:
        """That of alpha with mu adds zero on average. Engines steer without it, because with a
        weak marker it makes the curvature indefinite."""
        return {(1, 2): 1.0} if self.exact else {}
