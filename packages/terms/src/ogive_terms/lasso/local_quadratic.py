"""The quadratic approximation of a lasso (Oelker and Tutz, 2017), with |b| as sqrt(b² + c).

Renewing the approximation at each new estimate crawls wherever a coefficient is about to vanish.
The point at which that would end is found by the primal-dual Newton method of Chan, Golub and
Mulet (1999) instead, on the quadratic model and without touching the rows.
"""

from dataclasses import dataclass

import numpy as np

from ogive.arrays import Array
from ogive.linalg import Symmetric
from ogive_terms.lasso.contrasts import Contrasts

SMOOTHING = 1e-6
"""c, as a share of a coefficient's squared standard error."""
MOST_STEPS = 50
TOLERANCE = 1e-12
NOISE = 1e-6
NO_EQUALITIES = np.zeros(0)


@dataclass(frozen=True)
class Smoothed:
    """The loss b'Hb / 2 - h'b + Σ (slope r + ridge r² / 2), with each length r as sqrt(r² + c)."""

    contrasts: Contrasts
    slopes: Array
    ridge: float
    curvature: Array
    target: Array
    c: float

    def lengths(self, at: Array) -> Array:
        return np.sqrt(self.contrasts.lengths(self.contrasts @ at) ** 2 + self.c)

    def loss(self, at: Array) -> float:
        misfit = float(at @ (self.curvature @ at / 2 - self.target))
        lengths = self.lengths(at)
        return misfit + float(lengths @ (self.slopes + self.ridge / 2 * lengths))

    def minimum(self, at: Array, signs: Array) -> Array:
        """`signs` is the dual variable: a guess of each contrast over its length, at the end."""
        contrasts, group = self.contrasts, self.contrasts.group
        slopes, ridge = self.slopes[group], self.ridge
        shared = (group[:, None] == group) if len(contrasts.sizes) < len(group) else None
        for _ in range(MOST_STEPS):
            signs = signs / np.maximum(contrasts.lengths(signs), 1)[group]
            values, lengths = contrasts @ at, self.lengths(at)[group]
            stiffness, unit = slopes / lengths, values / lengths
            slope = (
                self.target - self.curvature @ at - contrasts.gather((stiffness + ridge) * values)
            )
            if shared is None:
                bend = contrasts.gram(stiffness * (1 - signs * unit) + ridge)
            else:
                across = shared * np.outer(stiffness * signs, unit)
                bend = np.diag(stiffness + ridge) - (across + across.T) / 2
            step = Symmetric(self.curvature + bend).robust_factor(NO_EQUALITIES)[1].solve(slope)
            gain, change, before = step @ slope, contrasts @ step, self.loss(at)
            signs = unit + (change - signs * np.bincount(group, unit * change)[group]) / lengths
            while step @ slope > NOISE and self.loss(at + step) > before:
                step /= 2
            at = at + step
            if not gain > TOLERANCE:
                break
        return at
