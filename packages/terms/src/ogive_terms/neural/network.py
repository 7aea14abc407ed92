"""The term nn(): a penalised sum of nodes."""

import dataclasses
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from scipy import linalg

from ogive.arrays import Array, dense
from ogive.data import Rows, Sample
from ogive.designs import Dense, Design
from ogive.errors import FormulaError, check_choice, check_count
from ogive.terms import FAR, Penalty, Term, check_size
from ogive_terms.gaps import Ruler
from ogive_terms.lasso.penalty import Lasso
from ogive_terms.neural.nodes import activate, draw_nodes, share_nodes, steepness
from ogive_terms.neural.tangent import Tangent
from ogive_terms.neural.tuning import tuned

PENALTIES = {"ridge": 0.0, "elastic_net": 0.5, "lasso": 1.0}
ROWS_IN_CACHE = 512
STEADYING = 1e-7
"""The share of a spline's information by which its penalty bridges gaps in a projection."""


@dataclass(frozen=True, eq=False, kw_only=True)
class Network(Term):
    """Numbers are scaled to [0, 1], and a factor gives an indicator for each level but the first.

    The columns are the nodes, less their means and their projection on `others`.
    """

    variable_options = ()
    example = "nn(x, v, k=30)"

    levels: dict[str, tuple[str, ...]]
    ranges: dict[str, tuple[float, float]]
    nodes: dict[str, int]
    """How many have each activation."""
    weights: Array
    """For each node, the weights of the inputs and then the bias."""
    tune: bool
    means: Array
    orthogonal: bool
    alpha: float
    """The lasso's share of the penalty on the output weights."""
    sp: Any
    df: float | None
    others: tuple[Term, ...] = ()
    projections: tuple[Array, ...] = ()
    rulers: dict[str, tuple[Any, ...]] = dataclasses.field(default_factory=dict)
    """For the numbers that have long gaps."""

    @classmethod
    def learn(
        cls,
        sample: Sample,
        label: str,
        *variables: str,
        k: int = 100,
        activation: Any = "sigmoid",
        r: Any = 0.1,
        s: Any = 3,
        penalty: str = "ridge",
        alpha: float | None = None,
        orthogonal: bool = False,
        tune: bool = False,
        seed: int | None = None,
        sp: Any = None,
        df: float | None = None,
    ) -> Self:
        if not variables or len(set(variables)) < len(variables):
            raise FormulaError(f"{label} must name each of its inputs once, as nn(x1, x2) does.")
        check_count(f"k of {label}", k)
        check_size(label, k)
        check_count(f"seed of {label}", seed := sample.seed if seed is None else seed, 0)
        for option, value in (("orthogonal", orthogonal), ("tune", tune)):
            check_choice(f"value of {option} in {label}", value, [True, False])
        check_choice(f"penalty of {label}", penalty, PENALTIES)
        levels = {v: sample.levels(v) for v in variables if sample.is_factor(v)}
        ranges = {v: sample.range(v) for v in variables if v not in levels}
        rulers = {v: Ruler.learn(sample, v) for v in ranges}
        inputs = len(ranges) + sum(len(own) - 1 for own in levels.values())
        if not inputs:
            raise FormulaError(f"{label} has no input, because its factors have one level each.")
        check_size(f"The input layer of {label}", inputs)
        nodes, rng = share_nodes(label, activation, k), np.random.default_rng([seed, 3])
        weights = [
            draw_nodes(rng, count, inputs, steepness(label, name, r, s))
            for name, count in nodes.items()
        ]
        network = cls(
            label=label,
            variables=variables,
            levels=levels,
            ranges=ranges,
            rulers={v: tuple(ruler) for v, ruler in rulers.items() if ruler.starts.size},
            nodes=nodes,
            weights=np.vstack(weights),
            means=np.zeros(k),
            orthogonal=orthogonal,
            tune=tune,
            alpha=PENALTIES[penalty] if alpha is None else alpha,
            sp=sp,
            df=df,
        )
        return network.centred(sample)

    def centred(self, sample: Sample) -> Self:
        bare = dataclasses.replace(self, means=np.zeros(self.size), others=(), projections=())
        return dataclasses.replace(bare, means=bare.mean_row(sample))

    def beside(self, sample: Sample, terms: list[Term]) -> Self:
        kept = [
            term
            for term in terms
            if term.variables and set(term.variables) <= set(self.variables)
            if self.orthogonal and not (term.sparse or isinstance(term, Network))
        ]
        return self.centred(sample).projected(sample, kept) if kept else self

    def projected(self, sample: Sample, others: list[Term]) -> Self:
        def products(rows: Rows, weights: Array) -> Array:
            left = [Dense(np.ones((1, rows.count))), *(term.design(rows) for term in others)]
            right = [*left, self.design(rows)]
            return np.block([[dense(a.cross(b, weights)) for b in right] for a in left])

        gram, target = np.hsplit(sample.mean(products), [-self.size])
        starts = np.cumsum([1, *(term.size for term in others)])[:-1]
        for start, term in zip(starts, others, strict=True):
            for penalty in term.penalties():
                own = slice(start + penalty.columns.start, start + penalty.columns.stop)
                sp = penalty.balanced(STEADYING * np.trace(gram[own, own]))
                gram[own, own] += penalty.matrix(sp)
        level, *projections = np.split(linalg.lstsq(gram, target, 1e-12)[0], starts)
        return dataclasses.replace(
            self, means=self.means + level[0], others=tuple(others), projections=tuple(projections)
        )

    @property
    def size(self) -> int:
        return len(self.weights)

    def inputs(self, rows: Rows) -> Array:
        """With shape (input, row). The last is the constant that meets the bias."""
        scaled = []
        for variable, (lower, upper) in self.ranges.items():
            measure = Ruler(*self.rulers[variable]) if variable in self.rulers else np.asarray
            lower, upper = measure(np.array([lower, upper]))
            scaled.append((measure(rows.numbers(variable)) - lower) / (upper - lower or np.inf))
        indicators = [
            np.arange(1, len(levels))[:, None] == rows.codes(v, levels)
            for v, levels in self.levels.items()
        ]
        return np.vstack([*scaled, *indicators, np.ones(rows.count)])

    def design(self, rows: Rows) -> Design:
        inputs, columns = self.inputs(rows), np.empty((self.size, rows.count))
        for first in range(0, rows.count, ROWS_IN_CACHE):
            piece = slice(first, first + ROWS_IN_CACHE)
            values = activate(self.nodes, self.weights @ inputs[:, piece])
            np.subtract(values, self.means[:, None], out=columns[:, piece])
        for term, projection in zip(self.others, self.projections, strict=True):
            other = term.design(rows)
            for column, coefficients in zip(columns, projection.T, strict=True):
                other.add_to(column, -coefficients)
        return Dense(columns)

    def penalties(self) -> list[Penalty]:
        if self.alpha != 0:
            return [Lasso.of(self.label, self.size, alpha=self.alpha, sp=self.sp, df=self.df)]
        columns, identity = slice(0, self.size), np.eye(self.size)
        return [Penalty(self.label, columns, (identity,), self.size, self.sp, self.df)]

    def far_outside(self, rows: Rows) -> Array:
        return np.abs(self.inputs(rows) - 0.5).max(axis=0) > 0.5 + FAR

    def first_fit(self) -> Callable[..., Any] | None:
        return tuned if self.tune else None

    def tangent(self, coefficients: Array) -> Term:
        """The term whose design is the derivative of the effect by the inner weights."""
        return Tangent(
            label=self.label,
            variables=self.variables,
            inputs=self.inputs,
            nodes=self.nodes,
            weights=self.weights,
            output=coefficients,
        )

    def moved(self, change: Array) -> Self:
        return dataclasses.replace(self, weights=self.weights + change.reshape(self.size, -1))

    def settled(self, sample: Sample) -> Self:
        """Centred anew, once the inner weights have moved."""
        return self.centred(sample).beside(sample, list(self.others))
