"""What the checks of one part share, and how they fail."""

import functools
import warnings
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from ogive import api
from ogive.arrays import Array
from ogive.errors import ConvergenceWarning
from ogive.families import Distribution, Family
from ogive.models import Frame
from ogive.results import Fit
from ogive.testing.examples import NEIGHBORS, Example

DRAWS = 4000
STANDARD_ERRORS = 5
"""How far a Monte Carlo mean may lie from its expectation."""


@dataclass(frozen=True)
class Trial:
    example: Example
    formula: str

    @classmethod
    def of(cls, example: Example) -> Self:
        return cls(example, example.formula)

    @classmethod
    def of_family(cls, family: str | Family) -> Self:
        """The formula holds the truth exactly, and needs no plugin's term."""
        example = Example(family)
        return cls(example, f"{example.left} ~ z + g + sin(3 * x)")

    @functools.cached_property
    def data(self) -> pd.DataFrame:
        return self.example.data()

    @property
    def y(self) -> Array:
        return self.data[self.example.columns].to_numpy().squeeze()

    @functools.cached_property
    def truth(self) -> Distribution:
        return self.example.truth(self.data)

    @functools.cached_property
    def draws(self) -> Array:
        """Random responses for the first row."""
        return self.truth[:1].rvs(DRAWS, self.example.seed)

    @functools.cached_property
    def frame(self) -> Frame:
        context = {"neighbors": NEIGHBORS}
        return api.frame(self.formula, self.data, self.example.family, context=context)

    @functools.cached_property
    def fit(self) -> Fit:
        return self.fit_to(self.data)

    def fit_to(self, data: pd.DataFrame, **options: Any) -> Fit:
        with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
            return self.example.fit(data, self.formula, progress=False, **options)


def require(holds: Any, fault: str) -> None:
    if not holds:
        raise AssertionError(fault)


def require_close(found: ArrayLike, expected: ArrayLike, tolerance: ArrayLike, fault: str) -> None:
    """The tolerance is absolute. NaN is close to nothing."""
    found, expected, tolerance = np.broadcast_arrays(found, expected, tolerance)
    excess = np.where(found == expected, 0, np.abs(found - expected) - tolerance)
    if not (excess <= 0).all():
        worst = excess.argmax()
        raise AssertionError(
            f"{fault}: found {found.flat[worst]:.8g}, expected {expected.flat[worst]:.8g}."
        )


def require_mean(values: Array, expected: float, fault: str, slack: float = 0.0) -> None:
    """`expected` is what the family claims for the mean of these random values."""
    error = values.std() / np.sqrt(values.size)
    require_close(expected, values.mean(), STANDARD_ERRORS * error + slack, fault)
