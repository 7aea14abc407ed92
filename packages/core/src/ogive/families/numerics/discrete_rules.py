"""Rules whose nodes stand for a distribution on whole numbers.

A narrow distribution is summed term by term. Across a wide one the probabilities are smooth, so a
few of them give the sum over a long panel, and the cost grows with the logarithm of the width.
"""

import functools
from collections.abc import Iterator, Sequence

import numpy as np

from ogive.arrays import Array
from ogive.families.numerics.continuous_rules import GAUSS_NODES, REMOTE_MASS
from ogive.families.numerics.density import Density
from ogive.families.numerics.nodes import Nodes, Rule, pick

ORDER = len(GAUSS_NODES)
FEWEST_PANELS = 16
NEGLIGIBLE_TAIL = 1e-12
LARGEST_WHOLE_NUMBER = 2.0**53
REMOTE_COUNT = 10_000
"""A tail that ends before this is not heavy, however much of a tiny moment it holds."""


def bulk(family: Density, theta: Sequence[Array]) -> tuple[Array, Array]:
    first, last = (np.full_like(theta[0], q) for q in (NEGLIGIBLE_TAIL, 1 - NEGLIGIBLE_TAIL))
    return family.ppf(first, *theta), np.minimum(family.ppf(last, *theta), LARGEST_WHOLE_NUMBER - 1)


def rules(
    family: Density, theta: Sequence[Array], ends: tuple[Array, Array], kink: Array | None = None
) -> list[Rule]:
    """From the cheapest to the surest. They cover the counts between the `ends`."""
    stops = [*ends, ends[1] if kink is None else np.floor(kink)]
    return [functools.partial(by_panels, family, theta, stops, parts) for parts in (1, 8, 64)]


def by_panels(
    family: Density, theta: Sequence[Array], stops: Sequence[Array], parts: int, rows: Array
) -> Iterator[Nodes]:
    """Panels are short next to an end of the support, where a point mass or a spike may be."""
    theta, (first, last, kink) = pick(theta, rows), pick(stops, rows)
    bounded = last >= family.bounds(*theta)[1]
    start, level, going = first.copy(), np.zeros(len(rows)), np.arange(len(rows))
    while len(going := going[start[going] <= last[going]]):
        here = start[going]
        done, left = here - first[going], last[going] - here + 1
        length = np.minimum(done / 2, (done + left) / FEWEST_PANELS)
        length = np.where(bounded[going], np.minimum(length, left / 3), length) // parts
        room = np.where(here <= kink[going], np.minimum(left, kink[going] - here + 1), left)
        # In a shorter panel the nodes would round onto one another.
        long = np.minimum(length, room) > 2 * ORDER
        length = np.minimum(np.where(long, length, ORDER), room)
        values, masses, below = panel(family, pick(theta, going), here, length)
        remote = (masses < REMOTE_MASS) & (done > REMOTE_COUNT) & ~bounded[going]
        yield Nodes(rows[going], values, masses, level[going] + below, remote)
        level[going] += masses.sum(axis=0)
        start[going] += length


def panel(
    family: Density, theta: Sequence[Array], start: Array, length: Array
) -> tuple[Array, Array, Array]:
    """Nodes among `length` counts from `start`, their masses, and their levels within the panel."""
    steps, long = np.arange(ORDER)[:, None], length > ORDER
    offsets = np.minimum(steps, length - 1)
    offsets[:, long] = np.floor(GAUSS_NODES * length[long])
    heights = np.exp(family.log_densities(start + offsets, *theta)) * (steps < length)
    masses, reached = heights.copy(), heights.cumsum(axis=0)
    if long.any():
        lengths, which = np.unique(length[long], return_inverse=True)
        weights, partial = summation(lengths)
        masses[:, long] *= weights[which].T
        reached[:, long] = np.einsum("rjk,kr->jr", partial[which], heights[:, long])
    return start + offsets, masses, reached - heights / 2


def summation(lengths: Array) -> tuple[Array, Array]:
    """For each length, what turns a polynomial's values at the nodes into its sum over the panel,
    and into its sums up to each node.

    The running sum is a polynomial without a constant, whose differences are those values.
    """
    lengths, powers = lengths[:, None, None], np.arange(1, ORDER + 1)
    terms = np.floor(GAUSS_NODES * lengths) + 1
    running = (terms / lengths) ** powers
    coefficients = np.linalg.inv(-running * np.expm1(powers * np.log1p(-1 / terms)))
    return coefficients.sum(axis=1), running @ coefficients
