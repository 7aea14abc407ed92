"""Quantiles so far up that one minus their probability has lost its digits."""

from typing import TYPE_CHECKING

import numpy as np

from ogive.arrays import Array

if TYPE_CHECKING:
    from ogive.families.distribution import Distribution

FAR_TAIL = 1e-6
GROWTH = 8.0
SLACK = 1e-12
"""Keeps isf(sf(k)) at k in spite of rounding."""


def far_quantile(at: "Distribution", log_tail: Array) -> Array:
    """The least y with logsf(y) <= log_tail, beyond FAR_TAIL: widen a bracket, then halve it.

    It asks only `ppf` and `logsf`, so it serves any kind of distribution.
    """
    discrete, target = at.family.support.discrete, log_tail * (1 - SLACK)
    start = at.ppf(np.where(np.isnan(log_tail), np.nan, 1 - FAR_TAIL))
    stride = np.maximum(start - at.ppf(0.999), 1 if discrete else np.spacing(np.abs(start)))
    below, above = start - discrete, np.where(np.isnan(start), np.nan, np.inf)
    while True:
        middle = below + ((above - below) // 2 if discrete else (above - below) / 2)
        trial = np.where(np.isinf(above), below + stride, middle)
        going = (below < trial) & (trial < above)
        if not going.any():
            return above
        short = at.logsf(np.where(going, trial, np.nan)) > target
        below, above = np.where(short, trial, below), np.where(going & ~short, trial, above)
        stride = stride * GROWTH
