"""The estimate of a boosting run, which holds all its steps."""

import dataclasses
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
import pandas as pd
from scipy import sparse

from ogive.arrays import Array, Matrix
from ogive.models import Model, labelled
from ogive.terms import Growing, Term
from ogive_engines.boost.componentwise import Booster, BoostingStep
from ogive_engines.boost.growing_learners import NewPiece
from ogive_engines.path import Path


@dataclass(frozen=True, eq=False, kw_only=True)
class Boosted(Path):
    kind = "boosted"
    axis = "step"
    usual_view = "contributions"
    without_spread = (
        "A boosted fit has no standard errors, intervals or draws, because its terms were selected "
        'and shrunk. For those, fit with og.engine("boost", bags=100) or engine=["boost", "mcmc"].'
    )

    constants: tuple[float, ...]
    """The posterior's."""
    start: Array
    changes: Matrix
    """Of the coefficients, with a row for each step."""
    chosen: Array
    """The learner of each step."""
    lengths: Array
    learners: tuple[tuple[str, str], ...]
    """The parameter, or group, and the term of each."""
    members: tuple[tuple[int, ...], ...]
    """The summands of each."""
    options: dict[str, Any]
    """Those of the engine that shape the path."""
    recalibrated: tuple[int, tuple[float, ...]] = (0, ())
    """The step that held-out rows chose, and what they say of its distributions."""

    @property
    def recalibration(self) -> tuple[float, ...]:
        step, numbers = self.recalibrated
        return numbers if step == self.position else ()

    @classmethod
    def of(cls, booster: Booster, held_out: Array | None, **fields: Any) -> Self:
        """At the last step."""
        plan, steps, model = booster.plan, booster.steps, booster.plan.model
        numbers = {summand.columns: number for number, summand in enumerate(model.summands)}
        members = tuple(tuple(numbers[c] for c in each.block.terms) for each in plan.candidates)
        logliks, rate = np.array(booster.logliks), model.family.learning_rate
        measures = {"loglik": logliks / rate, "edf": np.array(booster.edfs)}
        if held_out is not None:
            measures["held_out"] = held_out[: len(logliks)] / rate
        entries = (
            np.concatenate([[], *(step.change for step in steps)]),
            np.concatenate([np.arange(0), *(step.columns for step in steps)]),
            np.cumsum([0, *(len(step.columns) for step in steps)]),
        )
        return cls(
            coefficients=booster.coefficients,
            index=np.flatnonzero(plan.posterior.free),
            edf=booster.edfs[-1],
            loglik=booster.loglik,
            iterations=len(steps),
            terms=grown_terms(booster, members),
            measures=measures,
            position=len(steps),
            constants=tuple(map(float, plan.posterior.constants)),
            start=booster.start,
            changes=sparse.csr_array(entries, (len(steps), model.size)),
            chosen=np.array([step.learner for step in steps], int),
            lengths=np.array([step.length for step in steps]),
            learners=tuple((each.parameter, each.label) for each in plan.candidates),
            members=members,
            **fields,
        )

    def coefficient_path(self) -> Array:
        return np.vstack([self.start, self.changes.toarray()]).cumsum(axis=0)

    def counts(self, position: int) -> Array:
        return np.bincount(self.chosen[:position], minlength=len(self.learners))

    def terms_at(self, model: Model, position: int) -> tuple[Term, ...]:
        terms = self.terms or [summand.term for summand in model.summands]
        counts = Counter(number for own in self.chosen[:position] for number in self.members[own])
        return tuple(
            term.first(counts[number]) if isinstance(term, Growing) else term
            for number, term in enumerate(terms)
        )

    def moved(self, model: Model, position: int) -> Self:
        terms = self.terms_at(model, position)
        return dataclasses.replace(
            self,
            coefficients=self.start + self.changes[:position].sum(axis=0),
            edf=float(self.measures["edf"][position]),
            loglik=float(self.measures["loglik"][position] * model.family.learning_rate),
            iterations=position,
            position=position,
            terms=terms if any(isinstance(term, Growing) for term in terms) else (),
        )

    def by_learner(self, values: Array) -> pd.DataFrame:
        """At each position, each learner's sum of a value over the steps that chose it."""
        table = np.zeros((len(self.chosen) + 1, len(self.learners)))
        table[np.arange(1, len(table)), self.chosen] = values
        return pd.DataFrame(table.cumsum(axis=0), columns=term_index(self.learners))

    def views(self, model: Model) -> dict[str, pd.DataFrame]:
        return {
            "contributions": self.by_learner(np.diff(self.measures["loglik"])),
            "selections": self.by_learner(np.ones(len(self.chosen))).astype(int),
        }

    def selection(self) -> dict[str, Array]:
        """The columns of `Fit.selection`."""
        chosen, counts = self.chosen[: self.position], self.counts(self.position)
        loglik, edf = (
            np.bincount(chosen, np.diff(self.measures[name])[: self.position], len(counts))
            for name in ("loglik", "edf")
        )
        frequency = counts / max(self.position, 1)
        return {"count": counts, "frequency": frequency, "contribution": loglik, "edf": edf}

    def steps(self, model: Model) -> Iterator[BoostingStep]:
        """Those up to the position, as the loop took them."""
        changes = self.changes
        grown = {
            number: zip(term.pieces, term.values, strict=True)
            for number, summand in enumerate(model.summands)
            if isinstance(term := summand.term, Growing)
        }
        for step, learner in enumerate(self.chosen[: self.position].tolist()):
            parts = [next(grown[number]) for number in self.members[learner] if number in grown]
            new_piece = (
                NewPiece(parts[0][0], np.array([values for _, values in parts])) if parts else None
            )
            own = slice(*changes.indptr[step : step + 2])
            yield BoostingStep(
                learner, changes.indices[own], changes.data[own], self.lengths[step], new_piece
            )


def term_index(learners: Iterable[tuple[str, str]]) -> pd.MultiIndex:
    return labelled(list(learners), ["parameter", "term"])


def grown_terms(booster: Booster, members: tuple[tuple[int, ...], ...]) -> tuple[Term, ...]:
    terms: list[Any] = [summand.term for summand in booster.plan.model.summands]
    grown = defaultdict(list)
    for step in booster.steps:
        if step.new_piece:
            for number, values in zip(members[step.learner], step.new_piece.values, strict=True):
                grown[number].append((step.new_piece.piece, values))
    for number, parts in grown.items():
        pieces, values = zip(*parts, strict=True)
        terms[number] = dataclasses.replace(
            terms[number], pieces=pieces, values=values, used=len(parts)
        )
    return tuple(terms) if booster.growers else ()
