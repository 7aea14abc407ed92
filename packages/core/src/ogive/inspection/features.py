"""One number of each row's distribution, and weighted sums of it over rows, with intervals."""

import warnings
from collections.abc import Callable
from dataclasses import dataclass
from numbers import Real
from typing import Any, Self

import numpy as np
import pandas as pd
from scipy import linalg, sparse

from ogive.arrays import Array, Matrix, dense
from ogive.engines.estimate import normal_multiple
from ogive.errors import ExtrapolationWarning, OgiveError, check_choice
from ogive.results import Fit, Predictions, Request
from ogive.results.contrast import linearise, one_per_row, read_feature, secant_reach

PREDICTIVE_DRAWS = 100
PREDICTORS_AT_FULL_SIZE = 4
FEWEST_FOR_A_BAND = 30


@dataclass(frozen=True, eq=False)
class Sums:
    """The values `finish @ gather @ f`, where f is a feature of the rows of `data`."""

    data: pd.DataFrame
    gather: Matrix
    finish: Array | None = None

    @classmethod
    def joined(cls, parts: list[Self], spreads: list[Array]) -> Self:
        """The sum of `spread @ part`."""
        finish = np.hstack(spreads) @ linalg.block_diag(*(part.finish for part in parts))
        data = pd.concat([part.data for part in parts], ignore_index=True)
        return cls(data, sparse.block_diag([part.gather for part in parts], "csr"), finish)

    def finished(self, gathered: Array) -> Array:
        return gathered if self.finish is None else self.finish @ gathered


class Feature:
    """`of` is as for `Fit.contrast`, or ("link", parameter) for a predictor.

    By default it is the mean; or the median of a censored response, whose far tail nobody saw.
    """

    def __init__(self, fit: Fit, of: Any = None) -> None:
        self.fit, model = fit, fit.model
        self.of = ("median" if model.has_intervals else "mean") if of is None else of
        self.parameter, self.scale = None, "parameter"
        match self.of:
            case ("link", parameter):
                self.parameter, self.scale = parameter, "link"
            case str() if self.of in model.parameters:
                self.parameter = self.of
        if self.parameter is None:
            self.model = model.for_distribution
            self.function, self.is_quantile = read_feature(self.model, self.of)
        else:
            self.model = model.for_parameters(model.family.running)
            check_choice("parameter", self.parameter, self.model.outputs)

    @property
    def label(self) -> str:
        response = self.fit.model.response_label
        match self.of:
            case ("link", parameter):
                return self.model.predictor_label(parameter)
            case "mean" | "median" | "std":
                return f"{self.of} of {response}"
            case ("quantile", level) | (Real() as level):
                return f"{100 * float(level):g}% quantile of {response}"
            case ("survival", time):
                return f"P({response} > {time:g})"
        name = getattr(self.of, "__name__", self.of)
        return name if name.isidentifier() else "value"

    def sums(self, build: Callable[[int], Sums], rows: int, level: float | None) -> pd.DataFrame:
        """What the fit predicts for `build(rows)`, with any interval by the delta method."""
        sums = build(rows)
        # Each column stays in its range, and the caller asks for the combinations knowingly.
        with (
            warnings.catch_warnings(action="ignore", category=ExtrapolationWarning),
            np.errstate(all="ignore"),
        ):
            predictions = self.predictions(sums.data)
            values, ends = self.values(predictions)
            if not np.isfinite(values).all():
                raise OgiveError(
                    f"The {self.label} is infinite or undefined for some covariate values. "
                    "Choose a feature that always exists, such as a parameter or ('survival', t)."
                )
            estimate = sums.finished(sums.gather @ values)
            band = np.full((2, len(estimate)), np.nan)
            if level is not None and self.fit.estimate.has_spread:
                # Each predictor costs two more evaluations, and a hazard has dozens. The band's
                # width is an average too, and fewer rows give it well enough.
                fewer = rows * PREDICTORS_AT_FULL_SIZE // predictions.count
                if self.parameter is None and fewer < rows:
                    sums = build(max(fewer, FEWEST_FOR_A_BAND))
                    predictions = self.predictions(sums.data)
                band = estimate + self.fit.estimate.reach(
                    self.gradient(predictions, sums, level), level
                )
        # Without a finish the sums are averages, which stay in the feature's own range.
        lower, upper = np.clip(band, *ends) if sums.finish is None else band
        return pd.DataFrame({"estimate": estimate, "lower": lower, "upper": upper})

    def predictions(self, data: pd.DataFrame) -> Predictions:
        if self.parameter is not None:
            return self.fit.parameter_predictions(data)
        request = Request.read(self.model, data, self.model.response[1:])
        return self.fit.predictions(self.model, request)

    def values(self, predictions: Predictions) -> tuple[Array, tuple[float, float]]:
        """Those of each row, and the least and greatest that are possible."""
        if self.parameter is not None:
            values = predictions.table(self.scale, None)[self.parameter].to_numpy()
            link = self.model.family.links[self.parameter]
            ends = link.parameter(np.array([-np.inf, np.inf]))
            bounded = self.scale == "parameter" and ends[0] < ends[1]
            return values, tuple(ends) if bounded else (-np.inf, np.inf)
        distribution = predictions.distribution(PREDICTIVE_DRAWS)
        values = one_per_row(self.function, distribution)
        match self.of:
            case ("survival", _):
                return values, (0, 1)
            case "std":
                return values, (0, np.inf)
        if callable(self.of):
            return values, (-np.inf, np.inf)
        lower, upper = distribution.family.bounds(*distribution.theta)
        return values, (np.min(lower), np.max(upper))

    def gradient(self, predictions: Predictions, sums: Sums, level: float) -> Matrix:
        """The derivative of the sums by the coefficients."""
        model, shape = predictions.model, (sums.gather.shape[0], predictions.model.size)
        total = sparse.csr_array(shape)
        predictors = model.predictors(predictions.request.rows)
        for slope, predictor in zip(self.slopes(predictions, level), predictors, strict=True):
            weighted = sums.gather @ sparse.diags_array(slope)
            for columns, design in predictor.designs.items() if slope.any() else ():
                part = sparse.csr_array(design.combined(weighted))
                total += sparse.csr_array(
                    (part.data, part.indices + columns.start, part.indptr), shape
                )
        total = total if predictions.units is None else total @ predictions.units
        return total if sums.finish is None else dense(sums.finish @ total)

    def slopes(self, predictions: Predictions, level: float) -> Array:
        """The derivative of each row's feature by each predictor."""
        if self.parameter is None:
            reach = secant_reach(self.model, self.is_quantile, normal_multiple(level))
            return linearise(predictions, self.function, reach)[1]
        eta, own = predictions.predictors(), predictions.model.outputs.index(self.parameter)
        slopes = np.zeros_like(eta)
        slopes[own] = 1 if self.scale == "link" else predictions.links[own].slope(eta[own])
        return slopes
