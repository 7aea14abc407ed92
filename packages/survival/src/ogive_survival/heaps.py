"""Heaps: events that crowd at one time, as those recorded by the year or at a visit do.

Everything here is continuous in the times. Nothing asks whether two are equal, and a heap fades
gradually as its times are jittered or its events become few.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from ogive.arrays import Array

TOLERANCES = np.array([[0.02], [0.004], [0.0008]])
"""Times are near if they differ by such a share of the time since the origin, or of the range of
the event times if that is less. The finer ones find heaps that lie close together."""
COARSE = (8, 12)
"""Times begin to be coarse, and fully are, if the largest heap has this many events to spare."""
MOSTLY = (0.3, 0.6)
"""Or if this share of the events is in heaps."""
FEW = (1.5, 3)
"""The events to spare from which a heap counts at all, and fully."""
POINTS = 400
"""The events are summarised by this many quantiles."""
REACH = (4, 8)
"""A heap spreads back freely past exact events, and no further, up to these times its number."""
BARRIER = 4000
"""A heap stops a later one from spreading past it, unless it is under about 5% of that one."""


def ramp(values: ArrayLike, lower: float, upper: float) -> Array:
    """0 up to `lower`, 1 from `upper` on, and a line between."""
    return np.clip((np.asarray(values) - lower) / (upper - lower), 0, 1)


class Counts(NamedTuple):
    """Counts events by the integral of their cumulative number, which is piecewise linear."""

    times: Array
    integrals: Array
    total: float

    @classmethod
    def of(cls, times: Array, weights: Array) -> "Counts":
        """`times` are sorted."""
        counts = np.cumsum(weights)
        return cls(times, np.append(0, np.cumsum(counts[:-1] * np.diff(times))), counts[-1])

    def integral(self, at: Array) -> Array:
        return np.interp(at, self.times, self.integrals) + self.total * (at - self.times[-1]).clip(
            0
        )

    def until(self, lower: Array, upper: Array) -> Array:
        """The number of events up to a time, averaged over the times from `lower` to `upper`."""
        return (self.integral(upper) - self.integral(lower)) / (upper - lower)


class Heaps(NamedTuple):
    """A summary of the events at their quantiles, with time counted from the origin."""

    times: Array
    events: Array
    """The number for which each point stands."""
    strength: Array
    """From 0 for exact times to 1 in a heap."""
    size: Array
    """The number of events near the point."""
    tolerance: Array
    exact: Counts
    """The events outside heaps."""

    @classmethod
    def find(cls, times: Array, weights: Array) -> "Heaps | None":
        """A time is in a heap if far more events are near it than lie just before or after."""
        times, codes = np.unique(times, return_inverse=True)
        weights = np.bincount(codes, weights)
        counts, cumulative = Counts.of(times, weights), np.cumsum(weights)
        # The odd levels keep a round number of events off the steps of the quantile function.
        levels = (np.arange(POINTS) + 0.5001) / POINTS * counts.total
        points, repeats = np.unique(cumulative.searchsorted(levels), return_counts=True)
        tolerances = TOLERANCES * np.minimum(times, np.ptp(times) + 1e-3 * times[-1])

        def survey(chosen: Array | slice) -> tuple[Array, Array, Array]:
            at, step = times[chosen], tolerances[:, chosen]
            edges = [counts.until(at + k * step, at + (k + 1) * step) for k in (-5, -2, 1, 4)]
            before, near, after = np.diff(edges, axis=0)
            near, beside = np.maximum(near, weights[chosen]), np.maximum(before, after)
            return near, beside, ramp(1 - 2 * beside / near, 0, 0.5) * ramp(near - 2 * beside, *FEW)

        # Exact times crowd a little by chance, which must change nothing.
        near, beside, strengths = survey(points)
        heaped = np.average(strengths.max(axis=0), weights=repeats)
        coarse = np.maximum(ramp((near - 3 * beside).max(), *COARSE), ramp(heaped, *MOSTLY))
        if not coarse:
            return None
        near, _, strengths = survey(slice(None))
        strength = strengths.max(axis=0)
        # The widest tolerance at which a point is in a heap is the one that counts.
        shares = strengths[:, points] / np.where(strength, strength, 1)[points]
        shares[-1] = 1
        return cls(
            times[points],
            repeats * counts.total / POINTS,
            coarse * strength[points],
            (shares * near[:, points]).max(axis=0),
            (shares * tolerances[:, points]).max(axis=0),
            Counts.of(times, weights * (1 - coarse * strength)),
        )

    def count(self, most: float) -> int:
        """As how many distinct times they count: one for each heap, and a share of `most` for the
        events outside heaps."""
        exact = 1 - np.average(self.strength, weights=self.events)
        return round(self.events @ (self.strength / self.size) + most * ramp(exact, 0, 0.9))

    def widths(self) -> Array:
        """How far back each point's heap reaches: to the heap before it, or to the origin, unless
        many exact events lie between."""
        earlier = ramp((self.times[:, None] - self.times) / self.tolerance[:, None], 3, 4)
        resistance = 1 + BARRIER * self.strength * self.size / self.size[:, None]
        passed = np.cumsum((self.events * earlier * resistance)[:, ::-1], axis=1)[:, ::-1]
        open_share = np.tril(1 - ramp(passed / self.size[:, None], *REACH))
        return self.strength * (open_share @ np.diff(self.times, prepend=0))

    def early_width(self, share: float) -> float:
        """The mean of `widths` over this share of the events, from the first on."""
        reached = np.minimum(np.cumsum(self.events) / self.events.sum() / share, 1)
        return float(self.widths() @ np.diff(reached, prepend=0))
