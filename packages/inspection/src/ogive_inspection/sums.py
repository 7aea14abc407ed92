"""Weighted sums of a quantity over rows, with intervals by the delta method."""

import warnings
from collections.abc import Callable
from dataclasses import dataclass
from typing import Self

import numpy as np
import pandas as pd
from scipy import linalg, sparse

from ogive.arrays import Array, Matrix, dense
from ogive.errors import ExtrapolationWarning, warn
from ogive.models import not_estimable
from ogive.results import Predictions
from ogive_inspection.quantities import Quantity

FEWEST_FOR_A_BAND = 30
LEAST_SHARE_FOR_A_BAND = 0.05
ROUNDING = 1e-14
FARTHEST = 100


@dataclass(frozen=True, eq=False)
class Sums:
    """The values `finish @ gather @ f`, where f is a quantity in the rows of `data`."""

    data: pd.DataFrame
    gather: Matrix
    finish: Array | None = None
    """Without it the sums are averages, which stay within the quantity's own limits."""

    @classmethod
    def joined(cls, parts: list[Self], spreads: list[Array]) -> Self:
        """The sum of `spread @ part`."""
        finish = np.hstack(spreads) @ linalg.block_diag(*(part.finish for part in parts))
        data = pd.concat([part.data for part in parts], ignore_index=True)
        return cls(data, sparse.block_diag([part.gather for part in parts], "csr"), finish)

    def of(self, values: Array) -> Array:
        gathered = self.gather @ values
        if self.finish is None:
            return gathered
        # Differences of equal values leave rounding errors, which a plot would blow up.
        noise = ROUNDING * (abs(self.gather) @ abs(values))
        return self.finish @ np.where(abs(gathered) > noise, gathered, 0)

    def touched(self, rows: Array) -> Array:
        """Which of the values depend on any of these rows."""
        gathered = abs(self.gather) @ rows
        return (gathered if self.finish is None else abs(self.finish) @ gathered) > 0

    def gradient(self, predictions: Predictions, slopes: Array) -> Matrix:
        """By the coefficients, given the quantity's slope in each row by each predictor."""
        model, shape = predictions.model, (self.gather.shape[0], predictions.model.size)
        total = sparse.csr_array(shape)
        predictors = model.predictors(predictions.request.rows)
        for slope, predictor in zip(slopes, predictors, strict=True):
            weighted = self.gather @ sparse.diags_array(slope)
            for columns, design in predictor.designs.items() if slope.any() else ():
                part = sparse.csr_array(design.combined(weighted))
                total += sparse.csr_array(
                    (part.data, part.indices + columns.start, part.indptr), shape
                )
        total = total if predictions.units is None else total @ predictions.units
        return total if self.finish is None else dense(self.finish @ total)


def within(centre: Array, reach: Array, lowest: float, highest: float) -> Array:
    """The ends of an interval on the log or logit scale, if there is one limit or two."""
    below, above = 1 / (centre - lowest), 1 / (highest - centre)
    distance = np.clip(reach * (below + above), -FARTHEST, FARTHEST)
    bent = np.expm1(distance) / (below + np.exp(distance) * above)
    return np.clip(centre + np.where(np.isfinite(bent), bent, reach), lowest, highest)


def tabulate(
    quantity: Quantity,
    build: Callable[[int], Sums],
    rows: int,
    level: float | None,
    band_budget: float = np.inf,
) -> pd.DataFrame:
    """What the fit predicts for `build(rows)`.

    The band's width is an average too, which fewer rows give well enough. They are chosen so that
    it takes about `band_budget` times as many evaluations as the estimate.
    """
    estimate = quantity.fit.estimate
    # Each column stays in its range, and the caller asks for the combinations knowingly.
    with (
        warnings.catch_warnings(action="ignore", category=ExtrapolationWarning),
        np.errstate(all="ignore"),
    ):
        sums = build(rows)
        predictions = quantity.predictions(sums.data)
        values = quantity.values(predictions)
        centre, band = sums.of(values), np.full((2, 1), np.nan)
        unknown = np.zeros(len(centre), dtype=bool)
        for space in (space for space in quantity.null_spaces if space.of_cells):
            unknown |= sums.touched(not_estimable(quantity.model, space, predictions.request.rows))
        if level is not None and estimate.has_spread:
            limits = quantity.limits(predictions) if sums.finish is None else (-np.inf, np.inf)
            if (cost := quantity.slope_cost) > band_budget and rows > FEWEST_FOR_A_BAND:
                share = max(band_budget / cost, LEAST_SHARE_FOR_A_BAND)
                sums = build(max(int(rows * share), FEWEST_FOR_A_BAND))
                predictions = quantity.predictions(sums.data)
            gradient = sums.gradient(predictions, quantity.slopes(predictions, level))
            reach = estimate.reach(gradient, level)
            band = (
                np.clip(centre + reach, *limits)
                if quantity.attains_limits
                else within(centre, reach, *limits)
            )
    if unknown.any():
        warn(
            f"{unknown.sum():,} of {len(centre):,} values are NaN, because they rest on "
            "combinations of covariates that the training data does not have.",
            ExtrapolationWarning,
        )
    table = np.where(unknown, np.nan, np.broadcast_arrays(centre, *band))
    return pd.DataFrame(table.T, columns=["estimate", "lower", "upper"])
