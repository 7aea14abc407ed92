"""The predictive distribution of a family whose parameters include a function, such as a hazard.

A row then has too many predictors for a cubature, so fixed antithetic points stand in for the
normal distribution of the coefficients.
"""

import functools

import numpy as np
from scipy import sparse, special

from ogive.arrays import Array
from ogive.data import Rows
from ogive.designs import Design
from ogive.engines import GaussianEstimate
from ogive.families import Distribution
from ogive.models import Model
from ogive.results import cubature, uncertainty
from ogive.results.around_mode import WIDEST, AroundMode, tempered
from ogive.results.finite_mixture import equal_weights
from ogive.results.prediction import Predictions

COUNTS = (16, 64, 256)
LIMITS = (0.1, 0.3)
"""The standard errors up to which a row takes each count but the last. Those of a log hazard and
of a transformation have no units."""
SHARE_OF_SLACK = 0.5


class NormalCoefficients(AroundMode):
    def __init__(self, predictions: Predictions, eta: Array, known: list[Array]) -> None:
        super().__init__(predictions, eta, known)
        self.request = predictions.request
        self.overhead, self.places = self.estimate.width, np.cumsum(self.request.complete) - 1
        self.outputs = np.array(self.model.outputs)
        self.weights = [equal_weights(count) for count in COUNTS]
        self.units, self.found = predictions.units, dict[int, Array]()
        widths = self.request.map(self.widths, 1, 2 * len(eta) + self.overhead)[0]
        self.rule_of = np.searchsorted(LIMITS, widths)

    def deviations(self, rule: int) -> Array:
        """Of the coefficients, with shape (coefficient, point)."""
        if rule not in self.found:
            values = coefficient_points(self.model, self.estimate, COUNTS[rule])
            self.found[rule] = values if self.units is None else self.units @ values
        return self.found[rule]

    def changes(self, rule: int, rows: Rows) -> Array:
        """Of the predictors, with shape (predictor, point, row)."""
        deviations, predictors = self.deviations(rule), self.model.predictors(rows)

        @functools.cache  # the values of a function share most of their terms
        def change_of(columns: range, design: Design) -> Array:
            return (design.matrix() @ deviations[columns.start : columns.stop]).T.copy()

        changes = np.zeros((len(predictors), deviations.shape[1], rows.count))
        for change, predictor in zip(changes, predictors, strict=True):
            for columns, design in predictor.designs.items():
                change += change_of(columns, design)
        for parameter, host in self.model.family.shares_level.items():
            # Only their sum counts, and its error can be far less than that of either.
            own, total = self.outputs == parameter, self.outputs == host
            changes[total] += changes[own]
            changes[own] = 0
            changes[total] *= np.fmin(1, WIDEST / np.median(changes[total].std(axis=1), axis=0))
        changes *= np.fmin(1, self.widest / changes.std(axis=1))[:, None]
        self.add_new_groups(changes, rows)
        return changes

    def add_new_groups(self, changes: Array, rows: Rows) -> None:
        for smooth, roots in uncertainty.unseen_effects(self.model, self.estimate, rows):
            scores = normal_scores(changes.shape[1], (*self.estimate.smooths, smooth).index(smooth))
            host = self.outputs == self.model.family.shares_level.get(smooth.parameter)
            for k, root in roots.items():
                between = (root**2).sum(axis=1) * (1 + 2 / smooth.variation_df)
                if host.any():
                    # The scores take over the level's error, which would spoil their even spacing.
                    level = changes[host].mean(axis=0)
                    level *= between > level.var(axis=0)
                    changes[host] -= level
                    between += level.var(axis=0)
                changes[k] += np.outer(scores, np.sqrt(between))

    def widths(self, rows: Rows) -> Array:
        """A function counts with its typical variance, since few responses reach its ends."""
        variances, outputs = self.changes(0, rows).var(axis=1), self.outputs
        typical = [np.median(variances[outputs == name], axis=0) for name in dict.fromkeys(outputs)]
        return np.sqrt(np.sum(typical, axis=0, keepdims=True))

    def components(self, rule: int, positions: Array, chosen: slice) -> Distribution:
        changes = self.changes(rule, self.request.rows.take(self.places[positions]))
        return tempered(self.at(positions, changes[:, chosen]), self.at(positions))


def coefficient_points(model: Model, estimate: GaussianEstimate, count: int) -> Array:
    """Deviations from the mode that have the estimate's covariance."""
    size = len(estimate.index)
    widening = np.zeros((size, 0)) if estimate.widening is None else estimate.widening
    noise = np.random.default_rng(0).normal(size=(size + widening.shape[1], count // 2))
    points = confined(model, estimate, cubature.antithetic(noise))
    values = np.zeros((len(estimate.coefficients), count))
    values[estimate.index] = np.sqrt(estimate.inflation) * estimate.factor.colour(points[:size])
    values[estimate.index] += widening @ points[size:]
    return values


def confined(model: Model, estimate: GaussianEstimate, points: Array) -> Array:
    """Standard normal points, shrunk as if each constraint Ab >= 0 were an observation of Ab whose
    error is a share of its slack. Neighbouring coefficients of a transformation have large errors
    that cancel, and mending their order afterwards would undo that."""
    units = sparse.eye_array(len(estimate.coefficients), format="csr")
    blocks = [
        sparse.csr_array(own) @ units[s.columns.start : s.columns.stop]
        for s in model.summands
        if (own := s.term.inequalities()) is not None
    ]
    if not blocks:
        return points
    matrix = sparse.vstack(blocks, "csr")
    root = estimate.covariance_root(matrix)
    errors = np.maximum(SHARE_OF_SLACK * (matrix @ estimate.coefficients), 1e-6 * abs(root).max())
    axes, sizes, _ = np.linalg.svd(root / errors, full_matrices=False)
    return points - axes * (1 - (1 + sizes**2) ** -0.5) @ (axes.T @ points)


def normal_scores(count: int, seed: int) -> Array:
    """Evenly spaced ones with the variance 1. Each point shares its score's size with its mirror
    image."""
    half = special.ndtri((np.arange(count // 2) + 0.5) / count)
    rng = np.random.default_rng([seed, 1])
    half = rng.permutation(half) * rng.choice([-1, 1], len(half)) / np.sqrt(np.mean(half**2))
    return np.concatenate([half, -half])
