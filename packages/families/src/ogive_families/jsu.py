"""Johnson's SU distribution, with its mean and standard deviation as parameters."""

import numpy as np

from ogive.arrays import Array
from ogive.families import Derivatives
from ogive_families.information import InformationTable
from ogive_families.location_scale import LocationScale
from ogive_families.precision import DividesSigma
from ogive_families.standard import Standard, Warped
from ogive_families.summaries import median_and_spread


class StandardJohnson(Warped):
    """sinh((w + nu) / tau) of a normal w, less its mean `centre`, over its deviation `spread`."""

    def __init__(self, nu: Array, tau: Array) -> None:
        self.nu, self.tau = nu, tau
        self.tilt, self.width = nu / tau, tau**-2.0
        self.centre = np.exp(self.width / 2) * np.sinh(self.tilt)
        self.growth = np.exp(self.width) * np.cosh(2 * self.tilt)
        self.spread = np.sqrt(np.expm1(self.width) * (self.growth + 1) / 2)

    def warp(self, z: Array) -> Array:
        return self.tau * np.arcsinh(self.centre + self.spread * z) - self.nu

    def unwarp(self, w: Array) -> Array:
        return (np.sinh((w + self.nu) / self.tau) - self.centre) / self.spread

    def logpdf(self, z: Array) -> Array:
        u = self.centre + self.spread * z
        return self.base.logpdf(self.warp(z)) + np.log(self.tau * self.spread / np.sqrt(1 + u * u))

    def scores(self, z: Array) -> list[Array]:
        u, w = self.centre + self.spread * z, self.warp(z)
        root = np.sqrt(1 + u * u)
        falling = (u / root + self.tau * w) / root
        pull = falling * self.spread
        stretch, share = pull * z - 1, self.growth / (self.growth + 1)
        by_tilt = -stretch * share * np.tanh(2 * self.tilt)
        by_tilt -= falling * np.exp(self.width / 2) * np.cosh(self.tilt)
        by_width = (stretch * (1 / np.expm1(-self.width) - share) - falling * self.centre) / 2
        by_tau = 1 - w * (w + self.nu) - self.tilt * by_tilt - 2 * self.width * by_width
        return [pull, stretch, w + by_tilt / self.tau, by_tau]

    def derivatives(self, z: Array) -> Derivatives:
        return Derivatives(self.scores(z), INFORMATION(np.arcsinh(self.nu), np.log(self.tau)))


def scores_at_quantiles(deviates: Array, arcsinh_nu: Array, log_tau: Array) -> list[Array]:
    standard = StandardJohnson(np.sinh(arcsinh_nu), np.exp(log_tau))
    return standard.scores(standard.unwarp(deviates))


INFORMATION = InformationTable(scores_at_quantiles, ((-3.5, 3.5, 57), (-1.0, 4.0, 51)))


class JohnsonSU(LocationScale, DividesSigma):
    """Mean `mu`, standard deviation `sigma`, skewness `nu`; the tails lighten as `tau` grows."""

    parameters = {"mu": "identity", "sigma": "log", "nu": "identity", "tau": "log"}
    typical = {"tau": 1.5}

    def standard(self, nu: Array, tau: Array) -> Standard:
        return StandardJohnson(nu, tau)

    def start(self, y: Array, weights: Array) -> tuple[float, ...]:
        return *median_and_spread(y, weights), 0.0, 2.0
