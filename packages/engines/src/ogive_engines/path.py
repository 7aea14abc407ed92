"""Estimates that are one position on a path of fits, and the methods that read and cut it."""

import dataclasses
from abc import ABC, abstractmethod
from dataclasses import dataclass
from typing import ClassVar, Self

import numpy as np
import pandas as pd

from ogive.arrays import Array
from ogive.engines import Estimate
from ogive.errors import OgiveError, check_choice, check_count
from ogive.models import Model
from ogive.results import Fit, Needs


@dataclass(frozen=True, eq=False, kw_only=True)
class Path(Estimate, ABC):
    """The inherited fields describe the fit at `position`. Positions count from the simplest."""

    axis: ClassVar[str] = "position"
    """What a position is called."""
    usual_view: ClassVar[str] = "coefficients"
    """The view that the path plot draws beside the measures."""

    measures: dict[str, Array]
    """A value for each position: "loglik" and "edf" at least, and "held_out" for the
    cross-validated log-likelihood. Log-likelihoods are without the family's learning rate."""
    position: int

    @abstractmethod
    def coefficient_path(self) -> Array:
        """With shape (position, coefficient)."""

    @abstractmethod
    def moved(self, model: Model, position: int) -> Self:
        """The same path, with the fields of the fit at another position."""

    def views(self, model: Model) -> dict[str, pd.DataFrame]:
        """Further tables for `Fit.path`, each with a row for every position."""
        return {}


needs_path = Needs(
    "a path of fits", 'Fit with engine="boost", without bags, or with engine="lasso".', Path
)


@needs_path
def path(fit: Fit, view: str = "measures") -> pd.DataFrame:
    """A row for each position on the path.

    "measures" has the log-likelihood, edf and criteria, and marks the fit's own position as
    `chosen`. "coefficients" has those, in the data's units. An engine may add other views.
    """
    estimate, model = fit.estimate, fit.model
    assert isinstance(estimate, Path)
    views = estimate.views(model)
    check_choice("view of the path", view, ["measures", "coefficients", *views])
    if view == "coefficients":
        values = model.to_data_units @ estimate.coefficient_path().T
        table = pd.DataFrame(values.T, columns=model.index)
    elif view == "measures":
        table = pd.DataFrame(estimate.measures)
        table["aic"] = -2 * table["loglik"] + 2 * table["edf"]
        table["bic"] = -2 * table["loglik"] + np.log(fit.nobs) * table["edf"]
        table["chosen"] = table.index == estimate.position
    else:
        table = views[view]
    return table.rename_axis(index=estimate.axis)


@needs_path
def cut(fit: Fit, position: int) -> Fit:
    """The fit at another row of `path()`. It keeps the whole path, and needs no data."""
    estimate = fit.estimate
    assert isinstance(estimate, Path)
    check_count(f"The {estimate.axis}", position, 0)
    if position > (last := len(estimate.measures["loglik"]) - 1):
        raise OgiveError(f"The path ends at {estimate.axis} {last:,}, before {position:,}.")
    moved = estimate.moved(fit.model, int(position))
    model = fit.model.with_terms(moved.terms) if moved.terms else fit.model
    return dataclasses.replace(fit, model=model, estimate=moved)
