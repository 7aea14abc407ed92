"""A feature is a number that describes each row's distribution, such as its mean or a quantile."""

import operator
from collections.abc import Callable
from dataclasses import dataclass
from numbers import Real
from typing import Any, Self

import numpy as np

from ogive.arrays import Array
from ogive.engines.estimate import normal_multiple
from ogive.errors import OgiveError, check_choice, unknown
from ogive.families import Distribution
from ogive.models import Model
from ogive.results.prediction import Predictions, distribution_at

NARROW = 1e-3
"""The step of a numerical derivative, in standard errors."""


@dataclass(frozen=True)
class Feature:
    label: str
    function: Callable[..., Array]
    limits: tuple[float, float] | None = None
    """The least and the greatest value that it can take, unless they are the response's own."""
    jumps: bool = False
    """As a quantile of a count does."""
    by_row: Array | None = None
    """A value for each row of the data, which `Fit.feature` passes as a second argument."""

    @classmethod
    def read(cls, model: Model, of: Any) -> Self:
        response, discrete = model.response_label, model.family.support.discrete
        match of:
            case cls():
                return of
            case "mean":
                return cls(f"mean of {response}", operator.methodcaller(of))
            case "std":
                return cls(f"std of {response}", operator.methodcaller(of), (0, np.inf))
            case "median":
                return cls(f"median of {response}", Distribution.median, jumps=discrete)
            case ("quantile", Real() as level) | (Real() as level):
                label = f"{100 * float(level):g}% quantile of {response}"
                return cls(label, lambda at: at.ppf(float(level)), jumps=discrete)
            case ("mean", str() as column) if model.family.multivariate:
                check_choice("column of the response", column, model.family.columns)
                return cls(
                    f"mean of {column}",
                    lambda at: at.mean()[..., model.family.columns.index(column)],
                    (0 if discrete else -np.inf, np.inf),
                )
            case ("survival", Real() as time):
                return cls(f"P({response} > {time:g})", lambda at: at.sf(float(time)), (0, 1))
            case str() if model.outputs.count(of) == 1:
                return cls(of, lambda at: at.theta[model.outputs.index(of)], (-np.inf, np.inf))
        if callable(of):
            name = getattr(of, "__name__", "")
            return cls(name if name.isidentifier() else "value", of, (-np.inf, np.inf))
        choices = ["mean", "median", "std", *model.parameters, "('quantile', q)", "('survival', t)"]
        raise OgiveError(unknown("feature", of, choices))

    def one_per_row(self, distribution: Distribution) -> Array:
        value = self.function(distribution)
        if np.ndim(value) > len(distribution.shape):
            raise OgiveError(
                "This needs one number per row. Choose a column of the response, as in "
                "of=('mean', column) or of=lambda at: at.marginal(column).ppf(0.9)."
            )
        return value

    def slopes(
        self, predictions: Predictions, errors: Array, level: float, value: Array | None = None
    ) -> Array:
        """By each predictor, whose standard `errors` set the steps. The feature's `value` at the
        predictors halves the work, and leaves about three digits."""
        model, known, eta = predictions.model, predictions.known(), predictions.predictors()
        # Only a secant as wide as the interval shows the slope of what moves in jumps.
        reach = normal_multiple(level) if self.jumps else NARROW
        slopes = np.zeros_like(eta)
        for k, link in enumerate(predictions.links):
            step = np.zeros_like(eta)
            step[k] = reach * (np.minimum(errors[k], 1) if link.unit_free else errors[k])
            up = self.function(distribution_at(model, eta + step, known))
            if value is None or self.jumps:
                change = (up - self.function(distribution_at(model, eta - step, known))) / 2
            else:
                change = up - value
            np.divide(change, step[k], out=slopes[k], where=step[k] > 0)
        return slopes
