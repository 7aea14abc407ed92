"""Tails, quantiles, moments and the CRPS of a continuous distribution, by quadrature."""

from collections.abc import Callable, Iterator, Sequence
from typing import TYPE_CHECKING

import numpy as np
from scipy import special

from ogive.arrays import Array

if TYPE_CHECKING:
    from ogive.families.family import Family

# Double-exponential rules, for (0, inf) and (0, 1), cope with heavy tails and singular ends.
_STEPS = np.arange(-52, 57) / 16
DISTANCES = np.exp(np.pi / 2 * np.sinh(_STEPS))
DISTANCE_WEIGHTS = DISTANCES * np.pi / 2 * np.cosh(_STEPS) / 16
_COARSE_STEPS = np.arange(-13, 14) / 5
FRACTIONS = special.expit(np.pi * np.sinh(_COARSE_STEPS))
FRACTION_WEIGHTS = FRACTIONS * (1 - FRACTIONS) * np.pi * np.cosh(_COARSE_STEPS) / 5
_FINE_STEPS = np.arange(-24, 25) / 8
LEVELS = special.expit(np.pi * np.sinh(_FINE_STEPS))
LEVEL_WEIGHTS = LEVELS * LEVELS[::-1] * np.pi * np.cosh(_FINE_STEPS) / 8

NEGLIGIBLE_MASS = 1e-16
REMOTE_MASS = 1e-11
VALUES_AT_ONCE = 20_000

LogDensity = Callable[[Array], Array]


def across(function: Callable[..., Array], values: Array, theta: Sequence[Array]) -> Array:
    """Apply a family's method to values of shape (nodes, rows), or (rows,)."""
    flat = (np.broadcast_to(parameter, values.shape).ravel() for parameter in theta)
    return function(values.ravel(), *flat).reshape(values.shape)


def batches(nodes: Array, weights: Array, rows: int) -> Iterator[tuple[Array, Array]]:
    """A rule's nodes as columns, as many at a time as the cache holds."""
    size = max(VALUES_AT_ONCE // max(rows, 1), 1)
    for first in range(0, len(nodes), size):
        yield nodes[first : first + size, None], weights[first : first + size, None]


def on_line(family: "Family", theta: Sequence[Array]) -> LogDensity:
    """The log density after the support is stretched over the real line."""

    def log_density(t: Array) -> Array:
        y, log_slope = family.support.from_line(t)
        value = across(family.logpdf, y, theta) + log_slope
        return np.where(family.support.interior(y) & ~np.isnan(value), value, -np.inf)

    return log_density


def reach(log_density: LogDensity, t: Array, direction: Array | float) -> Array:
    """The signed distance from `t` at which the log density has fallen by one."""
    level = log_density(t) - 1
    log_distance = np.zeros_like(t)
    for change in 32 / 2 ** np.arange(9):
        too_near = log_density(t + direction * np.exp(log_distance)) > level
        log_distance += np.where(too_near, change, -change)
    return direction * np.exp(log_distance)


def nodes(t: Array, distance: Array) -> Iterator[tuple[Array, Array]]:
    """Points and weights for an integral from `t` outwards."""
    for multiple, weight in batches(DISTANCES, DISTANCE_WEIGHTS, len(t)):
        yield t + multiple * distance, weight * np.abs(distance)


def log_mass_beyond(log_density: LogDensity, t: Array, distance: Array) -> Array:
    start = log_density(t)
    masses = (weight * np.exp(log_density(point) - start) for point, weight in nodes(t, distance))
    total = sum(mass.sum(axis=0) for mass in masses)
    return np.where(np.isfinite(start), start + np.log(total), -np.inf)


def log_tail(family: "Family", y: Array, theta: Sequence[Array], direction: int) -> Array:
    """The log probability beyond `y`, in a direction in which the density falls."""
    log_density, t = on_line(family, theta), family.support.to_line(y)
    log_mass = log_mass_beyond(log_density, t, reach(log_density, t, direction))
    if not family.support.has_masses:
        return log_mass
    first, last = family.end_masses(*theta)
    if direction < 0:
        return np.logaddexp(log_mass, np.log(first))
    on_end = y == family.support.lower
    return np.where(on_end, np.log1p(-first), np.logaddexp(log_mass, np.log(last)))


def cdf(family: "Family", y: Array, theta: Sequence[Array]) -> Array:
    log_density, t = on_line(family, theta), family.support.to_line(y)
    left, right = reach(log_density, t, -1), reach(log_density, t, 1)
    # Where the density underflows it has no slope, and the middle tells the side.
    below = np.where(np.isfinite(log_density(t)), -left < right, t < middle(family, theta))
    log_mass = log_mass_beyond(log_density, t, np.where(below, left, right))
    first, last = family.end_masses(*theta)
    return np.where(below, first + np.exp(log_mass), -np.expm1(log_mass) - last)


def middle(family: "Family", theta: Sequence[Array]) -> Array:
    """A first guess at the centre, on the line: most families put their location first."""
    return np.where(family.support.interior(theta[0]), family.support.to_line(theta[0]), 0.0)


def ppf(family: "Family", q: Array, theta: Sequence[Array]) -> Array:
    from scipy.optimize import elementwise

    def excess(t: Array, q: Array, *theta: Array) -> Array:
        t, q, *columns = np.broadcast_arrays(t, q, *theta)
        y = family.support.from_line(t.ravel())[0]
        inside = family.support.interior(y)
        level = (y >= family.support.upper).astype(float)
        level[inside] = family.cdf(y[inside], *(column.ravel()[inside] for column in columns))
        return level.reshape(t.shape) - q

    start, log_density = middle(family, theta), on_line(family, theta)
    left, right = (start + reach(log_density, start, side) for side in (-1, 1))
    bracket = elementwise.bracket_root(excess, left, np.nextafter(right, np.inf), args=(q, *theta))
    root = elementwise.find_root(excess, bracket.bracket, args=(q, *theta))
    first, last = family.end_masses(*theta)
    ends = [family.support.lower, family.support.upper]
    return np.select([q <= first, q >= 1 - last], ends, family.support.from_line(root.x)[0])


def moment(family: "Family", theta: Sequence[Array], about: Array | float, power: int) -> Array:
    """E (Y - about) ** power. It is infinite if the remotest tail still adds to it."""
    log_density, (first, last) = on_line(family, theta), family.end_masses(*theta)
    lower, median, upper = (
        family.support.to_line(family.ppf(first + q * (1 - first - last), *theta))
        for q in (0.16, 0.5, 0.84)
    )
    total, size, remote = np.zeros((3, len(median)))
    for distance in (lower - median, upper - median):
        for point, weight in nodes(median, distance):
            mass = weight * np.exp(log_density(point))
            y = family.support.from_line(point)[0]
            share = np.where(mass > NEGLIGIBLE_MASS, mass * (y - about) ** power, 0)
            total += share.sum(axis=0)
            size += np.abs(share).sum(axis=0)
            remote += np.abs(share).sum(axis=0, where=mass < REMOTE_MASS)
    for end, mass in ((family.support.lower, first), (family.support.upper, last)):
        total += np.where(mass > 0, mass * (end - about) ** power, 0)
    return np.where(remote > 0.01 * size, np.inf, total)


def crps(family: "Family", y: Array, level: Array, theta: Sequence[Array]) -> Array:
    """Twice the quantile loss, integrated on each side of the `level` at which `y` lies."""
    total, masses = np.zeros_like(y), family.end_masses(*theta)
    centres = masses[0] / 2, 1 - masses[1] / 2
    for end, mass, q in zip(family.bounds(*theta), masses, centres, strict=True):
        total += np.where(mass > 0, 2 * mass * ((end > y) - q) * (end - y), 0)
    level = np.clip(level, masses[0], 1 - masses[1])
    pieces = ((0, masses[0], level - masses[0]), (1, level, 1 - masses[1] - level))
    for fraction, weight in batches(FRACTIONS, FRACTION_WEIGHTS, len(y)):
        for above, start, width in pieces:
            q = np.clip(start + fraction * width, 1e-15, 1 - 1e-15)
            loss = (above - q) * (across(family.ppf, q, theta) - y)
            total += 2 * width * (weight * loss).sum(axis=0)
    return total
