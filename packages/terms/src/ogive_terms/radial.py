"""Smooths of the distance to knots: thin-plate splines and kriging.

Both are a polynomial plus a kernel expansion, cut down to the kernel's leading eigenvectors as in
Wood (2003). They differ only in the kernel.
"""

import dataclasses
import functools
from dataclasses import dataclass
from numbers import Real
from typing import Any, Self

import numpy as np
from scipy import linalg

from ogive.arrays import Array
from ogive.data import Rows, Sample
from ogive.designs import Dense, Design, Entries, Stencil
from ogive.errors import FormulaError, check_choice, check_count
from ogive.terms import FAR, check_size
from ogive_terms.bsplines import REACH, drawn_in
from ogive_terms.gaps import Ruler
from ogive_terms.kernels import MATERN, Kernel
from ogive_terms.knots import spread_knots
from ogive_terms.smooth import Smooth
from ogive_terms.variables import mean_of, root_mean_square

FEWEST_KNOTS = 150
KNOTS_PER_COEFFICIENT = 3
MOST_VARIABLES = 5
DISTANCES_AT_ONCE = 50_000


def coordinates(
    inputs: list[Array], centres: Array, scales: Array, rulers: tuple[tuple[Any, ...], ...] = ()
) -> Array:
    """With shape (row, variable): standardised, or as the rulers measure them."""
    if rulers:
        return np.column_stack([Ruler(*own)(x) for own, x in zip(rulers, inputs, strict=True)])
    return (np.column_stack(inputs) - centres) / scales


@dataclass(frozen=True, eq=False, kw_only=True)
class Radial(Smooth):
    kernel: dict[str, Any]
    centres: Array
    scales: Array
    knots: Array
    """In the kernel's `coordinates`."""
    expansion: Array
    """From the kernel at the knots to its leading eigenfunctions."""
    box: Array | None = None
    """The least and the greatest of each variable, unless it is a model of format 1."""
    levels_off: bool = False
    rulers: tuple[tuple[Any, ...], ...] = ()
    """For the kernel, if any variable has a long gap. The polynomial takes the plain values."""

    @classmethod
    def assemble(
        cls,
        sample: Sample,
        label: str,
        variables: tuple[str, ...],
        k: int | None,
        same_units: bool,
        nu: float | None = None,
        length: float | None = None,
        **common: Any,
    ) -> Self:
        """With `nu` the kernel is Matérn's, and otherwise a thin plate's."""
        check_choice(f"value of same_units in {label}", same_units, [True, False])
        if not 1 <= len(variables) <= MOST_VARIABLES:
            raise FormulaError(f"{label} must have from one to {MOST_VARIABLES} variables.")
        k = (20, 30, 100)[min(len(variables), 3) - 1] if k is None else k
        check_count(f"k of {label}", k)
        check_size(label, KNOTS_PER_COEFFICIENT * k)
        centres = np.array([mean_of(sample, variable) for variable in variables])
        scales = np.array(
            [root_mean_square(sample, *pair) for pair in zip(variables, centres, strict=True)]
        )
        if same_units:
            scales[:] = scales.mean()
        count = max(FEWEST_KNOTS, KNOTS_PER_COEFFICIENT * k)
        learnt = [] if same_units else [Ruler.learn(sample, variable) for variable in variables]
        rulers = tuple(map(tuple, learnt)) if any(own.starts.size for own in learnt) else ()
        place = functools.partial(coordinates, centres=centres, scales=scales, rulers=rulers)
        knots = spread_knots(sample, variables, place, count)
        if nu:
            kernel = Kernel.matern(nu, length and length / scales[0], knots)
        else:
            kernel = Kernel.thin_plate(len(variables))

        polynomials = kernel.polynomials(knots)
        free, allowed = polynomials.shape[1], linalg.null_space(polynomials.T)
        check_count(f"k of {label}", k, free + 1)
        values, vectors = np.linalg.eigh(allowed.T @ kernel.between(knots, knots) @ allowed)
        leading = np.argsort(-np.abs(values))[: k - free]
        leading = leading[np.abs(values[leading]) > 1e-12 * np.abs(values).max(initial=0)]
        if not len(leading):
            raise FormulaError(f"{label} has too few distinct points to smooth. Use linear terms.")
        if free + len(leading) < k:
            sample.note(f"{label} uses k={free + len(leading)}, as it has few distinct points.")
        directions = allowed @ vectors[:, leading]
        expansion = directions * np.copysign(np.sqrt(len(knots)), directions[0]) / values[leading]
        roughness = np.concatenate([np.zeros(free), len(knots) / np.abs(values[leading])])
        fields = {"centres": centres, "scales": scales, "knots": knots, "expansion": expansion}
        fields |= {"kernel": dataclasses.asdict(kernel), "rulers": rulers, **common}
        fields["box"] = np.array([sample.range(variable) for variable in variables]).T
        return cls.build(sample, label, variables, np.eye(len(roughness)), roughness, **fields)

    def amplified(self) -> Self:
        return dataclasses.replace(self, levels_off=True)

    def ranges(self) -> list[tuple[float, float]]:
        if self.box is None or not self.levels_off:
            return [(-np.inf, np.inf)] * len(self.inputs)
        return [*map(tuple, self.box.T)]

    def curves(self, inputs: list[Array], level: Array | None, multiplier: Array | None) -> Design:
        if self.levels_off:
            inputs = [
                drawn_in(x, lower, upper, *[REACH * (upper - lower)] * 2)
                for x, (lower, upper) in zip(inputs, self.ranges(), strict=True)
            ]
        kernel = Kernel(**self.kernel)
        points = coordinates(inputs, self.centres, self.scales, self.rulers)
        batches = np.array_split(points, 1 + len(points) * len(self.knots) // DISTANCES_AT_ONCE)
        eigenfunctions = [kernel.between(batch, self.knots) @ self.expansion for batch in batches]
        polynomials = kernel.polynomials(coordinates(inputs, self.centres, self.scales))
        values = np.hstack([polynomials, np.vstack(eigenfunctions)])
        if level is None:
            return Dense((self.table.T @ values.T) * (1 if multiplier is None else multiplier))
        width = values.shape[1]
        return Stencil(Entries(level * width, np.arange(width), values), self.table)

    def far_outside(self, rows: Rows) -> Array:
        points = coordinates(
            [rows.numbers(x) for x in self.inputs], self.centres, self.scales, self.rulers
        )
        margin = FAR * np.ptp(self.knots, axis=0)
        lower, upper = self.knots.min(axis=0) - margin, self.knots.max(axis=0) + margin
        return ((points < lower) | (points > upper)).any(axis=1)


@dataclass(frozen=True, eq=False, kw_only=True)
class ThinPlate(Radial):
    """`tp(x, z)`, which `s(x, z)` also gives: equally smooth in every direction."""

    example = "tp(x, v)"

    @classmethod
    def learn(
        cls,
        sample: Sample,
        label: str,
        *variables: str,
        k: int | None = None,
        by: str | None = None,
        bs: str = "tp",
        same_units: bool = False,
        shrink: bool = False,
        sp: Any = None,
        df: float | None = None,
    ) -> Self:
        check_choice(f"basis of {label}", bs, ["tp"])
        return cls.assemble(
            sample, label, variables, k, same_units, by=by, shrink=shrink, sp=sp, df=df
        )


@dataclass(frozen=True, eq=False, kw_only=True)
class Kriging(Radial):
    """`gp(x, z)`: a Gaussian process with a Matérn covariance, around a plane."""

    example = "gp(x, v)"

    @classmethod
    def learn(
        cls,
        sample: Sample,
        label: str,
        *variables: str,
        k: int | None = None,
        by: str | None = None,
        bs: str = "gp",
        nu: float = 1.5,
        length: float | None = None,
        same_units: bool = False,
        shrink: bool = False,
        sp: Any = None,
        df: float | None = None,
    ) -> Self:
        check_choice(f"basis of {label}", bs, ["gp"])
        check_choice(f"nu of {label}", nu, MATERN)
        if length is not None and not (isinstance(length, Real) and 0 < length < np.inf):
            raise FormulaError(f"length of {label} must be a positive distance, not {length!r}.")
        same_units = same_units or length is not None
        return cls.assemble(
            sample, label, variables, k, same_units, nu, length, by=by, shrink=shrink, sp=sp, df=df
        )
