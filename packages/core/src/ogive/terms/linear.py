"""The intercept, numbers, factors and their interactions."""

import dataclasses
import functools
from dataclasses import dataclass, field
from typing import Self

import numpy as np
from scipy import sparse

from ogive.arrays import Array, Matrix
from ogive.data import Rows, Sample
from ogive.designs import Dense, Design, Indexed
from ogive.formulas import as_call
from ogive.terms.term import Term, is_far

INTERCEPT = "Intercept"
LARGEST_DENSE_TABLE = 10_000


@dataclass(frozen=True, eq=False, kw_only=True)
class Linear(Term):
    """Each column is a column of `coding`, at the row's cell, times one column of each number.

    Numbers are standardised for fitting, so that their units and origin cost no precision.
    """

    names: tuple[str, ...]
    levels: dict[str, tuple[str, ...]]
    """The levels of each factor. Cells run through their combinations, the last factor fastest."""
    coding: Matrix
    centres: dict[str, Array]
    scales: dict[str, Array]
    means: Array | float = 0.0
    units: dict[str, Matrix] = field(default_factory=dict)
    is_amplified: bool = False
    """Whether a link or an exponential stands between it and the response."""
    limits: dict[str, Array] = field(default_factory=dict)
    """Where the line stops, far beyond the data: two rows, with a value for each column."""

    @property
    def size(self) -> int:
        return len(self.names)

    def coefficient_names(self) -> list[str]:
        return list(self.names)

    @functools.cached_property
    def table(self) -> Matrix:
        table = sparse.kron(self.coding, sparse.eye_array(self.size // self.coding.shape[1]), "csr")
        small = table.shape[0] * table.shape[1] <= LARGEST_DENSE_TABLE
        return table.toarray() if small else sparse.csr_array(table)

    def design(self, rows: Rows) -> Design:
        values = np.ones((1, rows.count))
        for variable, centre in self.centres.items():
            own = rows.matrix(variable)
            if variable in self.limits:
                own = own.clip(*self.limits[variable][:, :, None])
            standard = (own - centre[:, None]) / self.scales[variable][:, None]
            values = (values[:, None] * standard).reshape(len(values) * len(centre), rows.count)
        if not self.levels:
            return Dense(values)
        return Indexed(self.cells(rows), self.table, values if self.centres else None)

    def amplified(self) -> Self:
        return dataclasses.replace(self, is_amplified=True)

    def doubt(self, rows: Rows, coefficients: Array) -> Array | None:
        """How far the line would have gone on past its `limits`."""
        pairs = ((rows.matrix(variable).T, ends) for variable, ends in self.limits.items())
        if not any(((x < lower) | (x > upper)).any() for x, (lower, upper) in pairs):
            return None
        doubt = np.zeros(rows.count)
        dataclasses.replace(self, limits={}).design(rows).add_to(doubt, coefficients)
        self.design(rows).add_to(doubt, -coefficients)
        return doubt

    def cells(self, rows: Rows) -> Array:
        cell = np.zeros(rows.count, dtype=np.int32)
        for variable, levels in self.levels.items():
            cell = cell * len(levels) + rows.codes(variable, levels)
        return cell

    def mean_row(self, sample: Sample) -> Array:
        return super().mean_row(sample) if self.variables else np.ones(1)

    def axes(self) -> dict[str, float | None]:
        """A basis such as poly(x, 3) is drawn against its x."""
        calls = {v: as_call(v) for v, centre in self.centres.items() if len(centre) > 1}
        return {call.arguments[0] if (call := calls.get(v)) else v: None for v in self.variables}

    def far_outside(self, rows: Rows) -> Array | None:
        """Beyond the outer knots of a basis such as bs(x). A straight line is what the formula
        asked for, so it counts only if amplified, and a whole range away."""
        far = []
        for variable, centre in self.centres.items():
            state = rows.scope.states.get(variable, {})
            if "knots" in state and not state.get("cyclic") and (call := as_call(variable)):
                lower, upper = state["lower_bound"], state["upper_bound"]
                far.append(is_far(rows.numbers(call.arguments[0]), lower, upper))
            elif self.is_amplified and len(centre) == 1 and variable in rows.scope.profiles:
                profile = rows.scope.profiles[variable]
                far.append(is_far(rows.numbers(variable), profile.lower, profile.upper, 1))
        return np.any(far, axis=0) if far else None

    def level(self) -> Array | None:
        return np.ones(1) if self.label == INTERCEPT else None

    def column_means(self) -> Array | float:
        return self.means

    def in_data_units(self) -> Self:
        return dataclasses.replace(
            self,
            centres={variable: 0 * centre for variable, centre in self.centres.items()},
            scales={variable: scale**0 for variable, scale in self.scales.items()},
            units={},
        )

    def to_data_units(self) -> dict[str, Matrix]:
        return self.units
