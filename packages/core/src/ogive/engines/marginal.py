"""Keeps random effects from biasing the other parameters.

Each group's effect absorbs some of its rows' spread, so the joint mode of a scale is too small: by
up to a half in variance with two rows per group, however many groups there are. Integrating the
effects out, in Laplace's approximation, adds -df/2 times the log of their weights to the log
posterior, where df is what they use up. That term is kept as a linear tilt, renewed each sweep.
"""

import numpy as np

from ogive.arrays import Array
from ogive.engines.search import Search
from ogive.models import Posterior

STEP = 1e-3


class Marginalise:
    """An update for the block of everything."""

    def __init__(self, posterior: Posterior, flexibility: Array) -> None:
        self.flexibility, everything = flexibility, posterior.everything
        self.priors = [
            prior
            for prior in everything.priors
            if prior.penalty.is_sparse and prior.parameter in posterior.intercepts
        ]
        self.column_means = np.zeros(posterior.model.size)
        if self.priors:
            sums = posterior.likelihood.column_sums(everything.terms)[everything.free]
            self.column_means[everything.index] = sums / posterior.nobs

    def __call__(self, search: Search, block: object) -> None:
        posterior, tilt = search.posterior, np.zeros(len(search.coefficients))
        for host in dict.fromkeys(prior.parameter for prior in self.priors):
            df = sum(self.flexibility[p.number] for p in self.priors if p.parameter == host)
            for other, intercept in posterior.intercepts.items():
                if other != host and posterior.model.family.links[other].unit_free:
                    slope = weight_slope(search, posterior.intercepts[host], intercept)
                    for term in posterior.terms_by_parameter[other]:
                        own = slice(term.start, term.stop)
                        tilt[own] -= df / 2 * slope * self.column_means[own]
        search.tilt = tilt


def weight_slope(search: Search, host: range, other: range) -> float:
    """Of the log of the total weight of one predictor, by a constant added to another."""
    moved = search.coefficients.copy()
    moved[other] += STEP
    before, after = (
        search.posterior.likelihood.quadratic(coefficients, (host,))[1].dense.item()
        for coefficients in (search.coefficients, moved)
    )
    return (after - before) / (STEP * np.sqrt(before * after)) if before * after > 0 else 0.0
