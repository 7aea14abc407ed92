"""Keeps the Gaussian approximation of the terms that move together."""

import dataclasses
from typing import NamedTuple

import numpy as np

from ogive.arrays import Array
from ogive.engines import Quadratic
from ogive.models import Block, Likelihood
from ogive_engines.mcmc.approximation import GaussianApproximation
from ogive_engines.mcmc.chain import Chain
from ogive_engines.mcmc.marginals import tabulate
from ogive_engines.sampling import Priors


def expand(likelihood: Likelihood, block: Block, coefficients: Array) -> Quadratic:
    quadratic = Quadratic.at(likelihood, block, coefficients)
    if not quadratic.curvature.is_finite():
        raise np.linalg.LinAlgError("The curvature is not finite.")
    return quadratic


def full_gradient(likelihood: Likelihood, block: Block, coefficients: Array) -> Array:
    """The gradient by the block, in the places of all coefficients."""
    gradient = np.zeros(len(coefficients))
    gradient[block.index] = likelihood.gradient(coefficients, block.terms)[block.free]
    return gradient


class Centre(NamedTuple):
    """Where the approximation is anchored: first the mode, and then means over the warm-up, because
    the mode need not lie in the bulk of the posterior."""

    coefficients: Array
    gradient: Array
    sp: Array


class Preconditioner:
    """`alone` says whether the groups hold every term."""

    def __init__(
        self,
        priors: Priors,
        likelihood: Likelihood,
        groups: list[Block],
        alone: bool,
        centre: Centre,
    ) -> None:
        self.alone, self.centre = alone, centre
        self.quadratics = with_gradient(
            [expand(likelihood, group, centre.coefficients) for group in groups], centre.gradient
        )
        self.marginals = tabulate(priors, self.quadratics, centre.sp)
        self.latest: dict[int, GaussianApproximation] = {}

    def gaussian(self, chain: Chain, block: Block) -> GaussianApproximation:
        """At the chain's smoothing parameters, and given its other terms."""
        if self.alone and id(chain) in self.latest:
            return self.keep(chain, self.latest[id(chain)].at(chain.sp))
        quadratics = self.quadratics
        if not self.alone:
            anchor = chain.coefficients.copy()
            anchor[block.index] = self.centre.coefficients[block.index]
            gradient = full_gradient(chain.posterior.likelihood, block, anchor)
            quadratics = with_gradient(quadratics, gradient)
        return self.keep(chain, GaussianApproximation.of(quadratics, chain.sp))

    def keep(self, chain: Chain, gaussian: GaussianApproximation) -> GaussianApproximation:
        self.latest[id(chain)] = gaussian
        return gaussian


def with_gradient(quadratics: list[Quadratic], gradient: Array) -> list[Quadratic]:
    return [dataclasses.replace(q, gradient=gradient[q.block.index]) for q in quadratics]
