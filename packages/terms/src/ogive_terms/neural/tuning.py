"""Tunes the inner weights of networks that ask for it, before any engine runs."""

import dataclasses
from collections.abc import Sequence
from typing import Any

import numpy as np
from scipy import optimize

from ogive.arrays import Array
from ogive.data import Rows, Sample
from ogive.engines import Newton, Run
from ogive.models import Frame, Likelihood, Model, Posterior, Summand
from ogive.progress import progress_bar
from ogive.terms import Term

FOLDS = 5
MOST_ROUNDS = 30
STEPS_IN_ROUND = 10
PATIENCE = 3
MARGIN = 0.5
"""A gain in held-out log-likelihood that is too small to tune on for."""
REFIT = Newton(max_iterations=15, tolerance=1e-2)


def tuned(frame: Frame, constants: Sequence[float], run: Run) -> Frame:
    """Alternates between a fit and a few gradient steps on the inner weights, and keeps the round
    that best predicts one held-out fold."""
    whole = frame.posterior(constants)
    held_out = whole.folds(FOLDS, run.rng)[0]
    training = whole.rows.weighted(whole.rows.frequencies() - held_out)
    testing = whole.rows.weighted(held_out)
    models, merits, estimate = [frame.model], [], None
    with progress_bar(run.progress, "tune", MOST_ROUNDS) as advance:
        while True:
            posterior = Posterior(models[-1], training, whole.constants)
            estimate = REFIT.estimate(posterior, estimate, Run(run.rng))
            merits.append(Likelihood.of(models[-1], testing).value(estimate.coefficients))
            best = int(np.argmax(np.array(merits) >= np.nanmax(merits) - MARGIN))
            if len(merits) > min(best + PATIENCE, MOST_ROUNDS):
                break
            models.append(climb(models[-1], training, estimate.coefficients))
            advance()
    sample = Sample(frame.rows, [])
    model = replaced(
        models[best], {n: term.settled(sample) for n, term in tunable(models[best]).items()}
    )
    note = f"Inner weights were tuned for {best * STEPS_IN_ROUND} steps, as held-out rows advised."
    return dataclasses.replace(frame, model=model, notes=(*frame.notes, note))


def tunable(model: Model) -> dict[int, Any]:
    """The terms that ask to be tuned, by the number of their summand."""
    terms = enumerate(summand.term for summand in model.summands)
    return {number: term for number, term in terms if term.first_fit() is tuned}


def replaced(model: Model, terms: dict[int, Term]) -> Model:
    return model.with_terms(terms.get(n, summand.term) for n, summand in enumerate(model.summands))


def with_tangents(model: Model, coefficients: Array) -> tuple[Model, dict[int, range]]:
    """The model with each tangent as a further term, whose columns are keyed by its source."""
    tangents = {
        n: (model.summands[n].parameter, term.tangent(coefficients[model.summands[n].columns]))
        for n, term in tunable(model).items()
    }
    own = [(s.parameter, s.term) for s in model.summands]
    summands = Summand.arrange([*own, *tangents.values()])
    extended = dataclasses.replace(model, summands=summands, size=summands[-1].columns.stop)
    return extended, {n: s.columns for n, s in zip(tangents, summands[len(own) :], strict=True)}


def climb(model: Model, rows: Rows, coefficients: Array) -> Model:
    extended, places = with_tangents(model, coefficients)
    padded = np.pad(coefficients, (0, extended.size - model.size))

    def moved(change: Array) -> Model:
        change = np.pad(change, (model.size, 0))
        return replaced(model, {n: t.moved(change[places[n]]) for n, t in tunable(model).items()})

    def loss(change: Array) -> tuple[float, Array]:
        likelihood = Likelihood.of(with_tangents(moved(change), coefficients)[0], rows)
        return -likelihood.value(padded), -likelihood.gradient(padded, tuple(places.values()))

    start, options = np.zeros(extended.size - model.size), {"maxiter": STEPS_IN_ROUND}
    return moved(optimize.minimize(loss, start, jac=True, method="L-BFGS-B", options=options).x)
