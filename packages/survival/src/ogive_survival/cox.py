"""The Cox model in continuous time, by full likelihood: log h(t | x) = lambda(t, x) + gamma(x)."""

import dataclasses
from typing import Any, Self

import numpy as np

from ogive.arrays import Array
from ogive.data import Rows
from ogive.errors import check_choice
from ogive.families import Data, Intervals, Part, Pool, PredictorBuilder, RowLikelihood
from ogive.formulas import Formula
from ogive.parallel import chunks
from ogive_survival.grid import ORDER
from ogive_survival.hazard_family import HazardFamily, spells_of
from ogive_survival.likelihood import HazardLikelihood
from ogive_survival.quadrature import Quadrature
from ogive_survival.ties import Grouped, GroupedLikelihood, find_heaps

NODES_AT_ONCE = 200_000


class Cox(HazardFamily):
    """The response's time column is the running time in `lambda`.

    `ties="ignored"` takes coarsely recorded times at their word.
    """

    def __init__(
        self,
        *,
        baseline: bool = True,
        ties: str = "grouped",
        refine: int = 1,
        learnt: dict[str, Any] | None = None,
    ) -> None:
        super().__init__(baseline=baseline, refine=refine, learnt=learnt)
        check_choice("value of ties", ties, ["grouped", "ignored"])
        self.ties, self.heaps = ties, (learnt or {}).get("heaps", np.empty((2, 0)))

    def __repr__(self) -> str:
        return super().__repr__() + ", with tied times grouped" * bool(self.heaps.size)

    def suited_to(self, formulas: dict[str, Formula], rows: Rows) -> Self:
        family = super().suited_to(formulas, rows)
        if self.ties == "ignored":
            return family
        rows = rows.condensed(left := formulas["lambda"].left)
        heaps = find_heaps(spells_of(left, rows), rows.frequencies())
        return family.with_options(learnt=family.options["learnt"] | {"heaps": heaps})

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
        stop, data = np.maximum(spells.lower, 0), [spells.exact.astype(float)]
        function: RowLikelihood
        if self.heaps.size:
            grouped = Grouped.of(spells, self.heaps)
            quadrature, function = self.for_ties(grouped, strata)
            data.append(grouped.end - grouped.stop)
        else:
            quadrature = Quadrature.of(self.grid, spells.entry, stop, strata)
            function = HazardLikelihood(quadrature.pool)
        nodes = self.at_nodes(rows, self.companions, quadrature)
        predictors = [
            predictor("lambda", rows, False) + predictor("gamma", rows),
            predictor("lambda", self.rows_at(rows, self.grid.level(stop)), True),
            dataclasses.replace(predictor("lambda", nodes, True), at_nodes=True),
        ]
        return Part(function, data, predictors, rows.weights, sums=[(0, 1)])

    def for_ties(self, grouped: Grouped, strata: Array) -> tuple[Quadrature, GroupedLikelihood]:
        """One set of nodes serves the spells that rows survive, and the intervals of events."""
        entries, stops = np.concatenate(grouped[:2]), np.concatenate(grouped[1:])
        both, count = Quadrature.of_tied(self.grid, entries, stops, np.tile(strata, 2)), len(strata)
        sums, spans = both.pool.rows, both.pool.spans
        function = GroupedLikelihood(Pool(sums[:count], spans), Pool(sums[count:], spans))
        return dataclasses.replace(both, owner=both.owner % count), function
