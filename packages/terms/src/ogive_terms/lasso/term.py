"""Linear effects under a lasso: plain, group, fused, adaptive and elastic net."""

import dataclasses
import itertools
from collections.abc import Callable
from dataclasses import dataclass
from numbers import Real
from typing import Any, Self

import numpy as np
from scipy import sparse

from ogive.arrays import Array, Matrix, dense
from ogive.data import Rows, Sample
from ogive.designs import Dense, Design, Indexed
from ogive.errors import FormulaError, check_choice
from ogive.formulas import Call, as_call, label_of
from ogive.terms import INTERCEPT, Penalty, Term, check_size
from ogive_terms.lasso.adaptive import with_adaptive_weights
from ogive_terms.lasso.coding import FUSIONS, code
from ogive_terms.lasso.penalty import Lasso
from ogive_terms.variables import summands

MOST_VARIABLES_IN_LABEL = 6
FUSING_POWER = 2
LEAST_PILOT = 1e-8
"""In units of the predictor. It keeps adaptive weights finite."""


@dataclass(frozen=True, eq=False, kw_only=True)
class LassoTerm(Term):
    """`lasso(x, z, g)`. The design is (raw - `centres`) @ `transform`, where the raw columns are
    the numbers and an indicator for each level but the first."""

    example = "lasso(x, v)"
    variable_options = ()
    named = True

    names: tuple[str, ...]
    levels: dict[str, tuple[str, ...]]
    centres: Array
    transform: Matrix
    groups: Array
    pairs: Array | None
    weights: Array
    alpha: float
    sp: float | None
    df: float | None
    adaptive: float
    """The power of the first fit's sizes that divides the weights; zero for no such fit."""
    pilot: Array | float | None = 1.0
    """The size of each group in a first fit; None for that fit itself, which is a ridge."""

    @classmethod
    def variables_in(cls, call: Call) -> list[str]:
        return summands(call.arguments)

    @classmethod
    def learn(
        cls,
        sample: Sample,
        label: str,
        *given: str,
        group: bool = True,
        fuse: str | None = None,
        adaptive: float | None = None,
        alpha: float = 1.0,
        sp: float | None = None,
        df: float | None = None,
    ) -> Self:
        variables = summands(given)
        label = shortened(label, variables)
        check_choice(f"fuse of {label}", fuse, [None, *FUSIONS])
        check_choice(f"group of {label}", group, [True, False])
        if adaptive is None:
            # Without it, a penalty that fuses equal levels shrinks real differences too much.
            adaptive = FUSING_POWER * bool(fuse)
        if not (isinstance(adaptive, Real) and 0 <= adaptive <= 4):
            raise FormulaError(
                f"adaptive of {label} is True, or a power up to 4, not {adaptive!r}."
            )
        check_size(label, len(variables))
        coded = [code(sample, label, variable, group, fuse) for variable in variables]
        names = tuple(name for coding in coded for name in coding.names)
        if not names:
            raise FormulaError(f"{label} has no column to fit. List some, as in lasso(x, z, g).")
        check_size(label, len(names))
        firsts = itertools.accumulate((len(coding.names) for coding in coded), initial=0)
        pairs = [
            np.where(coding.pairs < 0, len(names), coding.pairs + first)
            for coding, first in zip(coded, firsts, strict=False)
            if coding.pairs is not None
        ]
        return cls(
            label=label,
            variables=tuple(variables),
            names=names,
            levels={v: c.levels for v, c in zip(variables, coded, strict=True) if c.levels},
            centres=np.concatenate([coding.centres for coding in coded]),
            transform=sparse.block_diag([sparse.csr_array(c.transform) for c in coded], "csr"),
            groups=np.concatenate([coding.groups for coding in coded]),
            pairs=np.hstack(pairs) if pairs else None,
            weights=np.concatenate([coding.weights for coding in coded]),
            alpha=alpha,
            sp=sp,
            df=df,
            adaptive=float(adaptive),
        )

    @property
    def size(self) -> int:
        return len(self.names)

    def coefficient_names(self) -> list[str]:
        return list(self.names)

    def raw(self, rows: Rows, variable: str) -> Array:
        if variable not in self.levels:
            return rows.matrix(variable)
        levels = self.levels[variable]
        return np.arange(1, len(levels))[:, None] == rows.codes(variable, levels)

    def design(self, rows: Rows) -> Design:
        if len(self.variables) == len(self.levels) == 1:
            table = (np.eye(self.size + 1)[:, 1:] - self.centres) @ dense(self.transform)
            return Indexed(rows.codes(self.variables[0], self.levels[self.variables[0]]), table)
        columns = np.vstack([self.raw(rows, variable) for variable in self.variables], dtype=float)
        columns -= self.centres[:, None]
        return Dense(self.transform.T @ columns)

    def lasso(self, weights: Array) -> Lasso:
        return Lasso.of(
            self.label,
            self.size,
            groups=self.groups,
            pairs=self.pairs,
            weights=weights,
            alpha=self.alpha,
            sp=self.sp,
            df=self.df,
        )

    def penalties(self) -> list[Penalty]:
        if self.pilot is not None:
            adapted = self.lasso(self.weights / self.pilot**self.adaptive)
            return [dataclasses.replace(adapted, is_adaptive=self.adaptive > 0)]
        lasso = self.lasso(self.weights)
        return [Penalty(self.label, lasso.columns, lasso.margins, self.size)]

    def first_fit(self) -> Callable[..., Any] | None:
        return with_adaptive_weights if self.adaptive > 0 else None

    def unadapted(self) -> Self:
        return dataclasses.replace(self, pilot=None)

    def adapted(self, coefficients: Array) -> Self:
        """Given its coefficients in the first fit, in units of the predictor."""
        contrasts = self.lasso(self.weights).contrasts
        lengths = contrasts.lengths(contrasts @ coefficients)
        return dataclasses.replace(self, pilot=np.maximum(lengths, LEAST_PILOT))

    def axes(self) -> dict[str, float | None]:
        return (
            super().axes() if self.size == 1 or len(self.variables) == len(self.levels) == 1 else {}
        )

    def beside(self, sample: Sample, terms: list[Term]) -> Self:
        for other in (term for term in terms if term is not self):
            if shared := set(self.names) & set(other.coefficient_names()):
                raise FormulaError(
                    f"Both {other.label} and {self.label} have a coefficient for {min(shared)}. "
                    "Keep it in one of them."
                )
        if any(term.label == INTERCEPT for term in terms):
            return self
        return dataclasses.replace(self, centres=0 * self.centres)

    def in_data_units(self) -> Self:
        identity = sparse.eye_array(self.size, format="csr")
        return dataclasses.replace(self, centres=0 * self.centres, transform=identity)

    def to_data_units(self) -> dict[str, Matrix]:
        level = {INTERCEPT: -(self.centres @ self.transform)[None]} if self.centres.any() else {}
        return {self.label: self.transform} | level


def shortened(label: str, variables: list[str]) -> str:
    call = as_call(label)
    if not call or len(variables) <= MOST_VARIABLES_IN_LABEL:
        return label
    options = (f"{name}={value}" for name, value in call.options.items())
    shown = [label_of(variables[0]), "...", label_of(variables[-1]), *options]
    return f"{call.function}({', '.join(shown)})"
