"""The weak priors that give the marginal likelihood a maximum.

For each parameter besides the location, its log density is

    -mean(cosh(η - m)) / 5² - cosh((m - m₀) / 2) / 15²,

where m is the mean of the predictor η over the rows, and m₀ the value without covariates. Without a
log or logit link, η counts in units of the change that one row can just detect. Near its
centre it is normal, with standard deviations of 5 and 30. A row that is fitted exactly gains only
in proportion to -η, so the exponential tails always stop a scale that would collapse.

A smoothing parameter has the log density -(sd / 15)⁴, where sd is the spread of the effect that its
penalty allows. Without it, rows that are all zeros or all ones would send an effect to infinity.
"""

import functools
from collections.abc import Callable
from typing import Any

import numpy as np

from ogive.arrays import Array
from ogive.families import Predictor
from ogive.models import Block, Chunk, Columns, Posterior, positions

VARIATION = 5.0**-2
LEVEL = 15.0**-2
LARGE_EFFECT = 15.0


def moments(
    chunk: Chunk,
    terms: Columns,
    coefficients: Array,
    mean: float,
    function: Callable[[Array], Array],
    order: int,
) -> tuple[Any, ...]:
    """For w = function(η - m) in each row: the sum of w, X'w and X'WX, up to an `order`."""
    size = sum(map(len, terms))
    for k, predictor in enumerate(chunk.part.predictors[: len(chunk.on_rows)]):
        if all(term in predictor.designs for term in terms):
            own = Predictor(predictor.rows, {term: predictor.designs[term] for term in terms})
            w = function(own(coefficients) - mean)
            return (
                chunk.weighted(w).sum(),
                chunk.gradient(terms, [0.0] * k + [w]) if order > 0 else 0.0,
                chunk.curvature(terms, {(k, k): w}).dense if order > 1 else 0.0,
            )
    return 0.0, np.zeros(size), np.zeros((size, size))


class WeakPrior:
    """That of one parameter's dense `terms`."""

    def __init__(self, posterior: Posterior, terms: Columns, start: Array, unit: float) -> None:
        self.unit = unit
        self.posterior, self.terms, self.columns = posterior, terms, positions(terms)
        self.means, self.count = np.zeros(len(self.columns)), 1.0
        count, sums, _ = self.mean_moments(start, np.ones_like, 1)
        self.means, self.count = sums / (count or 1), count or 1
        self.origin = self.mean(start)
        own = np.searchsorted(posterior.dense_columns, self.columns)
        self.gram = posterior.gram[np.ix_(own, own)] / self.count * bool(count)

    def mean(self, coefficients: Array) -> float:
        return float(self.means @ coefficients[self.columns]) / self.unit

    def mean_moments(
        self, coefficients: Array, function: Callable[[Array], Array], order: int
    ) -> list[Any]:
        given = self.terms, coefficients / self.unit, self.mean(coefficients), function, order
        totals = self.posterior.likelihood.total(lambda chunk: moments(chunk, *given))
        return [total / self.count for total in totals]

    def value(self, coefficients: Array) -> float:
        variation = self.mean_moments(coefficients, np.cosh, 0)[0] - 1
        level = np.cosh((self.mean(coefficients) - self.origin) / 2) - 1
        return -float(VARIATION * variation + LEVEL * level)

    def gradient(self, coefficients: Array) -> Array:
        total, by_column, _ = self.mean_moments(coefficients, np.sinh, 1)
        level = np.sinh((self.mean(coefficients) - self.origin) / 2) / 2
        gradient = np.zeros(len(coefficients))
        gradient[self.columns] = (VARIATION * total - LEVEL * level) * self.means
        gradient[self.columns] -= VARIATION * by_column
        return gradient * self.posterior.free / self.unit

    def curvature(
        self, coefficients: Array, block: Block, exact: bool
    ) -> list[tuple[slice, Array]]:
        """As a diagonal block of the block's. Unless `exact`, it is that where η does not vary."""
        _, there, here = np.intersect1d(block.index, self.columns, return_indices=True)
        if not there.size:
            return []
        total, by_column, gram = (
            self.mean_moments(coefficients, np.cosh, 2) if exact else (1, self.means, self.gram)
        )
        across = np.outer(self.means, by_column - total * self.means / 2)
        level = np.cosh((self.mean(coefficients) - self.origin) / 2) / 4
        matrix = VARIATION * (gram - across - across.T)
        matrix += LEVEL * level * np.outer(self.means, self.means)
        return [(slice(there[0], there[-1] + 1), matrix[np.ix_(here, here)] / self.unit**2)]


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
