"""The engine contract."""

from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from ogive.engines.estimate import Estimate
from ogive.models import Posterior
from ogive.progress import Progress


@dataclass(frozen=True)
class Run:
    """What the call to `fit` passes on to its engines."""

    rng: np.random.Generator
    progress: Progress = False


class Engine(ABC):
    """Turns a posterior into an estimate. It names no family and no term.

    Its options are keyword-only arguments of its constructor.
    """

    external = False
    """Whether it runs another program, which may not be installed."""
    grows = False
    """Whether it can fit a `Growing` term."""
    integrates = False
    """Whether it integrates random effects out, as some families need."""
    out_of_core = False
    """Whether it needs only the likelihood's sums, and neither its chunks nor `posterior.rows`."""
    intervals = True
    """Whether its estimates have a spread, and so give intervals and draws."""
    keeps_rows = False
    """Whether its estimates need the training rows to predict. Their summaries must say so."""
    example: Mapping[str, Any] = {}
    """Options for tests to use, in the columns of `ogive.testing.Example`, if it needs any."""

    @property
    def name(self) -> str:
        return type(self).__name__.lower()

    @property
    def splits(self) -> bool:
        """Whether its coefficients differ by row, along a `partition`."""
        return type(self).partition is not Engine.partition

    def partition(self, unused: Sequence[str]) -> tuple[str, ...]:
        """The variables for `Model.partition`, given the columns that no formula names."""
        return ()

    @abstractmethod
    def estimate(self, posterior: Posterior, start: Estimate | None, run: Run) -> Estimate:
        """`start` is the estimate of the engine before this one in the list, if there was one."""
