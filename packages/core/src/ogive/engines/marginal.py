"""Keeps random effects from biasing the other parameters.

Each group's effect absorbs some of its rows' spread, so the joint mode of a scale is too small: by
up to a half in variance with two rows per group, however many groups there are. Integrating the
effects out, in Laplace's approximation, adds -df/2 times the log of their weights to the log
posterior, where df is what they use up. The other terms of their predictor are integrated out with
them, as in REML. That term is kept as a linear tilt, renewed each sweep.
"""

import numpy as np

from ogive.arrays import Array
from ogive.engines.search import Search
from ogive.models import Posterior

STEP = 1e-3


class Marginalise:
    """An update for the block of everything. It reads each penalty's current `flexibility`."""

    def __init__(self, posterior: Posterior, flexibility: Array) -> None:
        self.flexibility, everything = flexibility, posterior.everything
        self.random = [prior for prior in everything.priors if prior.penalty.is_sparse]
        hosts = {prior.parameter for prior in self.random}
        self.hosts = {
            host: posterior.block(posterior.terms_by_parameter[host])
            for host in posterior.intercepts
            if host in hosts and not posterior.likelihood.is_latent
        }
        """The predictors with random effects, but for those that `averaging` integrates."""
        self.column_means = np.zeros(posterior.model.size)
        if self.hosts:
            sums = posterior.likelihood.column_sums(everything.terms)[everything.free]
            self.column_means[everything.index] = sums / posterior.nobs

    def used(self, host: str) -> float:
        """The degrees of freedom of a predictor."""
        block = self.hosts[host]
        return block.unpenalised + sum(self.flexibility[prior.number] for prior in block.priors)

    def integrated(self) -> float:
        """The degrees of freedom that are integrated out, here or by averaging."""
        elsewhere = [prior.number for prior in self.random if prior.parameter not in self.hosts]
        return sum(map(self.used, self.hosts)) + self.flexibility[elsewhere].sum()

    def __call__(self, search: Search, block: object) -> None:
        posterior, tilt = search.posterior, np.zeros(len(search.coefficients))
        for host in self.hosts:
            for other, intercept in posterior.intercepts.items():
                if other != host and posterior.model.family.links[other].unit_free:
                    slope = weight_slope(search, posterior.intercepts[host], intercept)
                    for term in posterior.terms_by_parameter[other]:
                        own = slice(term.start, term.stop)
                        tilt[own] -= self.used(host) / 2 * slope * self.column_means[own]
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
