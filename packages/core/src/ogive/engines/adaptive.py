"""Lets terms learn from a first fit, as the adaptive lasso learns its weights."""

import numpy as np

from ogive.engines.engine import Run
from ogive.engines.mode import Newton
from ogive.models import Posterior
from ogive.terms import Term


def adapted(posterior: Posterior) -> Posterior:
    summands = posterior.model.summands
    pilots = [summand.term.adapted(None) for summand in summands]
    if all(pilot is None for pilot in pilots):
        return posterior

    def with_terms(terms: list[Term | None]) -> Posterior:
        model = posterior.model.with_terms(
            t or s.term for t, s in zip(terms, summands, strict=True)
        )
        return Posterior(model, posterior.rows, posterior.constants, posterior.likelihood)

    first = Newton().estimate(with_terms(pilots), None, Run(np.random.default_rng(0)))
    units = {parameter: posterior.scale(parameter) for parameter in posterior.terms_by_parameter}
    return with_terms(
        [s.term.adapted(first.coefficients[s.columns] / units[s.parameter]) for s in summands]
    )
