"""Censored families: Y = min(max(Y*, lower), upper), for the base's Y* (Tobin, 1958)."""

import dataclasses
from collections.abc import Sequence

import numpy as np

from ogive.arrays import Array
from ogive.families.bounded import Bound, Bounded
from ogive.families.family import Family
from ogive.families.intervals import Intervals, Probability
from ogive.families.numerics.nodes import pick
from ogive.families.parts import Data, Derivatives
from ogive.families.pieces import assemble, observed_on


class Censored(Bounded, modifier=True):
    """The base's variable moved onto the nearest bound, which so becomes a point mass."""

    def __init__(self, *, base: Family, lower: Bound = None, upper: Bound = None) -> None:
        super().__init__(base=base, lower=lower, upper=upper)
        if not base.support.discrete:
            self.support = dataclasses.replace(
                base.support,
                mass_at_lower=base.support.mass_at_lower or lower is not None,
                mass_at_upper=base.support.mass_at_upper or upper is not None,
            )

    def recorded(self, y: Array, *known: Array) -> Array:
        return np.clip(super().recorded(y, *known), *self.limits([y, *known]))

    def intervals(self, y: Array, limits: Sequence[Array]) -> tuple[Array, Array, Array]:
        """Which rows are censored, and the ends of the range that each of them stands for."""
        low, high = y <= limits[0], y >= limits[1]
        lower = np.where(high, self.base.support.before(limits[1]), -np.inf)
        return low | high, lower, np.where(high, np.inf, limits[0])

    def of_base(self, intervals: Intervals, values: Sequence[Array]) -> list[Intervals]:
        (lower, upper, entry), (low, high) = intervals, self.limits(values)
        censored, *ends = self.intervals(lower, [low, high])
        on_bound = censored & intervals.exact
        lower = np.where(on_bound, ends[0], np.where(lower < low, -np.inf, lower))
        upper = np.where(on_bound, ends[1], np.where(upper >= high, np.inf, upper))
        return [Intervals(lower, upper, np.where(entry < low, -np.inf, entry))]

    def logpdf(self, y: Array, *theta: Array) -> Array:
        censored, lower, upper = self.intervals(y, self.limits(theta))
        latent, value = self.latent(theta), np.empty(len(y))
        value[~censored] = latent[~censored].logpdf(y[~censored])
        value[censored] = latent[censored].log_between(lower[censored], upper[censored])
        return value

    def log_densities(self, values: Array, *theta: Array) -> Array:
        result = self.base.log_densities(values, *self.split(theta)[0])
        lower, upper = self.limits(theta)
        if (censored := (values <= lower) | (values >= upper)).any():
            rows = np.nonzero(censored)[-1]
            result[censored] = self.logpdf(values[censored], *pick(theta, rows))
        return result

    def expand(self, data: Data, predictors: Sequence[Array]) -> Derivatives:
        (y, *known), (censored, *ends) = (
            self.split(data)[0],
            self.intervals(data[0], self.limits(data)),
        )
        if not censored.any():
            return self.base.expand([y, *known], predictors)
        pieces = observed_on(~censored, self.base, [y, *known], predictors, self.unit_free)
        pieces += Probability(self.base).on(censored, [*ends, *known], predictors)
        return assemble(predictors, pieces)

    def cdf(self, y: Array, *theta: Array) -> Array:
        return np.where(y < self.limits(theta)[1], self.latent(theta).cdf(y), 1.0)

    def sf(self, y: Array, *theta: Array) -> Array:
        return np.where(y < self.limits(theta)[1], self.latent(theta).sf(y), 0.0)

    def logcdf(self, y: Array, *theta: Array) -> Array:
        return self.latent(theta).logcdf(y)

    def logsf(self, y: Array, *theta: Array) -> Array:
        return self.latent(theta).logsf(y)

    def ppf(self, q: Array, *theta: Array) -> Array:
        return np.clip(self.base.ppf(q, *self.split(theta)[0]), *self.limits(theta))

    @property
    def slow_quantiles(self) -> bool:
        return self.base.slow_quantiles

    def closed_mean(self, theta: Sequence[Array]) -> Array:
        return self.clipped_mean(theta)

    def rvs(self, rng: np.random.Generator, *theta: Array) -> Array:
        return np.clip(self.base.rvs(rng, *self.split(theta)[0]), *self.limits(theta))
