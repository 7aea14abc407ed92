"""How well any survival model predicts: the Brier score and the concordance."""

import dataclasses
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from ogive import Fit
from ogive.arrays import Array
from ogive.data import Rows
from ogive.errors import DataError, OgiveError, counted
from ogive.jit import kernel
from ogive.results import Request
from ogive_survival.areas import restricted_mean
from ogive_survival.observed import FollowUp, numbers, one_time

POINTS = 100
USUAL_HORIZON = 0.9
"""Few subjects are left beyond this quantile of the times, and their weights are erratic."""
ENTRIES_AT_ONCE = 1_000_000
DRAWS = 100
"""Of a sampled model. The error of their mean is a tenth of a posterior sd."""


def brier(fit: Fit, data: Any = None, times: ArrayLike | None = None) -> pd.Series:
    """The mean squared error of the predicted survival at each time (Graf et al., 1999).

    Subjects whose state is known are weighted by the inverse of their chance to be uncensored.
    """
    follow_up = from_the_start(fit, data)
    points = midpoints(follow_up, None) if times is None else numbers("times", times)
    return pd.Series(scores(fit, follow_up, points), pd.Index(points, name="time"), name="brier")


def integrated_brier(fit: Fit, data: Any = None, horizon: float | None = None) -> float:
    """The mean of `brier` up to `horizon`; by default, the 90% quantile of the observed times."""
    follow_up = from_the_start(fit, data)
    return float(scores(fit, follow_up, midpoints(follow_up, horizon)).mean())


def concordance(fit: Fit, data: Any = None, time: float | None = None) -> float:
    """Harrell's C: how often the one who has an event had the worse outlook, compared with each
    other one at risk then. The outlook is the restricted mean, or the survival past `time`."""
    follow_up = FollowUp.read(fit, data, "The concordance")
    if not follow_up.event.any():
        raise DataError("The concordance needs an event, and the complete rows have none.")
    if (time := one_time("time", time)) is None:
        start, end = min(follow_up.stop.min(), 0), follow_up.stop.max()
        table = fit.feature(lambda at: restricted_mean(at, end, start or None), data, draws=DRAWS)
    else:
        table = fit.feature(lambda at: at.logsf(time), data, draws=DRAWS)
    outlook = table.estimate.to_numpy()[follow_up.request.complete]
    # Rounding must not break the ties between equal rows.
    ordered = np.sort(outlook)
    steps = np.append(False, ~np.isclose(ordered[1:], ordered[:-1], 1e-12, 0))
    ranks = np.cumsum(steps)[np.searchsorted(ordered, outlook)]

    # At one time, events leave the risk set, then meet the rest, and then those leave or enter.
    rows, events = np.arange(len(ranks)), np.flatnonzero(follow_up.event)
    when = np.concatenate([follow_up.stop, follow_up.stop[events], follow_up.entry])
    turn = np.concatenate(
        [np.where(follow_up.event, 0, 2), np.ones_like(events), np.full_like(rows, 2)]
    )
    change = np.concatenate([-follow_up.weights, np.zeros(len(events)), follow_up.weights])
    asks = np.concatenate([np.zeros(len(rows)), follow_up.weights[events], np.zeros(len(rows))])
    order, who = np.lexsort((turn, when)), np.concatenate([rows, events, rows])
    agreeing, pairs = count_pairs(ranks[who[order]], change[order], asks[order])
    if not pairs > 1e-9 * follow_up.weights.sum():
        raise DataError("The concordance needs somebody at risk after an event, and there is none.")
    return float(agreeing / pairs)


@kernel
def count_pairs(ranks: Array, change: Array, asks: Array) -> tuple[float, float]:
    """A Fenwick tree holds the weight at risk by rank. Ties count half."""
    size = ranks.max() + 1
    tree, level, at_risk, agreeing, pairs = np.zeros(size + 1), np.zeros(size), 0.0, 0.0, 0.0
    for step in range(len(ranks)):
        rank, up_to = ranks[step], 0.0
        level[rank] += change[step]
        at_risk += change[step]
        node = rank + 1
        while node <= size:
            tree[node] += change[step]
            node += node & -node
        node = rank + 1
        while node > 0:
            up_to += tree[node]
            node -= node & -node
        agreeing += asks[step] * (at_risk - up_to + level[rank] / 2)
        pairs += asks[step] * at_risk
    return agreeing, pairs


def from_the_start(fit: Fit, data: Any) -> FollowUp:
    follow_up = FollowUp.read(fit, data, "The Brier score")
    if (late := follow_up.entry > -np.inf).any():
        raise DataError(
            f"The Brier score needs one row per subject, followed from time 0, but there is a "
            f"later start in {counted(late.sum())}. Use concordance() or loglik() for such rows."
        )
    if not follow_up.weights.sum():
        raise DataError("The Brier score needs a complete row, and the data has none.")
    return follow_up


def midpoints(follow_up: FollowUp, horizon: float | None) -> Array:
    start = min(follow_up.stop.min(), 0)
    if (horizon := one_time("horizon", horizon)) is None:
        # The odd offset keeps a round number of rows off the steps of the quantile function.
        level = USUAL_HORIZON - 1e-9
        horizon = float(
            np.quantile(follow_up.stop, level, weights=follow_up.weights, method="inverted_cdf")
        )
    if horizon <= start:
        raise OgiveError(f"horizon must be a time after {start:g}, not {horizon!r}.")
    return start + (horizon - start) * (np.arange(POINTS) + 0.5) / POINTS


def scores(fit: Fit, follow_up: FollowUp, times: Array) -> Array:
    steps, uncensored = censoring_curve(follow_up)
    still = uncensored[np.searchsorted(steps, times, side="right")]
    if not still.all():
        raise DataError(
            f"Follow-up ends at {follow_up.stop.max():g}, so nobody's survival is known at "
            f"{times[still == 0][0]:g}. Choose earlier times."
        )
    until_event = uncensored[np.searchsorted(steps, follow_up.stop)]
    dead = np.divide(
        follow_up.event, until_event, np.zeros(len(until_event)), where=until_event > 0
    )
    total, length = np.zeros(len(times)), max(ENTRIES_AT_ONCE // len(times), 1)
    for first in range(0, len(dead), length):
        some = slice(first, first + length)
        survival = predicted_survival(fit, follow_up.request.rows.take(some), times)
        alive = follow_up.stop[some, None] > times
        errors = np.where(alive, (1 - survival) ** 2 / still, survival**2 * dead[some, None])
        total += follow_up.weights[some] @ errors
    return total / follow_up.weights.sum()


def predicted_survival(fit: Fit, rows: Rows, times: Array) -> Array:
    """With shape (row, time)."""
    request = Request(rows, pd.RangeIndex(rows.count), np.ones(rows.count, dtype=bool))
    on_rows = dataclasses.replace(fit, training=request)
    table = on_rows.feature(lambda at: at.sf(times[:, None]), draws=DRAWS)
    return table.estimate.to_numpy().reshape(-1, len(times))


def censoring_curve(follow_up: FollowUp) -> tuple[Array, Array]:
    """The distinct times, and Kaplan and Meier's chance to be uncensored before each and after the
    last. Events come before the censorings of the same time."""
    steps, position = np.unique(follow_up.stop, return_inverse=True)
    censored = np.bincount(position, follow_up.weights * ~follow_up.event)
    later = np.append(np.bincount(position, follow_up.weights)[:0:-1].cumsum()[::-1], 0)
    stay = np.divide(later, later + censored, np.ones(len(steps)), where=censored > 0)
    return steps, np.append(1, stay.cumprod())
