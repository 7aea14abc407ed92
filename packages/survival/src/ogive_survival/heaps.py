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
"""The events are summarised by at most this many points."""
REACH = (4, 8)
"""Exact events begin to stop a heap's spreading, and fully do, at these multiples of its size."""
BARRIER = 4000
"""A heap stops a later one from spreading past it, unless it is under about 4% of that one."""


def ramp(values: ArrayLike, lower: float, upper: float) -> Array:
    """0 up to `lower`, 1 from `upper` on, and a line between."""
    return np.clip((np.asarray(values) - lower) / (upper - lower), 0, 1)


def quantile_points(weights: Array) -> tuple[Array, Array]:
    """The positions of evenly spaced quantiles, and the weight for which each stands."""
    # The odd levels keep a round number of events off the steps of the quantile function.
    step = weights.sum() / POINTS
    found = np.cumsum(weights).searchsorted(step * (np.arange(POINTS) + 0.5001))
    points, repeats = np.unique(found, return_counts=True)
    return points, step * repeats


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
        beyond = np.maximum(at - self.times[-1], 0)
        return np.interp(at, self.times, self.integrals) + self.total * beyond

    def until(self, lower: Array, upper: Array) -> Array:
        """The number of events up to a time, averaged over the times from `lower` to `upper`."""
        return (self.integral(upper) - self.integral(lower)) / (upper - lower)


class Heaps(NamedTuple):
    """A summary of the events by a few hundred points, with time counted from the origin."""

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
        counts = Counts.of(times, weights)
        tolerances = TOLERANCES * np.minimum(times, np.ptp(times) + 1e-3 * times[-1])

        def survey(chosen: Array | slice) -> tuple[Array, Array, Array]:
            at, step = times[chosen], tolerances[:, chosen]
            edges = [counts.until(at + k * step, at + (k + 1) * step) for k in (-5, -2, 1, 4)]
            before, near, after = np.diff(edges, axis=0)
            near, beside = np.maximum(near, weights[chosen]), np.maximum(before, after)
            return near, beside, ramp(1 - 2 * beside / near, 0, 0.5) * ramp(near - 2 * beside, *FEW)

        # Exact times crowd a little by chance, which must change nothing.
        points, shares = quantile_points(weights)
        near, beside, strengths = survey(points)
        heaped = np.average(strengths.max(axis=0), weights=shares)
        coarse = np.maximum(ramp((near - 3 * beside).max(), *COARSE), ramp(heaped, *MOSTLY))
        if not coarse:
            return None
        near, _, strengths = survey(slice(None))
        strength = strengths.max(axis=0)
        # The widest tolerance at which a time is in a heap is the one that counts.
        relative = strengths / np.where(strength, strength, 1)
        relative[-1] = 1
        size, tolerance = (relative * near).max(axis=0), (relative * tolerances).max(axis=0)
        # Half of the points go evenly to the heaps, so that small ones are not missed.
        importance = 1 / counts.total + strength / size / (weights @ (strength / size))
        points, shares = quantile_points(weights * importance)
        strength *= coarse
        exact = Counts.of(times, weights * (1 - strength))
        events = shares / importance[points]
        return cls(times[points], events, strength[points], size[points], tolerance[points], exact)

    def count(self, most: float) -> int:
        """As how many distinct times they count: one for each heap, and a share of `most` for the
        events outside heaps."""
        exact = 1 - np.average(self.strength, weights=self.events)
        heaps = self.events @ (self.strength / self.size)
        return round(float(heaps + most * ramp(exact, 0, 0.9)))

    def widths(self) -> Array:
        """How far back each point's heap reaches: to the heap before it, or to the origin, or to
        where times were still recorded exactly."""
        # A row is a point, and a column is an earlier one that its heap would have to pass.
        earlier = ramp((self.times[:, None] - self.times) / self.tolerance[:, None], 3, 4)
        resistance = 1 + BARRIER * self.strength * self.size / self.size[:, None]
        passed = np.cumsum((self.events * earlier * resistance)[:, ::-1], axis=1)[:, ::-1]
        closed = np.maximum(ramp(passed / self.size[:, None], *REACH), self.past_exact_times())
        return self.strength * (np.tril(1 - closed) @ np.diff(self.times, prepend=0))

    def past_exact_times(self) -> Array:
        """From 0 to 1, once the exact events on the way back from a heap are far more than those of
        the first half of that way foretold."""
        until = self.exact.until(self.times - self.tolerance, self.times + self.tolerance)
        start = (self.times - 4 * self.tolerance)[:, None]
        at_start = np.interp(start, self.times, until)
        half = at_start - np.interp((start + self.times) / 2, self.times, until)
        surplus = np.where(self.times < start, at_start - until - 5 * half - FEW[1], 0)
        share = np.maximum.accumulate(surplus[:, ::-1], axis=1)[:, ::-1] / self.size[:, None]
        return ramp(share, 0.01, 0.05)

    def early_width(self, share: float) -> float:
        """The mean of `widths` over this share of the events, from the first on."""
        reached = np.minimum(np.cumsum(self.events) / self.events.sum() / share, 1)
        return float(self.widths() @ np.diff(reached, prepend=0))
