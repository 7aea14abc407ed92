"""A distribution that puts extra probability on the ends of another's support."""

from abc import abstractmethod
from collections.abc import Mapping, Sequence

import numpy as np

from ogive.arrays import Array
from ogive.errors import DataError
from ogive.families import (
    QUANTILE_SLACK,
    Derivatives,
    Distribution,
    Family,
    Modified,
    assemble,
    pick,
)
from ogive_families.composed.ingredients import arguments, link_names

GAMLSS_NAMES = ("mu", "sigma", "nu", "tau")


def next_name(base: Family) -> str:
    """As in gamlss, a further parameter takes the next name; `pi` where that has none."""
    while isinstance(base, Modified):
        base = base.base
    count = len(base.parameters)
    return (
        GAMLSS_NAMES[count]
        if tuple(base.parameters) == GAMLSS_NAMES[:count] and count < 4
        else "pi"
    )


class Inflation(Family):
    """Zero, one, or a draw from `inner`. The added parameters follow those of `inner`."""

    skips_rows = True

    def __init__(
        self, inner: Family, added: Mapping[str, str], links: Mapping[str, str] | None
    ) -> None:
        self.inner, self.parameters = inner, link_names(inner) | dict(added)
        self.added = slice(len(inner.parameters), len(self.parameters))
        self.typical = {**inner.typical, **dict.fromkeys(added, 0.25)}
        self.groups = inner.groups
        super().__init__(links=links)

    def __repr__(self) -> str:
        return super().__repr__().replace(" (", f" {self.inner.name} (", 1)

    def shares(self, *added: Array) -> tuple[Array, Array, Array]:
        """The probabilities of the added zero, of the added one, and of the rest."""
        return added[0], np.zeros_like(added[0]), 1 - added[0]

    @abstractmethod
    def start_added(self, y: Array, weights: Array) -> Sequence[float]: ...

    def own(self, theta: Sequence[Array]) -> list[Array]:
        """The parameters and known values of `inner`."""
        return [*theta[: self.added.start], *theta[self.added.stop :]]

    def rest(self, theta: Sequence[Array]) -> Distribution:
        return self.inner.distribution(self.own(theta))

    def tempered(self, centre: Sequence[Array], *theta: Array) -> Sequence[Array]:
        own = self.inner.tempered(self.own(centre), *self.own(theta))
        return *own[: self.added.start], *theta[self.added.start :]

    def on_end(self, y: Array) -> Array:
        return (y == 0) | (self.support.mass_at_upper & (y == 1))

    def response(self, left: str) -> tuple[str, ...]:
        return self.inner.response(left)

    def recorded(self, y: Array, *known: Array) -> Array:
        return np.where(self.on_end(y), y, self.inner.recorded(y, *known))

    def check(self, response: tuple[str, ...], y: Array, *known: Array) -> None:
        inside = ~self.on_end(y)
        self.inner.check(response, *pick([y, *known], inside))

    def bounds(self, *theta: Array) -> tuple[float, Array | float]:
        return 0.0, self.inner.bounds(*self.own(theta))[1]

    def logpdf(self, y: Array, *theta: Array) -> Array:
        zero, one, rest = self.shares(*theta[self.added])
        value, ends = np.log(rest) + self.rest(theta).logpdf(y), self.on_end(y)
        added = np.log(np.where(y == 0, zero, one)[ends])
        value[ends] = np.logaddexp(value[ends], added) if self.support.discrete else added
        return value

    def start(self, y: Array, weights: Array, *known: Array) -> Sequence[float]:
        inside = ~self.on_end(y)
        if not inside.any():
            raise DataError(
                f"The {self.name} family needs values other than its point masses, but the "
                "response has none. For a response of 0 and 1, use family='binomial'."
            )
        inner = self.inner.start(*pick([y, weights, *known], inside))
        return [*inner, *self.start_added(y, weights)]

    def apart(self, y: Array, theta: Sequence[Array], added: Derivatives) -> Derivatives:
        """The derivatives if `inner` cannot give the ends, so that the likelihood factorises."""
        inside, first = ~self.on_end(y), self.added.start
        given = arguments(self.inner, y[inside], pick(self.own(theta), inside))
        inner = assemble(
            theta[:first], [(inside, self.inner.expand(*given))] if inside.any() else []
        )
        weights = {(first + j, first + k): weight for (j, k), weight in added.weights.items()}
        return Derivatives(
            [*inner.score, *added.score], {**inner.weights, **weights}, inner.observed
        )

    def cdf(self, y: Array, *theta: Array) -> Array:
        zero, _, rest = self.shares(*theta[self.added])
        return zero + rest * self.rest(theta).cdf(y)

    def sf(self, y: Array, *theta: Array) -> Array:
        _, one, rest = self.shares(*theta[self.added])
        return one + rest * self.rest(theta).sf(y)

    def logcdf(self, y: Array, *theta: Array) -> Array:
        zero, _, rest = self.shares(*theta[self.added])
        return np.logaddexp(np.log(zero), np.log(rest) + self.rest(theta).logcdf(y))

    def logsf(self, y: Array, *theta: Array) -> Array:
        _, one, rest = self.shares(*theta[self.added])
        return np.logaddexp(np.log(one), np.log(rest) + self.rest(theta).logsf(y))

    def ppf(self, q: Array, *theta: Array) -> Array:
        zero, _, rest = self.shares(*theta[self.added])
        # The subtraction magnifies the rounding that the slack absorbs.
        level = (q * (1 - QUANTILE_SLACK * self.support.discrete) - zero) / rest
        highest = 1 if self.support.mass_at_upper else np.nextafter(1, 0)
        return np.where(
            level <= QUANTILE_SLACK * zero, 0, self.rest(theta).ppf(np.clip(level, 0, highest))
        )

    @property
    def slow_quantiles(self) -> bool:
        return self.inner.slow_quantiles

    def rvs(self, rng: np.random.Generator, *theta: Array) -> Array:
        zero, one, _ = self.shares(*theta[self.added])
        u = rng.uniform(size=len(zero))
        return np.select([u < zero, u < zero + one], [0, 1], self.inner.rvs(rng, *self.own(theta)))

    def mean(self, *theta: Array) -> Array:
        _, one, rest = self.shares(*theta[self.added])
        return one + rest * self.rest(theta).mean()

    def variance(self, *theta: Array) -> Array:
        (zero, one, rest), inner = self.shares(*theta[self.added]), self.rest(theta)
        mean = inner.mean()
        between = rest * (zero * mean**2 + one * (1 - mean) ** 2) + zero * one
        return np.where(np.isinf(mean), np.inf, rest * inner.var() + between)

    def crps(self, y: Array, level: Array, *theta: Array) -> Array:
        """A mixture's score is its parts' mean score, less the squared distances between them."""
        (zero, one, rest), inner = self.shares(*theta[self.added]), self.rest(theta)
        score = zero * np.abs(y) + rest * (inner.crps(y) - zero * inner.crps(0))
        if self.support.mass_at_upper:
            score += one * (np.abs(y - 1) - zero - rest * inner.crps(1))
        return score


def share_of(chosen: Array, weights: Array) -> float:
    """Kept off 0 and 1, where a link is infinite."""
    return float((weights @ chosen + 0.5) / (weights.sum() + 1))
