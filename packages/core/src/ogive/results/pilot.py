"""Chooses among several starts, for a family whose likelihood has several peaks."""

import dataclasses
from collections.abc import Sequence

import numpy as np

from ogive.engines import Run
from ogive.engines.mode import Newton
from ogive.errors import DataError
from ogive.models import Frame

PILOT_ROWS = 5000
PILOT = Newton(max_iterations=25, tolerance=1e-2)
MARGIN = 1.0
"""An earlier start wins a near tie, so that rounding does not decide between equal peaks."""


def best_start(frame: Frame) -> Sequence[float]:
    """The start from which a short, rough fit ends with the best AIC."""
    starts, count = frame.starts(), frame.rows.count
    if len(starts) == 1:
        return starts[0]
    rng = np.random.default_rng(0)
    if count > PILOT_ROWS:
        chosen = np.sort(rng.choice(count, PILOT_ROWS, replace=False))
        frame = dataclasses.replace(frame, rows=frame.rows.take(chosen), index=frame.index[chosen])

    def merit(start: Sequence[float]) -> float:
        try:
            estimate = PILOT.estimate(frame.posterior(start), None, Run(rng, False))
        except DataError:
            return -np.inf
        # A scale that is collapsing onto a few rows has a high likelihood, but never converges.
        return estimate.loglik - estimate.edf if estimate.converged else -np.inf

    merits = np.nan_to_num(list(map(merit, starts)), nan=-np.inf)
    return starts[np.argmax(merits >= merits.max() - MARGIN)]
