"""What the sources of a predictive distribution share that place components around a mode."""

import contextlib

import numpy as np

from ogive.arrays import Array
from ogive.engines import GaussianEstimate
from ogive.errors import OgiveError
from ogive.families import Distribution
from ogive.results.prediction import Predictions, distribution_at

WIDEST = 1.5
"""The largest standard error that counts on a log or logit scale. The likelihood's curvature
changes about e-fold with each unit there, so a larger one only says that one side is flat. Taken as
normal, it would multiply the mean of a level without events by exp(se² / 2)."""


class AroundMode:
    description = "predictive distribution of shape {shape}"
    overhead = 0
    rule_of: Array
    weights: list[Array]

    def __init__(self, predictions: Predictions, eta: Array, known: list[Array]) -> None:
        """`eta` holds the predictors at the mode, with shape (predictor, row)."""
        self.model, self.eta, self.known = predictions.model, eta, known
        assert isinstance(predictions.estimate, GaussianEstimate)
        self.estimate, self.inflation = predictions.estimate, predictions.estimate.inflation
        self.widest = np.array([[WIDEST if k.unit_free else np.inf] for k in predictions.links])

    def at(self, positions: Array, changes: Array | None = None) -> Distribution:
        """With the predictors moved by `changes`, of shape (predictor, component, row)."""
        eta, known = self.eta[:, positions], [values[positions] for values in self.known]
        if changes is None:
            return distribution_at(self.model, eta, known)
        moved, family = eta[:, None] + changes, self.model.family
        # Another link than the default can carry a parameter out of its range.
        for k, default in {} if self.model.whole else family.relinked().items():
            theta = family.links[self.model.outputs[k]].parameter(moved[k])
            moved[k] = np.where(np.isfinite(default.predictor(theta)), moved[k], eta[k])
        return distribution_at(self.model, moved, known)

    def inflated(self, at: Distribution) -> Distribution:
        """With the variance that the scale's estimate lacks, as n / (n - p) gives it in `lm`."""
        family, count = at.family, len(at.family.parameters)
        if self.inflation != 1:
            with contextlib.suppress(OgiveError):  # the family does not say what its scale is
                own = family.with_precision(np.array(1 / self.inflation), *at.theta[:count])
                return family.distribution([*own, *at.theta[count:]])
        return at


def tempered(at: Distribution, centre: Distribution) -> Distribution:
    return at.family.distribution(at.family.tempered(centre.theta, *at.theta))
