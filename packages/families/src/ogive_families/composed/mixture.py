"""Finite mixtures."""

import functools
import itertools
from collections.abc import Callable, Mapping, Sequence

import numpy as np

from ogive.arrays import Array
from ogive.errors import OgiveError, listing
from ogive.families import (
    Derivatives,
    Distribution,
    Family,
    Support,
    assemble,
    observed_on,
    search_quantile,
)
from ogive_families.composed.ingredients import arguments, ingredient, link_names
from ogive_families.composed.mixture_start import mixture_starts

END_OF_LINE = 700.0


class MixtureFamily(Family):
    """Each row comes from one of the `components`, whose parameters are numbered: `mu1`, `mu2`.

    `odds2` is the odds of the second component against the first, and so on. A name without its
    number stands for that parameter in every component.
    """

    slow_quantiles = True

    def __init__(
        self,
        *,
        components: Sequence[str | Family] = ("gaussian", "gaussian"),
        links: Mapping[str, str] | None = None,
    ) -> None:
        if not isinstance(components, list | tuple) or len(components) < 2:
            raise OgiveError(
                f"components must be a list of two or more families, not {components!r}."
            )
        self.components = [ingredient(component) for component in components]
        self.support = common_support(self.components)
        parameters: dict[str, str] = {}
        groups: dict[str, list[str]] = {}
        typical: dict[str, float] = {}
        self.places = []
        for number, component in enumerate(self.components, 1):
            self.places.append(range(len(parameters), len(parameters) + len(component.parameters)))
            for position, (name, link) in enumerate(link_names(component).items()):
                parameters[f"{name}{number}"] = link
                groups.setdefault(name, []).append(f"{name}{number}")
                if position == 0 and link in ("identity", "log"):
                    typical[f"{name}{number}"] = 5.0**number
                elif name in component.typical or (position, link) == (1, "log"):
                    typical[f"{name}{number}"] = component.typical.get(name, 0.25)
        groups["odds"] = [f"odds{number}" for number in range(2, len(components) + 1)]
        self.parameters = parameters | dict.fromkeys(groups["odds"], "log")
        self.odds = slice(len(parameters), len(self.parameters))
        self.groups, self.typical = groups, typical | dict.fromkeys(groups["odds"], 1.0)
        super().__init__(links=links)

    def __repr__(self) -> str:
        names = listing(component.name for component in self.components)
        return super().__repr__().replace(" (", f" of {names} (", 1)

    def response(self, left: str) -> tuple[str, ...]:
        return self.components[0].response(left)

    def check(self, response: tuple[str, ...], y: Array, *known: Array) -> None:
        self.components[0].check(response, y, *known)

    def own(self, theta: Sequence[Array]) -> list[list[Array]]:
        """Each component's parameters and known values."""
        return [[*(theta[k] for k in place), *theta[self.odds.stop :]] for place in self.places]

    def each(self, theta: Sequence[Array]) -> list[Distribution]:
        pairs = zip(self.components, self.own(theta), strict=True)
        return [component.distribution(values) for component, values in pairs]

    def tempered(self, centre: Sequence[Array], *theta: Array) -> Sequence[Array]:
        mended = dict(enumerate(theta))
        parts = zip(self.components, self.places, self.own(centre), self.own(theta), strict=True)
        for component, place, middle, own in parts:
            mended.update(zip(place, component.tempered(middle, *own), strict=False))
        return list(mended.values())

    def shares(self, theta: Sequence[Array]) -> Array:
        odds = np.array([np.ones_like(theta[0]), *theta[self.odds]])
        return odds / odds.sum(axis=0)

    def average(self, feature: Callable[[Distribution], Array], theta: Sequence[Array]) -> Array:
        return np.sum(self.shares(theta) * [feature(at) for at in self.each(theta)], axis=0)

    def log_terms(
        self, log_feature: Callable[[Distribution], Array], theta: Sequence[Array]
    ) -> Array:
        return np.log(self.shares(theta)) + [log_feature(at) for at in self.each(theta)]

    def bounds(self, *theta: Array) -> tuple[Array, Array]:
        lowers, uppers = zip(*(at.support() for at in self.each(theta)), strict=True)
        return functools.reduce(np.minimum, lowers), functools.reduce(np.maximum, uppers)

    def logpdf(self, y: Array, *theta: Array) -> Array:
        return np.logaddexp.reduce(self.log_terms(lambda at: at.logpdf(y), theta))

    def memberships(self, y: Array, *theta: Array) -> Array:
        """The probability that `y` came from each component, with shape (components, rows)."""
        terms = self.log_terms(lambda at: at.logpdf(y), theta)
        return np.exp(terms - np.logaddexp.reduce(terms))

    def distribution(self, theta: Sequence[Array]) -> "MixtureDistribution":
        return MixtureDistribution(self, theta)

    def start(self, y: Array, weights: Array, *known: Array) -> Sequence[float]:
        return self.starts(y, weights, *known)[0]

    def starts(self, y: Array, weights: Array, *known: Array) -> list[Sequence[float]]:
        return mixture_starts(self.components, y, weights, known)

    def derivatives(self, y: Array, *theta: Array) -> Derivatives:
        """By Louis's identity: the complete data's mean weights, less the variance of its score."""
        shares, members = self.shares(theta), self.memberships(y, *theta)
        # For each parameter, the component in which it has a score, and that score.
        slopes: list[tuple[int, Array]] = []
        weights: dict[tuple[int, int], Array] = {}
        for number, (component, own) in enumerate(
            zip(self.components, self.own(theta), strict=True)
        ):
            inner, first = within(component, members[number] > 0, y, own), len(slopes)
            slopes += [(number, score) for score in inner.score]
            for (j, k), weight in inner.weights.items():
                weights[first + j, first + k] = members[number] * weight
        numbers, first = range(1, len(shares)), len(slopes) - 1
        slopes += [(number, np.ones_like(y)) for number in numbers]
        for a, b in itertools.combinations_with_replacement(numbers, 2):
            weights[first + a, first + b] = shares[a] * ((a == b) - shares[b])
        scores = [members[number] * slope for number, slope in slopes]
        for j, k in itertools.combinations_with_replacement(range(len(slopes)), 2):
            (a, _), (b, slope) = slopes[j], slopes[k]
            weights[j, k] = weights.get((j, k), 0) - scores[j] * slope * ((a == b) - members[b])
        scores[self.odds] = members[1:] - shares[1:]
        return Derivatives(scores, weights, observed=True)

    def cdf(self, y: Array, *theta: Array) -> Array:
        return np.minimum(self.average(lambda at: at.cdf(y), theta), 1)

    def sf(self, y: Array, *theta: Array) -> Array:
        return np.minimum(self.average(lambda at: at.sf(y), theta), 1)

    def logcdf(self, y: Array, *theta: Array) -> Array:
        return np.minimum(np.logaddexp.reduce(self.log_terms(lambda at: at.logcdf(y), theta)), 0)

    def logsf(self, y: Array, *theta: Array) -> Array:
        return np.minimum(np.logaddexp.reduce(self.log_terms(lambda at: at.logsf(y), theta)), 0)

    def ppf(self, q: Array, *theta: Array) -> Array:
        """It lies between the least and the greatest of the components' quantiles."""
        if self.support.discrete:
            return super().ppf(q, *theta)
        each = np.array([self.support.to_line(at.ppf(q)) for at in self.each(theta)])
        # A quantile that rounds to an end of the support is infinitely far along the line.
        each = np.nan_to_num(each, posinf=END_OF_LINE, neginf=-END_OF_LINE)
        start, spread = (self.shares(theta) * each).sum(axis=0), np.ptp(each, axis=0)
        return search_quantile(self, q, theta, start, spread / 8)

    def rvs(self, rng: np.random.Generator, *theta: Array) -> Array:
        u = rng.uniform(size=len(theta[0]))
        chosen = (u > self.shares(theta).cumsum(axis=0)[:-1]).sum(axis=0)
        draws = np.array([at.rvs(random_state=rng) for at in self.each(theta)])
        return draws[chosen, np.arange(len(u))]

    def mean(self, *theta: Array) -> Array:
        return self.average(Distribution.mean, theta)

    def variance(self, *theta: Array) -> Array:
        mean = self.mean(*theta)
        total = self.average(lambda at: at.var() + (at.mean() - mean) ** 2, theta)
        return np.where(np.isinf(mean), np.inf, total)

    def excess(self, y: Array, *theta: Array) -> Array | None:
        pairs = zip(self.components, self.own(theta), strict=True)
        each = [component.excess(y, *own) for component, own in pairs]
        if any(excess is None for excess in each):
            return None
        return np.sum(self.shares(theta) * np.array(each), axis=0)

    def crps(self, y: Array, level: Array, *theta: Array) -> Array:
        """The components' mean score, less the squared distances between them."""
        if self.support.discrete:
            return super().crps(y, level, *theta)
        score = self.average(lambda at: at.crps(y), theta)
        parts = zip(self.shares(theta), self.each(theta), strict=True)
        for (a, first), (b, second) in itertools.combinations(parts, 2):
            score -= a * b * squared_distance(first, second)
        return score


class MixtureDistribution(Distribution):
    family: MixtureFamily

    def shares(self) -> Array:
        """The probability of each component, along the last axis."""
        return np.moveaxis(self.family.shares(self.theta), 0, -1)

    def memberships(self, y: Array) -> Array:
        """The probability of each component given the response, along the last axis."""
        with np.errstate(all="ignore"):
            arrays = np.broadcast_arrays(self._argument(y), *self.theta)
            return np.moveaxis(self.family.memberships(*arrays), 0, -1)


def squared_distance(first: Distribution, second: Distribution) -> Array:
    """The integral of (F - G)², taken over the narrower one, across which the other is smooth."""

    def over(near: Distribution, far: Distribution) -> Array:
        return near.expect(lambda y: far.crps(y) - near.crps(y))

    widths = [np.subtract(*at.interval(0.5)[::-1]) for at in (first, second)]
    return np.where(widths[0] < widths[1], over(first, second), over(second, first))


def within(component: Family, rows: Array, y: Array, theta: Sequence[Array]) -> Derivatives:
    """A component's scores and observed weights, with zeros in rows that it cannot give."""
    pieces = observed_on(rows, component, *arguments(component, y, theta), component.unit_free)
    return assemble(theta[: len(component.parameters)], pieces)


def common_support(components: Sequence[Family]) -> Support:
    supports = [component.support for component in components]
    kinds = {(c.support.discrete, c.response("y")) for c in components}
    if len(kinds) > 1 or any(support.has_masses for support in supports):
        raise OgiveError(
            f"Cannot mix {listing(component.name for component in components)}. The components "
            "must all be counts, or all be continuous without point masses, and take the same "
            "kind of response. To censor a mixture, call .censored() on the whole."
        )
    lower, upper = min(s.lower for s in supports), max(s.upper for s in supports)
    closed = all(s.closed for s in supports if s.lower == lower)
    return Support(lower, upper, supports[0].discrete, closed=closed)
