"""Rules for an expectation over independent standard normal variables, the axes.

An axis has a width: how far one standard deviation of it moves the response's distribution, in
units of that distribution's own spread.
"""

import functools
import math
from typing import NamedTuple

import numpy as np
import pandas as pd
from numpy.polynomial import hermite_e
from scipy import special

from ogive.arrays import Array
from ogive.results.finite_mixture import equal_weights

ORDERS = np.array([1, 2, 3, 4, 5, 6, 8, 10, 12, 16, 24, 32, 48, 64, 96, 128, 192, 256, 512])
"""Few enough that many rows share a rule."""
MOST_HERMITE = 12
REACH = 5.5
NO_WIDTH = 1e-6


class Rule(NamedTuple):
    nodes: Array
    """With shape (axis, node)."""
    weights: Array


def orders(widths: Array, tolerance: float) -> Array:
    """How many nodes a normal density needs, if each axis shifts it by its width s.

    The error of n Gauss-Hermite nodes falls as (s² / (1 + s²))ⁿ. That of the trapezoidal rule with
    the step h is exp(-2π² / (h² (1 + s²))), which takes fewer nodes where s is large.
    """
    squares, digits = np.nan_to_num(widths) ** 2, -math.log(tolerance)
    needed = np.maximum(digits / np.log1p(1 / squares), 1 + (widths > NO_WIDTH))
    wide = needed > MOST_HERMITE
    even = 1 + REACH / np.pi * np.sqrt(2 * digits * (1 + squares[wide]))
    needed[wide] = np.maximum(even, MOST_HERMITE + 1)
    return ORDERS[np.searchsorted(ORDERS[:-1], needed)]


@functools.cache
def on_one_axis(order: int) -> Rule:
    if order <= MOST_HERMITE:
        nodes, weights = hermite_e.hermegauss(order)
    else:
        nodes = np.linspace(-REACH, REACH, order)
        weights = np.exp(-(nodes**2) / 2)
    return Rule(nodes[None], weights / weights.sum())


def rules_for(needed: Array) -> tuple[list[Rule], Array]:
    """The distinct rules for `orders` of shape (axis, row), and the number of each row's.

    A rule is the product of one for each axis. But the r axes that need two nodes share the 2r of
    Stroud's rule of degree three, and too large a product gives way to `scattered` nodes.
    """
    pairs = needed == 2
    sizes = np.where(pairs, 1.0, needed).prod(axis=0) * np.maximum(2 * pairs.sum(axis=0), 1)
    needed = np.where(sizes > ORDERS[-1], 0, needed)
    numbers = np.zeros(needed.shape[1], int)
    for axis in needed:
        numbers = pd.factorize(numbers * (ORDERS[-1] + 1) + axis)[0]
    distinct = np.zeros((numbers.max(initial=-1) + 1, len(needed)), int)
    distinct[numbers] = needed.T
    return [product(own) if own.all() else scattered(len(own)) for own in distinct], numbers


def product(needed: Array) -> Rule:
    units, pairs = np.eye(len(needed)), needed == 2
    nodes, weights = np.zeros((len(needed), 1)), np.ones(1)
    if count := pairs.sum():
        nodes = np.sqrt(count) * np.hstack([units[:, pairs], -units[:, pairs]])
        weights = equal_weights(2 * count)
    for axis in np.flatnonzero(needed > 2):
        own = on_one_axis(needed[axis])
        nodes = (nodes[:, :, None] + units[:, axis, None, None] * own.nodes).reshape(len(units), -1)
        weights = np.outer(weights, own.weights).ravel()
    return Rule(nodes, weights)


@functools.cache
def scattered(axes: int) -> Rule:
    """Sobol's points, as normal scores."""
    from scipy.stats import qmc  # takes long to import

    half = special.ndtri(qmc.Sobol(axes, rng=0).random(ORDERS[-1] // 2))
    return Rule(antithetic(half.T), equal_weights(ORDERS[-1]))


def antithetic(half: Array) -> Array:
    """Points of shape (axis, point) and their mirror images. They are moved as little as possible
    to give them the identity as their covariance, or with too few points, a projection of it."""
    left, _, right = np.linalg.svd(half, full_matrices=False)
    half = left @ right * math.sqrt(max(half.shape))
    return np.hstack([half, -half])
