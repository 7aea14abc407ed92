"""The fitted model, and all that users ask of it."""

from ogive.results.builtin_kinds import MODE, POINT
from ogive.results.data_values import shown
from ogive.results.family_state import all_options
from ogive.results.features import Feature
from ogive.results.finite_mixture import equal_weights, log_mean
from ogive.results.fit import Fit, load
from ogive.results.fitted import Terms
from ogive.results.kinds import Kind
from ogive.results.marginal_likelihood import criterion, marginal_loglik
from ogive.results.methods import Needs, needs_mode
from ogive.results.prediction import Predictions, distribution_at
from ogive.results.recalibrated import RecalibratedPredictions, recalibration
from ogive.results.record import Record
from ogive.results.request import Request, pieces
from ogive.results.residuals import response, zscores
from ogive.results.score_contributions import score_table
from ogive.results.scoring_rules import crps, log_score
from ogive.results.summary import (
    listed,
    notes,
    overview,
    smooth_table,
    unpenalised,
    variation_table,
)
from ogive.results.summary_tables import Summary, formatted
from ogive.results.training_rows import fitted_rows

__all__ = [
    "MODE",
    "POINT",
    "Feature",
    "Fit",
    "Kind",
    "Needs",
    "Predictions",
    "RecalibratedPredictions",
    "Record",
    "Request",
    "Summary",
    "Terms",
    "all_options",
    "criterion",
    "crps",
    "distribution_at",
    "equal_weights",
    "fitted_rows",
    "formatted",
    "listed",
    "load",
    "log_mean",
    "log_score",
    "marginal_loglik",
    "needs_mode",
    "notes",
    "overview",
    "pieces",
    "recalibration",
    "response",
    "score_table",
    "shown",
    "smooth_table",
    "unpenalised",
    "variation_table",
    "zscores",
]
