"""What results do differently for a mode and for a sampler's draws."""

from collections.abc import Callable
from typing import NamedTuple

from ogive.arrays import Array
from ogive.engines import Estimate
from ogive.results import contrast, sampled_summary, summary
from ogive.results.prediction import Predictions
from ogive.results.sampled_prediction import SampledPredictions
from ogive.sampling import Sampled


class Kind(NamedTuple):
    predictions: type[Predictions]
    contrast: Callable[..., Array]
    summarise: Callable[..., summary.Summary]


MODE = Kind(Predictions, contrast.by_delta_method, summary.summarise)
SAMPLED = Kind(SampledPredictions, contrast.by_draws, sampled_summary.summarise)


def kind_of(estimate: Estimate) -> Kind:
    return SAMPLED if isinstance(estimate, Sampled) else MODE
