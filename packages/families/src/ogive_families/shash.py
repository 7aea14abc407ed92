"""The sinh-arcsinh distribution of Jones and Pewsey (2009)."""

from dataclasses import dataclass

import numpy as np
from scipy import special

from ogive.arrays import Array
from ogive.families import Derivatives
from ogive_families.information import InformationTable
from ogive_families.location_scale import LocationScale
from ogive_families.standard import Standard, Warped
from ogive_families.summaries import mean_and_sd


def mean_cosh(multiple: Array) -> Array:
    """E cosh(multiple arcsinh(w)) of a normal w."""
    bessels = special.kve((multiple + 1) / 2, 0.25) + special.kve((multiple - 1) / 2, 0.25)
    return bessels / np.sqrt(8 * np.pi)


@dataclass(frozen=True)
class StandardSinhArcsinh(Warped):
    nu: Array
    tau: Array

    def warp(self, z: Array) -> Array:
        return np.sinh(self.tau * np.arcsinh(z / self.tau) - self.nu)

    def unwarp(self, w: Array) -> Array:
        return self.tau * np.sinh((np.arcsinh(w) + self.nu) / self.tau)

    def logpdf(self, z: Array) -> Array:
        w = self.warp(z)
        value = self.base.logpdf(w) + 0.5 * np.log((1 + w * w) / (1 + (z / self.tau) ** 2))
        return np.where(np.isinf(w * w), -np.inf, value)

    def mean(self) -> Array:
        return self.tau * np.sinh(self.nu / self.tau) * mean_cosh(1 / self.tau)

    def variance(self) -> Array:
        doubled = np.cosh(2 * self.nu / self.tau) * mean_cosh(2 / self.tau)
        return self.tau**2 * (doubled - 1) / 2 - self.mean() ** 2

    def scores(self, z: Array) -> list[Array]:
        u = z / self.tau
        angle, root = self.tau * np.arcsinh(u), np.sqrt(1 + u * u)
        w = np.sinh(angle - self.nu)
        by_nu = w * w * w / np.sqrt(1 + w * w)
        by_location = (u / (self.tau * root) + by_nu) / root
        return [by_location, by_location * z - 1, by_nu, by_location * z - by_nu * angle]

    def derivatives(self, z: Array) -> Derivatives:
        return Derivatives(self.scores(z), INFORMATION(np.arcsinh(self.nu), np.log(self.tau)))


def scores_at_quantiles(deviates: Array, arcsinh_nu: Array, log_tau: Array) -> list[Array]:
    standard = StandardSinhArcsinh(np.sinh(arcsinh_nu), np.exp(log_tau))
    return standard.scores(standard.unwarp(deviates))


INFORMATION = InformationTable(scores_at_quantiles, ((-2.5, 2.5, 81), (-2.0, 4.0, 61)))


class SinhArcsinh(LocationScale):
    """Location `mu`, scale `sigma`, skewness `nu`; tails lighter than normal if `tau` exceeds 1."""

    parameters = {"mu": "identity", "sigma": "log", "nu": "identity", "tau": "log"}
    typical = {"tau": 0.8}

    def standard(self, nu: Array, tau: Array) -> Standard:
        return StandardSinhArcsinh(nu, tau)

    def start(self, y: Array, weights: Array) -> tuple[float, ...]:
        return *mean_and_sd(y, weights), 0.0, 1.0
