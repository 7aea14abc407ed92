"""Which way a smoothing criterion wants each penalty to go, on a block's quadratic model.

At its optimum each criterion balances two positive amounts per penalty: the flexibility that more
smoothing would save, and the fit that it would cost. Their ratio is the Fellner-Schall update
(Wood and Fasiolo, 2017). Dividing its logarithm by its own slope makes that a Newton step, which
matters where a smooth tends to a straight line and the plain update crawls.
"""

import functools
import math
from typing import NamedTuple

import numpy as np

from ogive.arrays import Array, Matrix
from ogive.engines.quadratic import Quadratic
from ogive.linalg import Factor
from ogive.models import Prior
from ogive.terms import Component, Profiled

LEAST_FLEXIBILITY = 1e-4
"""A penalty that leaves fewer degrees of freedom than this has done all that it can."""
NEARLY_STRAIGHT = 0.1
LARGEST_STEP = 4.0
TINY = 1e-300
LOG_SCALE_STEP = 0.01
LOG_STEP = 1e-4


class Balance(NamedTuple):
    flexibility: float
    """The degrees of freedom beyond the penalty's null space."""
    saving: float
    cost: float
    slope: float
    """Of log(cost / saving), by the logarithm of the smoothing parameter."""

    def step(self) -> float:
        if self.flexibility < 1e-6 * LEAST_FLEXIBILITY:
            return 0.0
        log_ratio = math.log(max(self.saving, TINY)) - math.log(max(self.cost, TINY))
        step = log_ratio / max(self.slope, 0.05 if self.flexibility > NEARLY_STRAIGHT else 0.003)
        step = min(step, max(math.log(self.flexibility / LEAST_FLEXIBILITY), 0))
        return min(max(step, -LARGEST_STEP), LARGEST_STEP)

    def gain(self, step: float) -> float:
        """The gradient of the criterion, times a step."""
        scale = self.flexibility / max(self.saving, self.cost, TINY)
        return abs((self.saving - self.cost) * scale * step) / 2


class Moments(NamedTuple):
    """What quadrature adds to the mode and to the covariance of a block's coefficients."""

    mean: Array
    covariance: Matrix


class Integral(NamedTuple):
    """How the marginal likelihood treats a block. The masks cover its dense coefficients."""

    maximised: Array
    outer: Array
    weak: Array
    """The smoothing parameters below which a weak prior holds them back."""
    skew: Array | None = None
    """The gradient of -log|H| / 2 by the inner coefficients, as their weights follow them."""
    moments: Moments | None = None


def trace_of_product(symmetric: Matrix, other: Matrix) -> float:
    dense = isinstance(symmetric, np.ndarray)
    return float(np.vdot(symmetric, other) if dense else symmetric.multiply(other).sum())


class Working:
    """The posterior of a quadratic model at given smoothing parameters. With an `integral`, it is
    that of the integrated coefficients, given the others at their best."""

    def __init__(self, quadratic: Quadratic, sp: Array, integral: Integral | None = None) -> None:
        self.quadratic, self.sp, self.integral = quadratic, sp, integral
        self.factor = quadratic.factor(sp, integral.maximised if integral else None)
        self.covariances: dict[Prior, Matrix] = {}

    @functools.cached_property
    def mode(self) -> Array:
        quadratic, factor = self.quadratic, self.quadratic.factor(self.sp)
        change = factor.solve(quadratic.slope(self.sp))
        if self.integral:
            change = quadratic.within_inequalities(change, factor)[0]
        return quadratic.coefficients + change

    @functools.cached_property
    def scatter(self) -> tuple[Array, Array]:
        """Two vectors whose product, plus the covariance, is the posterior mean of bb'."""
        integral, mean = self.integral, self.mode
        if integral and integral.moments:
            mean = mean + integral.moments.mean
        if integral is None or integral.skew is None:
            return mean, mean
        return mean, mean + 2 * self.quadratic.factor(self.sp, integral.outer).solve(integral.skew)

    def covariance(self, prior: Prior) -> Matrix:
        """That of the penalty's coefficients."""
        if prior not in self.covariances:
            covariance = self.factor.covariance(prior.columns, prior.penalty.pattern)
            if self.integral and self.integral.moments and prior.penalty.is_random:
                places = (prior.columns.start + own for own in covariance.tocoo().coords)
                covariance.data += self.integral.moments.covariance[*places]
            self.covariances[prior] = covariance
        return self.covariances[prior]

    def profiled(self, prior: Prior) -> Profiled:
        information = self.quadratic.curvature.block(prior.columns).diagonal().mean()
        return Profiled(self.mode[prior.columns], self.covariance(prior), information)

    def shrunk(self, prior: Prior) -> float:
        """The degrees of freedom that a penalty takes away."""
        return trace_of_product(self.covariance(prior), prior.penalty.matrix(self.sp[prior.sp]))

    def drift(self, prior: Prior, vectors: Array) -> Array:
        """The covariance of all coefficients with the penalty's, times vectors."""
        padded = np.zeros((len(self.mode), *vectors.shape[1:]))
        padded[prior.columns] = vectors
        return self.factor.solve(padded)

    def spread(self, prior: Prior, vectors: Array) -> Array:
        """The covariance of the penalty's coefficients, times vectors."""
        if prior.penalty.is_sparse:
            return self.drift(prior, vectors)[prior.columns]
        return self.covariance(prior).dot(vectors)

    def flexibility(self, prior: Prior, component: Component) -> tuple[float, float]:
        """And the rate at which its logarithm falls as the component grows."""
        covariance = self.covariance(prior)
        shrunk = trace_of_product(covariance, component.matrix)
        if isinstance(covariance, np.ndarray):
            shrinkage = covariance.dot(component.matrix)
            squared = float(np.vdot(shrinkage, shrinkage.T))
        else:
            # The true value needs the whole inverse. This bound shortens the step a little.
            squared = shrunk**2 / component.rank
        flexibility = max(component.rank - shrunk, TINY)
        return flexibility, (shrunk - squared - component.rank_slope) / flexibility

    def weak(self, prior: Prior) -> Array:
        return (self.integral.weak if self.integral else 0 * self.sp)[prior.sp]

    def marginal(self, prior: Prior) -> list[Balance]:
        """The gradient of the marginal likelihood is half of the saving less the cost."""
        sp, balances = self.sp[prior.sp], []
        left, right = self.scatter[0][prior.columns], self.scatter[1][prior.columns]
        components = prior.penalty.components(sp)
        for component, ratio in zip(components, (self.weak(prior) / sp).tolist(), strict=True):
            flexibility, slope = self.flexibility(prior, component)
            product = component.matrix.dot(left)
            spread, roughness = (
                float(product.dot(self.spread(prior, product))),
                float(product.dot(left)),
            )
            held = 4 * ratio**2  # what the weak prior adds to the saving
            saving = flexibility + held
            slope += 1 - 2 * spread / max(roughness, TINY) + 2 * held / saving
            balances.append(Balance(flexibility, saving, float(product.dot(right)), slope))
        return balances

    def gradient(self, prior: Prior) -> Array:
        """That of the marginal likelihood, by each log smoothing parameter of any penalty."""
        penalty, sp, covariance = prior.penalty, self.sp[prior.sp], self.covariance(prior)
        left, right = (vector[prior.columns] for vector in self.scatter)

        def expected_log_prior(sp: Array) -> float:
            matrix = penalty.matrix(sp)
            roughness = trace_of_product(covariance, matrix) + left @ (matrix @ right)
            weak = penalty.weak_prior(sp, self.weak(prior))
            return (penalty.log_determinant(sp) - roughness) / 2 + weak

        ratios = np.exp(LOG_STEP * np.eye(len(sp)))
        rises = [expected_log_prior(sp * r) - expected_log_prior(sp / r) for r in ratios]
        return np.array(rises) / (2 * LOG_STEP)

    def given_df(self, prior: Prior) -> Balance:
        """One balance for all components. As odds, df is about linear in log sp at both ends."""
        penalty = prior.penalty
        whole = Component(penalty.matrix(self.sp[prior.sp]), penalty.rank)
        flexibility, slope = self.flexibility(prior, whole)
        wanted = (penalty.df or 0) - penalty.nullity
        shrunk = max(penalty.rank - flexibility, TINY)
        wanted_odds = wanted / max(penalty.rank - wanted, 1e-9)
        return Balance(
            flexibility, flexibility / shrunk, wanted_odds, slope * penalty.rank / shrunk
        )

    @functools.cached_property
    def neighbours(self) -> list[Factor]:
        scales = np.exp([-LOG_SCALE_STEP, LOG_SCALE_STEP])
        precisions = (self.quadratic.precision(self.sp, scale) for scale in scales)
        return [matrix.robust_factor(self.quadratic.block.equalities)[1] for matrix in precisions]

    @functools.cached_property
    def bias(self) -> Array:
        return self.factor.solve(self.quadratic.block.penalty_gradient(self.mode, self.sp))

    def information_criterion(self, prior: Prior, component: Component, per_df: float) -> Balance:
        """For minus twice the log-likelihood, plus `per_df` for each degree of freedom.

        What the model's df lose as one component grows equals what that component's df lose as all
        penalties grow, so two more factors serve every component.
        """
        own, matrix = prior.columns, component.matrix
        below, above = (
            math.exp(step) * trace_of_product(factor.covariance(own, prior.penalty.pattern), matrix)
            for step, factor in zip((-LOG_SCALE_STEP, LOG_SCALE_STEP), self.neighbours, strict=True)
        )
        saved = max((above - below) / (2 * LOG_SCALE_STEP), TINY)
        middle = trace_of_product(self.covariance(prior), matrix)
        saved_bend = (above + below - 2 * middle) / LOG_SCALE_STEP**2
        product = matrix @ self.mode[own]
        drift, cost = self.drift(prior, product), max(float(self.bias[own] @ product), TINY)
        bend = drift @ (self.quadratic.curvature @ drift) - 2 * self.bias[own] @ (
            matrix @ drift[own]
        )
        slope = 1 + float(bend) / cost - saved_bend / saved
        return Balance(self.flexibility(prior, component)[0], per_df * saved, 2 * cost, slope)
