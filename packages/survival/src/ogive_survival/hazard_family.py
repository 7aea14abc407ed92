"""What families share whose log hazard is a function of running time."""

from abc import abstractmethod
from collections.abc import Sequence
from typing import Any, NoReturn, Self

import numpy as np
from numpy.typing import ArrayLike

from ogive.arrays import Array
from ogive.data import Rows, Sample
from ogive.errors import FormulaError, OgiveError, check_choice, check_count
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
)
from ogive.formulas import Formula, as_call, quoted
from ogive_survival import formulas as reading
from ogive_survival.distribution import HazardDistribution
from ogive_survival.grid import Grid
from ogive_survival.quadrature import Quadrature

STEEP = 0.75
"""With this share of the events in a spline's first interval, equal intervals cannot follow."""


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
    grid = Grid(np.array([0.0, 1.0]))
    """Until the family has seen data, nothing depends on time."""
    time: str
    """The response's time column."""
    fineness = 1.0
    """The family's number of panels, relative to the usual one."""
    moving: Sequence[str] = ("lambda",)
    """The parameters that are functions of time. Gamma follows them among the `arguments`."""
    other_times: Sequence[str] = ()
    """Further columns that run with `time`."""
    companions: Sequence[str]
    """The other columns of the terms in time."""

    def __init__(
        self, *, baseline: bool = True, refine: int = 1, learnt: dict[str, Any] | None = None
    ) -> None:
        super().__init__()
        check_choice("value of baseline", baseline, [True, False])
        check_count("refine", refine)
        self.links |= {"lambda": LogScale(), "gamma": LogScale()}
        self.baseline, self.refine = baseline, refine
        if learnt is not None:
            self.grid = Grid(learnt["edges"], learnt["start"])
            self.time, self.companions = learnt["time"], learnt["companions"]
            self.running = (self.time, *self.other_times)
            self.has_baseline, self.steep = learnt["has_baseline"], learnt["steep"]

    def suited_to(self, formulas: dict[str, Formula], rows: Rows) -> Self:
        left = formulas["lambda"].left
        time = reading.time_column(left)
        times = [time, *self.other_times]
        reading.refuse_time("gamma", formulas["gamma"], times)
        if () not in formulas["lambda"].terms:
            raise FormulaError(
                "lambda needs its intercept, the level of the hazard. Remove the 0 or -1."
            )
        in_time = [term for f in formulas.values() for term in reading.terms_in_time(f, times)]
        knee = Sample(rows, []).near_lowest(quoted(time))
        rows = rows.condensed(left)
        spells = spells_of(left, rows)
        fineness = self.refine * self.fineness * reading.fineness(in_time, rows)
        grid = Grid.learn(spells.entry, spells.lower, knee, fineness, reading.jumps(in_time, rows))
        names = reading.names_of(factor for term in in_time for factor in term)
        companions = [name for name in names if name in rows.columns and name not in times]
        early = spells.lower < spells.lower.min() + np.ptp(spells.lower) / reading.USUAL_BASIS
        steep = bool(np.average(early, weights=rows.frequencies() * spells.exact) > STEEP)
        own = reading.terms_in_time(formulas["lambda"], [time])
        learnt = {
            "edges": grid.edges,
            "start": grid.start,
            "time": time,
            "companions": companions,
            "steep": steep,
            "has_baseline": any(reading.holds_baseline(term, time, rows, steep) for term in own),
        }
        return self.with_options(learnt=learnt)

    def with_options(self, **options: Any) -> Self:
        family = type(self)(**self.options | options)
        family.name = self.name
        return family

    def amend(self, formulas: dict[str, Formula]) -> dict[str, Formula]:
        formula = formulas["lambda"]
        if self.steep:
            formula = reading.with_log_spacing(formula, self.time)
        if self.baseline and not self.has_baseline:
            formula = reading.with_baseline(formula, self.time)
        return formulas | {"lambda": formula}

    def start(self, y: Array, weights: Array, *known: Array) -> Sequence[float]:
        return [-np.log(np.average(y, weights=weights)), 0.0]

    def rows_at(self, rows: Rows, times: Array) -> Rows:
        """The rows with their `running` columns at these times."""
        return rows.assign(**dict.fromkeys(self.running, times))

    def at_nodes(self, rows: Rows, names: Sequence[str], quadrature: Quadrature) -> Rows:
        """A row for each node, with its time and its owner's values in the named columns."""
        columns = {name: rows.columns[name][quadrature.owner] for name in names}
        return self.rows_at(Rows(rows.scope, columns, len(quadrature.owner)), quadrature.times)

    def parts(self, rows: Rows, data: Data, predictor: PredictorBuilder) -> list[Part]:
        return self.interval_parts(rows, uncensored(data[0]), [], predictor)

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


def spells_of(left: str, rows: Rows) -> Intervals:
    """A plain column of times is a response without censoring."""
    if as_call(left):
        return Intervals(*rows.matrix(left))
    return uncensored(rows.numbers(left))


def uncensored(times: Array) -> Intervals:
    return Intervals(times, times, np.full(len(times), -np.inf))
