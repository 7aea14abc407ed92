"""The penalty of the lasso and its relatives, and the quadratic penalty that stands in for it."""

import functools
import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import Self

import numpy as np

from ogive.arrays import Array, Matrix
from ogive.errors import FormulaError
from ogive.terms.penalty import Penalty, within

LAWSON_STEPS = 20
NODES = np.linspace(-24, 5, 60)
"""For integrals over the logarithm of a length, in units of its spread about the peak."""


@dataclass(frozen=True, eq=False)
class Contrasts:
    """The matrix D whose rows each take one coefficient from another, with its rows in groups."""

    size: int
    pairs: Array
    """With shape (2, rows). The position `size` stands for zero."""
    sizes: Array
    """How many consecutive rows form each group. Only plain coefficients share one."""

    @functools.cached_property
    def group(self) -> Array:
        return np.repeat(np.arange(len(self.sizes)), self.sizes)

    @functools.cached_property
    def fuses(self) -> bool:
        return bool((self.pairs[1] < self.size).any())

    def __matmul__(self, coefficients: Array) -> Array:
        first, second = np.append(coefficients, 0.0)[self.pairs]
        return first - second

    def gather(self, values: Array) -> Array:
        """D'v."""
        first, second = (np.bincount(side, values, self.size + 1) for side in self.pairs)
        return (first - second)[:-1]

    def gram(self, weights: Array) -> Array:
        """D'WD, with a weight for each row."""
        (first, second), total = self.pairs, np.zeros((self.size, self.size))
        total.flat[:: self.size + 1] = np.bincount(
            self.pairs.ravel(), np.tile(weights, 2), self.size + 1
        )[:-1]
        linked = second < self.size
        total[first[linked], second[linked]] = -weights[linked]
        total[second[linked], first[linked]] = -weights[linked]
        return total

    def lengths(self, values: Array) -> Array:
        """The Euclidean length of each group of values, one for each row."""
        return np.sqrt(np.bincount(self.group, values * values))


@dataclass(frozen=True, eq=False, kw_only=True)
class Lasso(Penalty):
    """Takes λ Σ (alpha w r + (1 - alpha) r² / (2 unit)) off the log-likelihood, where r is the
    length of each group of `contrasts`. It covers all the columns of a dense term.

    The smoothing parameters are λ and then a precision for each group. Given those, the penalty is
    quadratic like any other: near a mode by approximation, and in a sampler as a scale mixture.
    `sp` fixes λ.
    """

    contrasts: Contrasts
    weights: Array
    alpha: float
    unit: float = 1.0
    """Of the predictor. The posterior sets it, so that the response's units do not matter."""

    @classmethod
    def of(
        cls,
        label: str,
        size: int,
        *,
        groups: Array | None = None,
        pairs: Array | None = None,
        weights: Array | float = 1.0,
        alpha: float = 1.0,
        sp: float | None = None,
        df: float | None = None,
    ) -> Self:
        """On each coefficient; or on runs of them with the sizes `groups`; or on the differences
        of all `pairs` within runs of them, and of each to zero."""
        if not within(alpha, 1e-6, 1):
            raise FormulaError(f"alpha of {label} must be above 0 and at most 1, not {alpha!r}.")
        if not (sp is None or within(sp, 1e-300, 1e300)):
            raise FormulaError(f"sp of {label} must be one number above zero, not {sp!r}.")
        if df == size:
            raise FormulaError(f"df={df} leaves {label} no penalty. Use plain linear terms.")
        rows = np.array([np.arange(size), np.full(size, size)]) if pairs is None else pairs
        sizes = np.ones(rows.shape[1], dtype=int) if groups is None else np.array(groups)
        contrasts = Contrasts(size, rows, sizes)
        return cls(
            label,
            slice(0, size),
            (identity(size) if pairs is None else contrasts.gram(np.ones(len(sizes))),),
            size,
            sp,
            df,
            contrasts=contrasts,
            weights=weights * np.ones(len(sizes)),
            alpha=float(alpha),
        )

    @property
    def count(self) -> int:
        return 1 + len(self.weights)

    @property
    def reported(self) -> int:
        return 1

    @property
    def is_chosen(self) -> bool:
        """No: the marginal likelihood would let a few large coefficients set λ."""
        return False

    @functools.cached_property
    def fixed_sp(self) -> None:
        """Even at a fixed λ, the precisions follow the coefficients."""

    def slopes(self, amount: float) -> Array:
        """What a unit of each group's length costs at λ = `amount`."""
        return amount * self.alpha * self.weights

    def ridge(self, amount: float) -> float:
        return amount * (1 - self.alpha) / self.unit

    def value(self, amount: float, lengths: Array) -> float:
        return float(lengths @ (self.slopes(amount) + self.ridge(amount) / 2 * lengths))

    def critical(self, gradient: Array) -> float:
        """The least λ that holds all coefficients at zero against the likelihood's `gradient`.

        With more contrasts than coefficients it is a close upper bound, by Lawson's algorithm.
        """
        contrasts, slopes, forces = self.contrasts, self.slopes(1.0), gradient
        ease = slopes**2
        for _ in range(LAWSON_STEPS if contrasts.fuses and gradient.any() else 0):
            forces = ease * (contrasts @ np.linalg.solve(contrasts.gram(ease), gradient))
            load = np.abs(forces) / slopes
            ease = ease / (load / load.max() + 0.3)
            ease = np.minimum(ease / ease.min(), 1e10)
        return float((contrasts.lengths(forces) / slopes).max())

    def tangent(self, amount: float, lengths: Array) -> Array:
        """The smoothing parameters of the quadratic penalty that touches this one at `lengths`."""
        return np.append(amount, self.slopes(amount) / lengths + self.ridge(amount))

    def for_spread(self, sp: Array) -> Array:
        """No stiffer than the prior's variance: at a zero, the tangent would claim certainty."""
        stiffest = self.slopes(sp[0]) ** 2 / (self.contrasts.sizes + 1) + self.ridge(sp[0])
        return np.append(sp[0], np.minimum(sp[1:], stiffest))

    def matrix(self, sp: Array) -> Matrix:
        return self.contrasts.gram(sp[1:][self.contrasts.group])

    def balanced(self, information: float) -> Array:
        precision = information / self.matrices[0].trace()
        amount = self.sp or math.sqrt(precision) / np.median(self.weights)
        return np.append(amount, np.full(len(self.weights), precision))

    @property
    def margins(self) -> tuple[Matrix, ...]:
        """The inverse of the covariance of the coefficients under the lasso's prior at λ = 1."""
        precisions = self.weights**2 / (self.contrasts.sizes + 1)
        return (self.contrasts.gram(precisions[self.contrasts.group]),)

    def log_prior(self, sp: Array, spreads: Array, density: Callable[[float], float]) -> float:
        return density(spreads[0] / sp[0])

    def log_determinant(self, sp: Array) -> float:
        """Minus twice the log of the integral of exp(-penalty), up to a constant. With both a
        ridge and more contrasts than coefficients, it is an approximation."""
        if self.alpha == 1:
            return 2 * self.rank * math.log(sp[0])
        sizes, slopes, ridge = self.contrasts.sizes, self.slopes(sp[0]), self.ridge(sp[0])
        peaks = 2 * sizes / (slopes + np.sqrt(slopes**2 + 4 * ridge * sizes))
        lengths = peaks * np.exp(NODES[:, None] / np.sqrt(sizes))
        heights = sizes * np.log(lengths) - lengths * (slopes + ridge / 2 * lengths)
        top = heights.max(axis=0)
        logs = top + np.log(np.exp(heights - top).sum(axis=0))
        return float(-2 * self.rank / sizes.sum() * logs.sum())


def identity(size: int) -> Array:
    """A view of one row, since a lasso may have thousands of columns."""
    return np.lib.stride_tricks.sliding_window_view(np.eye(1, 2 * size - 1, size - 1)[0], size)[
        ::-1
    ]
