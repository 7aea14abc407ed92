"""A family whose normal scores are passed through a `ScoreMap`. It only predicts."""

import numpy as np
from scipy import special

from ogive.arrays import Array
from ogive.families.family import Family, FromLogTails
from ogive.families.modified import Modified
from ogive.families.score_map import ScoreMap


class Recalibrated(Modified, FromLogTails):
    def __init__(self, *, base: Family, mapping: ScoreMap) -> None:
        super().__init__(base=base)
        self.mapping = mapping

    def describe(self) -> str:
        return "recalibrated"

    def bounds(self, *theta: Array) -> tuple[Array | float, Array | float]:
        return self.base.bounds(*theta)

    def end_masses(self, *theta: Array) -> list[Array]:
        first, last = map(special.ndtri, self.base.end_masses(*theta))
        return [special.ndtr(self.mapping(first)), special.ndtr(-self.mapping(-last))]

    def score(self, y: Array, *theta: Array) -> Array:
        """The base's normal score of P(Y <= y)."""
        at = self.base.distribution(theta)
        below = at.logcdf(y)
        # A second tail is needed only where the first has lost its digits.
        high = below > -1e-4
        return np.where(
            high,
            -special.ndtri_exp(at.logsf(np.where(high, y, np.nan))),
            special.ndtri_exp(np.minimum(below, 0)),
        )

    def logpdf(self, y: Array, *theta: Array) -> Array:
        own, z, support = self.base.logpdf(y, *theta), self.score(y, *theta), self.support
        value = np.where(np.isfinite(z), own + self.mapping.log_ratio(z), own)
        if support.discrete or support.has_masses:
            mass = self.mapping.log_between(self.score(support.before(y), *theta), z)
            is_mass = support.discrete | support.on_mass(y, *self.bounds(*theta))
            # A mass that is lost in the rounding of its two scores counts as a density.
            value = np.where(is_mass & np.isfinite(mass), mass, value)
        return value

    def logcdf(self, y: Array, *theta: Array) -> Array:
        return special.log_ndtr(self.mapping(self.score(y, *theta)))

    def logsf(self, y: Array, *theta: Array) -> Array:
        return special.log_ndtr(-self.mapping(self.score(y, *theta)))

    def ppf(self, q: Array, *theta: Array) -> Array:
        level = special.ndtr(self.mapping.inverse(special.ndtri(q)))
        return self.base.ppf(np.clip(level, np.finfo(float).tiny, np.nextafter(1, 0)), *theta)

    @property
    def slow_quantiles(self) -> bool:
        return self.base.slow_quantiles

    def mean(self, *theta: Array) -> Array:
        own = self.base.mean(*theta)
        return np.where(np.isfinite(own), super().mean(*theta), own)

    def variance(self, *theta: Array) -> Array:
        own = self.base.variance(*theta)
        return np.where(np.isfinite(own), super().variance(*theta), own)
