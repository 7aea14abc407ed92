"""The Cox model in continuous time, by full likelihood: log h(t | x) = lambda(t, x) + gamma(x)."""

import dataclasses
from typing import Any

import numpy as np

from ogive.arrays import Array
from ogive.data import Rows
from ogive.errors import check_choice
from ogive.families import Data, Intervals, Part, Pool, PredictorBuilder, RowLikelihood
from ogive.parallel import chunks
from ogive_survival.grid import ORDER, TimeGrid
from ogive_survival.hazard_family import HazardFamily, uncensored
from ogive_survival.heaps import Heaps
from ogive_survival.likelihood import HazardLikelihood
from ogive_survival.quadrature import HazardQuadrature
from ogive_survival.ties import NO_SHIFTS, GroupedLikelihood, GroupedTimes, shifts_for

NODES_AT_ONCE = 200_000
NARROW = 0.01
"""The quadrature takes an event as exact if its interval is under this share of its time."""


class Cox(HazardFamily):
    """The response's time is the running time in `lambda`.

    `ties="ignored"` takes coarsely recorded times at their word.
    """

    def __init__(
        self,
        *,
        baseline: bool = True,
        ties: str = "grouped",
        refine: int = 1,
        learnt: dict[str, Any] | None = None,
        learnt_origin: tuple[float, ...] = (),
    ) -> None:
        super().__init__(
            baseline=baseline, refine=refine, learnt=learnt, learnt_origin=learnt_origin
        )
        check_choice("value of ties", ties, ["grouped", "ignored"])
        self.ties, self.shifts = ties, (learnt or {}).get("shifts", NO_SHIFTS)

    def __repr__(self) -> str:
        return super().__repr__() + ", with tied times grouped" * bool(self.shifts.size)

    def for_heaps(self, heaps: Heaps, grid: TimeGrid) -> dict[str, Any]:
        if self.ties == "ignored":
            return {}
        shifts = shifts_for(heaps, self.origin.time)
        # Panels end where many events do. Otherwise those could gain by a peak of the hazard that
        # falls between the nodes of the rows that survive it.
        levels = (np.arange(grid.panels) + 0.5001) / grid.panels
        times = np.quantile(heaps.times, levels, weights=heaps.events, method="inverted_cdf")
        grouped = GroupedTimes.of(self.origin.spells(uncensored(self.origin.time + times)), shifts)
        return {"shifts": shifts, "edges": grid.cut_at(np.append(grouped.stop, grouped.end)).edges}

    def log_hazards(self, *theta: Array) -> Array:
        log_hazards = np.array(theta[:-1]) + theta[-1]
        return np.broadcast_to(log_hazards, (len(self.grid.nodes), *theta[0].shape))

    def interval_parts(
        self, rows: Rows, intervals: Intervals, known: Data, predictor: PredictorBuilder
    ) -> list[Part]:
        strata = rows.patterns(self.companions)
        # Rows that share no nodes go in several parts, for threads and for the cache.
        nodes = (strata.max(initial=0) + 1) * self.grid.panels * ORDER // 2
        count = len(chunks(nodes, NODES_AT_ONCE))
        if count == 1:
            return [self.part(rows, intervals, strata, predictor)]
        parts = []
        for number in range(count):
            own = np.flatnonzero(strata % count == number)
            spells = Intervals(*(column[own] for column in intervals))
            part = self.part(rows.take(own), spells, strata[own] // count, predictor)
            parts.append(dataclasses.replace(part, owner=own))
        return parts

    def part(
        self, rows: Rows, spells: Intervals, strata: Array, predictor: PredictorBuilder
    ) -> Part:
        stop, data = spells.lower, [spells.exact.astype(float)]
        function: RowLikelihood
        if self.shifts.size:
            grouped = GroupedTimes.of(spells, self.shifts)
            stop, (quadrature, function) = grouped.end, self.for_ties(grouped, spells.exact, strata)
            # By the same rule as the hazard, so that their ratio holds however narrow it is.
            data.append(function.interval @ np.ones(len(quadrature.times)))
        else:
            quadrature = HazardQuadrature.of(self.grid, spells.entry, stop, strata)
            function = HazardLikelihood(quadrature.pool)
        nodes = self.at_nodes(rows, self.companions, quadrature)
        predictors = [
            predictor("lambda", rows, False) + predictor("gamma", rows),
            predictor("lambda", self.rows_at(rows, self.grid.level(stop)), True),
            dataclasses.replace(predictor("lambda", nodes, True), at_nodes=True),
        ]
        return Part(function, data, predictors, rows.weights, sums=[(0, 1)])

    def for_ties(
        self, grouped: GroupedTimes, event: Array, strata: Array
    ) -> tuple[HazardQuadrature, GroupedLikelihood]:
        """One set of nodes serves the spells that rows survive, and the intervals of events."""
        entries, stops = np.concatenate(grouped[:2]), np.concatenate(grouped[1:])
        # A heap's interval takes the nodes of the panels that it fills, so that those who survive
        # it pay for all the hazard that its events gain by.
        narrow = grouped.end - grouped.stop < NARROW * (grouped.end - self.origin.time)
        pinned, count = np.append(event & narrow, np.zeros_like(event)), len(strata)
        both = HazardQuadrature.of_tied(self.grid, entries, stops, np.tile(strata, 2), pinned)
        sums, spans = both.pool.rows, both.pool.spans
        function = GroupedLikelihood(Pool(sums[:count], spans), Pool(sums[count:], spans))
        return dataclasses.replace(both, owner=both.owner % count), function
