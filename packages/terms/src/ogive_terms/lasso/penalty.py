"""The penalty of the lasso and its relatives, and the quadratic penalty that stands in for it."""

import dataclasses
import functools
import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import Self

import numpy as np

from ogive.arrays import Array, Matrix
from ogive.errors import FormulaError
from ogive.linalg import Symmetric
from ogive.models import Posterior, Summand
from ogive.terms import Penalty, Profiled, within
from ogive_terms.lasso.contrasts import Contrasts
from ogive_terms.lasso.local_quadratic import SMOOTHING, Smoothed

LAWSON_STEPS = 20
LARGEST_STEP = 1.0
NEARLY_ALL = 0.9
"""A chosen λ stays below this share of that which empties the term: from beyond, no criterion could
see a way back."""
SHORTEST = 1e-7
"""In prior standard deviations. A chain may start at an exact zero."""
NODES = np.linspace(-24, 5, 60)
"""For integrals over the logarithm of a length, in units of its spread about the peak."""


@dataclass(frozen=True, eq=False, kw_only=True)
class Lasso(Penalty):
    """Takes λ Σ (alpha w r + (1 - alpha) r² / (2 unit)) off the log-likelihood, where r is the
    length of each group of `contrasts`. It covers all the columns of a dense term.

    The smoothing parameters are λ and then a precision for each group. Given those, the penalty is
    quadratic like any other: near a mode by approximation, and in a sampler as a scale mixture.
    `sp` fixes λ.
    """

    selects = True

    contrasts: Contrasts
    weights: Array
    alpha: float
    is_adaptive: bool = False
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

    @property
    def group_sizes(self) -> Array:
        return self.contrasts.sizes

    def demands(self) -> list[str]:
        adaptive = "adaptive weights, which a fusion has unless adaptive=False"
        own = ["alpha="] * (self.alpha < 1) + [adaptive] * self.is_adaptive
        return ["nominal fusion"] * self.contrasts.fuses + super().demands() + own

    def in_units(self, unit: Callable[[], float]) -> Self:
        return dataclasses.replace(self, unit=unit()) if self.alpha < 1 else self

    def stepped(self, sp: Array, steps: list[float], profiled: Callable[[], Profiled]) -> Array:
        """After a step in log λ, with the precisions under which the mode is the lasso's own."""
        (mode, covariance, information), contrasts = profiled(), self.contrasts
        root = Symmetric(covariance).robust_factor(np.zeros(0))[1]
        precision = root.covariance(slice(0, self.size), None)
        curvature, target = precision - self.matrix(sp), precision @ mode
        amount = self.sp or sp[0] * math.exp(min(max(steps[0], -LARGEST_STEP), LARGEST_STEP))
        if self.is_free:
            amount = min(amount, NEARLY_ALL * self.critical(target)) or amount
        by_length = (sp[1:] - self.ridge(sp[0])) / self.slopes(sp[0])
        signs = (contrasts @ mode) * by_length[contrasts.group]
        slopes, c = self.slopes(amount), SMOOTHING / max(information, 1e-200)
        smoothed = Smoothed(contrasts, slopes, self.ridge(amount), curvature, target, c)
        return self.tangent(amount, smoothed.lengths(smoothed.minimum(mode, signs)))

    def scaled(self, sp: Array, factor: float) -> Array:
        ridge = self.ridge(sp[0])
        return np.append(factor * sp[0], factor**2 * (sp[1:] - ridge) + factor * ridge)

    def roughness(self, coefficients: Array) -> Callable[[Array], float]:
        lengths = self.contrasts.lengths(self.contrasts @ coefficients)
        return lambda sp: 2 * self.value(sp[0], lengths)

    def draw_latent(self, sp: Array, coefficients: Array, rng: np.random.Generator) -> Array:
        """The precisions are inverse Gaussian (Park and Casella, 2008; Kyung et al., 2010)."""
        slopes, lengths = self.slopes(sp[0]), self.contrasts.lengths(self.contrasts @ coefficients)
        precisions = slopes**2 * rng.wald(1 / np.maximum(slopes * lengths, SHORTEST), 1.0)
        return np.append(sp[0], precisions + self.ridge(sp[0]))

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


def lassos_of(posterior: Posterior) -> list[tuple[Summand, Lasso]]:
    return [(s, penalty) for s, penalty in posterior.selecting if isinstance(penalty, Lasso)]


def identity(size: int) -> Array:
    """A view of one row, since a lasso may have thousands of columns."""
    return np.lib.stride_tricks.sliding_window_view(np.eye(1, 2 * size - 1, size - 1)[0], size)[
        ::-1
    ]
