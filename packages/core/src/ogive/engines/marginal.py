"""Keeps random effects from biasing the other parameters.

Each group's effect absorbs some of its rows' spread, so the joint mode of a scale is too small: by
up to a half in variance with two rows per group, however many groups there are. Integrating the
effects out, in Laplace's approximation, adds to the log posterior -h/2 times the log of each row's
weight, where h is the row's leverage. The other terms of their predictor are integrated out too, as
in REML, but with their degrees of freedom shared evenly among the rows. The sum is kept as a linear
tilt, renewed each sweep.
"""

from collections.abc import Callable
from typing import Any

import numpy as np

from ogive.arrays import Array
from ogive.engines.search import Search
from ogive.families import Predictor
from ogive.models import Chunk, Posterior, positions

STEP = 1e-3
Variances = Callable[[Predictor], Array]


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
        self.effects = {
            host: posterior.block(set(block.terms) - set(posterior.dense_terms))
            for host, block in self.hosts.items()
        }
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
        links, terms = posterior.model.family.links, posterior.terms_by_parameter
        for host, effects in self.hosts.items():
            others = [p for p in posterior.intercepts if p != host and links[p].unit_free]
            # A constant feels only the sum of the leverages.
            by_row = any(len(terms[p]) > 1 for p in others) and search.sp[effects.sp_index].all()
            variances = search.variances(effects) if by_row else None
            for other in others:
                tilt -= self.slope(search, host, other, variances) / 2
        search.tilt = tilt

    def slope(self, search: Search, host: str, other: str, variances: Variances | None) -> Array:
        """Of the sum of the host's h log(weight), by the coefficients of another parameter."""
        posterior, slope = search.posterior, np.zeros(len(search.coefficients))
        intercepts = posterior.intercepts[host], posterior.intercepts[other]
        terms = posterior.block(posterior.terms_by_parameter[other]).terms
        coefficients, own = search.coefficients, positions(terms)

        def sums(chunk: Chunk) -> tuple[Any, ...]:
            k, j = (chunk.predictor_with(intercept) for intercept in intercepts)
            weight, change = weight_and_change(chunk, coefficients, k, intercepts[1])
            variance = variances(chunk.part.predictors[k]) if variances else 0.0
            totals = (chunk.weighted(v).sum() for v in (weight, change, weight * variance))
            return *totals, chunk.gradient(terms, [0.0] * j + [change * variance])

        weight, change, placed, slope[own] = posterior.likelihood.total(sums)
        if weight > 0:
            slope[own] += (self.used(host) - placed) * change / weight * self.column_means[own]
        return slope * posterior.free


def weight_and_change(chunk: Chunk, coefficients: Array, k: int, other: range) -> tuple[Any, Any]:
    """Each row's weight of a predictor, and its derivative by a constant added to another."""
    step = np.zeros(len(coefficients))
    step[other] = STEP / 2
    before, after = (chunk.derivatives(coefficients + s).weights[k, k] for s in (-step, step))
    return (before + after) / 2, (after - before) / STEP
