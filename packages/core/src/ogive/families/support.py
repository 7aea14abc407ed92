"""The values that a response may take."""

import math
from dataclasses import dataclass

import numpy as np
from scipy import special

from ogive.arrays import Array


@dataclass(frozen=True)
class Support:
    """The numbers strictly between the bounds; or, if discrete, the whole numbers from one to the
    other."""

    lower: float = -math.inf
    upper: float = math.inf
    discrete: bool = False

    def contains(self, y: Array) -> Array:
        if self.discrete:
            return (y >= self.lower) & (y <= self.upper) & (y == np.floor(y)) & np.isfinite(y)
        return (y > self.lower) & (y < self.upper)

    def __str__(self) -> str:
        words = ("from", "up to") if self.discrete else ("above", "below")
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
