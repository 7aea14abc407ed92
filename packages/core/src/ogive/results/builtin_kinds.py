"""The two kinds of estimate that core knows: a mode, and draws."""

from ogive.engines import Estimate
from ogive.results import contrast, sampled_summary, summary
from ogive.results.kinds import Kind
from ogive.results.prediction import Predictions
from ogive.results.sampled_prediction import SampledPredictions
from ogive.sampling import Sampled

MODE = Kind(Estimate, Predictions, contrast.by_delta_method, summary.summarise)
SAMPLED = Kind(Sampled, SampledPredictions, contrast.by_draws, sampled_summary.summarise)
