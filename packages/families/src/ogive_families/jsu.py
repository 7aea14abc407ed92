"""Johnson's SU distribution, with its mean and standard deviation as parameters."""

import numpy as np

from ogive.arrays import Array
from ogive.families import Derivatives
from ogive_families.information import InformationTable
from ogive_families.location_scale import LocationScale
from ogive_families.precision import DividesSigma
from ogive_families.standard import Standard, Warped
from ogive_families.summaries import median_and_spread

DRAG = 0.1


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
        """The shapes are `tilt` and log tau, in which the log-normal limit lies along an axis."""
        u, w = self.centre + self.spread * z, self.warp(z)
        root = np.sqrt(1 + u * u)
        falling = (u / root + self.tau * w) / root
        pull = falling * self.spread
        stretch, share = pull * z - 1, self.growth / (self.growth + 1)
        by_tilt = -stretch * share * np.tanh(2 * self.tilt)
        by_tilt -= falling * np.exp(self.width / 2) * np.cosh(self.tilt)
        by_width = (stretch * (1 / np.expm1(-self.width) - share) - falling * self.centre) / 2
        return [pull, stretch, self.tau * w + by_tilt, 1 - w * w - 2 * self.width * by_width]

    def information(self) -> dict[tuple[int, int], Array]:
        """The shape depends on about tanh(tilt), whose own bend the drag stands for."""
        table, slope = INFORMATION(self.tilt, np.log(self.tau)), np.cosh(self.tilt) ** -2.0
        table = {pair: weight * slope ** pair.count(2) for pair, weight in table.items()}
        table[2, 2] += DRAG * (slope + 1e-3) * self.width
        return table

    def derivatives(self, z: Array) -> Derivatives:
        pull, stretch, by_tilt, by_tau = self.scores(z)
        tilt, table = self.tilt, self.information()
        weights = dict(table)
        for j in (0, 1, 2):
            weights[j, 2] = table[j, 2] / self.tau
            weights[j, 3] = table[j, 3] - tilt * table[j, 2]
        weights[3, 3] = table[3, 3] - tilt * (table[2, 3] + weights[2, 3])
        weights[2, 2], weights[2, 3] = weights[2, 2] / self.tau, weights[2, 3] / self.tau
        return Derivatives([pull, stretch, by_tilt / self.tau, by_tau - tilt * by_tilt], weights)


def scores_at_quantiles(deviates: Array, tilt: Array, log_tau: Array) -> list[Array]:
    standard = StandardJohnson(tilt * np.exp(log_tau), np.exp(log_tau))
    pull, stretch, by_tilt, by_tau = standard.scores(standard.unwarp(deviates))
    return [pull, stretch, by_tilt * np.cosh(tilt) ** 2, by_tau]


INFORMATION = InformationTable(scores_at_quantiles, ((-3.0, 3.0, 61), (-1.0, 5.0, 61)))


class JohnsonSU(LocationScale, DividesSigma):
    """Mean `mu`, standard deviation `sigma`, skewness `nu`; the tails lighten as `tau` grows."""

    parameters = {"mu": "identity", "sigma": "log", "nu": "identity", "tau": "log"}
    typical = {"tau": 1.5}

    def standard(self, nu: Array, tau: Array) -> Standard:
        return StandardJohnson(nu, tau)

    def start(self, y: Array, weights: Array) -> tuple[float, ...]:
        return *median_and_spread(y, weights), 0.0, 2.0
