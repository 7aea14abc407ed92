"""Truncated families: the density is f(y) / P(lower <= Y* <= upper), for the base's Y* and f."""

from collections.abc import Sequence
from numbers import Real

import numpy as np

from ogive.arrays import Array
from ogive.data import refuse
from ogive.families.bounded import Bound, Bounded
from ogive.families.differences import observe
from ogive.families.family import Family, FromLogTails
from ogive.families.intervals import Intervals, Probability
from ogive.families.numerics.nodes import pick
from ogive.families.parts import Data, Derivatives
from ogive.families.pieces import assemble, observed_on
from ogive.formulas import label_of

SMALLEST_SHARE = 1e-4
"""If truncation keeps less, the base's quantiles and means have too few digits."""


class Truncated(Bounded, FromLogTails, modifier=True):
    """The base's variable, given that it lies from the lower bound up to the upper."""

    slow_quantiles = True

    def __init__(self, *, base: Family, lower: Bound = None, upper: Bound = None) -> None:
        super().__init__(base=base, lower=lower, upper=upper)
        support = base.support
        self.drops_first = support.discrete and upper is None and lower == support.lower + 1
        """As with counts without zeros, where the density at one value does the work of a tail."""

    def cuts_nothing(self, side: str, bound: Real) -> bool:
        """A mass on the bound would be kept, which is seldom what its author meant."""
        support = self.base.support
        closed = support.discrete or getattr(support, f"mass_at_{side}")
        return bound == getattr(support, side) and not closed

    def check(self, response: tuple[str, ...], y: Array, *known: Array) -> None:
        super().check(response, y, *known)
        lower, upper = self.limits([y, *known])
        rule = f"{label_of(response[0])} must lie within the bounds of {self.describe()}"
        refuse((y < lower) | (y > upper), rule, y)

    def kept(self, values: Sequence[Array]) -> tuple[Array, Array]:
        """The range that is kept, open below and closed above."""
        lower, upper = self.limits(values)
        return self.base.support.before(lower), upper

    def of_base(self, intervals: Intervals, values: Sequence[Array]) -> list[Intervals]:
        (lower, upper, entry), (low, high) = intervals, self.kept(values)
        never = np.full_like(entry, -np.inf)
        return [
            Intervals(np.maximum(lower, low), np.minimum(upper, high), never),
            Intervals(np.maximum(entry, low), high, never),
        ]

    def log_share(self, theta: Sequence[Array]) -> Array:
        if self.drops_first:
            return np.log(-np.expm1(self.base.logpdf(self.kept(theta)[0], *theta)))
        return self.latent(theta).log_between(*self.kept(theta))

    def logpdf(self, y: Array, *theta: Array) -> Array:
        return self.rescaled(self.base.logpdf(y, *self.split(theta)[0]), y, theta)

    def log_densities(self, values: Array, *theta: Array) -> Array:
        return self.rescaled(self.base.log_densities(values, *self.split(theta)[0]), values, theta)

    def rescaled(self, log_density: Array, y: Array, theta: Sequence[Array]) -> Array:
        lower, upper = self.limits(theta)
        return np.where((y < lower) | (y > upper), -np.inf, log_density - self.log_share(theta))

    def end_masses(self, *theta: Array) -> list[Array]:
        ends = zip(self.bounds(*theta), self.latent(theta).support(), strict=True)
        masses = super().end_masses(*theta)
        return [np.where(new == old, m, 0.0) for (new, old), m in zip(ends, masses, strict=True)]

    def expand(self, data: Data, predictors: Sequence[Array]) -> Derivatives:
        (y, *known), every = self.split(data)[0], np.ones(len(data[0]), dtype=bool)
        density = observed_on(every, self.base, [y, *known], predictors, self.unit_free)
        if self.drops_first:
            share = self.all_but([self.kept(data)[0], *known], predictors)
        else:
            share = Probability(self.base).expand([*self.kept(data), *known], predictors)
        return assemble(predictors, density, [(every, share)])

    def all_but(self, data: Data, predictors: Sequence[Array]) -> Derivatives:
        """Of log(1 - P(Y = y))."""
        odds = 1 / np.expm1(-self.base.loglik(data, predictors))
        working = self.base.expand(data, predictors)
        at = observe(self.base, data, predictors, self.unit_free, working)
        weights = {
            (j, k): odds * ((1 + odds) * at.score[j] * at.score[k] - at.weights.get((j, k), 0))
            for k in range(len(predictors))
            for j in range(k + 1)
        }
        return Derivatives([-odds * score for score in at.score], weights, observed=True)

    def logcdf(self, y: Array, *theta: Array) -> Array:
        lower, upper = self.kept(theta)
        mass = self.latent(theta).log_between(lower, np.minimum(y, upper))
        return np.minimum(mass - self.log_share(theta), 0)

    def logsf(self, y: Array, *theta: Array) -> Array:
        lower, upper = self.kept(theta)
        mass = self.latent(theta).log_between(np.maximum(y, lower), upper)
        return np.minimum(mass - self.log_share(theta), 0)

    def ppf(self, q: Array, *theta: Array) -> Array:
        latent, share = self.latent(theta), np.exp(self.log_share(theta))
        cut = latent.cdf(self.kept(theta)[0])
        result = latent.ppf(np.minimum(cut + q * share, np.nextafter(1, 0)))
        if (remote := share <= SMALLEST_SHARE * cut).any():
            result[remote] = super().ppf(q[remote], *pick(theta, remote))
        return np.clip(result, *self.limits(theta))

    def mean(self, *theta: Array) -> Array:
        if self.drops_first and self.base.support.lower == 0:
            return self.base.mean(*theta) / np.exp(self.log_share(theta))
        return super().mean(*theta)

    def closed_mean(self, theta: Sequence[Array]) -> Array:
        """That of the censored variable, less what lies on the limits."""
        mean, latent, (lower, upper) = (
            self.clipped_mean(theta),
            self.latent(theta),
            self.limits(theta),
        )
        below, above = latent.cdf(lower), latent.sf(upper)
        mean -= np.where(below > 0, below * lower, 0) + np.where(above > 0, above * upper, 0)
        share = 1 - below - above
        return np.where(share > SMALLEST_SHARE, mean / share, np.nan)
