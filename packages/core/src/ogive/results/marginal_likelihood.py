"""The marginal likelihood of a fit at the mode, as lme4 reports it."""

import math

import numpy as np

from ogive.arrays import dense
from ogive.engines import GaussianEstimate
from ogive.errors import OgiveError
from ogive.results.fitted import Fitted
from ogive.results.methods import needs_mode


def criterion(estimate: GaussianEstimate) -> str:
    return "REML" if estimate.restricted else "ML"


@needs_mode
def marginal_loglik(fit: Fitted) -> float:
    """The log-likelihood with the penalised coefficients integrated out. Under REML, so are the
    fixed effects of the first parameter, under a flat prior in the data's units. The summary says
    which it is."""
    estimate = fit.estimate_as(GaussianEstimate)
    if not estimate.smooths:
        return estimate.loglik / fit.model.family.learning_rate
    if math.isnan(estimate.marginal):
        raise OgiveError(
            "This fit has no marginal likelihood. Neither has a node of a tree, or a model that "
            "ogive 0.1.0 saved."
        )
    restricted = list(estimate.restricted)
    units = dense(fit.model.to_data_units[restricted][:, restricted])
    return float(estimate.marginal + np.linalg.slogdet(units)[1])
