"""The kinds of estimate that core knows: coefficients alone, and a mode with its spread."""

from ogive.engines import Estimate, GaussianEstimate
from ogive.results import contrast, summary
from ogive.results.kinds import Kind
from ogive.results.prediction import Predictions

POINT = Kind(Estimate, Predictions, contrast.without_interval, summary.summarise)
MODE = Kind(GaussianEstimate, Predictions, contrast.by_delta_method, summary.summarise)
