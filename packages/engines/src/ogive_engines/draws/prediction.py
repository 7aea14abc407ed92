"""Posterior means, credible intervals and the posterior predictive, from a sampler's draws."""

import functools
from typing import Any

import numpy as np

from ogive.arrays import Array
from ogive.data import Rows
from ogive.engines import central_levels, draw_quantiles
from ogive.families import Distribution
from ogive.parallel import serial_blas, spread
from ogive.results import Feature, Predictions, pieces
from ogive_engines.draws.estimate import DrawsEstimate
from ogive_engines.draws.posterior_draws import Drawn

PREDICTIVE_DRAWS = 500


class SampledPredictions(Predictions):
    estimate: DrawsEstimate
    averages_draws = True

    def drawn(self, count: int | None = None) -> Drawn:
        return Drawn(self.model, self.estimate.thinned(count), self.request, self.units)

    def summaries(self, scale: str, interval: float | None) -> Array:
        links = self.links
        linear = [scale == "link" or link.name == "identity" for link in links]
        if interval is None and all(linear):
            return super().summaries(scale, interval)
        levels = None if interval is None else central_levels(interval)
        drawn, width = self.drawn(), 1 if interval is None else 3

        def evaluate(rows: Rows) -> Array:
            table = np.empty((self.count, width, rows.count))
            for k, predictor in enumerate(self.model.predictors(rows)):
                if levels is not None or not linear[k]:
                    values = drawn.predictor(k, predictor, rows)
                    values = values if linear[k] else links[k].parameter(values)
                table[k, 0] = predictor(self.coefficients) if linear[k] else values.mean(axis=1)
                if levels is not None:
                    table[k, 1:] = draw_quantiles(values, levels)
            return table.reshape(-1, rows.count)

        table = drawn.map(evaluate, self.count * width)
        return table.reshape(self.count, width, len(self.request.index))

    def distribution(self, draws: int | None = None) -> Distribution:
        return self.mixture(self.drawn(draws or PREDICTIVE_DRAWS))

    def shared_draws(self, count: int, rng: np.random.Generator) -> Drawn:
        return self.drawn(count)

    def predictor_draws(self, shared: Drawn, rng: np.random.Generator) -> Array:
        drawn, request = shared, self.request

        def evaluate(rows: Rows) -> Array:
            predictors = self.model.predictors(rows)
            return np.hstack([predictor.at_draws(drawn.coefficients) for predictor in predictors]).T

        shape = (self.count, drawn.count, len(request.index))
        values = request.map(evaluate, self.count * drawn.count, drawn.entries_per_row)
        values = values.reshape(shape)
        # A group's rows share its effect, and so do a term's predictors. Groups are independent.
        noise = functools.cache(lambda summand, first, shape: rng.normal(size=shape))
        for k, groups in drawn.new_groups if request.rows.count else []:
            rows = self.model.rows_for(groups.summand.term, request.rows, k)
            for draws, root in groups.roots(rows):
                effects = noise(groups.summand, draws[0], (root.shape[1], len(draws)))
                values[k][np.ix_(draws, request.complete)] += (root @ effects).T
        chains = len(self.estimate.draws)
        return values.reshape(self.count, chains, drawn.count // chains, len(request.index))


def by_draws(sides: list[SampledPredictions], of: Any, kind: str, level: float) -> Array:
    """The posterior mean of the contrast, and its equal-tailed interval."""
    levels, feature = central_levels(level), Feature.read(sides[0].model, of)
    drawn, complete = [side.drawn() for side in sides], sides[0].request.complete
    complete = complete & sides[1].request.complete

    def evaluate(rows: Array) -> Array:
        first, second = (
            feature.one_per_row(side.distributions(rows if len(side.places) > 1 else rows[:1] * 0))
            for side in drawn
        )
        values = first / second if kind == "ratio" else first - second
        return np.vstack([values.mean(axis=0), draw_quantiles(values.T, levels)])

    table = np.full((3, len(complete)), np.nan)
    chosen = pieces(np.flatnonzero(complete), drawn[0].entries_per_row * sides[0].count)
    with serial_blas:
        for rows, values in zip(chosen, spread(evaluate, chosen), strict=True):
            table[:, rows] = values
    return table
