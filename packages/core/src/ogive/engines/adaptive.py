"""Lets terms learn from a first fit, as the adaptive lasso learns its weights."""

import numpy as np

from ogive.engines.engine import Run
from ogive.engines.mode import Newton
from ogive.models import Posterior, Summand
from ogive.terms import Term, adapts


def adapted(posterior: Posterior) -> Posterior:
    """The same posterior, if no term asks to adapt."""
    summands = posterior.model.summands
    asking = {s: s.term for s in summands if adapts(s.term)}
    if not asking:
        return posterior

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
