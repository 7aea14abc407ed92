"""The joint model: log h(t) = lambda(t, x) + gamma(x) + alpha(t, x) (mu(t, x) - centre), where a
subject's marker is measured with mean mu and standard deviation sigma."""

import dataclasses
import itertools
from collections.abc import Sequence
from numbers import Real
from typing import Any, Self

import numpy as np

from ogive.arrays import Array
from ogive.data import Rows
from ogive.errors import DataError, FormulaError, OgiveError
from ogive.families import Data, Intervals, Part, Predictor, PredictorBuilder
from ogive.formulas import Formula, as_call, names_in, quoted
from ogive_survival import formulas as reading
from ogive_survival.clock import Clock
from ogive_survival.hazard_family import HazardFamily
from ogive_survival.joint.likelihood import Events, Measurements
from ogive_survival.joint.new_subjects import Draws, Smoothing, subject_logliks
from ogive_survival.joint.table import with_repeated_subjects, with_undated_subjects
from ogive_survival.joint.visits import Spells, Visits
from ogive_survival.quadrature import HazardQuadrature

SUBJECTS_AT_ONCE = 10_000
"""More would only swell the temporary arrays over their nodes."""


class Joint(HazardFamily):
    """`subject`, `time` and `marker` name the columns of a frame with one row per visit.

    `centre` is the marker's value at which lambda + gamma is the log hazard; by default its mean.
    """

    parameters = {
        **HazardFamily.parameters,
        "mu": "identity",
        "sigma": "log",
        "alpha": "identity",
    }
    moving = ("lambda", "alpha", "mu")
    long_frame = needs_integration = True
    carried: Sequence[str] = ()
    """The covariates of the hazard and of mu."""
    fineness = 0.5  # subjects share no nodes, so each costs far more than in the Cox model

    def __init__(
        self,
        *,
        subject: str | None = None,
        time: str | None = None,
        marker: str | None = None,
        centre: float | None = None,
        baseline: bool = True,
        refine: int = 1,
        learnt: dict[str, Any] | None = None,
        learnt_origin: tuple[float, ...] = (),
        learnt_marker: tuple[float, float, list[str]] | None = None,
    ) -> None:
        if not (isinstance(subject, str) and isinstance(time, str) and isinstance(marker, str)):
            raise OgiveError(
                "The joint family needs the names of three columns, as in "
                "og.family('joint', subject='id', time='visit', marker='y')."
            )
        if len({subject, time, marker}) < 3:
            raise OgiveError("subject=, time= and marker= must name three different columns.")
        if centre is not None and not (isinstance(centre, Real) and np.isfinite(centre)):
            raise OgiveError(f"centre must be a number on the marker's scale, not {centre!r}.")
        self.unit = self.subject = subject
        self.visit, self.marker, self.other_times = time, marker, (time,)
        self.further, self.optional = tuple(map(quoted, (subject, time, marker))), (marker,)
        super().__init__(
            baseline=baseline, refine=refine, learnt=learnt, learnt_origin=learnt_origin
        )
        if learnt_marker is not None:
            self.level, spread, self.carried = learnt_marker
            self.centre = self.level if centre is None else centre
            self.scales = {"mu": spread, "alpha": 1 / spread}

    def __repr__(self) -> str:
        centred = f", centred at {self.centre:.6g}" if self.scales else ""
        return f"{super().__repr__()}, for {self.marker}{centred}"

    # The data

    def prepare(self, data: Any, weights: Any) -> tuple[Any, Any]:
        data = with_undated_subjects(data, self.subject, self.visit, self.marker)
        if weights is not None:
            data = with_repeated_subjects(data, self.subject, weights)
        return data, weights if isinstance(weights, str) else None

    def visits(self, rows: Rows) -> Visits:
        return Visits(rows, self.subject, self.visit, self.carried)

    def measurements(self, rows: Rows) -> tuple[Array, Array]:
        """The rows that have a marker, and its values there."""
        measured = np.flatnonzero(rows.present(quoted(self.marker)))
        own = Rows(rows.scope, {self.marker: rows.columns[self.marker][measured]}, len(measured))
        return measured, own.numbers(quoted(self.marker))

    def suited_to(self, formulas: dict[str, Formula], rows: Rows) -> Self:
        left = formulas["lambda"].left
        used = {p: reading.names_of(itertools.chain(*f.terms)) for p, f in formulas.items()}
        clock = Clock.read(left, reading.factors_of(formulas.values()), rows)
        self.check_formulas(used, left, clock)
        values = self.measurements(rows)[1]
        if len(values) == 0 or np.ptp(values) == 0:
            raise DataError(
                f"The marker {self.marker} is {'constant' if len(values) else 'missing'} in all "
                "rows. Without a marker, use family='cox'."
            )
        family = super().suited_to(formulas, rows.take(self.visits(rows).last))
        names = dict.fromkeys(name for p, own in used.items() if p != "sigma" for name in own)
        carried = [name for name in names if name in rows.columns and name not in family.running]
        family = family.with_options(learnt_marker=(values.mean(), values.std(), carried))
        family.checked_visits(rows, left, self.spells(left, rows))
        return family

    def check_formulas(self, used: dict[str, list[str]], left: str, clock: Clock) -> None:
        """`used` holds the names in each parameter's formula."""
        if self.visit in clock.columns:
            raise FormulaError(
                f"time= names the column with the time of each visit, and {left} needs another, "
                "with the time of the subject's event or censoring."
            )
        call = as_call(left)
        outcomes = {self.marker, *names_in(call.arguments[-1] if call else left)}
        outcomes -= set(clock.columns)
        along_visits = f"In it, time is {self.visit}, the time of a visit."
        advice = {
            ("lambda", self.visit): f"In it, time is {clock.time}, the time of the response.",
            **dict.fromkeys(itertools.product(("mu", "sigma"), clock.columns), along_visits),
        }
        for parameter, names in used.items():
            for name in names:
                if name in outcomes:
                    raise FormulaError(
                        f"The model explains {name}, so it cannot be in the formula of "
                        f"{parameter}. For a baseline value, add a column of its own."
                    )
                if (parameter, name) in advice:
                    raise FormulaError(
                        f"The formula of {parameter} cannot hold {name}. {advice[parameter, name]}"
                    )
        if self.subject not in used["mu"]:
            raise FormulaError(
                f"mu needs random effects of {self.subject}, or the marker would say nothing of a "
                f"subject's own hazard. Write, say, 'mu ~ {self.visit} + re({self.subject}, 1 + "
                f"{self.visit})'."
            )

    def checked_visits(self, rows: Rows, response: str, followed: Intervals) -> Visits:
        visits = self.visits(rows)
        visits.check_response(response, followed)
        visits.check_covariates()
        return visits

    # The likelihood

    def start(self, y: Array, weights: Array, *known: Array) -> Sequence[float]:
        return [*super().start(y, weights), self.level, self.scales["mu"], 0.0]

    def interval_parts(
        self, rows: Rows, intervals: Intervals, known: Data, predictor: PredictorBuilder
    ) -> list[Part]:
        owner, values = self.measurements(rows)
        measured = rows.take(owner)
        predictors = [predictor("mu", measured), predictor("sigma", measured)]
        visits = self.checked_visits(rows, "the response", intervals)
        spells = visits.spells(intervals)
        batch = visits.codes[spells.row] // SUBJECTS_AT_ONCE
        pieces = (Spells(*(c[batch == number] for c in spells)) for number in np.unique(batch))
        return [
            Part(Measurements(), [values], predictors, measured.weights, owner),
            *(self.events(rows, piece, predictor) for piece in pieces),
        ]

    def events(self, rows: Rows, spells: Spells, predictor: PredictorBuilder) -> Part:
        own = rows.take(spells.row)
        quadrature = HazardQuadrature.of(self.grid, spells.entry, spells.stop, np.arange(own.count))
        nodes = self.at_nodes(own, self.carried, quadrature)
        predictors = [
            predictor("lambda", own, False) + predictor("gamma", own),
            *self.in_time(self.rows_at(own, self.grid.level(spells.stop)), predictor),
            *(dataclasses.replace(p, at_nodes=True) for p in self.in_time(nodes, predictor)),
        ]
        function = Events(quadrature.pool)
        return Part(function, [spells.event], predictors, own.weights, spells.row, [(0, 1)])

    def in_time(self, rows: Rows, predictor: PredictorBuilder) -> list[Predictor]:
        mu = predictor("mu", rows)
        centred = dataclasses.replace(mu, offset=mu.offset - self.centre)
        return [predictor("lambda", rows, True), predictor("alpha", rows), centred]

    def unit_logliks(self, model: Any, rows: Rows, coefficients: Array, sp: Smoothing) -> Array:
        followed = self.spells(model.response[0], rows)
        visits = self.checked_visits(rows, model.response[0], followed)
        return subject_logliks(Draws(model, coefficients, sp), visits, visits.spells(followed))

    # The distribution of the event time, given the subject's fitted trajectory

    def argument_predictors(self, rows: Rows, predictor: PredictorBuilder) -> list[Predictor]:
        # Numbers would otherwise be turned into labels anew at every node.
        if self.subject in rows.columns:
            rows = rows.assign(**{self.subject: rows.labels(quoted(self.subject))})
        return super().argument_predictors(rows, predictor)

    def log_hazards(self, *theta: Array) -> Array:
        baseline, alpha, mu = (np.array(theta[k:-1:3]) for k in range(3))
        return baseline + theta[-1] + alpha * (mu - self.centre)
