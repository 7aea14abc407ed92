"""Event times that were recorded coarsely, such as by the month or at visits.

Taken as exact, they would ask for a hazard of spikes, and shrink every hazard ratio. Each counts
instead as lying somewhere since the event time before it, which gives the likelihood of grouped
times (Prentice and Gloeckler, 1978) with a smooth baseline.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from scipy import sparse, special

from ogive.arrays import Array
from ogive.families import Blur, Data, Derivatives, Intervals, Pool, Pooled
from ogive_survival.likelihood import integrate

HEAP_SHARE = 0.005
"""A time with this share of the events is a heap. Any other moves a curve by under half of it."""
FEWEST_IN_HEAP = 10
"""Times are coarse if one heap holds this many events."""


def find_heaps(spells: Intervals, weights: Array) -> Array:
    """The start and the end of each heap's interval, with shape (2, heaps)."""
    times, position = np.unique(spells.lower[spells.exact], return_inverse=True)
    events = np.bincount(position, weights[spells.exact])
    heaped = (events >= HEAP_SHARE * events.sum()) & (events.max() >= FEWEST_IN_HEAP)
    return np.array([np.append(max(spells.entry.min(), 0), times[:-1]), times])[:, heaped]


class Grouped(NamedTuple):
    """Each row survives (entry, stop]. An event at a heap then follows in (stop, end]; in any other
    row, end is stop."""

    entry: Array
    stop: Array
    end: Array

    @classmethod
    def of(cls, spells: Intervals, heaps: Array) -> "Grouped":
        """An entry or a censoring inside a heap's interval moves to its start. So, as in Kaplan and
        Meier's estimate, whoever is at risk at the end of an interval counts for all of it."""
        starts, ends = np.append(heaps, [[np.inf], [np.inf]], axis=1)

        def moved_back(times: Array) -> Array:
            return np.minimum(times, starts[np.searchsorted(ends, times, side="right")])

        entry, recorded = moved_back(spells.entry.clip(0)), spells.lower.clip(0)
        heap = np.searchsorted(ends, recorded)
        heaped = spells.exact & (recorded > starts[heap])
        stop = np.where(heaped, starts[heap], moved_back(recorded))
        return cls(entry, stop, np.where(heaped, ends[heap], stop))


@dataclass(frozen=True, eq=False)
class GroupedLikelihood:
    """Like `HazardLikelihood`, with the further data `end - stop`.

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
