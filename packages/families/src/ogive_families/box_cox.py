"""The Box-Cox families of growth charts.

z = ((y / mu) ** nu - 1) / (nu sigma) follows a standard distribution. A positive y keeps z within
1 / (sigma |nu|) of zero on one side, so that distribution is truncated there.
"""

from abc import abstractmethod

import numpy as np
from scipy import special

from ogive.arrays import Array
from ogive.families import POSITIVE, Derivatives, Family
from ogive_families.standard import Normal, Standard, Student
from ogive_families.summaries import median_and_spread

DF_STEP = 1e-6


def edge(sigma: Array, nu: Array) -> Array:
    return 1 / np.maximum(sigma * np.abs(nu), 1e-100)


def transform(y: Array, mu: Array, sigma: Array, nu: Array) -> tuple[Array, Array]:
    """z and log(y / mu). `exprel` carries z smoothly through nu = 0."""
    log_ratio = np.log(y / mu)
    return log_ratio * special.exprel(nu * log_ratio) / sigma, log_ratio


def exprel_slope(x: Array) -> Array:
    series = 0.5 + x * (1 / 3 + x * (1 / 8 + x / 30))
    return np.where(np.abs(x) < 2e-3, series, (np.exp(x) - special.exprel(x)) / x)


class BoxCox(Family):
    """`mu` is about the median, `sigma` about the coefficient of variation, and `nu` the power."""

    support = POSITIVE

    @abstractmethod
    def standard(self, *shape: Array) -> Standard: ...

    def logpdf(self, y: Array, mu: Array, sigma: Array, nu: Array, *shape: Array) -> Array:
        standard, (z, log_ratio) = self.standard(*shape), transform(y, mu, sigma, nu)
        cut = standard.cdf(-edge(sigma, nu))
        return standard.logpdf(z) + nu * log_ratio - np.log(y * sigma * (1 - cut))

    def derivatives(
        self, y: Array, mu: Array, sigma: Array, nu: Array, *shape: Array
    ) -> Derivatives:
        """The score is exact. The weights are the information for a small sigma."""
        standard, (z, log_ratio) = self.standard(*shape), transform(y, mu, sigma, nu)
        bound, pull = edge(sigma, nu), standard.pull(z)
        cut = standard.cdf(-bound)
        truncation = bound * np.exp(standard.logpdf(bound)) / (1 - cut)
        z_by_nu = log_ratio**2 * exprel_slope(nu * log_ratio) / sigma
        shift, scale = standard.information()
        derivatives = Derivatives(
            [
                pull / sigma + nu * (pull * z - 1),
                pull * z - 1 + truncation,
                log_ratio - pull * z_by_nu + truncation * bound * sigma * np.sign(nu),
            ],
            {
                (0, 0): shift / sigma**2 + nu**2 * scale,
                (0, 1): nu * scale,
                (0, 2): (1 - scale) / 2,
                (1, 1): scale,
                (2, 2): 1.75 * sigma**2,
            },
        )
        return self.with_shape(derivatives, z, nu, bound, cut, *shape)

    def with_shape(self, derivatives: Derivatives, *_: Array) -> Derivatives:
        """Add the derivatives by the standard distribution's own parameter."""
        return derivatives

    def start(self, y: Array, weights: Array) -> tuple[float, ...]:
        median, spread = median_and_spread(np.log(y), weights)
        return np.exp(median), spread, 0.0

    def tail(self, side: int, y: Array, mu: Array, sigma: Array, nu: Array, *shape: Array) -> Array:
        standard, z = self.standard(*shape), transform(y, mu, sigma, nu)[0]
        cut = standard.cdf(-edge(sigma, nu))
        removed = np.where(side * nu < 0, cut, 0)
        tail = (standard.cdf(-side * z) - removed) / (1 - cut)
        # Next to the edge the subtraction cancels.
        return np.exp(self.log_tail(tail, 1e-6 * removed, y, (mu, sigma, nu, *shape), side))

    def cdf(self, y: Array, *theta: Array) -> Array:
        return self.tail(-1, y, *theta)

    def sf(self, y: Array, *theta: Array) -> Array:
        return self.tail(1, y, *theta)

    def ppf(self, q: Array, mu: Array, sigma: Array, nu: Array, *shape: Array) -> Array:
        standard, side = self.standard(*shape), np.where(q < 0.5, -1, 1)
        cut = standard.cdf(-edge(sigma, nu))
        tail = np.minimum(q, 1 - q) * (1 - cut) + np.where(side * nu < 0, cut, 0)
        scaled = -side * sigma * standard.ppf(tail)
        x = np.maximum(nu * scaled, -1 + 1e-16)
        return mu * np.exp(scaled * np.where(x == 0, 1, np.log1p(x) / x))


class BoxCoxNormal(BoxCox):
    """Cole and Green's LMS distribution."""

    parameters = {"mu": "log", "sigma": "log", "nu": "identity"}

    def standard(self) -> Standard:
        return Normal()


class BoxCoxT(BoxCox):
    """The Box-Cox t distribution, with `tau` degrees of freedom."""

    parameters = {"mu": "log", "sigma": "log", "nu": "identity", "tau": "log"}

    def standard(self, tau: Array) -> Standard:
        return Student(tau)

    def with_shape(
        self, derivatives: Derivatives, z: Array, nu: Array, bound: Array, cut: Array, tau: Array
    ) -> Derivatives:
        score, information, with_scale = Student(tau).by_log_df(z)
        score += (Student(tau * (1 + DF_STEP)).cdf(-bound) - cut) / (DF_STEP * (1 - cut))
        weights = {(0, 3): nu * with_scale, (1, 3): with_scale, (3, 3): information}
        return Derivatives([*derivatives.score, score], {**derivatives.weights, **weights})

    def start(self, y: Array, weights: Array) -> tuple[float, ...]:
        return *super().start(y, weights), 10.0
