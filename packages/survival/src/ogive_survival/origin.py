"""Where time begins, and the place of events that were recorded right there."""

from typing import NamedTuple

import numpy as np

from ogive.arrays import Array
from ogive.data import refuse
from ogive.families import Intervals
from ogive_survival.heaps import ramp

DECADES = (2.5, 3.5)
"""Events begin to count as being at the origin, and fully do, if the next are 10 to these powers
as far from it."""
EVIDENCE = (28, 40)
"""Likewise for that power times three more than their number, or than that of the rest if less.
A few exact times of a steep hazard can be that early by chance."""
FURTHER = 0.1
"""The next events are those this share of that number further on."""
SOON = 1e-3
"""The share of the next known time that stands for no time at all."""
NOISE = 0.1
"""A time may precede the origin by this share of the first instant, through rounding."""


class Origin(NamedTuple):
    """Nobody is at risk before `time`, the earliest entry.

    A hazard gives no events without time at risk. So those recorded at the origin, and all other
    times before `instant`, move to that: halfway to the next events. The order of times is kept.
    """

    time: float = 0.0
    instant: float = 0.0
    earliest: float = 0.0
    """For events alone, as when new rows have one at the origin and the training rows had none."""

    @classmethod
    def learn(cls, spells: Intervals, weights: Array) -> "Origin":
        origin = float(entries(spells).min())
        waits, codes = np.unique(np.abs(spells.lower[spells.exact] - origin), return_inverse=True)
        counts = np.cumsum(np.bincount(codes, weights[spells.exact]))
        if not waits.any():
            instant = origin + SOON * float(spells.lower.max() - origin) * len(waits)
            return cls(origin, instant, instant)
        fewer = np.minimum(counts, counts[-1] - counts)[:-1]
        following = waits[counts.searchsorted(counts[:-1] + FURTHER * fewer, side="right")]
        with np.errstate(divide="ignore"):
            decades = np.log10(following / waits[:-1])
        strength = ramp(decades, *DECADES) * ramp((fewer + 3) * decades, *EVIDENCE)
        wait = float((strength * following).max(initial=0)) / 2
        return cls(origin, origin + wait, origin + max(wait, SOON * float(waits[0])))

    def recorded(self, times: Array, exact: Array | bool = True) -> Array:
        """Of events where `exact`, and else of censorings."""
        first = np.where(exact, self.earliest, self.instant)
        # A new row may end before the earliest entry in training, but no time is negative.
        possible = (times >= -NOISE * (self.instant - self.time)) | (self.time < 0)
        return np.where(possible, np.maximum(times, first), times)

    def spells(self, spells: Intervals) -> Intervals:
        entry, stop = entries(spells), self.recorded(spells.lower, spells.exact)
        if self.time < 0:
            refuse(spells.lower < entry, "A time must not come before its start", entry, stop)
        entry = np.where(entry > self.time, np.maximum(entry, self.instant), self.time)
        entry = np.where(spells.exact, np.minimum(entry, np.nextafter(stop, -np.inf)), entry)
        return Intervals(stop, np.where(spells.exact, stop, spells.upper), entry)


def entries(spells: Intervals) -> Array:
    """Whoever has no start enters at 0."""
    return np.where(spells.entry == -np.inf, 0, spells.entry)
