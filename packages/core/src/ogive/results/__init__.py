"""The fitted model, and all that users ask of it."""

from ogive.results.builtin_kinds import MODE, SAMPLED
from ogive.results.data_values import shown
from ogive.results.family_state import all_options
from ogive.results.features import Feature
from ogive.results.fit import Fit, load
from ogive.results.information_criteria import Criterion
from ogive.results.kinds import Kind
from ogive.results.marginal_likelihood import criterion, marginal_loglik
from ogive.results.prediction import Predictions
from ogive.results.recalibrated import RecalibratedPredictions, recalibration
from ogive.results.record import Record
from ogive.results.request import Request
from ogive.results.residuals import response, zscores
from ogive.results.score_contributions import score_table
from ogive.results.scoring_rules import crps, log_score
from ogive.results.summary import notes, overview, unpenalised
from ogive.results.summary_tables import Summary, formatted
from ogive.results.training_rows import fitted_rows

__all__ = [
    "MODE",
    "SAMPLED",
    "Criterion",
    "Feature",
    "Fit",
    "Kind",
    "Predictions",
    "RecalibratedPredictions",
    "Record",
    "Request",
    "Summary",
    "all_options",
    "criterion",
    "crps",
    "fitted_rows",
    "formatted",
    "load",
    "log_score",
    "marginal_loglik",
    "notes",
    "overview",
    "recalibration",
    "response",
    "score_table",
    "shown",
    "unpenalised",
    "zscores",
]
