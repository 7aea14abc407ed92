"""Fits to some of the rows, which choose among several starts or give a good one."""

import dataclasses
from collections.abc import Sequence

import numpy as np
import pandas as pd

from ogive.arrays import Array
from ogive.engines.engine import Run
from ogive.engines.estimate import Estimate
from ogive.engines.mode import Newton
from ogive.errors import OgiveError
from ogive.models import Frame, Posterior

PILOT_ROWS = 5000
PILOT = Newton(max_iterations=25, tolerance=1e-2)
REHEARSAL = Newton(max_iterations=50, tolerance=1e-2)
MARGIN = 1.0
"""An earlier start wins a near tie, so that rounding does not decide between equal peaks."""


def best_start(frame: Frame) -> tuple[Sequence[float], Estimate | None]:
    """The start from which a short, rough fit ends with the best AIC, and that fit if it
    converged. Every engine goes on from there, and so climbs the same peak."""
    starts, count = frame.starts(), frame.rows.count
    if len(starts) == 1:
        return starts[0], None
    chosen = np.random.default_rng(0).choice(count, min(count, PILOT_ROWS), replace=False)
    frame = part_of(frame, np.sort(chosen))
    pilots = [pilot(PILOT, frame, constants, None) for constants in starts]
    merits = np.array([fit.loglik - fit.edf if fit else -np.inf for fit in pilots])
    best = np.argmax(merits >= merits.max() - MARGIN)
    return starts[best], pilots[best]


def head_start(frame: Frame, posterior: Posterior, start: Estimate | None) -> Estimate | None:
    """For data in partitions, a fit to its excerpt, which saves passes over the whole."""
    if not frame.rows.is_excerpt:
        return start
    own = part_of(frame, np.arange(frame.rows.count))
    estimate = pilot(REHEARSAL, own, posterior.constants, start)
    # A note tells of a parameter at a limit, where the few rows of a rare level can send it.
    if estimate and not estimate.notes:
        value = posterior.likelihood.value(estimate.coefficients * posterior.free)
        return estimate if np.isfinite(value) else start
    return start


def part_of(frame: Frame, chosen: Array) -> Frame:
    return dataclasses.replace(frame, rows=frame.rows.take(chosen), index=pd.Index(chosen))


def pilot(
    engine: Newton, frame: Frame, constants: Sequence[float], start: Estimate | None
) -> Estimate | None:
    try:
        estimate = engine.estimate(frame.posterior(constants), start, Run(np.random.default_rng(0)))
    except OgiveError:
        return None
    # A scale that is collapsing onto a few rows has a high likelihood, but never converges.
    return estimate if estimate.converged else None
