"""What the estimates of trees and forests have in common."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from ogive.arrays import Array
from ogive.data import Rows
from ogive.engines import Estimate
from ogive.errors import OgiveError
from ogive.results import Fit, Request
from ogive_transformation.trees.covariates import Covariate, read_values
from ogive_transformation.trees.space import Space
from ogive_transformation.trees.structure import Trees


@dataclass(frozen=True, eq=False, kw_only=True)
class LocalEstimate(Estimate):
    """`coefficients` are those of the fit to all rows; `at` gives each row's own."""

    covariates: tuple[Covariate, ...]
    space: Space
    trees: Trees
    u: Array
    """The coordinates of each node's fit."""

    def __post_init__(self) -> None:
        # A saved file gives named tuples back as plain ones.
        covariates = tuple(Covariate(*covariate) for covariate in self.covariates)
        vars(self).update(covariates=covariates, space=Space(*self.space), trees=Trees(*self.trees))

    def leaves(self, rows: Rows) -> Array:
        return self.trees.leaves(read_values(self.covariates, rows, np.unique(self.trees.variable)))


def asked_rows(fit: Fit, data: Any) -> Request:
    """With the partition variables alone, so no row is incomplete."""
    if data is not None:
        return Request.read(fit.model.only([]), data)
    if fit.training is None:
        raise OgiveError("This needs the training rows, which a loaded model does not hold.")
    return fit.training
