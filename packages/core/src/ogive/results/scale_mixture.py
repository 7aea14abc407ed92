"""The predictive distribution of a family with normal errors.

The error of the location adds its variance to the family's own, so that only the scale is left to
integrate over. For a linear model the result is Student's t distribution.
"""

import math

import numpy as np
from scipy import special

from ogive.arrays import Array
from ogive.families import Distribution, Family
from ogive.models import Model
from ogive.results import cubature, local_scale, uncertainty
from ogive.results.around_mode import AroundMode
from ogive.results.prediction import Predictions
from ogive.results.residual_scale import log_ratio, residual_scale, stretches

TOLERANCE = 1e-7
TOLERANCE_OF_T = 1e-14
"""Where the answer is known to be exact, and is used far into its tails."""
TAIL = 2.0
"""The normal score at which an error in the scale is judged."""


class ScaleMixture(AroundMode):
    """One axis moves the scale and the standard error of the location together."""

    @staticmethod
    def suits(model: Model, centre: Distribution) -> bool:
        family, (first, *others) = centre.family, model.outputs
        return (
            type(family).convolved is not Family.convolved
            and first == next(iter(family.parameters))
            and len(others) <= 1
            and not model.family.relinked()
        )

    def __init__(self, predictions: Predictions, eta: Array, known: list[Array]) -> None:
        super().__init__(predictions, eta, known)
        errors, df = predictions.errors_and_df()
        variances, self.df = errors**2, df[0]
        self.bias = np.array([0, math.log(self.inflation) / 2])[: len(eta)]
        self.residual_df, tolerance = math.inf, TOLERANCE
        if residual_scale(self.model, self.estimate):
            self.residual_df, tolerance = self.estimate.residual_df, TOLERANCE_OF_T
            variances[1] = 1 / (2 * self.residual_df)
        elif len(eta) > 1:
            own, given = variances.copy(), (self.estimate, predictions.request)
            for k, unseen, _ in uncertainty.unseen_variances(self.model, *given):
                own[k] -= unseen
            factor = local_scale.weights_factor(self.model, 1, own[1])
            variances += (factor - 1) * own
            self.log_sd_variance = factor * own[1]
        self.variance = variances[0]
        self.errors = np.minimum(np.sqrt(variances[1:]), self.widest[1:])
        widths = TAIL * np.maximum(self.errors.sum(axis=0), (2 * self.df) ** -0.5)
        self.rules, self.rule_of = cubature.rules_for(cubature.orders(widths[None], tolerance))
        self.weights = [rule.weights for rule in self.rules]

    def components(self, rule: int, positions: Array, chosen: slice) -> Distribution:
        scores = self.rules[rule].nodes[0, chosen]
        levels = special.ndtr(scores)
        changes = np.zeros((len(self.eta), len(scores), len(positions)))
        if math.isfinite(self.residual_df):
            changes[1] = log_ratio(self.residual_df, levels)[:, None]
        elif len(changes) > 1:
            changes[1] = self.errors[0, positions] * scores[:, None]
            changes[1] += local_scale.skewness(scores[:, None], self.log_sd_variance[positions])
        at = self.at(positions, changes + self.bias[:, None, None])
        stretch = stretches(self.df[positions], levels) ** 2
        theta = at.family.convolved(self.variance[positions] * stretch, *at.theta)
        assert theta is not None
        return at.family.distribution(theta)
