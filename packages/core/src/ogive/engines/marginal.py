"""Keeps random effects from biasing the other parameters.

Each group's effect absorbs some of its rows' spread, so the joint mode of a scale is too small: by
up to a half in variance with two rows per group, however many groups there are. Integrating the
effects out, in Laplace's approximation, adds to the log posterior -h/2 times the log of each row's
weight, where h is the row's leverage. The other terms of their predictor are integrated out too, as
in REML, but with their degrees of freedom shared evenly among the rows. The sum is kept as a
`Tilt`, renewed each sweep.

Where a predictor's weights follow the predictor itself, as for binary rows, the same term makes the
posterior of its effects skew. Their variance is then judged at their mean, and not at their mode.
"""

from collections.abc import Callable
from typing import Any

import numpy as np

from ogive.arrays import Array
from ogive.engines.balance import Working
from ogive.engines.search import Search, Tilt
from ogive.families import Predictor
from ogive.models import Chunk, Posterior, positions

STEP = 0.02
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
        links = posterior.model.family.links
        self.skewed = {host for host in self.hosts if links[host].unit_free}
        self.skew, self.column_means = np.zeros((2, posterior.model.size))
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
        posterior, search.tilts = search.posterior, []
        links, terms = posterior.model.family.links, posterior.terms_by_parameter
        self.skew = np.zeros(len(search.coefficients))
        for host, effects in self.hosts.items():
            others = [p for p in posterior.intercepts if p != host and links[p].unit_free]
            # A constant feels only the sum of the leverages.
            by_row = host in self.skewed or any(len(terms[p]) > 1 for p in others)
            begun = search.sp[effects.sp_index].all()
            variances = search.variances(effects) if by_row and begun else None
            search.tilts += [self.tilt(search, host, other, variances) for other in others]
            if host in self.skewed:
                own = self.tilt(search, host, host, variances and tempered(variances)).slope
                self.skew += own
                if not own.any():
                    self.skewed.remove(host)

    def growth(self, working: Working) -> dict[int, float]:
        """By what factor each random effect's penalty is greater at the mean than at the mode."""
        block = working.quadratic.block
        mean, factors = working.mode + working.factor.solve(self.skew[block.index]), {}
        for prior in (prior for prior in block.priors if prior.penalty.is_sparse):
            matrix, own = prior.penalty.matrix(working.sp[prior.sp]), prior.columns
            at_mean, at_mode = (b[own] @ (matrix @ b[own]) for b in (mean, working.mode))
            factors[prior.number] = at_mean / at_mode if at_mode > 0 else 1.0
        return factors

    def tilt(self, search: Search, host: str, other: str, variances: Variances | None) -> Tilt:
        """The sum of the host's -h/2 log(weight), in the coefficients of a parameter."""
        posterior, slope = search.posterior, np.zeros(len(search.coefficients))
        intercepts = posterior.intercepts[host], posterior.intercepts[other]
        terms = posterior.block(posterior.terms_by_parameter[other]).terms
        coefficients, own = search.coefficients, positions(terms)

        def sums(chunk: Chunk) -> tuple[Any, ...]:
            k, j = (chunk.predictor_with(intercept) for intercept in intercepts)
            weight, first, second = weight_derivatives(chunk, coefficients, k, intercepts[1])
            variance = variances(chunk.part.predictors[k]) if variances else 0.0
            totals = (chunk.weighted(v).sum() for v in (weight, first, second, weight * variance))
            return *totals, chunk.gradient(terms, [0.0] * j + [first * variance])

        weight, first, second, placed, slope[own] = posterior.likelihood.total(sums)
        if weight > 0:
            slope[own] += (self.used(host) - placed) * first / weight * self.column_means[own]
        slope *= -0.5 * posterior.free
        if not (weight > 0 and first and (level := slope[intercepts[1].start])):
            return Tilt(coefficients, slope)
        return Tilt(coefficients, slope, np.clip(second / first - first / weight, -1, 1) / level)


def tempered(variances: Variances) -> Variances:
    """The expansion moves a mean by up to half the variance from the mode. That of a log-concave
    density, such as a group's with no event, is never further than a standard deviation."""
    return lambda predictor: (v := variances(predictor)) / np.sqrt(1 + v / 4)


def weight_derivatives(chunk: Chunk, coefficients: Array, k: int, other: range) -> tuple[Any, ...]:
    """Each row's weight of a predictor, and two derivatives by a constant added to another."""
    step = np.zeros(len(coefficients))
    step[other] = STEP
    below, above, weight = (
        chunk.derivatives(coefficients + s).weights[k, k] for s in (-step, step, 0)
    )
    return weight, (above - below) / (2 * STEP), (above + below - 2 * weight) / STEP**2
