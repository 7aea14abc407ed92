"""Keeps random effects from biasing the other parameters.

Each group's effect absorbs some of its rows' spread, so the joint mode of a scale is too small: by
up to a half in variance with two rows per group, however many groups there are. Integrating the
effects out, in Laplace's approximation, adds to the log posterior -h/2 times the log of each row's
weight, where h is the row's leverage. The other terms of their predictor are integrated out too, as
in REML, but with their degrees of freedom shared evenly among the rows. The sum is kept as a
`Tilt`, renewed each sweep.
"""

import functools
from collections.abc import Callable
from typing import Any

import numpy as np

from ogive.arrays import Array
from ogive.engines.search import Search, Tilt
from ogive.models import Chunk, Posterior, positions
from ogive.models.chunk import WEIGHT_STEP

NEGLIGIBLE = 1e-100


class Marginalise:
    """An update for the block of everything. It reads each penalty's current `flexibility`."""

    def __init__(self, posterior: Posterior, flexibility: Array) -> None:
        self.flexibility, everything = flexibility, posterior.everything
        self.random = [prior for prior in everything.priors if prior.penalty.is_sparse]
        self.scale = functools.cache(posterior.scale)
        self.effects = posterior.random_effects()
        self.hosts = {
            host: posterior.block(posterior.terms_by_parameter[host])
            for host in hosts_of(posterior)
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
        posterior, search.tilts = search.posterior, []
        for host in self.hosts:
            others, effects = bystanders(posterior, host), self.effects[host]
            # A constant feels only the sum of the leverages.
            by_row = any(len(posterior.terms_by_parameter[other]) > 1 for other in others)
            begun = search.sp[effects.sp_index].all()
            variances = search.variances(effects) if by_row and begun else None
            search.tilts += [self.tilt(search, host, other, variances) for other in others]

    def tilt(
        self, search: Search, host: str, other: str, variances: Callable[..., Array] | None
    ) -> Tilt:
        """The sum of the host's -h/2 log(weight), in the coefficients of another parameter."""
        posterior, slope = search.posterior, np.zeros(len(search.coefficients))
        intercepts = posterior.intercepts[host], posterior.intercepts[other]
        terms = posterior.block(posterior.terms_by_parameter[other]).terms
        coefficients, own, scale = search.coefficients, positions(terms), self.scale(other)

        def sums(chunk: Chunk) -> tuple[Any, ...]:
            k, j = (chunk.predictor_with(intercept) for intercept in intercepts)
            weight, first, second = chunk.weight_series(coefficients, k, j, scale)
            variance = variances(chunk.part.predictors[k]) if variances else 0.0
            totals = (chunk.weighted(v).sum() for v in (weight, first, second, weight * variance))
            return *totals, chunk.gradient(terms, [0.0] * j + [first * variance])

        weight, first, second, placed, slope[own] = posterior.likelihood.total(sums)
        if not (weight > 0 and first):
            return Tilt(coefficients, 0 * slope)
        slope[own] += (self.used(host) - placed) * first / weight * self.column_means[own]
        # The wide differences become exact for weights that are a power of the parameter.
        rise = WEIGHT_STEP * scale * first / weight
        slope *= -0.5 * np.arcsinh(rise) / rise * posterior.free
        bend = np.clip(second / first - first / weight, -1 / scale, 1 / scale)
        level = slope[intercepts[1].start]
        return Tilt(coefficients, slope, bend / level if abs(level * scale) > NEGLIGIBLE else 0.0)


def hosts_of(posterior: Posterior) -> list[str]:
    """The parameters whose random effects would bias another, unless `averaging` prevents it."""
    hosts = [p for p in posterior.random_effects() if p in posterior.intercepts]
    hosts = [host for host in hosts if bystanders(posterior, host)]
    return [] if hosts and posterior.likelihood.is_latent else hosts


def bystanders(posterior: Posterior, host: str) -> list[str]:
    """The other parameters, but for a location, which moves no weight to speak of."""
    family = posterior.model.family
    location = family.group_of(posterior.model.parameters[0])
    others = (other for other in posterior.intercepts if other != host)
    return [p for p in others if family.links[p].unit_free or family.group_of(p) != location]
