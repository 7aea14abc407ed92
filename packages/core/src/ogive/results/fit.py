"""The result of `fit`. Each method hands its work to a module of its own."""

import contextlib
import dataclasses
import functools
import inspect
import math
import os
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from types import MethodType
from typing import Any

import numpy as np
import pandas as pd

from ogive.data import Source, Table, check_no_unit, source_for
from ogive.errors import (
    NotApplicableError,
    OgiveError,
    PluginError,
    check_choice,
    check_count,
    check_options,
)
from ogive.families import Distribution
from ogive.models import Likelihood
from ogive.registry import installed
from ogive.results import residuals, storage
from ogive.results.contrast import contrast
from ogive.results.data_values import shown_rows
from ogive.results.feature_table import feature_table
from ogive.results.fitted import Fitted, Terms
from ogive.results.kinds import kind_of
from ogive.results.new_observation import of_new_observation
from ogive.results.residual_scale import residual_scale, scale_reach
from ogive.results.score_contributions import score_table
from ogive.results.summary_tables import Summary


@dataclass(frozen=True, eq=False)
class Fit(Fitted):
    """A fitted model. Where `data` is left out, methods use the rows that were fitted."""

    def __repr__(self) -> str:
        return f"<ogive.Fit {self.model.family.name}: {'; '.join(self.model.formulas)}>"

    def __getattr__(self, name: str) -> Any:
        """The methods that plugins add."""
        registry = installed()
        if name.startswith("_"):
            raise AttributeError(name)
        if name not in registry.names("method"):
            raise AttributeError(registry.explain_missing("method", name, also=OWN_METHODS))
        method = registry.find("method", name)
        if needs := getattr(method, "needs", None):
            needs.check(self, f"{name}()")
        return MethodType(method, self)

    def __dir__(self) -> list[str]:
        """The methods that apply to this fit, without the steps that only plugins need."""
        names = list(OWN_METHODS)
        for name in installed().names("method"):
            with contextlib.suppress(NotApplicableError, PluginError):
                getattr(self, name)
                names.append(name)
        return names

    @property
    def nobs(self) -> float:
        """The number of rows fitted, each counted by its frequency weight."""
        return int(self.record.nobs) if self.record.nobs.is_integer() else self.record.nobs

    @property
    def edf(self) -> float:
        """The effective degrees of freedom of all terms together."""
        return self.estimate.edf

    @property
    def converged(self) -> bool:
        return self.estimate.converged

    def aic(self) -> float:
        """Akaike's criterion, with `edf` as the number of parameters."""
        return self._penalised_deviance(2)

    def bic(self) -> float:
        """Schwarz's criterion, likewise."""
        return self._penalised_deviance(math.log(self.nobs))

    def summary(self) -> Summary:
        """Tables that print as text or in a notebook. Each is also a data frame."""
        return kind_of(self.estimate).summarise(self)

    def coef(self, data: Any = None) -> Any:
        """A series by (parameter, name), in the data's units; with `data`, a row for each row.

        Coefficients that differ by row, as those of a tree do, always have a row for each row.
        """
        if self.model.partition:
            request = self.request(self.model.only([]), data)
            values = self.model.to_data_units @ self.estimate.at(self.model, request.rows)
            return pd.DataFrame(request.fill(values).T, request.index, self.model.index)
        values = self.model.to_data_units @ self.estimate.coefficients
        if data is None:
            return pd.Series(values, self.model.index, name="estimate")
        index = Table(data).index
        return pd.DataFrame(np.tile(values, (len(index), 1)), index, self.model.index)

    def vcov(self, terms: Terms | None = None) -> pd.DataFrame:
        """The posterior covariance of all coefficients, or of those of some terms."""
        columns = [column for s in self.model.only(terms).summands for column in s.columns]
        covariance = self.estimate.covariance(self.model.to_data_units[columns])
        return pd.DataFrame(covariance, self.model.index[columns], self.model.index[columns])

    def confint(self, level: float = 0.95) -> pd.DataFrame:
        """An interval for each coefficient."""
        reach, estimate = self.estimate.reach(self.model.to_data_units, level), self.coef()
        if residual_scale(self.model, self.estimate):
            reach[:, -1] = scale_reach(self.estimate, level)
        return pd.DataFrame({"lower": estimate + reach[0], "upper": estimate + reach[1]})

    def loglik(self, data: Any = None) -> float:
        """The log-likelihood of the complete rows, with the fit's column of weights if present."""
        if data is None and not math.isnan(self.estimate.loglik):
            return self.estimate.loglik / self.model.family.learning_rate
        if source := source_for(data):
            tables = source.tables(self._columns(source))
            return tables.total(dataclasses.replace(self, training=None).loglik) or 0.0
        rows = self.observed(data).rows
        if self.model.partition:
            coefficients, parts = self.estimate.at(self.model, rows), self.model.parts(rows)
            with np.errstate(all="ignore"):
                return float(sum(part.logliks(coefficients).sum() for part in parts))
        return Likelihood.of(self.model, rows).value(self.estimate.coefficients)

    def predict(
        self,
        data: Any = None,
        *,
        scale: str = "parameter",
        terms: Terms | None = None,
        exclude: Terms = (),
        interval: float | None = None,
    ) -> pd.DataFrame:
        """One column per parameter; with `scale="link"`, its predictor.

        `terms` keeps, and `exclude` leaves out, terms and offsets, whose columns are then not
        needed. `interval=0.95` adds columns such as mu_lower and mu_upper. A sampled model gives
        posterior means and equal-tailed credible intervals. A Dask frame gives a Dask frame.
        """
        check_choice("scale", scale, ["parameter", "link"])
        if source := source_for(data):
            options: Any = {"scale": scale, "interval": interval} | {
                # Every partition reads them, and the first would use up an iterator.
                name: list(given) if isinstance(given, Iterator) else given
                for name, given in {"terms": terms, "exclude": exclude}.items()
            }
            predict = functools.partial(dataclasses.replace(self, training=None).predict, **options)
            return source.apply(predict, self._columns(source))
        return self.parameter_predictions(data, terms, exclude).table(scale, interval)

    def distribution(
        self,
        data: Any = None,
        *,
        plug_in: bool = False,
        exclude: Terms = (),
        draws: int | None = None,
    ) -> Distribution:
        """The predictive distribution of a new observation in each row.

        It integrates over the coefficients, the scale and the effect of a new group; for a sampled
        model, over at most `draws` draws, or 500. `plug_in=True` takes the estimates as known.
        """
        check_choice("value of plug_in", plug_in, [True, False])
        if draws is not None:
            check_count("draws", draws)
        predictions = self.distribution_predictions(data, exclude)
        if draws is not None and not predictions.averages_draws:
            raise OgiveError(
                "distribution(draws=) needs posterior draws, and this fit has none. Leave draws= "
                'out, or fit with engine="mcmc".'
            )
        return predictions.at_coefficients() if plug_in else of_new_observation(predictions, draws)

    def draws(
        self, data: Any = None, *, draws: int | None = None, seed: Any = None
    ) -> dict[str, Any]:
        """Posterior draws of each parameter, with shape (chain, draw, row).

        By default, all of a sampler's, or 1,000 from the Gaussian approximation at a mode.
        """
        count = self.estimate.usual_draws() if draws is None else draws
        check_count("draws", count)
        return self.parameter_predictions(data).draws(count, self.rng(seed))

    def contrast(
        self, a: Any, b: Any, of: Any = "mean", *, kind: str = "difference", level: float = 0.95
    ) -> pd.DataFrame:
        """The difference or `kind="ratio"` of a feature between the rows of `a` and of `b`.

        `of` is "mean", "median", "std", a parameter, ("quantile", q), ("survival", t), or a
        function of the distribution.
        """
        model, method = self.model.for_distribution, kind_of(self.estimate).contrast
        predictions = functools.partial(self.predictions, model)
        return contrast(model, predictions, method, (a, b), of, kind, level)

    def feature(
        self,
        of: Any,
        data: Any = None,
        *,
        interval: float | None = None,
        draws: int = 1000,
        seed: Any = None,
    ) -> pd.DataFrame:
        """The `estimate` of a feature in each row; with `interval`, also `lower` and `upper`.

        `of` is as for `contrast`. A function may give several values for each row, as
        `lambda at: at.sf(times[:, None])` does. Intervals, and a sampled model's posterior means,
        come from at most `draws` draws.
        """
        check_count("draws", draws)
        if isinstance(of, str) and of in self.model.parameters:
            table = self.predict(data, interval=interval)
            names = {of: "estimate", f"{of}_lower": "lower", f"{of}_upper": "upper"}
            check_choice("parameter for this data", of, table.columns)
            return table.filter(names).rename(columns=names)
        model = self.model.for_distribution
        request = self.request(model, data, model.response[1:])
        predictions = functools.partial(self.predictions, model)
        return feature_table(predictions, request, of, interval, draws, self.rng(seed))

    def residuals(self, data: Any = None, *, seed: Any = None) -> Any:
        """Randomised quantile residuals, which are standard normal if the model is right.

        A multivariate response gives a frame, with each column conditional on those before it.
        """
        request = self.observed(data, weighted=False)
        predictions = self.predictions(self.model.for_distribution, request)
        return residuals.residuals(self.model, request, predictions.distribution(), self.rng(seed))

    def scores(self, data: Any = None) -> pd.DataFrame:
        """Each row's weighted contribution to the gradient of the log-likelihood."""
        request = self.observed(data)
        values = score_table(self.model, self.estimate, request, self.model.in_data_units())
        return pd.DataFrame(values, request.index, self.model.index)

    def data(self) -> pd.DataFrame:
        """The columns in use, in the rows that were fitted."""
        training = self.request(self.model, None)
        return shown_rows(self.model, training.rows, training.index)

    def response(self, data: Any = None) -> Any:
        """The formula's left side as numbers; for an interval, its middle or its closed end."""
        request = self.request(self.model.only([]), data, self.model.response)
        return residuals.by_column(
            self.model, residuals.response(self.model, request), request.index
        )

    def intervals(self, data: Any = None) -> pd.DataFrame:
        """The `lower` and `upper` end and the `entry` of a `Surv` or `Interval` response."""
        if not self.model.has_intervals:
            raise OgiveError(f"The response {self.model.response[0]} is no Surv() or Interval().")
        request = self.request(self.model.only([]), data, self.model.response)
        return pd.DataFrame(residuals.intervals(self.model, request)._asdict(), request.index)

    def plot(self, kind: str | None = None, **options: Any) -> Any:
        """Draw the usual picture, or a `kind` such as "centiles", "ale" or "diagnostics"."""
        kind = self.estimate.usual_plot if kind is None else kind
        draw = installed().find("plot", kind)
        check_options(f"plot({kind!r})", draw, options)
        for name, option in inspect.signature(draw).parameters.items():
            if (
                option.kind is option.KEYWORD_ONLY
                and option.default is option.empty
                and name not in options
            ):
                raise OgiveError(f"plot({kind!r}) needs the option {name}=.")
        return draw(self, **options)

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write the model, without its training rows, for `ogive.load`."""
        storage.save(self, path)

    def _penalised_deviance(self, price: float) -> float:
        if math.isnan(self.edf):
            raise OgiveError(
                f"A fit by {self.estimate.method} has no degrees of freedom to count, and so no "
                "AIC or BIC. Compare it by its log-likelihood on held-out rows."
            )
        return -2 * self.loglik() + price * self.edf

    def _columns(self, source: Source) -> list[str]:
        check_no_unit(self.model.family.unit)
        used = {*self.model.scope.kinds, self.record.weights}
        return [name for name in source.keys if name in used]


OWN_METHODS = [name for name in vars(Fit) if name[0] != "_"]


def load(path: str | os.PathLike[str], *, context: Mapping[str, Any] | None = None) -> Fit:
    """Open a model that `Fit.save` wrote. No code in the file is run.

    `context` gives back, by name, any function or unregistered family class that the model uses.
    """
    saved = storage.restore(path, context or {})
    return Fit(saved.model, saved.estimate, saved.record)
