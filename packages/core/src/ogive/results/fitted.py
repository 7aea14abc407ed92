"""The state of a fit, and the steps from which its methods, and those of plugins, are made."""

import dataclasses
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any, Self, TypeVar

import numpy as np

from ogive.data import Table
from ogive.engines import Estimate
from ogive.errors import OgiveError
from ogive.families import Distribution
from ogive.models import Model, check_support
from ogive.results.kinds import kind_of
from ogive.results.prediction import Predictions
from ogive.results.record import Record
from ogive.results.request import Request

Own = TypeVar("Own", bound=Estimate)
Terms = Iterable[str | tuple[str, str]]
"""Labels such as "s(age)", or pairs such as ("sigma", "s(age)") for one parameter alone."""


@dataclass(frozen=True, eq=False)
class Fitted:
    model: Model
    estimate: Estimate
    record: Record
    training: Request | None = None

    def rng(self, seed: Any) -> np.random.Generator:
        """For a method's `seed`. It is a stream of its own, because users often simulate their
        data from the very seed that they pass."""
        if isinstance(seed, np.random.Generator):
            return seed
        return np.random.default_rng([self.record.seed if seed is None else seed, 1])

    def estimate_as(self, kind: type[Own]) -> Own:
        """The estimate, for a method whose `Needs` ensure its class."""
        assert isinstance(self.estimate, kind)
        return self.estimate

    def as_aliased(self) -> Self:
        """The fit that gives every row a number, with its aliased coefficients at zero."""
        return dataclasses.replace(self, model=dataclasses.replace(self.model, null_spaces=()))

    def request(self, model: Model, data: Any, *how: Any) -> Request:
        """The rows that `model` needs of `data`, as `Request.read` has them, or the fitted ones."""
        if data is not None:
            return Request.read(model, data, *how)
        if self.training is None:
            raise OgiveError(
                "A loaded model holds no training rows, nor does a fit to partitions. Pass data."
            )
        return self.training

    def observed(self, data: Any, weighted: bool = True) -> Request:
        """The rows with their checked responses."""
        weights = self.record.weights if weighted else None
        family = self.model.family
        if data is not None:
            data, weights = family.prepare(data, weights if weights in Table(data).keys else None)
        request = self.request(self.model, data, self.model.response, weights, family.further)
        check_support(family, self.model.response, request.rows)
        return request

    def parameter_predictions(
        self, data: Any, terms: Terms | None = None, exclude: Terms = ()
    ) -> Predictions:
        """Those of the parameters that `predict` shows."""
        partial, family = terms is not None or bool(exclude), self.model.family
        model = self.model.only(terms, exclude) if partial else self.model
        given = family.running if data is None or not family.running else Table(data).keys
        model = model.for_parameters(given)
        reported = partial or bool(family.shares_level)
        return self.predictions(model, self.request(model, data), reported)

    def distribution_predictions(self, data: Any, exclude: Terms = ()) -> Predictions:
        """Those of the arguments of the distribution."""
        model = (self.model.only(None, exclude) if exclude else self.model).for_distribution
        return self.predictions(model, self.request(model, data, model.response[1:]), bool(exclude))

    def described(self, data: Any) -> Distribution:
        """The distribution that charts and checks show: the plug-in one, or a sampler's mixture."""
        return self.distribution_predictions(data).distribution()

    def predictions(self, model: Model, request: Request, reported: bool = False) -> Predictions:
        """`reported` keeps the centring of a linear term out of the other terms' level."""
        units = self.model.to_data_units if reported else None
        estimate = self.estimate
        if model.partition:
            local = estimate.at(self.model, request.rows)
            estimate = dataclasses.replace(estimate, coefficients=local)
        return kind_of(estimate).predictions(model, estimate, request, units)
