"""A ruler on which long gaps in the data are short, for smooths that measure distances.

Such a smooth carries its slope into a gap, and swings out in proportion to the gap's length. A far
value also stretches the scale, until the other rows are one point to it.
"""

from typing import NamedTuple

import numpy as np

from ogive.arrays import Array
from ogive.data import Sample
from ogive_terms.knots import percentiles

LONGEST_STEP = 50
"""Between percentiles, in median steps: half the range of evenly spread data."""


class Ruler(NamedTuple):
    starts: Array
    ends: Array
    longest: float
    """What each gap is shortened to."""
    centre: float = 0.0
    scale: float = 1.0

    @classmethod
    def learn(cls, sample: Sample, x: str) -> "Ruler":
        """It gives the rows the mean 0 and the variance 1."""
        lower, upper = sample.range(x)
        points = lower + (upper - lower) * percentiles(sample, x)
        longest = LONGEST_STEP * float(np.median(steps := np.diff(points)))
        plain = cls(points[:-1][steps > longest], points[1:][steps > longest], longest)
        centre = sample.mean(lambda rows, weights: weights @ plain(rows.numbers(x)))
        centred = plain._replace(centre=float(centre))
        variance = sample.mean(lambda rows, weights: weights @ centred(rows.numbers(x)) ** 2)
        return centred._replace(scale=float(np.sqrt(variance)) or 1.0)

    def __call__(self, x: Array) -> Array:
        measured = x - self.centre
        for start, end in zip(self.starts, self.ends, strict=True):
            measured -= (x.clip(start, end) - start) * (1 - self.longest / (end - start))
        return measured / self.scale
