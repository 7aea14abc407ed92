"""A Bernstein polynomial on [0, 1], continued by straight lines: its basis, values and inverse."""

import math
from typing import NamedTuple

import numpy as np

from ogive.arrays import Array
from ogive.families import scalar_newton
from ogive.jit import kernel


class Extension(NamedTuple):
    """What is added to the polynomial."""

    first: float
    last: float
    """The lines keep the slopes of the ends out to these positions."""
    outer: Array
    """Beyond those, the slope of each basis function, below and then above."""
    growth: float
    """If it is not zero, the last rise of θ is no part of the polynomial. It multiplies the
    response itself, which grows as exp(growth * |t - knee|) in a logarithmic tail."""
    knee: float
    log_below: bool
    log_above: bool
    """On which sides of the knee the response grows exponentially."""
    origin: float = 0.0
    unit: float = 1.0


@kernel
def response(t: float, extension: Extension) -> tuple[float, float]:
    """The response, from zero at the lower end to about one at `last`, and its slope."""
    distance = extension.growth * (t - extension.knee)
    grows = extension.log_above if distance > 0 else extension.log_below
    side = math.copysign(1.0, distance)
    grown = math.exp(abs(distance)) if grows else 1.0
    value = side * (grown - 1) if grows else distance
    return extension.unit * (value - extension.origin), extension.unit * extension.growth * grown


@kernel
def basis_functions(ts: Array, extension: Extension) -> tuple[Array, Array]:
    """The values and the slopes, each with shape (basis function, row)."""
    width = extension.outer.shape[1]
    order = width - 1 - (extension.growth > 0)
    values, slopes = np.empty((width, len(ts))), np.empty((width, len(ts)))
    lower = np.empty(order + 1)
    for row in range(len(ts)):
        t = ts[row]
        inside, near = min(max(t, 0.0), 1.0), min(max(t, extension.first), extension.last)
        # The polynomials of one degree less give both the values and the slopes.
        power = 1.0
        for k in range(order):
            lower[k] = power
            power *= inside * ((order - 1 - k) / (k + 1))
        power = 1.0
        for k in range(order - 1, -1, -1):
            lower[k] *= power
            power *= 1 - inside
        lower[order] = before = 0.0
        for k in range(order + 1):
            slope = order * (before - lower[k])
            values[k, row] = inside * before + (1 - inside) * lower[k] + (near - inside) * slope
            slopes[k, row], before = slope, lower[k]
        if extension.growth:
            values[-1, row], slopes[-1, row] = response(near, extension)
            values[-2, row] -= values[-1, row]
            slopes[-2, row] -= slopes[-1, row]
        if t != near:
            for k in range(width):
                slopes[k, row] = extension.outer[int(t > near), k]
                values[k, row] += (t - near) * slopes[k, row]
    return values, slopes


@kernel
def height(t: float, theta: Array, row: int, extension: Extension) -> tuple[float, float]:
    """The value and the slope with the coefficients `theta[row]`, from `first` to `last`."""
    order, inside = theta.shape[1] - 1 - (extension.growth > 0), min(max(t, 0.0), 1.0)
    level = rise = 0.0
    power = 1.0
    for k in range(order):
        level = level * (1 - inside) + power * theta[row, k]
        rise = rise * (1 - inside) + power * (theta[row, k + 1] - theta[row, k])
        power *= inside * ((order - 1 - k) / (k + 1))
    value, slope = level + rise * (inside + order * (t - inside)), order * rise
    if extension.growth:
        own, own_slope = response(t, extension)
        rise = theta[row, -1] - theta[row, -2]
        return value + rise * own, slope + rise * own_slope
    return value, slope


@kernel
def heights(ts: Array, theta: Array, outer: Array, extension: Extension) -> tuple[Array, Array]:
    """Values and slopes at positions of shape (row, any). `outer` has each row's two slopes."""
    values, slopes = np.empty_like(ts), np.empty_like(ts)
    for row in range(len(ts)):
        for k in range(ts.shape[1]):
            t = ts[row, k]
            near = min(max(t, extension.first), extension.last)
            value, slope = height(near, theta, row, extension)
            if t != near:
                slope = outer[row, int(t > near)]
            values[row, k], slopes[row, k] = value + (t - near) * slope, slope
    return values, slopes


@kernel
def excess(t: float, given: tuple[float, Array, int, Extension]) -> tuple[float, float]:
    """How far the height at `t` lies above a target, and Newton's step."""
    target, theta, row, extension = given
    value, slope = height(t, theta, row, extension)
    return value - target, (target - value) / slope if value != target else 0.0


@kernel
def invert(targets: Array, theta: Array, outer: Array, extension: Extension) -> Array:
    """The positions at which `heights` reaches the targets."""
    ts = np.empty_like(targets)
    for row in range(len(targets)):
        bottom, top = theta[row, 0], height(1.0, theta, row, extension)[0]
        for k in range(targets.shape[1]):
            target, low, high, start, end = targets[row, k], 0.0, 1.0, bottom, top
            if target < bottom:
                low, high, end = extension.first, 0.0, bottom
                start = height(low, theta, row, extension)[0]
            elif target > top:
                low, high, start = 1.0, extension.last, top
                end = height(high, theta, row, extension)[0]
            if target <= start:
                ts[row, k] = low + (target - start) / outer[row, 0]
                continue
            if target >= end:
                ts[row, k] = high + (target - end) / outer[row, 1]
                continue
            t = low + (high - low) * (target - start) / (end - start)
            ts[row, k] = scalar_newton(excess, (target, theta, row, extension), t, low, high, 1.0)
    return ts
