"""The adaptive lasso (Zou, 2006): its weights come from a first fit with a ridge in its place."""

import dataclasses
from collections.abc import Sequence
from typing import Any

import numpy as np

from ogive.engines import Newton, Run
from ogive.models import Frame, Model, Posterior, Summand
from ogive.terms import Term


def with_adaptive_weights(frame: Frame, constants: Sequence[float], run: Run) -> Frame:
    return dataclasses.replace(frame, model=adapted(frame.posterior(constants)).model)


def adaptive_terms(model: Model) -> dict[Summand, Any]:
    return {s: s.term for s in model.summands if s.term.first_fit() is with_adaptive_weights}


def adapted(posterior: Posterior) -> Posterior:
    summands, asking = posterior.model.summands, adaptive_terms(posterior.model)

    def with_terms(terms: dict[Summand, Term]) -> Posterior:
        model = posterior.model.with_terms(terms.get(s, s.term) for s in summands)
        return Posterior(model, posterior.rows, posterior.constants, posterior.likelihood)

    pilot = with_terms({summand: term.unadapted() for summand, term in asking.items()})
    first = Newton().estimate(pilot, None, Run(np.random.default_rng(0))).coefficients
    return with_terms(
        {
            s: term.adapted(first[s.columns] / posterior.scale(s.parameter))
            for s, term in asking.items()
        }
    )
