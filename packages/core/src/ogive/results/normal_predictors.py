"""The predictive distribution as a cubature over each row's predictors, which are N(m, LL')."""

import itertools

import numpy as np
from scipy import special

from ogive.arrays import Array
from ogive.families import Distribution
from ogive.families.distribution import normal_quantile
from ogive.parallel import spread
from ogive.results import cubature, uncertainty
from ogive.results.around_mode import WIDEST, AroundMode, tempered
from ogive.results.prediction import Predictions
from ogive.results.request import pieces

TOLERANCE = 1e-3
TOLERANCE_OF_ONE_AXIS = 1e-5
PROBES = np.array([[-2.0], [0.0], [2.0]])
"""The normal scores at which the effect of a predictor is measured."""
STEP = 1e-3
"""Of that measurement, in standard deviations of the predictor."""
LEAST_SLOPE = 0.4
"""On a log or logit scale. It gets the mean of exp(η) right, as a rare event needs."""
UNMEASURED = 0.3
"""The width of a predictor that has no effect there."""


class NormalPredictors(AroundMode):
    def __init__(self, predictions: Predictions, eta: Array, known: list[Array]) -> None:
        super().__init__(predictions, eta, known)
        self.root = cholesky(self.covariance(predictions))
        needed = np.ones(eta.shape, int)
        tolerance = TOLERANCE if len(eta) > 1 else TOLERANCE_OF_ONE_AXIS
        jobs = pieces(np.flatnonzero(predictions.request.complete), 10 * len(eta) ** 2)
        for positions, widths in zip(jobs, spread(self.widths, jobs), strict=True):
            needed[:, positions] = cubature.orders(widths, tolerance)
        self.rules, self.rule_of = cubature.rules_for(needed)
        self.weights = [rule.weights for rule in self.rules]

    def covariance(self, predictions: Predictions) -> Array:
        """With shape (predictor, predictor, row). A variance that is itself an estimate grows by
        the factor 1 + 2 / df, which gives the 90% interval of a t without its tails."""
        model, estimate, request = self.model, predictions.estimate, predictions.request
        pairs = list(itertools.combinations_with_replacement(range(len(self.eta)), 2))
        values = uncertainty.covariances(model, estimate, request, predictions.units, pairs)
        total, (j, k) = np.empty((len(self.eta), *self.eta.shape)), np.transpose(pairs)
        total[j, k] = total[k, j] = values
        total *= 1 + 2 / estimate.residual_df
        for number, widest in enumerate(self.widest):
            # The others give up what they share with it, so that errors which cancel still do.
            column, variance = total[number], total[number, number]
            if (wide := variance > widest**2).any():
                shares = (1 - widest**2 / variance[wide]) / variance[wide]
                total[..., wide] -= shares * column[:, None, wide] * column[:, wide]
        for smooth, roots in uncertainty.unseen_effects(model, estimate, request.rows):
            for number, root in roots.items():
                between = (root**2).sum(axis=1) * (1 + 2 / smooth.variation_df)
                total[number, number, request.complete] += between
        return total

    def widths(self, positions: Array) -> Array:
        """Of the columns of L, from how each predictor moves the scores of a few responses."""
        root, count = self.root[:, :, positions], len(self.eta)
        errors = np.sqrt(np.sum(root**2, axis=1))
        steps = STEP * np.eye(count, count + 1, 1)[:, :, None] * errors[:, None]
        probe = count_scores if self.model.family.support.discrete else centile_scores
        z = np.vstack([probe(at) for at in margins(self.at(positions, steps))])
        shifts = np.nan_to_num(np.abs(z[:, 1:] - z[:, :1]), posinf=0).max(axis=0) / STEP
        if self.model.family.support.discrete and np.isfinite(self.widest[0, 0]):
            # A count tells more of its log mean where that is higher, as at the upper nodes.
            shifts[0] *= np.exp(np.minimum(errors[0], WIDEST))
        least = np.where(np.isfinite(self.widest), LEAST_SLOPE * errors, UNMEASURED * (shifts == 0))
        slopes = np.where(errors > 0, np.maximum(shifts, least) / errors, 0)
        return np.sqrt(np.sum((slopes[:, None] * root) ** 2, axis=0))

    def components(self, rule: int, positions: Array, chosen: slice) -> Distribution:
        nodes = self.rules[rule].nodes[:, chosen]
        changes = nodes.T @ self.root[:, :, positions]
        return tempered(self.inflated(self.at(positions, changes)), self.at(positions))


def centile_scores(at: Distribution) -> Array:
    """The normal scores, under each row of distributions, of some centiles of the first."""
    last = at.family.support.before(np.asarray(at[0].support()[1]))
    y = np.minimum(at[0].ppf(special.ndtr(PROBES)), last)[:, None]
    return normal_quantile(at.logcdf(y), at.logsf(y))


def count_scores(at: Distribution) -> Array:
    """Likewise from moments, since a count's centiles can take a long sum. Excess zeros hide how
    narrow the rest is, so the last score is the slope of log P(y) about E(y²) / E(y)."""
    means, spreads = at.mean(), at.std()
    y = (means[0] + PROBES * spreads[0])[:, None]
    peak = means[0] + spreads[0] ** 2 / means[0]
    ends = np.clip(np.round(peak + PROBES[[0, -1]] * np.sqrt(peak)), *at[0].support())
    slope = np.diff(at.logpdf(ends[:, None]), axis=0) / np.ptp(PROBES)
    return np.vstack([(y - means) / spreads, slope])


def margins(at: Distribution) -> list[Distribution]:
    if not at.family.multivariate:
        return [at]
    return [at.marginal(column) for column in at.family.columns]  # type: ignore[attr-defined]


def cholesky(matrices: Array) -> Array:
    """The lower roots of matrices along the first two axes, which may be singular."""
    lower = np.zeros_like(matrices)
    for k in range(len(matrices)):
        rest = matrices[k:, k] - np.einsum("ijr,jr->ir", lower[k:, :k], lower[k, :k])
        lower[k:, k] = np.where(rest[0] > 1e-10 * matrices[k, k], rest / np.sqrt(rest[0]), 0)
    return lower
