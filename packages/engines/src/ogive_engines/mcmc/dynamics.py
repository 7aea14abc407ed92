"""Hamiltonian motion, split into the Gaussian's, which is exact, and kicks from the remainder
(Shahbaba et al., 2014). Inequalities are walls to bounce off (Pakman and Paninski, 2014).

The energy is ½ (|z|² + |v|²) - remainder(z), for the position z and the velocity v. The first part
rotates (z, v), and a kick adds the remainder's gradient to v.
"""

import math

import numpy as np

from ogive.arrays import Array
from ogive.jit import kernel
from ogive.models import Block
from ogive_engines.mcmc.approximation import GaussianApproximation
from ogive_engines.mcmc.chain import Chain
from ogive_engines.mcmc.preconditioner import full_gradient

MOST_BOUNCES = 100_000
DIVERGENCE = 1000.0
"""An error in the energy that shows that the integrator has broken down."""


class Dynamics:
    def __init__(self, chain: Chain, block: Block, gaussian: GaussianApproximation) -> None:
        self.chain, self.block, self.gaussian = chain, block, gaussian

    def coefficients(self, position: Array) -> Array:
        return self.gaussian.coefficients(position, self.chain.coefficients)

    def force(self, coefficients: Array) -> Array:
        gradient = full_gradient(self.chain.posterior.likelihood, self.block, coefficients)
        return self.gaussian.force(coefficients, gradient)

    def energy(self, position: Array, velocity: Array, coefficients: Array, loglik: float) -> float:
        own = float(position @ position + velocity @ velocity) / 2
        return own - self.gaussian.remainder(coefficients, loglik)

    def rotate(self, position: Array, velocity: Array, time: float) -> tuple[Array, Array]:
        if not self.block.inequalities.size:
            return rotate(position, velocity, time)
        position, velocity, rest = bounce(
            position, velocity * np.sign(time), abs(time), *self.gaussian.walls
        )
        position, velocity = rotate(position, velocity, rest)
        return position, velocity * np.sign(time)


def rotate(position: Array, velocity: Array, time: float) -> tuple[Array, Array]:
    cosine, sine = math.cos(time), math.sin(time)
    return cosine * position + sine * velocity, cosine * velocity - sine * position


@kernel
def bounce(
    position: Array, velocity: Array, time: float, normals: Array, clearances: Array
) -> tuple[Array, Array, float]:
    """Move to the last wall that is hit within `time`. The time left is NaN if hits never end."""
    position, velocity = position.copy(), velocity.copy()
    for _ in range(MOST_BOUNCES):
        first, soonest, speed = -1, time, 0.0
        for wall in range(len(normals)):
            height = rate = 0.0
            for k in range(len(position)):
                height += normals[wall, k] * position[k]
                rate += normals[wall, k] * velocity[k]
            amplitude = math.hypot(height, rate)
            if amplitude > clearances[wall]:
                turn = math.acos(min(-clearances[wall] / amplitude, 1.0))
                # Just behind a wall, by rounding, the crossing lies in the past: bounce at once.
                hit = max(math.atan2(rate, height) + turn, 0.0)
                if hit < soonest:
                    first, soonest, speed = wall, hit, rate * math.cos(hit) - height * math.sin(hit)
        if first < 0:
            return position, velocity, time
        cosine, sine, square = math.cos(soonest), math.sin(soonest), 0.0
        for k in range(len(position)):
            square += normals[first, k] ** 2
        for k in range(len(position)):
            turned = cosine * velocity[k] - sine * position[k]
            position[k] = cosine * position[k] + sine * velocity[k]
            velocity[k] = turned - 2 * speed * normals[first, k] / square
        time -= soonest
    return position, velocity, np.nan
