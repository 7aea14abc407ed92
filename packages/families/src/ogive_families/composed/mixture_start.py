"""Starting values for a mixture, from several ways to share the rows among its components."""

from collections.abc import Iterator, Sequence

import numpy as np

from ogive.arrays import Array
from ogive.errors import DataError
from ogive.families import Family, pick

BLUR = 0.02
"""Every row counts this much in every component, so that none can start on a single value."""


def mixture_starts(
    components: Sequence[Family], y: Array, weights: Array, known: Sequence[Array]
) -> list[Sequence[float]]:
    possible = np.array([component.support.contains(y) for component in components])
    for component, rows in zip(components, possible, strict=True):
        if not rows.any():
            raise DataError(
                f"The component {component.name} needs {component.support}, "
                "but the response has none."
            )

    def start_from(members: Array) -> list[float]:
        counts = weights * possible * (members + BLUR)
        values = [
            value
            for component, rows, count in zip(components, possible, counts, strict=True)
            for value in component.start(*pick([y, count, *known], rows))
        ]
        return [*values, *counts[1:].sum(axis=1) / counts[0].sum()]

    return [start_from(members) for members in splits(y, weights, len(components))]


def splits(y: Array, weights: Array, count: int) -> Iterator[Array]:
    """Each component's share of each row."""

    def quantiles(values: Array, levels: Array | float) -> Array:
        return np.quantile(values, levels, weights=weights, method="inverted_cdf")

    def groups(values: Array, levels: Array) -> Array:
        return np.arange(count)[:, None] == np.searchsorted(quantiles(values, levels), values)

    even, distance = np.arange(1, count) / count, np.abs(y - quantiles(y, 0.5))
    for levels in (even, even**3, 1 - even[::-1] ** 3):
        yield groups(y, levels)
    # Components that differ in spread, or whose curves cross, are found from a common centre.
    yield groups(distance, even**0.5)
    yield groups(distance, even) + 2
    yield groups(y, even) + 5
