"""The marginal likelihood of a fit at the mode, as lme4 reports it."""

import math

import numpy as np

from ogive.arrays import dense
from ogive.engines import Estimate
from ogive.errors import OgiveError
from ogive.results.fitted import Fitted


def criterion(estimate: Estimate) -> str:
    return "REML" if estimate.restricted else "ML"


def marginal_loglik(fit: Fitted, asked: str) -> float:
    """V, with the flat prior of REML on the coefficients in the data's units."""
    estimate = fit.at_mode(asked)
    if not estimate.smooths:
        return estimate.loglik / fit.model.family.learning_rate
    if math.isnan(estimate.marginal):
        raise OgiveError(
            f"{asked} needs the marginal likelihood, and this fit has none. Neither has a node "
            "of a tree, or a model that ogive 0.1.0 saved."
        )
    restricted = list(estimate.restricted)
    units = dense(fit.model.to_data_units[restricted][:, restricted])
    return float(estimate.marginal + np.linalg.slogdet(units)[1])
