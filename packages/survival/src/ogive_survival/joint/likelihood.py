"""The two parts of the joint likelihood, and their averages over the marker's random effects."""

import dataclasses
import itertools
import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np
from scipy import sparse

from ogive.arrays import Array
from ogive.families import Blur, Data, Derivatives, Latent, Pooled, Variances
from ogive_survival.joint.propagation import Site, matched
from ogive_survival.likelihood import HazardLikelihood, split

LOG_ROOT_TWO_PI = math.log(2 * math.pi) / 2


@dataclass(frozen=True, eq=False)
class Measurements(Latent):
    """The marker is normal. The predictors are mu and the logarithm of sigma."""

    latent = 0

    unspent: Array | float = 1.0
    """The share of each measurement that the random effects leave for sigma."""

    def averaged(self, predictors: Sequence[Array], variances: Variances) -> Self:
        # The variances grow with sigma squared, so it is their ratio that is held.
        return type(self)(1 - variances() * np.exp(-2 * predictors[1]))

    def loglik(self, data: Data, predictors: Sequence[Array]) -> Array:
        mu, log_sigma = predictors
        z = (data[0] - mu) * np.exp(-log_sigma)
        return -z * z / 2 - self.unspent * log_sigma - LOG_ROOT_TWO_PI

    def expand(self, data: Data, predictors: Sequence[Array]) -> Derivatives:
        mu, log_sigma = predictors
        precision, residual = np.exp(-2 * log_sigma), data[0] - mu
        score = residual * precision
        return Derivatives(
            [score, score * residual - self.unspent], {(0, 0): precision, (1, 1): 2 * self.unspent}
        )


class Average(NamedTuple):
    """At each node, it turns the log hazard h into power * (h + alpha² variance / 2) + shift."""

    power: Array
    variance: Array
    shift: Array
    sites: Site


@dataclass(frozen=True, eq=False)
class Events(HazardLikelihood, Latent):
    """The log hazard moves with lambda + alpha * mu, and its predictors come in the order lambda,
    alpha, mu.

    At the joint mode, alpha would grow to let each subject's effects explain its own event. So a
    subject's cumulative hazard is averaged over its effects: see `propagation`.
    """

    latent = -1

    spell: Array
    """That of each node."""
    subject: Array
    """That of each spell, from 0 on."""
    average: Average | None = None
    exact: bool = False

    def averaged(self, predictors: Sequence[Array], variances: Variances) -> Self:
        constant, _, at_nodes = split(predictors)
        (baseline, alpha, mu), subject = at_nodes, self.subject[self.spell]
        lengths = self.pool.transposed @ np.ones(len(constant))

        # The slope and the curvature that the present average has, by a subject's log hazard.
        risk = np.exp(self.power * constant)
        cumulative = risk * (self.pool @ np.exp(self.moving(at_nodes, True)))
        pull, weight = (np.bincount(self.subject, self.power**k * cumulative) for k in (1, 2))

        variance, log_hazard = variances(), constant[self.spell] + baseline + alpha * mu
        if_normal = log_hazard + alpha**2 * variance / 2
        masses = lengths * np.exp(if_normal)
        total = np.bincount(subject, masses)
        loadings = alpha * masses / total[subject], (subject, np.arange(len(subject)))
        sites = matched(total, variances(sparse.csr_array(loadings)), pull, weight)

        power = sites.power[subject]
        variance *= power
        shift = if_normal + np.log(sites.factor / sites.power)[subject]
        shift -= power * (log_hazard + alpha**2 * variance / 2)
        average = Average(power, variance, shift, sites)
        return dataclasses.replace(self, power=sites.power[self.subject], average=average)

    def with_observed_weights(self) -> Self:
        return dataclasses.replace(self, exact=True)

    def expand(self, data: Data, predictors: Sequence[Array]) -> Derivatives:
        derivatives = super().expand(data, predictors)
        if not (self.exact and self.average):
            return derivatives
        # The power flattens the hazard's level. Its shape over time keeps the whole curvature.
        constant, _, at_nodes = split(predictors)
        by_row = np.exp(self.power * constant) * (1 - 1 / self.power)
        masses = Pooled(by_row, self.pool, np.exp(self.moving(at_nodes, True)))
        slopes = enumerate(self.slopes(at_nodes, True), 1 + len(at_nodes))
        weights = dict(derivatives.weights)
        for (j, left), (k, right) in itertools.combinations_with_replacement(slopes, 2):
            weights[j, k] = dataclasses.replace(weights[j, k], blur=Blur(masses, (left, right)))
        return dataclasses.replace(derivatives, weights=weights)

    def moving(self, predictors: Sequence[Array], at_nodes: bool) -> Array:
        baseline, alpha, mu = predictors
        if not (at_nodes and self.average):
            return baseline + alpha * mu
        power, variance, shift, _ = self.average
        return power * (baseline + alpha * (mu + alpha * variance / 2)) + shift

    def slopes(self, predictors: Sequence[Array], at_nodes: bool) -> list[Array | float]:
        _, alpha, mu = predictors
        if not (at_nodes and self.average):
            return [1.0, mu, alpha]
        power, variance, _, sites = self.average
        if self.exact:
            variance = variance * sites.lever[self.subject[self.spell]]
        return [power, power * (mu + alpha * variance), power * alpha]

    def bends(
        self, predictors: Sequence[Array], at_nodes: bool
    ) -> dict[tuple[int, int], Array | float]:
        """That of alpha with mu adds zero on average. Engines steer without it, because with a
        weak marker it makes the curvature indefinite."""
        if not (at_nodes and self.average):
            return {(1, 2): 1.0} if self.exact else {}
        power, variance, _, sites = self.average
        if not self.exact:
            return {(1, 1): power * variance}
        return {(1, 1): power * variance * sites.bend[self.subject[self.spell]], (1, 2): power}
