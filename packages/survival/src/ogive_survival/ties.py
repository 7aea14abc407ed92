"""Event times that were recorded coarsely, such as by the month or at visits.

Taken as exact, they would ask for a hazard of spikes, and shrink every hazard ratio. So each heap
of events is spread evenly over the time before it, and every recorded time moves to where it has
the same rank among the events so spread. That keeps the order of the times, on which alone hazard
ratios depend. The events of a heap share a range of ranks, and so an interval, which gives the
likelihood of grouped times (Prentice and Gloeckler, 1978) with a smooth baseline.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from scipy import sparse, special

from ogive.arrays import Array
from ogive.families import Blur, Data, Derivatives, Intervals, Pool, Pooled
from ogive_survival.heaps import Heaps, ramp
from ogive_survival.likelihood import integrate

NO_SHIFTS = np.empty((3, 0))


def shifts_for(heaps: Heaps, origin: float) -> Array:
    """Knots, and how far back a time at each moves to the start and to the end of its interval.

    With F the count of events as recorded and G that after spreading, these ends are G⁻¹(F(t - ε))
    and G⁻¹(F(t + ε)), where ε is the tolerance of a heap. Both rise with t.
    """
    heaped = heaps.strength > 0
    times, step, widths = heaps.times[heaped], heaps.tolerance[heaped], heaps.widths()[heaped]
    events = (heaps.events * heaps.strength)[heaped]
    knots = np.unique([times - widths, *(times + k * step for k in (-2, -1, 0, 1, 2))])
    distances = knots[:, None] - times
    spread = ramp(distances / widths, -1, 0)
    blur = np.interp(knots, heaps.times, heaps.tolerance)
    counts = spread @ events + heaps.exact.until(knots - blur, knots + blur)
    # A slight slope gives G an inverse where there are no events.
    counts = np.maximum.accumulate(counts) + 1e-9 * heaps.events.sum() * knots / knots[-1]
    shifts = []
    for first in (1, -2):
        lead = (ramp(distances / step, first, first + 1) - spread) @ events
        shifts.append(np.where(lead, knots - np.interp(counts + lead, counts, knots), 0))
    return np.array([origin + knots, *shifts])


class GroupedTimes(NamedTuple):
    """Each row survives (entry, stop]. An event at a heap then follows in (stop, end]; in any other
    row, end is stop."""

    entry: Array
    stop: Array
    end: Array

    @classmethod
    def of(cls, spells: Intervals, shifts: Array) -> "GroupedTimes":
        """An entry or a censoring inside a heap's interval moves to its start. So, as in Kaplan and
        Meier's estimate, whoever is at risk at the end of an interval counts for all of it."""

        def moved(times: Array, side: int) -> Array:
            return times - np.interp(times, shifts[0], shifts[side], 0, 0)

        entry = moved(spells.entry, 2)
        end = np.maximum(moved(spells.lower, 2), entry)
        return cls(entry, np.where(spells.exact, moved(spells.lower, 1).clip(entry, end), end), end)


@dataclass(frozen=True, eq=False)
class GroupedLikelihood:
    """Like `HazardLikelihood`, with each row's width of `interval` as further data.

    An event at a heap adds the logarithm of its interval's mean density, so that the value keeps
    the units of an exact time's.
    """

    survived: Pool
    interval: Pool
    """It has the same spans."""

    def loglik(self, data: Data, predictors: Sequence[Array]) -> Array:
        (event, width), (constant, at_stop, at_nodes) = data, predictors
        risk, hazard, heaped = np.exp(constant), np.exp(at_nodes), width > 0
        values = event * (constant + at_stop)
        chance = -np.expm1(-risk * integrate(self.interval, hazard, len(risk)))
        values[heaped] = np.log(chance[heaped] / width[heaped])
        return values - risk * integrate(self.survived, hazard, len(risk))

    def expand(self, data: Data, predictors: Sequence[Array]) -> Derivatives:
        (event, width), (constant, _, at_nodes) = data, predictors
        risk, hazard, heaped = np.exp(constant), np.exp(at_nodes), width > 0
        cumulative = risk * (self.survived @ hazard)
        inside = np.where(heaped, risk * (self.interval @ hazard), 1)
        # Of the interval's log chance, by the logarithm of `inside`.
        slope = heaped / special.exprel(inside)
        weight = slope * (slope + inside - 1)

        def at_risk(extra: Array) -> Pool:
            """The nodes survived, and those of the interval scaled to a hazard of `extra`."""
            rows = self.survived.rows + sparse.diags_array(extra / inside) @ self.interval.rows
            return Pool(rows, self.survived.spans)

        exact, exposed = event * ~heaped, at_risk(weight)
        blur = Blur(Pooled(risk * (slope + weight) / inside, self.interval, hazard))
        weights = {
            (0, 0): cumulative + weight,
            (0, 2): Pooled(risk, exposed, hazard),
            (2, 2): Pooled(risk, exposed, hazard, blur),
        }
        score = [exact + slope - cumulative, exact, Pooled(-risk, at_risk(-slope), hazard)]
        return Derivatives(score, weights, observed=True)


def exposure_in_interval(hazard: Array) -> Array:
    """The mean cumulative hazard up to an event in an interval that has `hazard` in all."""
    return 1 - 1 / special.exprel(hazard)
