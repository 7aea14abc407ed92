"""Chooses a polynomial for the training responses: its ends, its scale, and θ to start from."""

import dataclasses

import numpy as np

from ogive.arrays import Array
from ogive.errors import DataError
from ogive_transformation.bases import Polynomial
from ogive_transformation.latent import Latent
from ogive_transformation.responses import LEVELS, Points, Responses

SKEWED = 1.5
"""How many times further from the median the upper end of a skewed response lies than the lower."""
HEAVY = (2.0, 15.0)
"""How many times longer the outer half of a heavy tail is than the inner, in normal scores. The
Cauchy distribution has 8. More is no tail but a gap, with outliers or a rare group beyond it."""
NEAR_ZERO = 3.0
"""The ratio of the ends above which a positive response is taken to be bounded by zero."""
LOWEST_ORDER_TO_BEND = 3
LEAST_TAIL = 0.1
"""Only data that reach this far beyond the ends can tell y from a polynomial in log(y)."""
REACH = 100.0
"""In multiples of the distance between the outer quantiles."""


def place(basis: Polynomial, responses: Responses, ends: tuple[float, float]) -> Polynomial:
    """The basis between these ends, with no more coefficients than it has distinct values there."""
    values, distinct = responses.points.values, responses.distinct
    least, greatest = float(values.min()), float(values.max())
    if not ((values >= ends[0]) & (values <= ends[1])).any():
        raise DataError(
            f"No response lies within support={ends}: they run from {least:g} to "
            f"{greatest:g}. Leave support= out, or give it in the response's units."
        )
    inside = int(np.sum((distinct >= ends[0]) & (distinct <= ends[1])))
    return dataclasses.replace(
        basis,
        start=np.zeros(max(min(basis.width, inside), 2)),
        ends=ends,
        extremes=(least, greatest),
    )


def with_reach(basis: Polynomial, responses: Responses) -> Polynomial:
    lower, *_, upper = responses.tails
    room = REACH * max(upper - lower, basis.ends[1] - basis.ends[0])
    least, greatest = np.clip(basis.extremes, lower - room, upper + room)
    reach = (
        float(least) if least > basis.extremes[0] else -np.inf,
        float(greatest) if greatest < basis.extremes[1] else np.inf,
    )
    return dataclasses.replace(basis, extremes=(float(least), float(greatest)), reach=reach)


def find_ends(responses: Responses, order: int) -> tuple[float, float]:
    values, distinct = responses.points.values, responses.distinct
    lower, _, upper = responses.deciles
    if np.ptp(np.searchsorted(distinct, [lower, upper])) < order:
        lower, _, upper = np.quantile(distinct, LEVELS, method="nearest")
    if lower == upper:
        lower, upper = values.min(), values.max()
    return float(lower), float(upper if upper > lower else lower + (abs(lower) or 1))


def bent_if_skewed(basis: Polynomial, responses: Responses) -> Polynomial:
    """No polynomial in y follows a long tail, which a logarithm draws in."""
    if basis.width <= LOWEST_ORDER_TO_BEND:
        return basis
    (lower, middle, upper), least = responses.deciles, responses.distinct[0]
    if lower == least:
        # Many values are the least, as dry days are, so the others show the shape.
        _, middle, upper = responses.quantiles(above=least)
    below, above = middle - lower, upper - middle
    skewed = above > SKEWED * below > 0
    near_zero = upper > NEAR_ZERO * lower
    if responses.positive and near_zero and (skewed or responses.are_times):
        return dataclasses.replace(basis, scale_name="log", scale_constants=(0.0,))
    if responses.positive and responses.are_times:
        return basis
    tails = responses.tails
    if skewed and near_zero and least <= 0 < tails[0] and not basis.counts:
        # A stray value at or below zero leaves the others their logarithm.
        knee = responses.quantiles(above=0, levels=[2e-9])[0]
        return bent(basis, "log_above", knee, knee)
    open_below = not (basis.counts or responses.are_times or responses.bounds[0] is not None)
    reaches = np.abs(tails[[1, 3]] - tails[2])
    ratios = np.abs(tails[[0, 4]] - tails[[1, 3]]) / reaches
    heavy = (HEAVY[0] < ratios) & (ratios < HEAVY[1]) & [open_below, True]
    if skewed and not heavy[0]:
        # The logarithm that makes the three quantiles equidistant.
        return bent(basis, "log_above", lower, below**2 / (above - below))
    if not heavy.any():
        return basis
    # Likewise, but a sharper bend would crowd one side into a corner of the polynomial.
    knee_width = (reaches / np.clip(ratios - 1, 1, 4))[heavy].min()
    ends = np.where(heavy | [False, skewed], basis.extremes, tails[2])
    return bent(basis, "log_tails", tails[2], knee_width, *ends)


def bent(basis: Polynomial, name: str, *constants: float) -> Polynomial:
    return dataclasses.replace(basis, scale_name=name, scale_constants=tuple(map(float, constants)))


def with_straight_rise(basis: Polynomial) -> Polynomial:
    """The skew may be that of a covariate, and h then a line in y. The likelihood will tell."""
    first, last, _, _, knee, *_ = basis.extension
    reach = max(last - 1, -first if knee <= first else 0)
    if basis.growth and (reach > LEAST_TAIL or basis.scale_name == "log_tails"):
        return dataclasses.replace(basis, straight=True)
    return basis


def with_start(basis: Polynomial, points: Points, latent: Latent) -> Polynomial:
    order = basis.width - 1 - basis.straight
    theta = life_table(basis, order, points, latent)
    if basis.straight:
        theta = np.append(theta, theta[-1] + 0.1)
    return dataclasses.replace(basis, start=theta)


def life_table(basis: Polynomial, order: int, points: Points, latent: Latent) -> Array:
    """The polynomial's coefficients are near its values at equally spaced points."""
    values, ended, weights = points
    position = basis.position(values)[0]
    cell = np.clip(np.ceil(position * order - 1e-9), 0, order + 1).astype(np.intp)
    lost, events = np.bincount(2 * cell + ended, weights, 2 * order + 4).reshape(-1, 2).T
    at_risk = np.cumsum((lost + events)[::-1])[::-1]
    least = min(0.5 / at_risk[0], 0.01)
    hazards = np.clip(events / np.maximum(at_risk - lost / 2, 1e-300), least, 0.9)[:-1]
    theta = latent.ppf(np.minimum(1 - np.cumprod(1 - hazards), 1 - least))
    rises = np.maximum(np.diff(theta), 0.01 / order)
    start = np.cumsum([0, *rises])
    return start + np.median(theta - start)
