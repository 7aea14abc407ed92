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
    excess = np.maximum(np.abs(deviation) - limit, 0)
    return excess**3 / 3, np.sign(deviation) * excess**2, 2 * excess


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

    def value(self, coefficients: Array, in_a_step: bool = False) -> float:
        return self.expand(coefficients, self.near_wall or not in_a_step, False)[0]

    def expand(
        self, coefficients: Array, by_row: bool, derivatives: bool = True
    ) -> tuple[float, Array, Array]:
        """The log density, its gradient, and minus its second derivative."""
        scaled, means = coefficients / self.unit, self.means
        level = means @ scaled[self.columns] - self.origin
        cost, slope, bend = self.posterior.nobs * np.array(wall(level, MOST_LEVEL))
        pull = self.precision @ scaled[self.columns]
        cost += (pull @ scaled[self.columns] + (level / LEVEL_SD) ** 2) / 2
        pull += (slope + level / LEVEL_SD**2) * means
        curvature = self.precision + (bend + LEVEL_SD**-2) * np.outer(means, means)
        if by_row and self.varies:
            given = self.terms, scaled, means, derivatives
            near, *sums = self.posterior.likelihood.total(lambda chunk: wall_sums(chunk, *given))
            self.near_wall |= near > 0
            cost, pull, curvature = cost + sums[0], pull + sums[1], curvature + sums[2]
        return -float(cost), -pull / self.unit, curvature / self.unit**2

    def within(self, coefficients: Array, block: Block) -> tuple[slice, Array, Array] | None:
        """Its place among a block's coefficients, and its gradient and curvature there."""
        _, there, here = np.intersect1d(block.index, self.columns, return_indices=True)
        if not there.size:
            return None
        _, gradient, curvature = self.expand(coefficients, self.near_wall)
        return slice(there[0], there[-1] + 1), gradient[here], curvature[np.ix_(here, here)]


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
