"""The weak priors that give the marginal likelihood a maximum.

Each parameter besides the location has a predictor η with the mean m over the rows, which is m₀
without covariates. The root mean square of η - m is normal with a standard deviation of 5, and
m - m₀ with one of 15. That keeps finite what the rows say nothing about. Against rows that are
fitted exactly, each row also costs d³ / 3, where d is how far |η - m| exceeds 6, or |m - m₀|
exceeds 17. Without a log or logit link, η counts in units of the change that one row can detect.

A smoothing parameter has the log density -(sd / 15)⁴, where sd is the spread of the effect that its
penalty allows. Without it, rows that are all zeros or all ones would send an effect to infinity.
"""

import functools
from typing import Any

import numpy as np

from ogive.arrays import Array
from ogive.families import Predictor
from ogive.models import Block, Chunk, Columns, Posterior, positions

VARIATION_SD, LEVEL_SD = 5.0, 15.0
MOST_VARIATION, MOST_LEVEL = 6.0, 17.0
LARGE_EFFECT = 15.0


def wall(deviation: Any, limit: float) -> tuple[Any, Any, Any]:
    """The cost of a row, with its first two derivatives."""
    excess = (abs(deviation) - limit) * (abs(deviation) > limit)
    square = excess * excess
    return square * excess / 3, np.sign(deviation) * square, 2 * excess


def own_predictor(chunk: Chunk, terms: Columns) -> int | None:
    on_rows = enumerate(chunk.part.predictors[: len(chunk.on_rows)])
    return next((k for k, own in on_rows if own.designs.keys() >= set(terms)), None)


def column_sums(chunk: Chunk, terms: Columns) -> tuple[float, Array]:
    if (k := own_predictor(chunk, terms)) is None:
        return 0.0, chunk.gradient(terms, [])
    return chunk.weighted(1.0).sum(), chunk.gradient(terms, [0.0] * k + [1.0])


def wall_sums(
    chunk: Chunk, terms: Columns, coefficients: Array, means: Array, derivatives: bool
) -> tuple[Any, ...]:
    """How many rows are halfway to the wall; their cost; and its gradient and curvature."""
    if (k := own_predictor(chunk, terms)) is None:
        return 0, 0.0, 0.0, 0.0
    designs = chunk.part.predictors[k].designs
    centre = -float(means @ coefficients[positions(terms)])
    deviation = Predictor(chunk.joined[k].rows, {t: designs[t] for t in terms}, centre)(
        coefficients
    )
    if not (near := np.count_nonzero(np.abs(deviation) > MOST_VARIATION / 2)):
        return 0, 0.0, 0.0, 0.0
    cost, slope, bend = wall(deviation, MOST_VARIATION)
    if not (derivatives and cost.any()):
        return near, chunk.weighted(cost).sum(), 0.0, 0.0
    pull, weight = (chunk.gradient(terms, [0.0] * k + [values]) for values in (slope, bend))
    across = np.outer(means, weight - chunk.weighted(bend).sum() * means / 2)
    curvature = chunk.curvature(terms, {(k, k): bend}).dense - across - across.T
    return near, chunk.weighted(cost).sum(), pull - chunk.weighted(slope).sum() * means, curvature


class WeakPrior:
    """That of one parameter's dense `terms`."""

    def __init__(self, posterior: Posterior, terms: Columns, start: Array, unit: float) -> None:
        self.posterior, self.terms, self.columns = posterior, terms, positions(terms)
        count, sums = posterior.likelihood.total(functools.partial(column_sums, terms=terms))
        self.unit, self.means = unit, sums / (count or 1)
        self.origin = self.means @ start[self.columns] / unit
        own = np.searchsorted(posterior.dense_columns, self.columns)
        gram = posterior.gram[np.ix_(own, own)] / (count or np.inf)
        self.precision = (gram - np.outer(self.means, self.means)) / VARIATION_SD**2
        self.varies = terms not in [(intercept,) for intercept in posterior.intercepts.values()]
        self.near_wall = False
        """Until a `value` has seen rows near it, steps save the pass over the rows."""
        self.across_means = np.outer(self.means, self.means)
        self.places: dict[Block, tuple[Array, Array]] = {}

    def value(self, coefficients: Array, in_a_step: bool = False) -> float:
        """The log density."""
        own = coefficients[self.columns] / self.unit
        level = float(self.means @ own - self.origin)
        cost = (own @ self.precision @ own + (level / LEVEL_SD) ** 2) / 2
        cost += self.posterior.nobs * wall(level, MOST_LEVEL)[0]
        if self.varies and (self.near_wall or not in_a_step):
            cost += self.by_row(coefficients, derivatives=False)[0]
        return -float(cost)

    def derivatives(self, coefficients: Array) -> tuple[Array, Array]:
        """The gradient of the log density, and minus its second derivative."""
        own, nobs = coefficients[self.columns] / self.unit, self.posterior.nobs
        level = float(self.means @ own - self.origin)
        _, slope, bend = wall(level, MOST_LEVEL)
        pull = self.precision @ own + (nobs * slope + level / LEVEL_SD**2) * self.means
        curvature = self.precision + (nobs * bend + LEVEL_SD**-2) * self.across_means
        if self.varies and self.near_wall:
            _, further_pull, further_curvature = self.by_row(coefficients, derivatives=True)
            pull, curvature = pull + further_pull, curvature + further_curvature
        return -pull / self.unit, curvature / self.unit**2

    def by_row(self, coefficients: Array, derivatives: bool) -> list[Any]:
        given = self.terms, coefficients / self.unit, self.means, derivatives
        near, *sums = self.posterior.likelihood.total(lambda chunk: wall_sums(chunk, *given))
        self.near_wall |= near > 0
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


def weak_priors(posterior: Posterior, location: Columns) -> list[WeakPrior]:
    guarded = set(posterior.dense_terms) - set(location)
    sets = {
        parameter: own
        for parameter, terms in posterior.terms_by_parameter.items()
        if (own := tuple(term for term in terms if term in guarded))
    }
    start = posterior.start() if sets else np.empty(0)
    return [WeakPrior(posterior, own, start, posterior.scale(name)) for name, own in sets.items()]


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
