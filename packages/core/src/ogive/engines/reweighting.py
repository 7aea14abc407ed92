"""The quadratic approximation of a lasso (Oelker and Tutz, 2017), with |b| as sqrt(b² + c).

Renewing the approximation at each new estimate crawls wherever a coefficient is about to vanish.
The point at which that would end is found by the primal-dual Newton method of Chan, Golub and
Mulet (1999) instead, on the quadratic model and without touching the rows.
"""

import math
from dataclasses import dataclass

import numpy as np

from ogive.arrays import Array
from ogive.engines.fellner_schall import Working
from ogive.linalg import Symmetric
from ogive.models import Prior
from ogive.terms import Lasso

SMOOTHING = 1e-6
"""c, as a share of a coefficient's squared standard error."""
LARGEST_STEP = 1.0
NEARLY_ALL = 0.9
"""A chosen λ stays below this share of that which empties the term: from beyond, no criterion could
see a way back."""
MOST_STEPS = 50
TOLERANCE = 1e-12
NOISE = 1e-6
NO_EQUALITIES = np.zeros(0)


def reweigh(working: Working, prior: Prior, lasso: Lasso, step: float) -> Array:
    """The smoothing parameters after a `step` in log λ, whose mode is the smoothed lasso's."""
    sp, mode, contrasts = working.sp[prior.sp], working.mode[prior.columns], lasso.contrasts
    root = Symmetric(working.covariance(prior)).robust_factor(NO_EQUALITIES)[1]
    precision = root.covariance(slice(0, lasso.size), None)
    # The likelihood's quadratic in these coefficients, with all others at their best.
    curvature, target = precision - lasso.matrix(sp), precision @ mode
    information = max(working.quadratic.curvature.block(prior.columns).diagonal().mean(), 1e-200)
    amount = lasso.sp or sp[0] * math.exp(min(max(step, -LARGEST_STEP), LARGEST_STEP))
    if lasso.is_free:
        amount = min(amount, NEARLY_ALL * lasso.critical(target)) or amount
    signs = (contrasts @ mode) * ((sp[1:] - lasso.ridge(sp[0])) / lasso.slopes(sp[0]))[
        contrasts.group
    ]
    smoothed = Smoothed(lasso, amount, curvature, target, SMOOTHING / information)
    return lasso.tangent(amount, smoothed.lengths(smoothed.minimum(mode, signs)))


@dataclass(frozen=True)
class Smoothed:
    """The loss b'Hb / 2 - h'b, plus the lasso with each length r as sqrt(r² + c)."""

    lasso: Lasso
    amount: float
    curvature: Array
    target: Array
    c: float

    def lengths(self, at: Array) -> Array:
        return np.sqrt(self.lasso.contrasts.lengths(self.lasso.contrasts @ at) ** 2 + self.c)

    def loss(self, at: Array) -> float:
        misfit = float(at @ (self.curvature @ at / 2 - self.target))
        return misfit + self.lasso.value(self.amount, self.lengths(at))

    def minimum(self, at: Array, signs: Array) -> Array:
        """`signs` is the dual variable: a guess of each contrast over its length, at the end."""
        contrasts, group = self.lasso.contrasts, self.lasso.contrasts.group
        slopes, ridge = self.lasso.slopes(self.amount)[group], self.lasso.ridge(self.amount)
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
