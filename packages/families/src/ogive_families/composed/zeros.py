"""Zero-inflated and hurdle families."""

import dataclasses
from collections.abc import Mapping, Sequence

import numpy as np

from ogive.arrays import Array
from ogive.errors import OgiveError
from ogive.families import Derivatives, Family
from ogive_families.composed.inflation import Inflation, next_name, share_of
from ogive_families.composed.ingredients import arguments, ingredient


def least_value(family: Family) -> float:
    values = np.ones((len(family.parameters) + len(family.response("y")) - 1, 1))
    with np.errstate(all="ignore"):
        return float(np.min(family.bounds(*values)[0]))


class Hurdle(Inflation):
    """The last parameter is the probability of zero; other values come from `base`."""

    def __init__(
        self, *, base: str | Family = "poisson", links: Mapping[str, str] | None = None
    ) -> None:
        base = ingredient(base)
        support = base.support
        if support.has_masses or least_value(base) < 0 or next_name(base) in base.parameters:
            raise OgiveError(
                f"A hurdle needs counts, or positive numbers without point masses, and {base!r} "
                "gives neither. For a family on all numbers, use its .truncated(lower=0)."
            )
        has_zero = support.discrete and least_value(base) == 0
        super().__init__(
            base.truncated(lower=1) if has_zero else base, {next_name(base): "logit"}, links
        )
        self.support = dataclasses.replace(support, lower=0, mass_at_lower=not support.discrete)

    def start_added(self, y: Array, weights: Array) -> Sequence[float]:
        return [share_of(y == 0, weights)]

    def derivatives(self, y: Array, *theta: Array) -> Derivatives:
        (zero,) = theta[self.added]
        return self.apart(y, theta, Derivatives([(y == 0) - zero], {(0, 0): zero * (1 - zero)}))


class ZeroAdjusted(Hurdle):
    """The usual name of a hurdle on a continuous family."""

    def __init__(
        self, *, base: str | Family = "gamma", links: Mapping[str, str] | None = None
    ) -> None:
        super().__init__(base=base, links=links)


class ZeroInflated(Inflation):
    """The last parameter is the probability of an extra zero, beside those of `base`."""

    def __init__(
        self, *, base: str | Family = "poisson", links: Mapping[str, str] | None = None
    ) -> None:
        base = ingredient(base)
        if (
            not base.support.discrete
            or least_value(base) != 0
            or next_name(base) in base.parameters
        ):
            raise OgiveError(
                f"Zero inflation needs plain counts that can be zero, and {base!r} gives none. "
                "To add zeros to positive values, use og.family('hurdle', base=...)."
            )
        super().__init__(base, {next_name(base): "logit"}, links)
        self.support = base.support

    def start_added(self, y: Array, weights: Array) -> Sequence[float]:
        return [share_of(y == 0, weights) / 2]

    def derivatives(self, y: Array, *theta: Array) -> Derivatives:
        """The information is the complete data's, less that in the unknown source of a zero."""
        (added,), own, last = theta[self.added], self.own(theta), self.added.start
        seen = self.inner.expand(*arguments(self.inner, y, own))
        at_zero = self.inner.expand(*arguments(self.inner, np.zeros_like(y), own))
        log_base_zero = self.inner.logpdf(np.zeros_like(y), *own)
        base_zero = (1 - added) * np.exp(log_base_zero)
        inflated = added / (added + base_zero)
        from_base = np.where(y == 0, base_zero / (added + base_zero), 1)
        # Weights that vary with the count are expected ones only on the rows that the base gave.
        expected = all(np.array_equal(w, at_zero.weights[pair]) for pair, w in seen.weights.items())
        share, lost = 1 - added if expected else from_base, base_zero * inflated
        slopes = [np.where(lost > 0, score, 0) for score in at_zero.score]
        weights = {
            (j, k): share * seen.weights.get((j, k), 0) - lost * slopes[j] * slopes[k]
            for k in range(last)
            for j in range(k + 1)
        }
        weights |= {(k, last): lost * slope for k, slope in enumerate(slopes)}
        weights[last, last] = -added * (1 - added) * inflated * np.expm1(log_base_zero)
        scores = [from_base * score for score in seen.score]
        return Derivatives([*scores, np.where(y == 0, inflated, 0) - added], weights)
