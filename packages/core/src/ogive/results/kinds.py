"""What results do differently for each class of estimate."""

from collections.abc import Callable
from typing import NamedTuple

from ogive.arrays import Array
from ogive.engines import Estimate
from ogive.registry import installed
from ogive.results.prediction import Predictions
from ogive.results.summary_tables import Summary


class Kind(NamedTuple):
    estimate: type[Estimate]
    predictions: type[Predictions]
    contrast: Callable[..., Array]
    summarise: Callable[..., Summary]


def kind_of(estimate: Estimate) -> Kind:
    return installed().find("result", estimate.kind)
