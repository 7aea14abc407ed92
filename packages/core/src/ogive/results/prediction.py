"""Parameters, their intervals and draws, and whole distributions for given rows."""

from collections.abc import Callable

import numpy as np
import pandas as pd
from scipy import special

from ogive.arrays import Array, Matrix
from ogive.data import Rows
from ogive.engines import Estimate
from ogive.errors import OgiveError
from ogive.families import Distribution
from ogive.models import Model
from ogive.results import uncertainty
from ogive.results.request import Request


def normal_multiple(level: float) -> float:
    """How many standard errors a central interval reaches to each side."""
    if isinstance(level, bool) or not (isinstance(level, float) and 0 < level < 1):
        raise OgiveError(f"The level of an interval lies between 0 and 1, as 0.95 does: {level!r}.")
    return float(special.ndtri(0.5 + level / 2))


class Predictions:
    """The predictors of a model in some rows.

    If `model` has only some of the terms, `units` is the whole model's `to_data_units`: a term that
    is left out must count as it is reported, not as it was standardised.
    """

    def __init__(
        self, model: Model, estimate: Estimate, request: Request, units: Matrix | None = None
    ) -> None:
        self.estimate, self.request, self.units = estimate, request, units
        self.model = model if units is None else model.in_data_units()
        self.count = len(model.parameters)

    def predictors(self) -> Array:
        fitted = self.estimate.coefficients
        coefficients = fitted if self.units is None else self.units @ fitted

        def evaluate(rows: Rows) -> Array:
            return np.array([predictor(coefficients) for predictor in self.model.predictors(rows)])

        return self.request.map(evaluate, self.count)

    def standard_errors(self) -> Array:
        return uncertainty.standard_errors(self.model, self.estimate, self.request, self.units)

    def table(self, scale: str, interval: float | None) -> pd.DataFrame:
        reach = None if interval is None else normal_multiple(interval) * self.standard_errors()
        columns = {}
        for k, (eta, (name, link)) in enumerate(
            zip(self.predictors(), self.model.family.links.items(), strict=True)
        ):
            show: Callable[[Array], Array] = link.parameter if scale == "parameter" else np.asarray
            with np.errstate(over="ignore"):
                columns[name] = show(eta)
                if reach is not None:
                    ends = show(eta - reach[k]), show(eta + reach[k])
                    columns[f"{name}_lower"], columns[f"{name}_upper"] = np.sort(ends, axis=0)
        return pd.DataFrame(np.array(list(columns.values())).T, self.request.index, list(columns))

    def known(self) -> list[Array]:
        return self.request.numbers(self.model.response[1:])

    def distribution(self) -> Distribution:
        return distribution_at(self.model, self.predictors(), self.known())

    def draws(self, count: int, rng: np.random.Generator) -> dict[str, Array]:
        eta = uncertainty.draws(self.model, self.estimate, self.request, count, rng)
        with np.errstate(over="ignore"):
            theta = self.model.family.theta(list(eta))
        return dict(zip(self.model.parameters, theta, strict=True))


def distribution_at(model: Model, predictors: Array, known: list[Array]) -> Distribution:
    with np.errstate(over="ignore"):
        return model.family.distribution([*model.family.theta(list(predictors)), *known])
