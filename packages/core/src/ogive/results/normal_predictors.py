"""The predictive distribution as a cubature over each row's predictors, which are N(m, LL')."""

import itertools

import numpy as np
from scipy import special

from ogive.arrays import Array
from ogive.families import Distribution
from ogive.families.distribution import normal_quantile
from ogive.parallel import spread
from ogive.results import cubature, local_scale, uncertainty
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
        covariance, between = of_coefficients(predictions), of_new_groups(predictions)
        variances = np.minimum(np.einsum("kkr->kr", covariance), self.widest**2)
        self.scales, self.errors = local_scale.scales(self.model), np.sqrt(variances + between)
        slopes, self.rates = np.zeros((2, *eta.shape))
        jobs = pieces(np.flatnonzero(predictions.request.complete), 10 * len(eta) ** 2)
        for positions, found in zip(jobs, spread(self.sensitivities, jobs), strict=True):
            slopes[:, positions], self.rates[:, positions] = found
        log_sd_variances = self.rates**2 * variances

        # With this factor, an estimated variance gives the 90% interval of a t without its tails.
        factor = np.full(eta.shape[1], 1 + 2 / self.estimate.residual_df)
        for k in self.scales:
            own = local_scale.weights_factor(self.model, k, log_sd_variances[k])
            np.maximum(factor, own, out=factor)
        covariance *= factor
        self.log_sd_variances = factor * log_sd_variances
        self.limit(covariance)
        np.einsum("kkr->kr", covariance)[...] += between
        self.root = cholesky(covariance)
        self.errors = np.sqrt(np.einsum("kkr->kr", covariance))

        widths = np.sqrt(np.einsum("kr,kjr,kjr->jr", slopes**2, self.root, self.root))
        tolerance = TOLERANCE if len(eta) > 1 else TOLERANCE_OF_ONE_AXIS
        self.rules, self.rule_of = cubature.rules_for(cubature.orders(widths, tolerance))
        self.weights = [rule.weights for rule in self.rules]

    def limit(self, covariance: Array) -> None:
        """Holds each standard error to its `widest`, in place."""
        for number, widest in enumerate(self.widest):
            # The others give up what they share with it, so that errors which cancel still do.
            column, variance = covariance[number], covariance[number, number]
            if (wide := variance > widest**2).any():
                shares = (1 - widest**2 / variance[wide]) / variance[wide]
                covariance[..., wide] -= shares * column[:, None, wide] * column[:, wide]

    def sensitivities(self, positions: Array) -> tuple[Array, Array]:
        """How fast each predictor moves the normal scores of a few responses, and the logarithm of
        the response's spread."""
        errors, count = self.errors[:, positions], len(self.eta)
        steps = STEP * np.eye(count, count + 1, 1)[:, :, None] * errors[:, None]
        probe = count_scores if self.model.family.support.discrete else centile_scores
        z = np.array([probe(at) for at in margins(self.at(positions, steps))])
        moves = np.nan_to_num(z[:, :, 1:] - z[:, :, :1], posinf=0, neginf=0) / STEP
        shifts = np.abs(moves).max(axis=(0, 1))
        stretches = (moves[:, 0] - moves[:, len(PROBES) - 1]).sum(axis=0) / np.ptp(PROBES)
        if self.model.family.support.discrete and np.isfinite(self.widest[0, 0]):
            # A count tells more of its log mean where that is higher, as at the upper nodes.
            shifts[0] *= np.exp(np.minimum(errors[0], WIDEST))
        least = np.where(np.isfinite(self.widest), LEAST_SLOPE * errors, UNMEASURED * (shifts == 0))
        slopes, rates = np.where(errors > 0, [np.maximum(shifts, least), stretches] / errors, 0)
        return slopes, rates.clip(-1, 1)

    def components(self, rule: int, positions: Array, chosen: slice) -> Distribution:
        nodes = self.rules[rule].nodes[:, chosen]
        changes = nodes.T @ self.root[:, :, positions]
        for k in self.scales:
            scores = changes[k] / self.errors[k, positions]
            skewness = local_scale.skewness(scores, self.log_sd_variances[k, positions])
            changes[k] += np.nan_to_num(skewness / self.rates[k, positions])
        return tempered(self.inflated(self.at(positions, changes)), self.at(positions))


def of_coefficients(predictions: Predictions) -> Array:
    """The covariance that they give the predictors, with shape (predictor, predictor, row)."""
    model, estimate, request = predictions.model, predictions.estimate, predictions.request
    pairs = list(itertools.combinations_with_replacement(range(count := predictions.count), 2))
    values = uncertainty.covariances(model, estimate, request, predictions.units, pairs)
    total, (j, k) = np.empty((count, count, values.shape[1])), np.transpose(pairs)
    total[j, k] = total[k, j] = values
    return total


def of_new_groups(predictions: Predictions) -> Array:
    """The variance that they, or rows beyond the data, add to each predictor."""
    model, estimate, request = predictions.model, predictions.estimate, predictions.request
    total = np.zeros((predictions.count, len(request.index)))
    for k, variances, df in uncertainty.unseen_variances(model, estimate, request):
        total[k] += variances * (1 + 2 / df)
    return total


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
