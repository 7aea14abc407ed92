"""Data with its weights, from which rows can be taken and fitted."""

import dataclasses
import warnings
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
import pandas as pd

from ogive import api
from ogive.arrays import Array
from ogive.data import Labels, Table, aligned
from ogive.errors import ConvergenceWarning
from ogive.families import Family
from ogive.models import UNNAMED_PRECISION, Frame
from ogive.results import Fit


@dataclass(frozen=True, eq=False)
class Cases:
    data: pd.DataFrame
    weights: str | Array | None
    precision: str | None
    context: Mapping[str, Any] | None

    @classmethod
    def read(
        cls, data: Any, weights: Any, precision: Any, context: Mapping[str, Any] | None
    ) -> Self:
        table = Table(data)
        data = table.frame()
        if not isinstance(weights, str | None):
            weights = aligned(weights, table.index, "weights").to_numpy()
        if not isinstance(precision, str | None):
            # As a column, it goes with the rows that are held out.
            values = aligned(precision, table.index, "precision").to_numpy()
            data, precision = data.assign(**{UNNAMED_PRECISION: values}), UNNAMED_PRECISION
        return cls(data, weights, precision, context)

    def numbered(self) -> Self:
        """The same cases, labelled by their positions."""
        return dataclasses.replace(self, data=self.data.reset_index(drop=True))

    def take(self, positions: Array) -> Self:
        weights = self.weights[positions] if isinstance(self.weights, np.ndarray) else self.weights
        data = self.data.iloc[positions].copy(deep=False)
        # Without a row of units, nothing would show why a column of numbers is text.
        for place, (_, column) in enumerate(self.data.items()):
            text = len(data) < len(column) and pd.api.types.infer_dtype(column) == "string"
            if text and (numbers := Labels.of(column, False)[positions].under_units()) is not None:
                data.isetitem(place, numbers)
        return dataclasses.replace(self, data=data, weights=weights)

    def frequencies(self) -> Array:
        weights = self.data[self.weights] if isinstance(self.weights, str) else self.weights
        return np.ones(len(self.data)) if weights is None else np.asarray(weights, dtype=float)

    def options(self) -> dict[str, Any]:
        return {"weights": self.weights, "precision": self.precision, "context": self.context}

    def frame(self, formulas: str | Sequence[str], family: Family) -> Frame:
        return api.frame(formulas, self.data, family, **self.options())

    def fit(self, formulas: str | Sequence[str], family: Family, **options: Any) -> Fit:
        """Quietly: the caller looks at `converged`."""
        with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
            return api.fit(formulas, self.data, family, progress=False, **self.options() | options)
