"""A rising map T of normal scores, by which a distribution function F becomes Φ(T(Φ⁻¹(F))).

This is recalibration by the probability integral transform (Kuleshov, Fenner and Ermon, 2018), with
a smooth map of four numbers. Far out T has the slope one, so each tail keeps its kind.
"""

from dataclasses import dataclass

import numpy as np
from scipy import special

from ogive.arrays import Array

WIDTHS = np.array([1 / 3, 1.0, 3.0])
GRID = np.linspace(-12, 12, 2401)


@dataclass(frozen=True)
class ScoreMap:
    """T(z) = shift + z + Σ cⱼ wⱼ tanh(z / wⱼ) over the `WIDTHS`. Its slope is a weighted mean of
    one and the three `slopes`, which hold at the centre, on the shoulders and in the near tails."""

    shift: float
    log_slopes: Array

    @property
    def factors(self) -> Array:
        return -np.diff(np.exp(self.log_slopes), append=1.0)

    def excess(self, z: Array) -> Array:
        """T(z) - z, which is bounded."""
        bends = (c * w * np.tanh(z / w) for c, w in zip(self.factors, WIDTHS, strict=True))
        return self.shift + sum(bends, np.zeros(np.shape(z)))

    def __call__(self, z: Array) -> Array:
        return z + self.excess(z)

    def slope(self, z: Array) -> Array:
        bends = (c * (1 - np.tanh(z / w) ** 2) for c, w in zip(self.factors, WIDTHS, strict=True))
        return sum(bends, np.ones(np.shape(z)))

    def inverse(self, t: Array) -> Array:
        z = t - np.interp(t, self(GRID), self.excess(GRID))
        for _ in range(3):
            z -= (self(z) - t) / self.slope(z)
        return z

    def log_ratio(self, z: Array) -> Array:
        """Of the new density to the old."""
        excess = self.excess(z)
        return np.log(self.slope(z)) - excess * (z + excess / 2)

    def log_between(self, lower: Array, upper: Array) -> Array:
        """The new log probability between two scores, from whichever tail keeps its digits."""
        lower, upper = self(lower), self(upper)
        near = special.log_ndtr(np.minimum(upper, -lower))
        far = special.log_ndtr(np.minimum(lower, -upper))
        return near + np.log(-np.expm1(np.fmin(far - near, 0)))
