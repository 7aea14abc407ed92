"""Azzalini's skew normal distribution, with density 2 φ(z) Φ(nu z)."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy import special

from ogive.arrays import Array
from ogive.families import Derivatives, solve_tail
from ogive_families.information import InformationTable
from ogive_families.location_scale import LocationScale
from ogive_families.standard import Normal, Standard
from ogive_families.summaries import mean_and_sd

HALF_NORMAL_MEAN = np.sqrt(2 / np.pi)
THIN_FROM = -3.0
"""Where nu z is below this, Φ(z) and Owen's T cancel."""


def log_thin_tail(z: Array, nu: Array) -> Array:
    """log ∫ exp(-z² (1 + t²) / 2) / (π (1 + t²)) dt from `nu` up, by Gauss-Laguerre."""
    total = np.zeros_like(z)
    for node, weight in zip(*special.roots_laguerre(16), strict=True):
        square = nu * nu + 2 * node / (z * z)
        total += weight / ((1 + square) * np.sqrt(square))
    return np.log(total / (np.pi * z * z)) - z * z * (1 + nu * nu) / 2


@dataclass(frozen=True)
class StandardSkewNormal(Standard):
    nu: Array

    def logpdf(self, z: Array) -> Array:
        return np.log(2) + Normal().logpdf(z) + special.log_ndtr(self.nu * z)

    def log_lower_tail(self, z: Array) -> Array:
        nu = np.broadcast_to(self.nu, z.shape)
        result = np.log(np.clip(special.ndtr(z) - 2 * special.owens_t(z, nu), 0, 1))
        thin = (z < 0) & (nu * z < THIN_FROM)
        result[thin] = log_thin_tail(z[thin], nu[thin])
        return result

    def cdf(self, z: Array) -> Array:
        return np.exp(self.log_lower_tail(z))

    def sf(self, z: Array) -> Array:
        return StandardSkewNormal(-self.nu).cdf(-z)

    def ppf(self, q: Array) -> Array:
        side, tail = np.where(q > 0.5, -1, 1), np.minimum(q, 1 - q)
        mirror, deviate = StandardSkewNormal(side * self.nu), special.ndtri(tail)

        def evaluate(z: Array, rows: Array) -> tuple[Array, Array]:
            chosen = StandardSkewNormal(mirror.nu[rows])
            return chosen.log_lower_tail(z), chosen.logpdf(z)

        by_moments = mirror.mean() + np.sqrt(mirror.variance()) * deviate
        least = np.where(mirror.nu > 0, deviate / np.hypot(1, mirror.nu), -np.inf)
        return side * solve_tail(evaluate, np.log(tail), np.maximum(by_moments, least))

    def rvs(self, rng: np.random.Generator, size: int) -> Array:
        folded, free = rng.standard_normal((2, size))
        return (self.nu * np.abs(folded) + free) / np.hypot(1, self.nu)

    def mean(self) -> Array:
        return HALF_NORMAL_MEAN * self.nu / np.hypot(1, self.nu)

    def variance(self) -> Array:
        return 1 - self.mean() ** 2

    def scores(self, z: Array) -> list[Array]:
        mills = HALF_NORMAL_MEAN / special.erfcx(-self.nu * z / np.sqrt(2))
        by_location = z - self.nu * mills
        return [by_location, by_location * z - 1, z * mills]

    def derivatives(self, z: Array) -> Derivatives:
        return Derivatives(self.scores(z), INFORMATION(np.cbrt(np.arcsinh(self.nu))))


def scores_at_quantiles(deviates: Array, coordinate: Array) -> list[Array]:
    q, nu = np.broadcast_arrays(special.ndtr(deviates), np.sinh(coordinate**3))
    z = StandardSkewNormal(nu.ravel()).ppf(q.ravel())
    return StandardSkewNormal(nu).scores(z.reshape(q.shape))


# The information is singular at nu = 0; the cube root puts more of the table there.
INFORMATION = InformationTable(scores_at_quantiles, ((-1.8, 1.8, 240),))


class SkewNormal(LocationScale):
    """Location `mu`, scale `sigma` and skewness `nu`."""

    parameters = {"mu": "identity", "sigma": "log", "nu": "identity"}
    typical = {"nu": 2.0}
    slow_quantiles = True

    def standard(self, nu: Array) -> Standard:
        return StandardSkewNormal(nu)

    def start(self, y: Array, weights: Array) -> Sequence[float]:
        return self.starts(y, weights)[0]

    def starts(self, y: Array, weights: Array) -> list[Sequence[float]]:
        """On each side of nu = 0, where the likelihood is always stationary and a fit can stall."""
        mean, sd = mean_and_sd(y, weights)

        def matching_moments(nu: Array) -> Sequence[float]:
            standard = StandardSkewNormal(nu)
            sigma = sd / np.sqrt(standard.variance())
            return float(mean - sigma * standard.mean()), float(sigma), float(nu)

        likelier = np.copysign(1.0, weights @ ((y - mean) / sd) ** 3)
        return [matching_moments(likelier), matching_moments(-likelier)]
