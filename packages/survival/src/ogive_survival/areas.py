"""The area under any survival curve, by adaptive quadrature in each row."""

import itertools

import numpy as np
from numpy.typing import ArrayLike

from ogive.arrays import Array
from ogive.families import Distribution
from ogive_survival.distribution import HazardDistribution, Tabulated

# Lobatto's rule of four nodes on (0, 1), and Kronrod's extension of it. They have nodes at the
# ends, so no fall of a curve can hide from them.
INNER = (1 + np.array([-np.sqrt(2 / 3), -np.sqrt(1 / 5), 0, np.sqrt(1 / 5), np.sqrt(2 / 3)])) / 2
FINE = np.array([77, 432, 625, 672, 625, 432, 77]) / 2940
COARSE = np.array([1, 0, 5, 0, 5, 0, 1]) / 12
TOLERANCE = 3e-5
"""For the coarse rule, relative to the whole area. The fine one is far closer."""
MOST_HALVINGS = 100


def restricted_mean(at: Distribution, times: ArrayLike, given: ArrayLike | None = None) -> Array:
    """The mean time lived from the origin, or after survival to `given`, until each of `times`.

    The shape is that of `times`, and then that of the distributions, each of which may have a
    `given` of its own.
    """
    at = at.tabulated if isinstance(at, HazardDistribution) else at  # its rows are cheap to take
    flat = at if len(at.shape) == 1 else at[np.ones(at.shape, dtype=bool)]
    origin = at.family.support.lower if isinstance(at.family, Tabulated) else 0
    start = np.broadcast_to(np.asarray(origin if given is None else given, float), at.shape).ravel()
    # A model may put some of its mass before zero.
    entered = np.where(flat.defined, 0 if given is None else flat.logsf(start), np.nan)
    ends, places = np.unique(np.ravel(times), return_inverse=True)
    totals = [0 * entered]
    for lower, upper in itertools.pairwise([start, *np.maximum(ends[:, None], start)]):
        totals.append(extended(totals[-1], flat, entered, lower, upper))
    return np.array(totals[1:])[places].reshape((*np.shape(times), *at.shape))


def extended(total: Array, at: Distribution, entered: Array, start: Array, end: Array) -> Array:
    """`total` plus the area from `start` to `end`, given the log chance to have `entered`.

    Each round halves the panels that need it.
    """
    rows, lower, width = np.arange(len(at)), start, end - start
    left, right = np.exp(at.logsf([start, end]) - entered)
    for _ in range(MOST_HALVINGS):
        inner = np.exp(at[rows].logsf(lower + width * INNER[:, None]) - entered[rows])
        values = width * np.vstack([left, inner, right])
        fine = FINE @ values
        best = total + np.bincount(rows, fine, len(at))
        rough = np.abs(fine - COARSE @ values) > TOLERANCE * best[rows]
        if not rough.any():
            break
        total = total + np.bincount(rows[~rough], fine[~rough], len(at))
        rows, width, middle = (
            np.tile(rows[rough], 2),
            width[rough] / 2,
            inner[len(INNER) // 2, rough],
        )
        lower, width = np.append(lower[rough], lower[rough] + width), np.tile(width, 2)
        left, right = np.append(left[rough], middle), np.append(middle, right[rough])
    return best
