"""Starting values for a mixture: a few rounds of EM from several ways to split the rows."""

from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING

import numpy as np

from ogive.arrays import Array
from ogive.errors import DataError
from ogive_families.composed.ingredients import on

if TYPE_CHECKING:
    from ogive_families.composed.mixture import Mixture

ROUNDS = 10
MOST_ROWS = 5000
BLUR = 0.02
"""Every row counts this much in every component, so that none can start on a single value."""


def start_mixture(
    mixture: "Mixture", y: Array, weights: Array, known: Sequence[Array]
) -> list[float]:
    # Rows at even ranks, with both extremes, stand for the rest whatever their order.
    chosen = np.argsort(y)[np.linspace(0, len(y) - 1, min(len(y), MOST_ROWS)).round().astype(int)]
    y, weights, *known = on(chosen, [y, weights, *known])
    possible = np.array([component.support.contains(y) for component in mixture.components])
    for component, rows in zip(mixture.components, possible, strict=True):
        if not rows.any():
            raise DataError(
                f"The component {component.name} needs {component.support}, and the response has none."
            )

    def improve(members: Array) -> tuple[float, list[float]]:
        for _ in range(ROUNDS):
            counts = weights * possible * (members + BLUR)
            values = [
                value
                for component, rows, count in zip(mixture.components, possible, counts, strict=True)
                for value in component.start(*on(rows, [y, count, *known]))
            ]
            values += list(counts[1:].sum(axis=1) / counts[0].sum())
            theta = [*(np.full(len(y), value) for value in values), *known]
            members = np.nan_to_num(mixture.memberships(y, *theta))
        return float(np.nan_to_num(weights @ mixture.logpdf(y, *theta), nan=-np.inf)), values

    with np.errstate(all="ignore"):
        results = [improve(members) for members in splits(y, weights, len(mixture.components))]
    # An earlier split wins a near tie, so that rounding does not decide the components' order.
    best = max(loglik for loglik, _ in results)
    return next(values for loglik, values in results if loglik >= best - 1)


def splits(y: Array, weights: Array, count: int) -> Iterator[Array]:
    """Into groups of rising value, equal and then unequal; and of rising distance from the middle."""

    def quantiles(values: Array, levels: Array | float) -> Array:
        return np.quantile(values, levels, weights=weights, method="inverted_cdf")

    even, distance = np.arange(1, count) / count, np.abs(y - quantiles(y, 0.5))
    for values, levels in (
        (y, even),
        (y, even**3),
        (y, 1 - even[::-1] ** 3),
        (distance, even**0.5),
    ):
        yield np.arange(count)[:, None] == np.searchsorted(quantiles(values, levels), values)
