"""The distributions of block maxima and of excesses over a threshold.

Both depend on the standardised response z through log(1 + xi z) / xi, which is z at xi = 0.
"""

from dataclasses import dataclass

import numpy as np
from scipy import special

from ogive.arrays import Array
from ogive.families import Derivatives, Family, Support
from ogive_families.gumbel import Maximum, start_for_maxima
from ogive_families.information import InformationTable
from ogive_families.location_scale import LocationScale
from ogive_families.standard import Standard, Warped, log_complement

LEAST_REGULAR_SHAPE = -0.45
"""The information is infinite from a shape of -1/2 down, so working weights stop short of it."""


def reduce(z: Array, xi: Array) -> Array:
    """log(1 + xi z) / xi; infinite beyond the end of the support."""
    x = xi * z
    return np.where(np.abs(x) < 1e-20, z, np.log1p(np.maximum(x, -1)) / xi)


def reduced_by_shape(z: Array, xi: Array, reduced: Array) -> Array:
    x = xi * z
    series = z * z * (x * (2 / 3 - x * (3 / 4 - x * 4 / 5)) - 1 / 2)
    return np.where(np.abs(x) < 1e-3, series, (z / (1 + x) - reduced) / xi)


def log_gamma_ratio(xi: Array) -> Array:
    """log Γ(1 - xi) / xi."""
    series = np.euler_gamma + xi * np.polyval(special.zeta([5, 4, 3, 2]) / [5, 4, 3, 2], xi)
    return np.where(np.abs(xi) < 1e-3, series, special.gammaln(1 - xi) / xi)


@dataclass(frozen=True)
class StandardExtreme(Warped):
    xi: Array
    base = Maximum()

    def warp(self, z: Array) -> Array:
        return reduce(z, self.xi)

    def unwarp(self, w: Array) -> Array:
        return w * special.exprel(self.xi * w)

    def logpdf(self, z: Array) -> Array:
        w = self.warp(z)
        return np.where(np.isinf(w), -np.inf, -(1 + self.xi) * w - np.exp(-w))

    def mean(self) -> Array:
        return np.where(self.xi < 1, self.unwarp(log_gamma_ratio(self.xi)), np.inf)

    def variance(self) -> Array:
        xi, ratio = self.xi, log_gamma_ratio(self.xi)
        series = special.zeta(2) + 2 * special.zeta(3) * xi
        bend = np.where(np.abs(xi) < 1e-6, series, 2 * (log_gamma_ratio(2 * xi) - ratio) / xi)
        variance = np.exp(2 * xi * ratio) * bend * special.exprel(xi * xi * bend)
        return np.where(xi < 0.5, variance, np.inf)

    def scores(self, z: Array) -> list[Array]:
        w = self.warp(z)
        falling = 1 + self.xi - np.exp(-w)
        by_location = falling / (1 + self.xi * z)
        return [by_location, by_location * z - 1, -w - falling * reduced_by_shape(z, self.xi, w)]

    def derivatives(self, z: Array) -> Derivatives:
        return Derivatives(self.scores(z), INFORMATION(self.xi))


def scores_at_quantiles(deviates: Array, xi: Array) -> list[Array]:
    standard = StandardExtreme(xi)
    return standard.scores(standard.ppf(special.ndtr(deviates)))


INFORMATION = InformationTable(scores_at_quantiles, ((LEAST_REGULAR_SHAPE, 3.0, 346),))


class GeneralizedExtremeValue(LocationScale):
    """Location `mu`, scale `sigma` and shape `xi`, which is positive for a heavy upper tail."""

    parameters = {"mu": "identity", "sigma": "log", "xi": "identity"}
    typical = {"xi": 0.1}

    def standard(self, xi: Array) -> Standard:
        return StandardExtreme(xi)

    def bounds(self, mu: Array, sigma: Array, xi: Array) -> tuple[Array, Array]:
        end = mu - sigma / xi
        return np.where(xi > 0, end, -np.inf), np.where(xi < 0, end, np.inf)

    def start(self, y: Array, weights: Array) -> tuple[float, float, float]:
        """A shape of zero is the only one whose support holds any data, with any offset."""
        return *start_for_maxima(y, weights), 0.0


class GeneralizedPareto(Family):
    """Excesses over a threshold: scale `sigma` and shape `xi`, positive for a heavy tail."""

    parameters = {"sigma": "log", "xi": "identity"}
    support = Support(lower=0, closed=True)
    typical = {"xi": 0.1}

    def bounds(self, sigma: Array, xi: Array) -> tuple[float, Array]:
        return 0.0, np.where(xi < 0, -sigma / xi, np.inf)

    def logpdf(self, y: Array, sigma: Array, xi: Array) -> Array:
        w = reduce(y / sigma, xi)
        return np.where(np.isinf(w), -np.inf, -(1 + xi) * w - np.log(sigma))

    def derivatives(self, y: Array, sigma: Array, xi: Array) -> Derivatives:
        z, regular = y / sigma, np.maximum(xi, LEAST_REGULAR_SHAPE)
        w, scale = reduce(z, xi), 1 / (1 + 2 * regular)
        return Derivatives(
            [(z - 1) / (1 + xi * z), -w - (1 + xi) * reduced_by_shape(z, xi, w)],
            {(0, 0): scale, (0, 1): scale / (1 + regular), (1, 1): 2 * scale / (1 + regular)},
        )

    def start(self, y: Array, weights: Array) -> tuple[float, float]:
        return weights @ y / weights.sum(), 0.0

    def logsf(self, y: Array, sigma: Array, xi: Array) -> Array:
        return -reduce(y / sigma, xi)

    def logcdf(self, y: Array, sigma: Array, xi: Array) -> Array:
        return log_complement(self.logsf(y, sigma, xi))

    def sf(self, y: Array, sigma: Array, xi: Array) -> Array:
        return np.exp(self.logsf(y, sigma, xi))

    def cdf(self, y: Array, sigma: Array, xi: Array) -> Array:
        return -np.expm1(self.logsf(y, sigma, xi))

    def ppf(self, q: Array, sigma: Array, xi: Array) -> Array:
        w = -np.log1p(-q)
        return sigma * w * special.exprel(xi * w)

    def mean(self, sigma: Array, xi: Array) -> Array:
        return np.where(xi < 1, sigma / (1 - xi), np.inf)

    def variance(self, sigma: Array, xi: Array) -> Array:
        return np.where(xi < 0.5, (sigma / (1 - xi)) ** 2 / (1 - 2 * xi), np.inf)
