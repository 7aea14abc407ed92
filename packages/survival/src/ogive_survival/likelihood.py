"""The log-likelihood of a hazard: event * log h(stop), less the integral of h while at risk."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from ogive.arrays import Array
from ogive.families import Data, Derivatives, Pool, Pooled


@dataclass(frozen=True, eq=False)
class HazardLikelihood:
    """log h(t) = constant + moving(t). The data is the event indicator.

    The predictors are the constant one, those of `moving` at each row's stop, and the same again
    at the nodes of `pool`.
    """

    pool: Pool

    def moving(self, predictors: Sequence[Array]) -> Array:
        return predictors[0]

    def slopes(self, predictors: Sequence[Array]) -> list[Array | float]:
        """The derivative of `moving` by each of its predictors."""
        return [1.0]

    def bends(self) -> dict[tuple[int, int], float]:
        """Its second derivatives that are not zero, keyed by (i, j) with i <= j."""
        return {}

    def loglik(self, data: Data, predictors: Sequence[Array]) -> Array:
        constant, at_stop, at_nodes = split(predictors)
        hazard = np.exp(self.moving(at_nodes))
        cumulative = np.exp(constant) * integrate(self.pool, hazard, len(constant))
        return data[0] * (constant + self.moving(at_stop)) - cumulative

    def expand(self, data: Data, predictors: Sequence[Array]) -> Derivatives:
        (event,), (constant, at_stop, at_nodes) = data, split(predictors)
        risk, hazard = np.exp(constant), np.exp(self.moving(at_nodes))
        cumulative, first = risk * (self.pool @ hazard), 1 + len(at_stop)
        slopes, bends = self.slopes(at_nodes), self.bends()
        rates = [hazard * slope for slope in slopes]
        score = [
            event - cumulative,
            *(event * slope for slope in self.slopes(at_stop)),
            *(Pooled(-risk, self.pool, rate) for rate in rates),
        ]
        weights: dict[tuple[int, int], Any] = {(0, 0): cumulative}
        for (j, k), bend in bends.items():
            weights[1 + j, 1 + k] = -event * bend
        for k, rate in enumerate(rates):
            weights[0, first + k] = Pooled(risk, self.pool, rate)
            for j in range(k + 1):
                second = rate * slopes[j] + (hazard * bends[j, k] if (j, k) in bends else 0)
                weights[first + j, first + k] = Pooled(risk, self.pool, second)
        return Derivatives(score, weights, observed=True)


def integrate(pool: Pool, hazard: Array, rows: int) -> Array:
    """Results pass the draws of a sampler side by side, as further `rows` and nodes."""
    draws = rows // max(pool.rows.shape[0], 1)
    return (pool @ hazard.reshape(pool.spans.shape[1], draws)).ravel()


def split(predictors: Sequence[Array]) -> tuple[Array, Sequence[Array], Sequence[Array]]:
    middle = (len(predictors) + 1) // 2
    return predictors[0], predictors[1:middle], predictors[middle:]
