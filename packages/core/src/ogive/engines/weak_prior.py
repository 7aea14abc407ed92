"""The weak priors that give the marginal likelihood a maximum.

A predictor η has the mean m over the rows, which is m₀ without covariates, and a row has the
leverage h among the predictor's linear terms. A level of a factor has the total leverage one,
however many rows it has, so a prior that is weighted by h counts as much as one row of that level.

- In a model with penalties, the log density has -Σ h (η - m)² / 2τ² - (m - m₀)² / 2·15².
- A scale or shape also has -Σ h (|η - m| - 3)₊² / 2, in any model. That is zero for usual values,
  and so leaves their maximum likelihood alone.
- Against many rows that are fitted exactly, each row costs d³ / 3, where d is how far |η - m|
  exceeds 8, or |m - m₀| exceeds 17.

Without a log or logit link, η counts in units of the change that one row can detect.

A smoothing parameter has the log density -(sd / 15)⁴, where sd is the spread of the effect that its
penalty allows. Without it, rows that are all zeros or all ones would send an effect to infinity.
"""

import functools
from dataclasses import dataclass
from typing import Any

import numpy as np

from ogive.arrays import Array
from ogive.engines.integration import Integration
from ogive.families import Predictor
from ogive.linalg import Symmetric, from_parts
from ogive.models import Block, Chunk, Columns, Covariances, Posterior, positions

SHAPE_SD, LOCATION_SD, LEVEL_SD = 2.0, 5.0, 15.0
USUAL_VARIATION, MOST_VARIATION, MOST_LEVEL = 3.0, 8.0, 17.0
LARGE_EFFECT = 15.0


def wall(deviation: Any, limit: float, power: int) -> tuple[Any, Any, Any]:
    """excess ** power / power, with its first two derivatives."""
    outside = abs(deviation) > limit
    excess = (abs(deviation) - limit) * outside
    base = outside * excess ** (power - 2)
    return base * excess * excess / power, np.sign(deviation) * base * excess, (power - 1) * base


def own_predictor(chunk: Chunk, terms: Columns) -> int | None:
    on_rows = enumerate(chunk.part.predictors[: len(chunk.on_rows)])
    return next((k for k, own in on_rows if own.designs.keys() >= set(terms)), None)


def column_sums(chunk: Chunk, terms: Columns) -> tuple[float, Array]:
    if (k := own_predictor(chunk, terms)) is None:
        return 0.0, chunk.gradient(terms, [])
    return chunk.weighted(1.0).sum(), chunk.gradient(terms, [0.0] * k + [1.0])


@dataclass(frozen=True, eq=False)
class Deviations:
    """Sums over the rows of a chunk, of functions of η - m."""

    terms: Columns
    means: Array
    rows: float
    unit: float
    linear: tuple[Columns, Symmetric] | None
    """The linear terms with the inverse of their X'X, if there are any besides an intercept."""

    def leverages(self, chunk: Chunk, k: int) -> Any:
        return Covariances(chunk, [self.linear]).alike(k, k) if self.linear else 1 / self.rows

    def curvature(self, chunk: Chunk, k: int, bend: Array) -> Array:
        sums = chunk.gradient(self.terms, [0.0] * k + [bend])
        across = np.outer(self.means, sums - chunk.weighted(bend).sum() * self.means / 2)
        return chunk.curvature(self.terms, {(k, k): bend}).dense - across - across.T

    def squares(self, chunk: Chunk) -> Array | float:
        """The matrix of the quadratic form Σ h (η - m)²."""
        k = own_predictor(chunk, self.terms)
        return 0.0 if k is None else self.curvature(chunk, k, self.leverages(chunk, k))

    def walls(self, chunk: Chunk, coefficients: Array, derivatives: bool) -> tuple[Any, ...]:
        """How many rows are near the walls; their cost; and its gradient and curvature."""
        if (k := own_predictor(chunk, terms := self.terms)) is None:
            return 0, 0.0, 0.0, 0.0
        chunk.move_to(coefficients)
        whole, centre = chunk.part.predictors[k], self.means @ coefficients[positions(terms)]
        others = {term: design for term, design in whole.designs.items() if term not in terms}
        rest = Predictor(whole.rows, others)(coefficients) if others else 0.0
        deviation = chunk.predictors[k] - (rest + whole.offset + centre)
        deviation /= self.unit
        farthest = max(deviation.max(initial=0), -deviation.min(initial=0))
        near = int(farthest > USUAL_VARIATION / 2)
        if not farthest > USUAL_VARIATION:
            return near, 0.0, 0.0, 0.0
        leverages, soft = self.leverages(chunk, k), wall(deviation, USUAL_VARIATION, 2)
        pairs = zip(soft, wall(deviation, MOST_VARIATION, 3), strict=True)
        cost, slope, bend = (leverages * first + second for first, second in pairs)
        if not derivatives:
            return near, chunk.weighted(cost).sum(), 0.0, 0.0
        pull = chunk.gradient(terms, [0.0] * k + [slope]) - chunk.weighted(slope).sum() * self.means
        return near, chunk.weighted(cost).sum(), pull, self.curvature(chunk, k, bend)


class WeakPrior:
    """That of one parameter's dense terms. `sd` is τ, and infinite without penalties."""

    def __init__(
        self, posterior: Posterior, parameter: str, start: Array, sd: float, walls: bool
    ) -> None:
        terms, unit = dense_terms(posterior, parameter), posterior.scale(parameter)
        self.posterior, self.parameter = posterior, parameter
        self.terms, self.columns = terms, positions(terms)
        count, sums = posterior.likelihood.total(functools.partial(column_sums, terms=terms))
        self.unit, self.means = unit, sums / (count or 1)
        self.origin = self.means @ start[self.columns] / unit
        self.across_means = np.outer(self.means, self.means)
        self.deviations = Deviations(terms, self.means, count, unit, linear_terms(posterior, terms))
        if self.deviations.linear and count and sd < np.inf:
            squares = posterior.likelihood.total(self.deviations.squares)
        else:
            squares = gram_of(posterior, self.columns) / (count or np.inf) - self.across_means
        self.precision, self.level_precision = squares / sd**2, (sd < np.inf) / LEVEL_SD**2
        self.walls = walls and terms not in [(own,) for own in posterior.intercepts.values()]
        self.near_walls = False
        """Until a `value` has seen rows near them, steps save the pass over the rows."""
        self.places: dict[Block, tuple[Array, Array]] = {}

    def value(self, coefficients: Array, in_a_step: bool = False) -> float:
        """The log density."""
        own = coefficients[self.columns] / self.unit
        level = float(self.means @ own - self.origin)
        cost = (own @ self.precision @ own + self.level_precision * level**2) / 2
        cost += self.posterior.nobs * wall(level, MOST_LEVEL, 3)[0]
        if self.walls and (self.near_walls or not in_a_step):
            cost += self.by_row(coefficients, derivatives=False)[0]
        return -float(cost)

    def derivatives(self, coefficients: Array) -> tuple[Array, Array]:
        """The gradient of the log density, and minus its second derivative."""
        own, nobs = coefficients[self.columns] / self.unit, self.posterior.nobs
        level = float(self.means @ own - self.origin)
        _, slope, bend = wall(level, MOST_LEVEL, 3)
        pull = self.precision @ own + (nobs * slope + self.level_precision * level) * self.means
        curvature = self.precision + (nobs * bend + self.level_precision) * self.across_means
        if self.near_walls:
            _, further_pull, further_curvature = self.by_row(coefficients, derivatives=True)
            pull, curvature = pull + further_pull, curvature + further_curvature
        return -pull / self.unit, curvature / self.unit**2

    def by_row(self, coefficients: Array, derivatives: bool) -> list[Any]:
        likelihood = self.posterior.likelihood
        near, *sums = likelihood.ask(self.deviations.walls, coefficients, derivatives)
        self.near_walls |= near > 0
        return sums

    def within(self, coefficients: Array, block: Block) -> tuple[slice, Array, Array] | None:
        """Its place among a block's coefficients, and its gradient and curvature there."""
        if block not in self.places:
            self.places[block] = np.intersect1d(block.index, self.columns, return_indices=True)[1:]
        there, here = self.places[block]
        if not there.size:
            return None
        gradient, curvature = self.derivatives(coefficients)
        if len(here) < len(gradient):
            gradient, curvature = gradient[here], curvature[np.ix_(here, here)]
        return slice(there[0], there[-1] + 1), gradient, curvature


def dense_terms(posterior: Posterior, parameter: str) -> Columns:
    return tuple(t for t in posterior.terms_by_parameter[parameter] if t in posterior.dense_terms)


def gram_of(posterior: Posterior, columns: Array) -> Array:
    own = np.searchsorted(posterior.dense_columns, columns)
    return posterior.gram[own[:, None], own]


def linear_terms(posterior: Posterior, terms: Columns) -> tuple[Columns, Symmetric] | None:
    penalised = {summand.columns for summand, _ in posterior.penalties}
    linear = tuple(term for term in terms if term not in penalised)
    if set(linear) <= set(posterior.intercepts.values()):
        return None
    free = posterior.free[columns := positions(linear)]
    factor = Symmetric(gram_of(posterior, columns[free])).robust_factor(np.zeros(0))[1]
    return linear, from_parts(factor.selected(None)).padded(free)


def weak_priors(posterior: Posterior, plan: Integration) -> list[WeakPrior]:
    has_penalties, family = plan.integrated.any() or not plan.inner.all(), posterior.model.family
    priors, start = [], functools.cache(posterior.start)
    for name in filter(functools.partial(dense_terms, posterior), posterior.terms_by_parameter):
        if name not in family.location:
            sd, walls = SHAPE_SD if has_penalties else np.inf, True
        elif family.links[name].unit_free:
            # REML integrates over it, which under a flat prior can give infinity.
            sd = LOCATION_SD if has_penalties and not plan.random else np.inf
            walls = family.skips_rows
        else:
            continue
        if walls or sd < np.inf:
            priors.append(WeakPrior(posterior, name, start(), sd, walls))
    return priors


def weakest_sp(posterior: Posterior, exempt: Columns) -> Array:
    """The smoothing parameters that allow a `LARGE_EFFECT`; zero for the `exempt` terms."""
    weakest, scale = np.zeros(posterior.sp_starts[-1]), functools.cache(posterior.scale)
    for prior, (summand, penalty) in zip(
        posterior.everything.priors, posterior.penalties, strict=True
    ):
        if penalty.is_chosen and summand.columns not in exempt:
            mean_square = posterior.squares(summand)[penalty.columns].sum() / posterior.nobs
            precision = mean_square / (LARGE_EFFECT * scale(summand.parameter)) ** 2
            weakest[prior.sp] = prior.penalty.balanced(prior.penalty.size * precision)
    return weakest
