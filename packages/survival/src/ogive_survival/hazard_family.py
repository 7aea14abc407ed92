"""What families share whose log hazard is a function of running time."""

import itertools
from abc import abstractmethod
from collections.abc import Sequence
from typing import Any, NoReturn, Self

import numpy as np
from numpy.typing import ArrayLike

from ogive.arrays import Array
from ogive.data import Resolution, Rows, is_interval
from ogive.errors import DataError, FormulaError, OgiveError, check_choice, check_count
from ogive.families import (
    POSITIVE,
    Data,
    Distribution,
    Family,
    Identity,
    Intervals,
    Part,
    Predictor,
    PredictorBuilder,
    Support,
)
from ogive.formulas import Formula, names_in
from ogive_survival import formulas as reading
from ogive_survival.clock import Clock
from ogive_survival.distribution import HazardDistribution
from ogive_survival.grid import TimeGrid
from ogive_survival.heaps import Heaps
from ogive_survival.origin import Origin
from ogive_survival.quadrature import HazardQuadrature

STEEP = 0.75
"""With this share of the events in a spline's first interval, equal intervals cannot follow."""
EARLY = 0.05
FEWEST_BEFORE_KNEE = 8
"""A baseline does not look into the first such share of the times, nor into so few."""


class LogScale(Identity):
    """The parameter is itself a logarithm."""

    unit_free = True


class HazardFamily(Family):
    """log h(t) = lambda(t, x) + gamma(x), and whatever a subclass adds.

    `baseline=False` adds no smooth baseline. `refine` multiplies the number of panels in time.
    """

    parameters = {"lambda": "identity", "gamma": "identity"}
    support = POSITIVE
    shares_level = {"gamma": "lambda"}
    grid = TimeGrid(np.array([0.0, 1.0]))
    """Until the family has seen data, nothing depends on time."""
    clock: Clock
    fineness = 1.0
    """The family's number of panels, relative to the usual one."""
    moving: Sequence[str] = ("lambda",)
    """The parameters that are functions of time. Gamma follows them among the `arguments`."""
    other_times: Sequence[str] = ()
    """Further columns that run with time."""
    companions: Sequence[str]
    """The other columns of the terms in time."""

    def __init__(
        self,
        *,
        baseline: bool = True,
        refine: int = 1,
        learnt: dict[str, Any] | None = None,
        learnt_origin: tuple[float, ...] = (),
    ) -> None:
        super().__init__()
        check_choice("value of baseline", baseline, [True, False])
        check_count("refine", refine)
        self.links |= {"lambda": LogScale(), "gamma": LogScale()}
        self.baseline, self.refine = baseline, refine
        self.origin = Origin(*learnt_origin)
        self.support = Support(lower=self.origin.time)
        if learnt is not None:
            self.grid, self.clock = (
                TimeGrid(learnt["edges"], learnt["start"]),
                Clock(*learnt["clock"]),
            )
            self.running = (*self.clock.columns, *self.other_times)
            self.companions = learnt["companions"]
            self.has_baseline, self.steep = learnt["has_baseline"], learnt["steep"]
            if "knee" in learnt:
                self.resolutions = {
                    variable: Resolution(learnt["knee"] / unit, learnt.get("distinct", np.inf))
                    for variable, unit in self.clock.units.items()
                }

    def learn(self, left: str, rows: Rows) -> Self:
        Clock.read(left, [], rows)  # refuses an Interval
        rows = rows.condensed(left)
        spells = written(left, rows)
        if not spells.lower.any():
            raise DataError(f"Every time in {left} is 0, so nobody is ever at risk.")
        origin = Origin.learn(spells, rows.frequencies())
        return self.with_options(learnt_origin=tuple(origin))

    def recorded(self, y: Array, *known: Array) -> Array:
        return self.origin.recorded(y)

    def recorded_intervals(self, intervals: Intervals) -> Intervals:
        return self.origin.spells(intervals)

    def spells(self, left: str, rows: Rows) -> Intervals:
        return self.origin.spells(written(left, rows))

    def suited_to(self, formulas: dict[str, Formula], rows: Rows) -> Self:
        left, origin = formulas["lambda"].left, self.origin.time
        clock = Clock.read(left, reading.factors_of(formulas.values()), rows)
        times = [*clock.columns, *self.other_times]
        reading.refuse_time("gamma", formulas["gamma"], times, clock)
        if () not in formulas["lambda"].terms:
            raise FormulaError(
                "lambda needs its intercept, the level of the hazard. Remove the 0 or -1."
            )
        in_time = [term for f in formulas.values() for term in reading.terms_in_time(f, times)]
        early, rows = self.early_time(left, rows), rows.condensed(left)
        spells, weights = self.spells(left, rows), rows.frequencies()
        heaps = Heaps.find(spells.lower[spells.exact] - origin, weights[spells.exact])
        knee = knee_of(spells, early, origin, heaps)
        largest = reading.largest_basis(in_time, rows)
        fineness = self.refine * self.fineness * largest / reading.USUAL_BASIS
        grid = TimeGrid.learn(
            origin, spells.lower, knee, fineness, reading.jumps(in_time, clock, rows)
        )
        others = clock.others_in(itertools.chain(*in_time), rows)
        soon = spells.lower < spells.lower.min() + np.ptp(spells.lower) / reading.USUAL_BASIS
        steep = bool(np.average(soon, weights=weights * spells.exact) > STEEP)
        own = reading.terms_in_time(formulas["lambda"], clock.columns)
        learnt = {
            "edges": grid.edges,
            "start": grid.start,
            "knee": knee,
            "clock": tuple(clock),
            "companions": [name for name in others if name not in times],
            "steep": steep,
            "has_baseline": any(reading.holds_baseline(term, clock, rows, steep) for term in own),
        }
        if heaps:
            # A spline with more coefficients than there are heaps would be free to make spikes.
            learnt |= {"distinct": heaps.count(largest)} | self.for_heaps(heaps, grid)
        return self.with_options(learnt=learnt)

    def early_time(self, left: str, rows: Rows) -> float:
        """That by which a small share of the rows has ended, and at least a few."""
        # The odd level keeps a round number of rows off the steps of the quantile function.
        level = min(max(EARLY, (FEWEST_BEFORE_KNEE - 0.5) / max(rows.size)) + 1e-5, 1)
        [time] = rows.quantiles(lambda own: (self.spells(left, own).lower, own.weights), [level])
        return float(time)

    def for_heaps(self, heaps: Heaps, grid: TimeGrid) -> dict[str, Any]:
        """What else to learn of coarse times."""
        return {}

    def with_options(self, **options: Any) -> Self:
        family = type(self)(**self.options | options)
        family.name = self.name
        return family

    def amend(self, formulas: dict[str, Formula]) -> dict[str, Formula]:
        formula = formulas["lambda"]
        if self.steep:
            formula = reading.with_log_spacing(formula, self.clock)
        if self.baseline and not self.has_baseline:
            formula = reading.with_baseline(formula, self.clock)
        return formulas | {"lambda": formula}

    def start(self, y: Array, weights: Array, *known: Array) -> Sequence[float]:
        return [-np.log(np.average(y - self.origin.time, weights=weights)), 0.0]

    def is_baseline(self, parameter: str, columns: Sequence[str]) -> bool:
        in_time = not set(columns).isdisjoint(self.running)
        return set(columns) <= {*self.running, *(names_in(self.clock.time) if in_time else ())}

    def rows_at(self, rows: Rows, times: Array) -> Rows:
        """The rows with their `running` columns at these times."""
        return self.clock.set(rows, times, self.other_times)

    def at_nodes(self, rows: Rows, names: Sequence[str], quadrature: HazardQuadrature) -> Rows:
        """A row for each node, with its time and its owner's values in the named columns."""
        columns = {name: rows.columns[name][quadrature.owner] for name in names}
        return self.rows_at(Rows(rows.scope, columns, len(quadrature.owner)), quadrature.times)

    def parts(self, rows: Rows, data: Data, predictor: PredictorBuilder) -> list[Part]:
        return self.interval_parts(rows, self.origin.spells(uncensored(data[0])), [], predictor)

    @property
    def arguments(self) -> list[str]:
        return [*self.moving] * (len(self.grid.nodes) if self.running else 1) + ["gamma"]

    def argument_rows(self, rows: Rows, number: int) -> Rows:
        return self.rows_at(rows, np.full(rows.count, self.grid.nodes[number // len(self.moving)]))

    def argument_predictors(self, rows: Rows, predictor: PredictorBuilder) -> list[Predictor]:
        constant = {parameter: predictor(parameter, rows, False) for parameter in self.moving}
        at_nodes = (self.rows_at(rows, np.full(rows.count, time)) for time in self.grid.nodes)
        moving = [constant[p] + predictor(p, at, True) for at in at_nodes for p in self.moving]
        return [*moving, predictor("gamma", rows)]

    @abstractmethod
    def log_hazards(self, *theta: Array) -> Array:
        """From the distribution's arguments, with `grid.nodes` along a new first axis."""

    def distribution(self, theta: Sequence[ArrayLike]) -> Distribution:
        return HazardDistribution(self, theta)

    def logpdf(self, y: Array, *theta: Array) -> Array:
        return self.distribution(theta).logpdf(y)

    def refuse_modifier(self, *arguments: Any, **options: Any) -> NoReturn:
        raise OgiveError(
            f"The {self.name} family takes no modifier and no precision weights. Write censoring "
            "and delayed entry in the response, as Surv(start, stop, event), and a known part of "
            "the log hazard as an offset()."
        )

    censored = truncated = fixed = precise = refuse_modifier


def written(left: str, rows: Rows) -> Intervals:
    """A plain column of times is a response without censoring."""
    if is_interval(left):
        return Intervals(*rows.matrix(left))
    return uncensored(rows.numbers(left))


def knee_of(spells: Intervals, early: float, origin: float, heaps: Heaps | None) -> float:
    """The time after the first within which a baseline need not look closer: that until `early`,
    or until the first event, or of the first few heaps."""
    times, first_event = spells.lower, spells.lower[spells.exact].min()
    of_heaps = (FEWEST_BEFORE_KNEE - 1) * heaps.early_width(EARLY) if heaps else 0
    # Censorings alone may tie at the first time, and rounding error must not set the scale then.
    least = min(first_event - origin, np.ptp(times) / 50)
    return float(max(max(early, first_event) - times.min(), of_heaps, least))


def uncensored(times: Array) -> Intervals:
    return Intervals(times, times, np.full(len(times), -np.inf))
