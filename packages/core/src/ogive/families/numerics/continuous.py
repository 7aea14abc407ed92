"""Tails, quantiles, moments and the CRPS of a continuous distribution, from its density f.

A tail is ∫ f(t + s d) |d| ds over s > 0, where log f falls by one within the distance d. The
integral is by the double-exponential rule of Takahasi and Mori (1974).
"""

from collections.abc import Callable, Sequence

import numpy as np

from ogive.arrays import Array
from ogive.families.numerics import nodes
from ogive.families.numerics.continuous_rules import batches, log_density_on_line, rules
from ogive.families.numerics.density import Density
from ogive.families.numerics.nodes import pick
from ogive.families.numerics.roots import solve_tail

# A double-exponential rule on (0, inf), which copes with heavy tails.
_STEPS = np.arange(-52, 57) / 16
DISTANCES = np.exp(np.pi / 2 * np.sinh(_STEPS))
DISTANCE_WEIGHTS = DISTANCES * np.pi / 2 * np.cosh(_STEPS) / 16

LogDensity = Callable[[Array], Array]


def on_line(family: Density, theta: Sequence[Array]) -> LogDensity:
    return lambda t: log_density_on_line(family, t, theta)[0]


def reach(log_density: LogDensity, t: Array, direction: Array | float) -> Array:
    """The signed distance from `t` at which the log density has fallen by one."""
    level = log_density(t) - 1
    log_distance = np.zeros_like(t)
    for change in 32 / 2 ** np.arange(9):
        too_near = log_density(t + direction * np.exp(log_distance)) > level
        log_distance += np.where(too_near, change, -change)
    return direction * np.exp(log_distance)


def log_mass_beyond(log_density: LogDensity, t: Array, distance: Array) -> Array:
    start, total = log_density(t), np.zeros_like(t)
    for multiples, weights in batches(DISTANCES, DISTANCE_WEIGHTS, len(t)):
        total += (weights * np.exp(log_density(t + multiples * distance) - start)).sum(axis=0)
    return np.where(np.isfinite(start), start + np.log(total * np.abs(distance)), -np.inf)


def log_tail(family: Density, y: Array, theta: Sequence[Array], direction: int) -> Array:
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


def cdf(family: Density, y: Array, theta: Sequence[Array]) -> Array:
    log_density, t = on_line(family, theta), family.support.to_line(y)
    left, right = reach(log_density, t, -1), reach(log_density, t, 1)
    # Where the density underflows it has no slope, and the middle tells the side.
    below = np.where(np.isfinite(log_density(t)), -left < right, t < middle(family, theta))
    log_mass = log_mass_beyond(log_density, t, np.where(below, left, right))
    first, last = family.end_masses(*theta)
    return np.where(below, first + np.exp(log_mass), -np.expm1(log_mass) - last)


def middle(family: Density, theta: Sequence[Array]) -> Array:
    """A first guess at the centre, on the line: most families put their location first."""
    return np.where(family.support.interior(theta[0]), family.support.to_line(theta[0]), 0.0)


def ppf(family: Density, q: Array, theta: Sequence[Array]) -> Array:
    start, (first, last) = middle(family, theta), family.end_masses(*theta)
    spread = np.abs(reach(on_line(family, theta), start, np.where(q > 0.5, 1, -1)))
    result = np.where(q <= first, *family.bounds(*theta)).astype(float)
    rows = (q > first) & (q < 1 - last)
    result[rows] = search_quantile(family, q[rows], pick(theta, rows), start[rows], spread[rows])
    return result


def search_quantile(
    family: Density, q: Array, theta: Sequence[Array], start: Array, spread: Array
) -> Array:
    """From a `start` on the line, with first steps of at most a few times `spread`."""
    at, upper = family.distribution(theta), q > 0.5
    inwards = np.where(upper, -spread, spread)

    def evaluate(steps: Array, rows: Array) -> tuple[Array, Array]:
        t, above = start[rows] + inwards[rows] * steps, upper[rows]
        log_density, y = log_density_on_line(family, t, pick(theta, rows))
        log_tail = np.empty(len(rows))
        log_tail[above] = at[rows[above]].logsf(y[above])
        log_tail[~above] = at[rows[~above]].logcdf(y[~above])
        return log_tail, log_density + np.log(spread[rows])

    steps = solve_tail(evaluate, np.log(np.minimum(q, 1 - q)), np.zeros_like(q))
    return family.support.from_line(start + inwards * steps)[0]


def moment(family: Density, theta: Sequence[Array], about: Array | float, power: int) -> Array:
    return nodes.moment(rules(family, theta), np.broadcast_to(about, theta[0].shape), power)


def crps(family: Density, y: Array, level: Array, theta: Sequence[Array]) -> Array:
    return nodes.crps(rules(family, theta, (y, level)), y)
