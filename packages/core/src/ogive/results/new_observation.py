"""Chooses how the distribution of a new observation integrates over what a fit does not know."""

import numpy as np

from ogive.engines import GaussianEstimate
from ogive.families import Distribution
from ogive.parallel import serial_blas
from ogive.results.normal_coefficients import NormalCoefficients
from ogive.results.normal_predictors import NormalPredictors
from ogive.results.prediction import Predictions, distribution_at
from ogive.results.predictive import ComponentSource, predictive
from ogive.results.scale_mixture import ScaleMixture


def of_new_observation(predictions: Predictions, draws: int | None) -> Distribution:
    model, estimate = predictions.model, predictions.estimate
    if not isinstance(estimate, GaussianEstimate) or model.partition:
        return predictions.without_spread(draws)
    eta, known = predictions.predictors(), predictions.known()
    centre = distribution_at(model, eta, known)
    if not centre.defined.any():
        return centre
    source: ComponentSource
    with np.errstate(all="ignore"), serial_blas:
        if model.whole:
            source = NormalCoefficients(predictions, eta, known)
        elif ScaleMixture.suits(model, centre):
            source = ScaleMixture(predictions, eta, known)
        else:
            source = NormalPredictors(predictions, eta, known)
    return predictive(centre, source)
