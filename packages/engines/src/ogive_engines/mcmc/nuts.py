"""The No-U-Turn sampler (Hoffman and Gelman, 2014), drawing from the whole trajectory in
proportion to density (Betancourt, 2017). It follows the split dynamics."""

import math
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from ogive.arrays import Array
from ogive_engines.mcmc.dynamics import DIVERGENCE, Dynamics

TARGET = 0.85
MOST_DOUBLINGS = 9
LONGEST_STEP = 0.7


class PhasePoint(NamedTuple):
    position: Array
    velocity: Array
    force: Array
    coefficients: Array
    loglik: float


class Trajectory(NamedTuple):
    """A stretch of trajectory in the order of time, and the point drawn from it."""

    first: PhasePoint
    last: PhasePoint
    chosen: PhasePoint
    log_weight: float
    velocity_sum: Array


@dataclass
class Builder:
    dynamics: Dynamics
    energy: float
    probability_sum: float = 0.0
    leaves: int = 0

    def leaf(self, start: PhasePoint, step: float) -> Trajectory | None:
        dynamics, kicked = self.dynamics, start.velocity + step / 2 * start.force
        position, velocity = dynamics.rotate(start.position, kicked, step)
        coefficients = dynamics.coefficients(position)
        loglik = dynamics.chain.posterior.likelihood.value(coefficients)
        force = dynamics.force(coefficients)
        point = PhasePoint(position, velocity + step / 2 * force, force, coefficients, loglik)
        error = dynamics.energy(position, point.velocity, coefficients, loglik) - self.energy
        self.leaves += 1
        if not abs(error) < DIVERGENCE:
            dynamics.chain.fall_back("divergent trajectories")
            return None
        self.probability_sum += math.exp(min(-error, 0))
        return Trajectory(point, point, point, -error, point.velocity)

    def beyond(self, tree: Trajectory, step: float, depth: int) -> Trajectory | None:
        """The next 2 ** depth points; None if they diverge or turn back among themselves."""
        if depth == 0:
            return self.leaf(tree.last if step > 0 else tree.first, step)
        near = self.beyond(tree, step, depth - 1)
        far = near and self.beyond(near, step, depth - 1)
        if not (near and far):
            return None
        joined = self.join(near, far, step, np.logaddexp(near.log_weight, far.log_weight))
        return None if turns(joined) else joined

    def join(
        self, near: Trajectory, far: Trajectory, step: float, log_reference: float
    ) -> Trajectory:
        earlier, later = (near, far) if step > 0 else (far, near)
        moves = -self.dynamics.chain.rng.exponential() < far.log_weight - log_reference
        return Trajectory(
            earlier.first,
            later.last,
            far.chosen if moves else near.chosen,
            np.logaddexp(near.log_weight, far.log_weight),
            near.velocity_sum + far.velocity_sum,
        )


def turns(tree: Trajectory) -> bool:
    return min(float(tree.velocity_sum @ end.velocity) for end in (tree.first, tree.last)) <= 0


def nuts(dynamics: Dynamics) -> None:
    chain, gaussian = dynamics.chain, dynamics.gaussian
    position, velocity = gaussian.position(chain.coefficients), gaussian.noise(chain.rng)
    start = PhasePoint(
        position, velocity, dynamics.force(chain.coefficients), chain.coefficients, chain.loglik
    )
    builder = Builder(
        dynamics, dynamics.energy(position, velocity, chain.coefficients, chain.loglik)
    )
    # Jitter keeps the doublings from falling in step with the Gaussian's orbit.
    size = chain.size("nuts", 0.4) * chain.rng.uniform(0.7, 1)
    tree = Trajectory(start, start, start, 0.0, velocity)
    for depth in range(MOST_DOUBLINGS):
        step = size if chain.rng.uniform() < 0.5 else -size
        further = builder.beyond(tree, step, depth)
        if further is None:
            break
        # Measuring the new half against the old one alone favours points far from the start.
        tree = builder.join(tree, further, step, tree.log_weight)
        if turns(tree):
            break
    else:
        chain.fall_back("trajectories cut short")
    chain.coefficients, chain.loglik = tree.chosen.coefficients, tree.chosen.loglik
    probability = builder.probability_sum / builder.leaves
    chain.record("nuts", probability)
    chain.tune("nuts", probability - TARGET, 1e-3, LONGEST_STEP)
