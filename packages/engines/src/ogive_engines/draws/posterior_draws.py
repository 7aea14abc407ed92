"""Predictors and distributions at each draw of a sampler, for a few rows at a time."""

import functools
from collections.abc import Callable, Iterator
from dataclasses import dataclass

import numpy as np
from scipy import special

from ogive.arrays import Array, Matrix
from ogive.data import Rows
from ogive.families import Distribution, Predictor
from ogive.models import Model, Summand
from ogive.results import Request, distribution_at, equal_weights
from ogive_engines.draws.estimate import DrawsEstimate

SP_STRATA = 40


@dataclass(frozen=True, eq=False)
class NewGroups:
    """The effect of a group that training did not have, drawn with each draw's variance."""

    summand: Summand
    sp: Array
    """With shape (draw, smoothing parameter)."""

    @functools.cached_property
    def strata(self) -> list[Array]:
        """Draws of like sp. They share their middle one's, which saves a design for each draw."""
        return np.array_split(np.argsort(self.sp[:, 0]), min(SP_STRATA, len(self.sp)))

    @functools.cached_property
    def scores(self) -> Array:
        """Evenly spaced normal scores in a fixed order, which vary less than random ones."""
        order = np.random.default_rng(self.summand.columns.start).permutation(len(self.sp))
        return special.ndtri((order + 0.5) / len(order))

    def roots(self, rows: Rows) -> Iterator[tuple[Array, Matrix]]:
        for draws in self.strata:
            root = self.summand.term.unseen(rows, self.sp[draws[len(draws) // 2]])
            if root is None:
                return
            yield draws, root

    def add_row_by_row(self, values: Array, rows: Rows) -> None:
        """Every row takes the same scores, so that it does not depend on the others."""
        for draws, root in self.roots(rows):
            values[:, draws] += np.outer(np.sqrt((root**2).sum(axis=1)), self.scores[draws])


class Drawn:
    """It holds rows and draws of coefficients. The arguments are those of `Predictions`."""

    def __init__(
        self, model: Model, estimate: DrawsEstimate, request: Request, units: Matrix
    ) -> None:
        self.model, self.request = model, request
        flat = estimate.by_coefficient()
        self.coefficients = flat if units is None else units @ flat
        self.count = flat.shape[1]
        self.overhead, self.entries_per_row = estimate.width, self.count + estimate.width
        self.rule_of, self.weights = np.zeros(len(request.index), int), [equal_weights(self.count)]
        self.description = (
            f"posterior predictive distribution of shape {{shape}}, over {self.count:,} draws"
        )
        self.places = np.cumsum(request.complete) - 1
        sp = estimate.sp_by_smooth()
        self.new_groups = [
            (k, NewGroups(s, own.reshape(self.count, -1)))
            for s in model.summands
            if (own := sp.get((s.parameter, s.term.label))) is not None
            for k, parameter in enumerate(model.outputs)
            if parameter == s.parameter
        ]

    def predictor(self, number: int, predictor: Predictor, rows: Rows) -> Array:
        """That of one parameter, with shape (row, draw)."""
        values = predictor.at_draws(self.coefficients)
        for k, groups in self.new_groups:
            if k == number:
                groups.add_row_by_row(values, self.model.rows_for(groups.summand.term, rows, k))
        return values

    def map(self, function: Callable[[Rows], Array], width: int) -> Array:
        return self.request.map(function, width, self.entries_per_row)

    def distributions(self, positions: Array) -> Distribution:
        """With shape (draw, row), for complete rows at these positions in the request."""
        rows = self.request.rows.take(self.places[positions])
        known = [rows.matrix(variable)[0] for variable in self.model.response[1:]]
        predictors = [
            np.ascontiguousarray(self.predictor(k, predictor, rows).T)
            for k, predictor in enumerate(self.model.predictors(rows))
        ]
        return distribution_at(self.model, predictors, known)

    def components(self, rule: int, positions: Array, chosen: slice) -> Distribution:
        at = self.distributions(positions)
        return at if chosen == slice(None) else at[chosen]
