"""The kind of estimate that core knows: a mode."""

from ogive.engines import Estimate
from ogive.results import contrast, summary
from ogive.results.kinds import Kind
from ogive.results.prediction import Predictions

MODE = Kind(Estimate, Predictions, contrast.by_delta_method, summary.summarise)
