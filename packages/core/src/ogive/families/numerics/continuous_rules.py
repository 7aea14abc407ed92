"""Rules whose nodes stand for a continuous distribution: from its quantiles, or its density."""

import functools
from collections.abc import Callable, Iterator, Sequence

import numpy as np
from numpy.polynomial import legendre
from scipy import special

from ogive.arrays import Array
from ogive.families.numerics.density import Density
from ogive.families.numerics.nodes import TOLERANCE, Nodes, Rule, pick

VALUES_AT_ONCE = 20_000
NEGLIGIBLE_MASS = 1e-16
REMOTE_MASS = 1e-11
PARTS = (1, 4, 16)
PANEL_EDGES = np.array([0, 0.9, 1.7, 2.3, 3, 3.7, 4.6, 6, 8, 11, 15, 20, 27, 36])
"""As the arcsinh of the distance from the median, in units like a standard deviation."""


def double_exponential(each_side: int, step: float) -> tuple[Array, Array]:
    """Nodes and weights on (0, 1), which cope with singular ends."""
    steps = np.arange(-each_side, each_side + 1) * step
    nodes = special.expit(np.pi * np.sinh(steps))
    return nodes, nodes * nodes[::-1] * np.pi * np.cosh(steps) * step


def gauss_legendre(order: int) -> tuple[Array, Array, Array]:
    """Nodes and weights on (0, 1), and the matrix that integrates from 0 up to each node."""
    nodes, weights = legendre.leggauss(order)
    basis = np.linalg.inv(legendre.legvander(nodes, order - 1))
    partial = legendre.legvander(nodes, order) @ legendre.legint(basis, lbnd=-1)
    return (nodes + 1) / 2, weights / 2, partial / 2


WHOLE_RANGE, EACH_SIDE = double_exponential(24, 1 / 8), double_exponential(13, 1 / 5)
GAUSS_NODES, GAUSS_WEIGHTS, UP_TO_NODES = gauss_legendre(8)
GAUSS_NODES, GAUSS_WEIGHTS = GAUSS_NODES[:, None], GAUSS_WEIGHTS[:, None]


def across(function: Callable[..., Array], values: Array, theta: Sequence[Array]) -> Array:
    """Apply a family's method to values of shape (nodes, rows), or (rows,)."""
    flat = (np.broadcast_to(parameter, values.shape).ravel() for parameter in theta)
    return function(values.ravel(), *flat).reshape(values.shape)


def batches(nodes: Array, weights: Array, rows: int) -> Iterator[tuple[Array, Array]]:
    """A rule's nodes as columns, as many at a time as the cache holds."""
    size = max(VALUES_AT_ONCE // max(rows, 1), 1)
    for first in range(0, len(nodes), size):
        yield nodes[first : first + size, None], weights[first : first + size, None]


def log_density_on_line(family: Density, t: Array, theta: Sequence[Array]) -> tuple[Array, Array]:
    """The log density after the support is stretched over the real line, and the values at `t`."""
    y, log_slope = family.support.from_line(t)
    value = family.log_densities(y, *theta) + log_slope
    return np.where(family.support.interior(y) & ~np.isnan(value), value, -np.inf), y


def rules(
    family: Density, theta: Sequence[Array], kink: tuple[Array, Array] | None = None
) -> list[Rule]:
    """From the cheapest to the surest. `kink` is a value not to straddle, and its cdf."""
    y, level = kink or (None, None)
    surest = functools.partial(by_quantiles, family, theta, level)
    if family.rough_density or (kink and not family.slow_quantiles):
        return [surest]
    return [*(functools.partial(by_density, family, theta, y, parts) for parts in PARTS), surest]


def point_masses(family: Density, theta: Sequence[Array], rows: Array) -> list[Nodes]:
    """At the lower end and at the upper. A mass may be zero."""
    masses = np.array(family.end_masses(*theta))[:, None]
    ends = np.array(np.broadcast_arrays(*family.bounds(*theta), rows)[:2])[:, None]
    levels = masses[0] / 2, 1 - masses[1] / 2
    return [Nodes(rows, *each) for each in zip(ends, masses, levels, strict=True)]


def by_quantiles(
    family: Density, theta: Sequence[Array], level: Array | None, rows: Array
) -> Iterator[Nodes]:
    theta = pick(theta, rows)
    yield from (ends := point_masses(family, theta, rows))
    first, last = ends[0].masses[0], 1 - ends[1].masses[0]
    if level is None:
        rule, pieces = WHOLE_RANGE, [(first, last)]
    else:
        middle = np.clip(level[rows], first, last)
        rule, pieces = EACH_SIDE, [(first, middle), (middle, last)]
    for fractions, weights in batches(*rule, len(rows)):
        for start, end in pieces:
            q = np.clip(start + fractions * (end - start), 1e-15, 1 - 1e-15)
            values = across(family.ppf, q, theta)
            yield Nodes(rows, values, weights * (end - start), q, weights < REMOTE_MASS)


def by_density(
    family: Density, theta: Sequence[Array], kink: Array | None, parts: int, rows: Array
) -> Iterator[Nodes]:
    """Panels that widen from the median outwards, each cut in `parts`, until the density is gone.

    The levels come from the same values of the density, so only three quantiles are needed.
    """
    theta, support = pick(theta, rows), family.support
    yield from (ends := point_masses(family, theta, rows))
    first = ends[0].masses[0]
    rest = 1 - first - ends[1].masses[0]
    q = np.clip(first + np.array([[0.16], [0.5], [0.84]]) * rest, 1e-300, 1 - 1e-16)
    lower, median, upper = support.to_line(across(family.ppf, q, theta))
    fine = np.arange(parts * (len(PANEL_EDGES) - 1) + 1) / parts
    grid = np.tile(np.interp(fine, range(len(PANEL_EDGES)), PANEL_EDGES)[:, None], len(rows))
    for side, spread, end in zip((-1, 1), (lower - median, upper - median), ends, strict=True):
        limit, edges = np.arcsinh((support.to_line(end.values[0]) - median) / spread), grid
        if kink is not None:
            cut = np.arcsinh((support.to_line(kink[rows]) - median) / spread)
            edges = np.sort(np.vstack([grid, np.where(cut > 0, cut, np.inf)]), axis=0)
        edges = np.minimum(edges, np.minimum(limit, PANEL_EDGES[-1]))
        level, going = first + rest / 2, np.flatnonzero(np.isfinite(spread) & (side * spread > 0))
        for near, width in zip(edges, np.diff(edges, axis=0), strict=False):
            if not len(going := going[near[going] < limit[going]]):
                break
            growth, half = np.exp(near[going] + GAUSS_NODES * width[going]), spread[going] / 2
            t = median[going] + half * (growth - 1 / growth)
            log_density, values = log_density_on_line(family, t, pick(theta, going))
            height = np.exp(log_density) * (growth + 1 / growth) * np.abs(half)
            area = height * width[going]
            masses, levels = GAUSS_WEIGHTS * area, level[going] + side * (UP_TO_NODES @ area)
            yield Nodes(
                rows[going], values, masses, levels, height < 10 * REMOTE_MASS * rest[going]
            )
            level[going] += side * masses.sum(axis=0)
            # Between two peaks the density may be gone for a while.
            unseen = side * (end.levels[0] - level) - end.masses[0] / 2 > 100 * TOLERANCE
            going = going[(height[-1] > NEGLIGIBLE_MASS * rest[going]) | unseen[going]]
