"""The values that a response may take."""

import math
from dataclasses import dataclass

import numpy as np
from scipy import special

from ogive.arrays import Array


@dataclass(frozen=True)
class Support:
    """The numbers strictly between the bounds; or, if discrete, the whole numbers from one to the
    other.

    `mass_at_lower` and `mass_at_upper` add an end of a continuous support as a point mass, as dry
    days are for rainfall. At such an end the family's `logpdf` is the log of the mass, its `cdf`
    includes the mass, and its `ppf` returns the end for every probability that the mass covers.
    """

    lower: float = -math.inf
    upper: float = math.inf
    discrete: bool = False
    mass_at_lower: bool = False
    mass_at_upper: bool = False
    closed: bool = False
    """Whether a response may equal `lower` without a mass there, since the density is finite."""

    @property
    def has_masses(self) -> bool:
        return self.mass_at_lower or self.mass_at_upper

    def contains(self, y: Array) -> Array:
        if self.discrete:
            return (y >= self.lower) & (y <= self.upper) & (y == np.floor(y)) & np.isfinite(y)
        inside = self.interior(y) | (y == self.lower) if self.closed else self.interior(y)
        if self.has_masses:
            return inside | (self.on_mass(y, self.lower, self.upper) & np.isfinite(y))
        return inside

    def interior(self, y: Array) -> Array:
        return (y > self.lower) & (y < self.upper)

    def on_mass(self, y: Array, lower: Array | float, upper: Array | float) -> Array:
        """Whether `y` is a point mass of a continuous distribution with these ends."""
        return (self.mass_at_lower & (y == lower)) | (self.mass_at_upper & (y == upper))

    def before(self, y: Array) -> Array:
        """A value v such that Y <= v just when Y < y."""
        if self.discrete:
            return np.ceil(y) - 1
        return np.where(np.isinf(y), y, np.nextafter(y, -np.inf)) if self.has_masses else y

    def __str__(self) -> str:
        words = (
            "from" if self.discrete or self.mass_at_lower or self.closed else "above",
            "up to" if self.discrete or self.mass_at_upper else "below",
        )
        bounds = zip(words, (self.lower, self.upper), strict=True)
        limits = [f"{word} {bound:g}" for word, bound in bounds if math.isfinite(bound)]
        noun = "whole numbers" if self.discrete else "numbers"
        return f"{noun} {(' ' if self.discrete else ' and ').join(limits)}".strip()

    def to_line(self, y: Array) -> Array:
        """Stretch a continuous support over the real line, where quadrature meets no edge."""
        t = np.log(y - self.lower) if math.isfinite(self.lower) else 0
        if math.isfinite(self.upper):
            return t - np.log(self.upper - y)
        return y if math.isinf(self.lower) else np.asarray(t)

    def from_line(self, t: Array) -> tuple[Array, Array]:
        """The inverse of `to_line`, and the logarithm of its derivative."""
        if math.isinf(self.upper):
            return (t, np.zeros_like(t)) if math.isinf(self.lower) else (self.lower + np.exp(t), t)
        if math.isinf(self.lower):
            return self.upper - np.exp(-t), -t
        width = self.upper - self.lower
        log_slope = math.log(width) + special.log_expit(t) + special.log_expit(-t)
        return self.lower + width * special.expit(t), log_slope


REAL = Support()
POSITIVE = Support(lower=0)
COUNTS = Support(lower=0, discrete=True)
