"""The predictive distribution of a family whose parameters include a function, such as a hazard.

A row then has too many predictors for a cubature, so fixed antithetic points stand in for the
normal distribution of the coefficients.
"""

import dataclasses

import numpy as np
from scipy import special

from ogive.arrays import Array
from ogive.data import Rows
from ogive.families import Distribution
from ogive.results import cubature, uncertainty
from ogive.results.around_mode import AroundMode, tempered
from ogive.results.finite_mixture import equal_weights
from ogive.results.prediction import Predictions

COUNTS = (16, 64, 256)
LIMITS = (0.1, 0.3)
"""The standard errors up to which a row takes each count but the last. Those of a log hazard and
of a transformation have no units."""


class NormalCoefficients(AroundMode):
    def __init__(self, predictions: Predictions, eta: Array, known: list[Array]) -> None:
        super().__init__(predictions, eta, known)
        self.estimate, self.request = predictions.estimate, predictions.request
        self.overhead, self.places = self.estimate.width, np.cumsum(self.request.complete) - 1
        self.weights = [equal_weights(count) for count in COUNTS]
        self.units, self.found = predictions.units, dict[int, Array]()
        widths = self.request.map(self.widths, 1, len(eta) * COUNTS[0] + self.overhead)[0]
        self.rule_of = np.searchsorted(LIMITS, widths)

    def deviations(self, rule: int) -> Array:
        """Of the coefficients, with shape (coefficient, point)."""
        if rule not in self.found:
            estimate, count = self.estimate, len(self.estimate.index)
            widening = np.zeros((count, 0)) if estimate.widening is None else estimate.widening
            shape = count + widening.shape[1], COUNTS[rule] // 2
            points = cubature.antithetic(np.random.default_rng(0).normal(size=shape))
            values = np.zeros((len(estimate.coefficients), COUNTS[rule]))
            values[estimate.index] = np.sqrt(self.inflation) * estimate.factor.colour(
                points[:count]
            )
            values[estimate.index] += widening @ points[count:]
            self.found[rule] = values if self.units is None else self.units @ values
        return self.found[rule]

    def changes(self, rule: int, rows: Rows) -> Array:
        """Of the predictors, with shape (predictor, point, row)."""
        deviations = self.deviations(rule)
        changes = np.array(
            [
                dataclasses.replace(predictor, offset=0.0).at_draws(deviations).T
                for predictor in self.model.predictors(rows)
            ]
        )
        changes *= np.fmin(1, self.widest / changes.std(axis=1))[:, None]
        groups = uncertainty.unseen_groups(self.model, self.estimate, rows)
        for smooth, roots in groups:
            scores = normal_scores(COUNTS[rule], self.estimate.smooths.index(smooth))
            for k, root in roots.items():
                between = (root**2).sum(axis=1) * (1 + 2 / smooth.variation_df)
                changes[k] += np.outer(scores, np.sqrt(between))
        return changes

    def widths(self, rows: Rows) -> Array:
        """A function counts with its typical variance, since few responses reach its ends."""
        variances, outputs = self.changes(0, rows).var(axis=1), np.array(self.model.outputs)
        typical = [np.median(variances[outputs == name], axis=0) for name in dict.fromkeys(outputs)]
        return np.sqrt(np.sum(typical, axis=0, keepdims=True))

    def components(self, rule: int, positions: Array, chosen: slice) -> Distribution:
        changes = self.changes(rule, self.request.rows.take(self.places[positions]))
        return tempered(self.at(positions, changes[:, chosen]), self.at(positions))


def normal_scores(count: int, seed: int) -> Array:
    """Evenly spaced ones with the variance 1. Each point shares its score's size with its mirror
    image."""
    half = special.ndtri((np.arange(count // 2) + 0.5) / count)
    rng = np.random.default_rng([seed, 1])
    half = rng.permutation(half) * rng.choice([-1, 1], len(half)) / np.sqrt(np.mean(half**2))
    return np.concatenate([half, -half])
