"""Whole terms that are updated together, with their penalties and constraints."""

import functools
from dataclasses import dataclass, field

import numpy as np

from ogive.arrays import Array, Matrix
from ogive.linalg import Symmetric
from ogive.models.chunk import Columns, positions
from ogive.terms import Penalty

LEAST_INFORMATION = 1e-12
"""Per row. It keeps a parameter finite whose best value is a limit, such as a t's infinite df."""


@dataclass(frozen=True, eq=False)
class Prior:
    """A penalty as it stands in a block."""

    number: int
    parameter: str
    penalty: Penalty
    columns: slice
    sp: slice
    """Its place in the vector of smoothing parameters."""


@dataclass(frozen=True, eq=False)
class Block:
    terms: Columns
    free: Array
    """Which of the terms' coefficients are not aliased. The fields below cover only those."""
    index: Array
    """Their positions among all coefficients."""
    priors: tuple[Prior, ...]
    mean_squares: tuple[tuple[slice, Matrix], ...]
    """For each piece of a unit-free predictor: its b, and M with b'Mb its mean square."""
    equalities: Array
    """On the sparse coefficients."""
    inequalities: Array
    nobs: float
    last_penalties: dict[bytes, list[tuple[slice, Matrix]]] = field(default_factory=dict)

    @property
    def dense_size(self) -> int:
        """How many coefficients, from the first, are those of dense terms."""
        return len(self.index) - self.equalities.shape[1]

    @property
    def unpenalised(self) -> int:
        """The degrees of freedom that no penalty can take."""
        ranks = sum(prior.penalty.rank for prior in self.priors)
        return len(self.index) - len(self.equalities) - ranks

    def restrict(self, curvature: Symmetric) -> Symmetric:
        return curvature if len(self.index) == len(self.free) else curvature.only(self.free)

    def penalties(self, sp: Array) -> list[tuple[slice, Matrix]]:
        """The diagonal blocks of the penalty matrix S."""
        penalties = self.last_penalties.get(key := sp[self.sp_index].tobytes())
        if penalties is None:
            penalties = [(p.columns, p.penalty.matrix(sp[p.sp])) for p in self.priors]
            self.last_penalties.clear()
            self.last_penalties[key] = penalties
        return penalties

    @functools.cached_property
    def sp_index(self) -> Array:
        return positions(range(prior.sp.start, prior.sp.stop) for prior in self.priors)

    @functools.cached_property
    def least_ridge(self) -> list[tuple[slice, Matrix]]:
        return [(part, LEAST_INFORMATION * self.nobs * m) for part, m in self.mean_squares]

    def penalty_gradient(self, coefficients: Array, sp: Array) -> Array:
        """Sb: the penalties' gradient at the block's coefficients."""
        gradient = np.zeros(len(coefficients))
        for part, matrix in self.penalties(sp):
            gradient[part] = matrix.dot(coefficients[part])
        return gradient

    def moves(self, step: Array) -> list[float]:
        """The root mean square by which a step changes each piece of `mean_squares`."""
        return [abs(step[part] @ metric @ step[part]) ** 0.5 for part, metric in self.mean_squares]

    def allows(self, coefficients: Array) -> bool:
        if not self.inequalities.size:
            return True
        rounding = 1e-9 * np.abs(self.inequalities) @ np.abs(coefficients)
        return bool((self.inequalities @ coefficients >= -rounding.max()).all())
