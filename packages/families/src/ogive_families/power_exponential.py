"""The power exponential distribution with variance one."""

import numpy as np
from scipy import special

from ogive.arrays import Array
from ogive.families import Derivatives
from ogive_families.standard import Standard
from ogive_families.stirling import trigamma

LARGEST_POWER = 30.0
"""A larger `tau` counts as this. Towards the uniform limit the likelihood has no smooth maximum."""
FLAT = 1e-17
"""Where |z / scale| ** tau is less than this, the density equals that at zero."""


class PowerExponential(Standard):
    """|z / scale| ** tau has a gamma distribution of shape 1 / tau."""

    def __init__(self, tau: Array) -> None:
        self.tau, self.free = np.minimum(tau, LARGEST_POWER), tau < LARGEST_POWER
        self.shape = 1 / self.tau
        log_gamma = special.gammaln(1 + self.shape)
        self.scale = np.sqrt(3) * np.exp((log_gamma - special.gammaln(1 + 3 * self.shape)) / 2)
        self.height = 0.5 * np.exp(-log_gamma) / self.scale

    def power(self, z: Array) -> Array:
        return np.abs(z / self.scale) ** self.tau

    def logpdf(self, z: Array) -> Array:
        return np.log(self.height) - self.power(z)

    def cdf(self, z: Array) -> Array:
        power = self.power(z)
        tail = special.gammaincc(self.shape, power) / 2
        return np.where(power < FLAT, 0.5 + z * self.height, np.where(z < 0, tail, 1 - tail))

    def ppf(self, q: Array) -> Array:
        power = special.gammainccinv(self.shape, 2 * np.minimum(q, 1 - q))
        z = np.sign(q - 0.5) * self.scale * power**self.shape
        return np.where(power < FLAT, (q - 0.5) / self.height, z)

    def derivatives(self, z: Array) -> Derivatives:
        tau, k, power = self.tau, self.shape, self.power(z)
        digamma, by_log_scale = special.digamma(1 + k), tau * power - 1
        scale_by_tau = k * (3 * special.digamma(1 + 3 * k) - digamma) / 2
        by_tau = scale_by_tau * by_log_scale + k * digamma - special.xlogy(power, power)
        spread = k * ((k + 1) * trigamma(k + 1) + digamma * (digamma + 2))
        with_scale = tau * scale_by_tau - digamma - 1
        # The information of a shift is infinite from tau = 1/2 down.
        shift = tau * special.gamma(np.maximum(2 - k, 0.5)) * 2 * self.height / self.scale
        return Derivatives(
            [np.where(z == 0, 0, tau * power / z), by_log_scale, by_tau * self.free],
            {
                (0, 0): shift,
                (1, 1): tau,
                (1, 2): with_scale * self.free,
                (2, 2): (scale_by_tau * (with_scale - digamma - 1) + spread) * self.free,
            },
        )
