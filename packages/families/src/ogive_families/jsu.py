"""The SU distribution of Johnson (1949), with its mean and standard deviation as parameters."""

import numpy as np

from ogive.arrays import Array
from ogive.families import Derivatives
from ogive_families.information import InformationTable
from ogive_families.location_scale import LocationScale
from ogive_families.precision_weights import DividesSigma
from ogive_families.standard import Standard, Warped
from ogive_families.summaries import median_and_spread

LIMIT_DAMPING = 0.1


class StandardJohnson(Warped):
    """sinh((w + nu) / tau) of a normal w, less its mean `centre`, over its deviation `spread`.

    `omega` is nu / tau.
    """

    def __init__(self, nu: Array, tau: Array) -> None:
        self.nu, self.tau = nu, tau
        self.omega, self.width = nu / tau, tau**-2.0
        self.centre = np.exp(self.width / 2) * np.sinh(self.omega)
        self.growth = np.exp(self.width) * np.cosh(2 * self.omega)
        self.spread = np.sqrt(np.expm1(self.width) * (self.growth + 1) / 2)

    def warp(self, z: Array) -> Array:
        return self.tau * np.arcsinh(self.centre + self.spread * z) - self.nu

    def unwarp(self, w: Array) -> Array:
        return (np.sinh((w + self.nu) / self.tau) - self.centre) / self.spread

    def logpdf(self, z: Array) -> Array:
        u = self.centre + self.spread * z
        return self.base.logpdf(self.warp(z)) + np.log(self.tau * self.spread / np.sqrt(1 + u * u))

    def scores(self, z: Array) -> list[Array]:
        """The shapes are `omega` and log tau, in which the log-normal limit lies along an axis."""
        u, w = self.centre + self.spread * z, self.warp(z)
        root = np.sqrt(1 + u * u)
        falling = (u / root + self.tau * w) / root
        by_location = falling * self.spread
        by_log_scale, share = by_location * z - 1, self.growth / (self.growth + 1)
        by_omega = -by_log_scale * share * np.tanh(2 * self.omega)
        by_omega -= falling * np.exp(self.width / 2) * np.cosh(self.omega)
        by_width = (by_log_scale * (1 / np.expm1(-self.width) - share) - falling * self.centre) / 2
        return [
            by_location,
            by_log_scale,
            self.tau * w + by_omega,
            1 - w * w - 2 * self.width * by_width,
        ]

    def information(self) -> dict[tuple[int, int], Array]:
        """The shape depends on about tanh(omega). `LIMIT_DAMPING` stands for its curvature."""
        table, slope = INFORMATION(self.omega, np.log(self.tau)), np.cosh(self.omega) ** -2.0
        table = {pair: weight * slope ** pair.count(2) for pair, weight in table.items()}
        table[2, 2] += LIMIT_DAMPING * (slope + 1e-3) * self.width
        return table

    def derivatives(self, z: Array) -> Derivatives:
        by_location, by_log_scale, by_omega, by_tau = self.scores(z)
        omega, table = self.omega, self.information()
        weights = dict(table)
        for j in (0, 1, 2):
            weights[j, 2] = table[j, 2] / self.tau
            weights[j, 3] = table[j, 3] - omega * table[j, 2]
        weights[3, 3] = table[3, 3] - omega * (table[2, 3] + weights[2, 3])
        weights[2, 2], weights[2, 3] = weights[2, 2] / self.tau, weights[2, 3] / self.tau
        return Derivatives(
            [by_location, by_log_scale, by_omega / self.tau, by_tau - omega * by_omega], weights
        )


def scores_at_quantiles(deviates: Array, omega: Array, log_tau: Array) -> list[Array]:
    standard = StandardJohnson(omega * np.exp(log_tau), np.exp(log_tau))
    by_location, by_log_scale, by_omega, by_tau = standard.scores(standard.unwarp(deviates))
    return [by_location, by_log_scale, by_omega * np.cosh(omega) ** 2, by_tau]


INFORMATION = InformationTable(scores_at_quantiles, ((-3.0, 3.0, 61), (-1.0, 5.0, 61)))


class JohnsonSU(LocationScale, DividesSigma):
    """Mean `mu`, standard deviation `sigma`, skewness `nu`; the tails lighten as `tau` grows."""

    parameters = {"mu": "identity", "sigma": "log", "nu": "identity", "tau": "log"}
    typical = {"tau": 1.5}

    def standard(self, nu: Array, tau: Array) -> Standard:
        return StandardJohnson(nu, tau)

    def start(self, y: Array, weights: Array) -> tuple[float, ...]:
        return *median_and_spread(y, weights), 0.0, 2.0
