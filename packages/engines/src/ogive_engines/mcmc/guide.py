"""Keeps the Gaussian approximation of the terms that move together, and improves it in warm-up."""

import dataclasses
import operator
from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from ogive.arrays import Array
from ogive.engines import Quadratic
from ogive.linalg import Symmetric
from ogive.models import Block, Likelihood
from ogive.sampling import Priors
from ogive_engines.mcmc.chain import Chain
from ogive_engines.mcmc.gaussian import Gaussian
from ogive_engines.mcmc.marginals import tabulate


def expand(likelihood: Likelihood, block: Block, coefficients: Array) -> Quadratic:
    gradient, curvature = likelihood.quadratic(coefficients, block.terms)
    return Quadratic(
        block, coefficients[block.index], gradient[block.free], block.restrict(curvature)
    )


def full_gradient(chain: Chain, block: Block, coefficients: Array) -> Array:
    """The log-likelihood's gradient by the block, in the places of all coefficients."""
    gradient = np.zeros(len(coefficients))
    gradient[block.index] = chain.posterior.likelihood.gradient(coefficients, block.terms)[
        block.free
    ]
    return gradient


@dataclass(frozen=True)
class Visits:
    """Sums of the quadratic models at places that the chains have been.

    Their mean describes the bulk of the posterior, which the mode need not lie in.
    """

    sums: list[tuple[Array, Array, Symmetric]]
    log_sp: Array
    count: int = 1

    @classmethod
    def at(
        cls, likelihood: Likelihood, groups: list[Block], coefficients: Array, sp: Array
    ) -> Self:
        quadratics = (expand(likelihood, group, coefficients) for group in groups)
        return cls([(q.coefficients, q.gradient, q.curvature) for q in quadratics], np.log(sp))

    def __add__(self, other: Self) -> Self:
        sums: Any = [
            tuple(map(operator.add, *pair)) for pair in zip(self.sums, other.sums, strict=True)
        ]
        return type(self)(sums, self.log_sp + other.log_sp, self.count + other.count)

    def is_finite(self) -> bool:
        return all(
            np.isfinite(gradient.sum()) and matrix.is_finite() for _, gradient, matrix in self.sums
        )

    def state(self) -> tuple[Any, ...]:
        return (
            [(*vectors, matrix.parts()) for *vectors, matrix in self.sums],
            self.log_sp,
            self.count,
        )

    @classmethod
    def restore(cls, sums: list[Any], log_sp: Array, count: int) -> Self:
        return cls(
            [(at, gradient, Symmetric.of(parts)) for at, gradient, parts in sums], log_sp, count
        )


class Guide:
    """`alone` says whether the groups hold every term."""

    def __init__(self, priors: Priors, groups: list[Block], alone: bool, visits: Visits) -> None:
        self.groups, self.alone, self.visits, share = groups, alone, visits, 1 / visits.count
        self.quadratics = [
            Quadratic(group, at * share, gradient * share, (curvature * share).reflected())
            for group, (at, gradient, curvature) in zip(groups, visits.sums, strict=True)
        ]
        self.marginals = tabulate(priors, self.quadratics, np.exp(visits.log_sp * share))
        self.latest: dict[int, Gaussian] = {}

    def gaussian(self, chain: Chain, block: Block) -> Gaussian:
        """At the chain's smoothing parameters, and given its other terms."""
        if self.alone and id(chain) in self.latest:
            return self.keep(chain, self.latest[id(chain)].at(chain.sp))
        quadratics = self.quadratics
        if not self.alone:
            anchor = chain.coefficients.copy()
            for quadratic in quadratics:
                anchor[quadratic.block.index] = quadratic.coefficients
            gradient = full_gradient(chain, block, anchor)
            quadratics = [
                dataclasses.replace(q, gradient=gradient[q.block.index]) for q in quadratics
            ]
        return self.keep(chain, Gaussian.of(quadratics, chain.sp))

    def keep(self, chain: Chain, gaussian: Gaussian) -> Gaussian:
        self.latest[id(chain)] = gaussian
        return gaussian
