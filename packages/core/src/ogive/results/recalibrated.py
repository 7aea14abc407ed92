"""Learns from held-out rows how an engine's distributions miss, and corrects those of new rows."""

from collections.abc import Iterable
from typing import Any

import numpy as np
import pandas as pd

from ogive.arrays import Array
from ogive.data import Rows
from ogive.engines import Estimate
from ogive.families import Distribution
from ogive.families.distribution import normal_quantile
from ogive.families.recalibrated import Recalibrated
from ogive.families.score_map import WIDTHS, ScoreMap
from ogive.models import Model, Observations
from ogive.results.prediction import Predictions
from ogive.results.request import Request

FARTHEST = 5.0
"""A normal score beyond this counts as censored there, so that no outlier sets the map."""
LEAST_GAIN = 4.75
"""In log-likelihood: the 5% level of the likelihood-ratio test of the map's four numbers."""
NARROWEST = 1e-6


class RecalibratedPredictions(Predictions):
    """For an estimate with a `recalibration`, as `recalibration` makes it."""

    def without_spread(self, draws: int | None) -> Distribution:
        estimate: Any = self.estimate
        at, numbers = self.at_coefficients(), estimate.recalibration
        if not numbers:
            return at
        mapping = ScoreMap(numbers[0], np.array(numbers[1:]))
        return Recalibrated(base=at.family, mapping=mapping).distribution(at.theta)


def recalibration(held_out: Iterable[tuple[Model, Estimate, Rows]]) -> tuple[float, ...]:
    """The `ScoreMap` under which rows that their estimates have not seen are likeliest, with a
    standard normal prior on each number. It is empty if they do not call for one."""
    tables = []
    for model, estimate, rows in held_out:
        request = Request(rows, pd.RangeIndex(rows.count), np.ones(rows.count, dtype=bool))
        at = Predictions(model.for_distribution, estimate, request).at_coefficients()
        # A class of its own has methods that no map of one score carries over, and a loss has
        # no distribution to correct.
        if type(at) is not Distribution or model.family.learning_rate != 1:
            return ()
        # The mean of a recalibrated count would no longer be proportional to its exposure.
        if model.offsets and at.family.support.discrete:
            return ()
        seen = Observations.read(model.family, model.response, rows)
        tables.append([*normal_scores(at, seen), rows.frequencies()])
    lower, upper, entry, weights = (table := np.hstack(tables))[:, ~np.isnan(table).any(axis=0)]
    lower, upper = (
        np.where(upper < -FARTHEST, -np.inf, np.minimum(lower, FARTHEST)),
        np.where(lower > FARTHEST, np.inf, np.maximum(upper, -FARTHEST)),
    )
    exact, entry = upper - lower < NARROWEST, np.minimum(entry, lower)
    ranges = [(lower[~exact], upper[~exact], weights[~exact])]
    ranges += [(entry[late := entry > -np.inf], np.full(late.sum(), np.inf), -weights[late])]

    def loss(numbers: Array) -> float:
        mapping = ScoreMap(numbers[0], numbers[1:])
        loglik = weights[exact] @ mapping.log_ratio(lower[exact])
        loglik += sum(own @ mapping.log_between(*ends) for *ends, own in ranges)
        return float(numbers @ numbers / 2 - loglik)

    from scipy import optimize  # takes long to import

    none = np.zeros(1 + len(WIDTHS))
    best = optimize.minimize(loss, none, method="L-BFGS-B", bounds=[(-4, 4)] * len(none))
    return tuple(best.x.tolist()) if loss(none) - best.fun > LEAST_GAIN else ()


def normal_scores(at: Distribution, seen: Observations) -> list[Array]:
    """Those of the two ends of each observation's range of centiles, and of its entry."""
    ends = [at.zscore(seen.y, 0.0), at.zscore(seen.y, 1.0), np.full(len(seen.y), -np.inf)]
    if seen.intervals is None:
        return ends
    own = [normal_quantile(at.logcdf(y), at.logsf(y)) for y in seen.intervals]
    return [*np.where(seen.intervals.exact, ends[:2], own[:2]), own[2]]
