"""What `of=` names: a parameter as `predict` gives it, or a feature of the whole distribution."""

from abc import ABC, abstractmethod
from typing import Any

import numpy as np
import pandas as pd

from ogive.arrays import Array
from ogive.errors import OgiveError, check_choice
from ogive.models import Model, NullSpace
from ogive.results import Feature, Fit, Predictions, Request

PREDICTIVE_DRAWS = 100
ROWS_FOR_STEPS = 50


class Quantity(ABC):
    """One number in each row."""

    fit: Fit
    model: Model
    label: str
    slope_cost: int = 0
    """How many evaluations in each row the slopes take."""
    attains_limits: bool = False
    null_spaces: tuple[NullSpace, ...] = ()
    """`fit` goes without them, so that every row has a value to sum."""

    @staticmethod
    def read(fit: Fit, of: Any = None) -> "Quantity":
        """`of` is as for `Fit.contrast`, or ("link", parameter) for a predictor."""
        quantity: Quantity
        match of:
            case ("link", parameter):
                quantity = OfParameter(fit.as_aliased(), parameter, "link")
            case str() if of in fit.model.parameters:
                quantity = OfParameter(fit.as_aliased(), of, "parameter")
            case _:
                feature = usual_feature(fit.model) if of is None else of
                quantity = OfDistribution(fit.as_aliased(), feature)
        quantity.null_spaces = fit.model.null_spaces
        return quantity

    def values(self, predictions: Predictions) -> Array:
        values = self.evaluate(predictions)
        if not np.isfinite(values).all():
            raise OgiveError(
                f"The {self.label} is infinite or undefined for some covariate values. "
                "Choose a feature that always exists, such as a parameter or ('survival', t)."
            )
        return values

    @abstractmethod
    def predictions(self, data: pd.DataFrame) -> Predictions: ...

    @abstractmethod
    def evaluate(self, predictions: Predictions) -> Array: ...

    @abstractmethod
    def limits(self, predictions: Predictions) -> tuple[float, float]:
        """The least and the greatest value that are possible."""

    @abstractmethod
    def slopes(self, predictions: Predictions, level: float) -> Array:
        """The derivative in each row by each predictor, for an interval at this level."""


def usual_feature(model: Model) -> Any:
    """The mean, unless censoring hides the far tail. Follow-up often ends before a row's median
    time too, so survival is judged at a typical time that was observed."""
    if model.survival_time:
        return "survival", float(f"{model.scope.profiles[model.survival_time].typical:.2g}")
    return "median" if model.has_intervals else "mean"


class OfParameter(Quantity):
    def __init__(self, fit: Fit, parameter: str, scale: str) -> None:
        self.fit, self.parameter, self.scale = fit, parameter, scale
        self.model = fit.model.for_parameters(fit.model.family.running)
        check_choice("parameter", parameter, self.model.outputs)
        self.link = self.model.family.links[parameter]
        self.label = self.model.predictor_label(parameter) if scale == "link" else parameter

    def predictions(self, data: pd.DataFrame) -> Predictions:
        return self.fit.parameter_predictions(data)

    def evaluate(self, predictions: Predictions) -> Array:
        return predictions.table(self.scale, None)[self.parameter].to_numpy()

    def limits(self, predictions: Predictions) -> tuple[float, float]:
        lower, upper = self.link.parameter(np.array([-np.inf, np.inf]))
        return (lower, upper) if self.scale == "parameter" and lower < upper else (-np.inf, np.inf)

    def slopes(self, predictions: Predictions, level: float) -> Array:
        eta, own = predictions.predictors(), predictions.model.outputs.index(self.parameter)
        slopes = np.zeros_like(eta)
        slopes[own] = 1 if self.scale == "link" else self.link.slope(eta[own])
        return slopes


class OfDistribution(Quantity):
    def __init__(self, fit: Fit, of: Any) -> None:
        self.fit, self.model = fit, fit.model.for_distribution
        self.feature = Feature.read(self.model, of)
        self.label, self.slope_cost = self.feature.label, len(self.model.outputs) + 1
        self.attains_limits = self.feature.jumps or self.model.family.support.has_masses

    def predictions(self, data: pd.DataFrame) -> Predictions:
        request = Request.read(self.model, data, self.model.response[1:])
        return self.fit.predictions(self.model, request)

    def evaluate(self, predictions: Predictions) -> Array:
        return self.feature.one_per_row(predictions.distribution(PREDICTIVE_DRAWS))

    def limits(self, predictions: Predictions) -> tuple[float, float]:
        if self.feature.limits:
            return self.feature.limits
        lower, upper = predictions.at_coefficients().support()
        return np.min(lower), np.max(upper)

    def slopes(self, predictions: Predictions, level: float) -> Array:
        # Standard errors only set the size of the steps, and cost more than all the rest.
        rows = predictions.request.rows
        few = np.unique(np.linspace(0, rows.count - 1, ROWS_FOR_STEPS).astype(int))
        request = Request(rows.take(few), pd.RangeIndex(len(few)), few >= 0)
        errors = self.fit.predictions(self.model, request).standard_errors().mean(axis=1)
        value = self.feature.function(predictions.at_coefficients())
        return self.feature.slopes(predictions, errors, level, value)
