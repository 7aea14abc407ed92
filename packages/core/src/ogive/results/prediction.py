"""Parameters, their intervals and draws, and whole distributions for given rows."""

import functools
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
import pandas as pd

from ogive.arrays import Array, Matrix
from ogive.data import Rows
from ogive.engines import Estimate
from ogive.engines.estimate import t_multiple
from ogive.families import Distribution
from ogive.models import Model
from ogive.results import uncertainty
from ogive.results.predictive import ComponentSource, predictive
from ogive.results.request import Request
from ogive.results.residual_scale import residual_scale, scale_quantiles, scale_reach, stretches

SPARSE_WIDTH = 20
"""A row has about this many of a sparse term's coefficients at most."""


class Predictions:
    """The predictors of a model in some rows.

    If `model` has only some of the terms, `units` is the whole model's `to_data_units`: a term that
    is left out must count as it is reported, not as it was standardised.
    """

    averages_draws = False
    """Whether predictions are means over the estimate's own draws."""

    def __init__(
        self, model: Model, estimate: Estimate, request: Request, units: Matrix | None = None
    ) -> None:
        self.estimate, self.request, self.units = estimate, request, units
        self.model = model if units is None else model.in_data_units()
        self.count = len(model.outputs)
        self.links = [model.family.links[parameter] for parameter in model.outputs]
        self.coefficients = (
            estimate.coefficients if units is None else units @ estimate.coefficients
        )

    def predictors(self) -> Array:
        def evaluate(rows: Rows) -> Array:
            return np.array(
                [predictor(self.coefficients) for predictor in self.model.predictors(rows)]
            )

        if self.model.partition and self.request.rows.count:
            return self.request.fill(evaluate(self.request.rows))
        # A term that runs has a design for each argument, and all are held at once.
        terms = (s.term for s in self.model.summands if self.model.runs(*s.term.variables))
        running = sum(min(term.size, SPARSE_WIDTH) if term.sparse else term.size for term in terms)
        return self.request.map(evaluate, self.count, 1 + self.count * running // 8)

    def errors_and_df(self, with_df: bool = True) -> tuple[Array, Array]:
        given = self.model, self.estimate, self.request, self.units
        return uncertainty.errors_and_df(*given, with_df)

    def standard_errors(self) -> Array:
        return self.errors_and_df(with_df=False)[0]

    def reach(self, level: float) -> list[Array]:
        """From each predictor to the ends of its interval, with shape (2, row) or (2, 1)."""
        scale = residual_scale(self.model, self.estimate)
        return [
            scale_reach(self.estimate, level)[:, None]
            if name == scale
            else np.outer([-1, 1], t_multiple(level, df) * errors)
            for name, errors, df in zip(self.model.outputs, *self.errors_and_df(), strict=True)
        ]

    def summaries(self, scale: str, interval: float | None) -> Array:
        """For each parameter, its value in every row, then the ends of any interval."""
        reach = None if interval is None else self.reach(interval)
        table = []
        for k, (eta, link) in enumerate(zip(self.predictors(), self.links, strict=True)):
            show: Callable[[Array], Array] = link.parameter if scale == "parameter" else np.asarray
            with np.errstate(over="ignore"):
                table.append([show(eta)])
                if reach is not None:
                    table[k].extend(np.sort([show(eta + end) for end in reach[k]], axis=0))
        return np.array(table)

    def table(self, scale: str, interval: float | None) -> pd.DataFrame:
        suffixes = [""] if interval is None else ["", "_lower", "_upper"]
        names = [name + suffix for name in self.model.outputs for suffix in suffixes]
        values = np.concatenate(self.summaries(scale, interval))
        return pd.DataFrame(values.T, self.request.index, index_of(*names).view())

    def known(self) -> list[Array]:
        return self.request.numbers(self.model.response[1:])

    def at_coefficients(self) -> Distribution:
        return distribution_at(self.model, self.predictors(), self.known())

    def distribution(self, draws: int | None = None) -> Distribution:
        """The one that describes the fit, for checks and charts. A mode has no use for `draws`."""
        return self.at_coefficients()

    def mixture(self, source: ComponentSource) -> Distribution:
        """The predictive distribution whose components come from `source`."""
        return predictive(self.at_coefficients(), source)

    def without_spread(self, draws: int | None) -> Distribution:
        """That of a new observation, where no Gaussian approximation is to be integrated over."""
        return self.distribution(draws)

    def shared_draws(self, count: int, rng: np.random.Generator) -> Any:
        """The work of `predictor_draws` that is the same for any rows."""
        return uncertainty.coefficient_draws(self.estimate, self.units, count, rng)

    def predictor_draws(self, shared: Any, rng: np.random.Generator) -> Array:
        """With shape (parameter, chain, draw, row). Where variances are estimates, each draw
        has its own error in them, which gives a row the t distribution of its interval."""
        model, estimate = self.model, self.estimate
        if uncertainty.knows_variances(model, estimate, self.request.rows):
            return uncertainty.draws(model, estimate, self.request, shared, rng)
        levels = rng.uniform(size=shared.shape[1])
        eta = uncertainty.draws(model, estimate, self.request, shared, rng)
        scale, dfs = residual_scale(model, estimate), self.errors_and_df()[1]
        for name, own, centre, df in zip(model.outputs, eta, self.predictors(), dfs, strict=True):
            if name == scale:
                own[:] = centre + scale_quantiles(estimate, levels)[:, None]
            else:
                own[:] = centre + (own - centre) * stretches(df, levels)
        return eta

    def draws(self, count: int, rng: np.random.Generator) -> dict[str, Array]:
        eta = self.predictor_draws(self.shared_draws(count, rng), rng)
        with np.errstate(over="ignore"):
            theta = [link.parameter(own) for link, own in zip(self.links, eta, strict=True)]
        return dict(zip(self.model.outputs, theta, strict=True))


def distribution_at(
    model: Model, predictors: Array | Sequence[Array], known: list[Array]
) -> Distribution:
    with np.errstate(over="ignore"):
        return model.family.distribution([*model.family.theta(list(predictors)), *known])


@functools.lru_cache
def index_of(*names: str) -> pd.Index:
    """pandas takes longer to make an index of text than a model to predict a row."""
    return pd.Index(names)
