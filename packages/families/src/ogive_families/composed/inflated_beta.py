"""The beta distribution with point masses at zero and one."""

from collections.abc import Mapping, Sequence

import numpy as np

from ogive.arrays import Array
from ogive.errors import OgiveError
from ogive.families import Derivatives, Support
from ogive_families.composed.inflation import Inflation, share_of
from ogive_families.composed.ingredients import ingredient


class InflatedBeta(Inflation):
    """`nu` and `tau` are the odds of a zero and of a one against a value between them.

    With `zero=False` or `one=False`, `nu` is the odds of the remaining end.
    """

    def __init__(
        self, *, zero: bool = True, one: bool = True, links: Mapping[str, str] | None = None
    ) -> None:
        self.ends = [end for end, inflated in enumerate((zero, one)) if inflated]
        if not self.ends:
            raise OgiveError(
                "With zero=False and one=False nothing is inflated. Use family='beta'."
            )
        super().__init__(
            ingredient("beta"), dict.fromkeys(("nu", "tau")[: len(self.ends)], "log"), links
        )
        self.support = Support(0, 1, mass_at_lower=bool(zero), mass_at_upper=bool(one))

    def __repr__(self) -> str:
        return super(Inflation, self).__repr__()

    def shares(self, *odds: Array) -> tuple[Array, Array, Array]:
        rest, by_end = 1 / (1 + np.sum(odds, axis=0)), dict(zip(self.ends, odds, strict=True))
        return by_end.get(0, 0) * rest, by_end.get(1, 0) * rest, rest

    def start_added(self, y: Array, weights: Array) -> Sequence[float]:
        return [
            share_of(y == end, weights) / share_of(~self.on_end(y), weights) for end in self.ends
        ]

    def derivatives(self, y: Array, *theta: Array) -> Derivatives:
        shares = self.shares(*theta[self.added])
        p = [shares[end] for end in self.ends]
        scores = [(y == end) - shares[end] for end in self.ends]
        weights = {(j, k): p[j] * ((j == k) - p[k]) for k in range(len(p)) for j in range(k + 1)}
        return self.apart(y, theta, Derivatives(scores, weights))
