"""Hamiltonian Monte Carlo (Neal, 2011) on the split dynamics, for a fixed share of the Gaussian's
orbit. The end is accepted with probability min(1, exp(-ΔE)), for the change ΔE in the energy."""

import math

from ogive.arrays import Array
from ogive_engines.mcmc.dynamics import DIVERGENCE, Dynamics

TURNS = (0.55 * math.pi, 0.8 * math.pi)
"""A quarter orbit gives an independent draw, and a little more gives one on the opposite side."""
STEP_SHARES = (1, 1, 1, 1, 1, 1, 1, 0.3)
"""Now and then, short steps let the chain into places where the tuned one is too long."""
TARGET = 0.9
MOST_STEPS = 200
SHORT_STEP = 0.2
CALM = 20.0
"""Kicks that change the orbit's squared radius by less have not run away."""


def hmc(dynamics: Dynamics) -> None:
    chain, gaussian = dynamics.chain, dynamics.gaussian
    position, velocity = gaussian.position(chain.coefficients), gaussian.noise(chain.rng)
    energy = dynamics.energy(position, velocity, chain.coefficients, chain.loglik)
    radius = position @ position + velocity @ velocity
    time, size = chain.rng.uniform(*TURNS), chain.size("hmc", 0.5)
    steps = math.ceil(time / (size * STEP_SHARES[chain.rng.integers(len(STEP_SHARES))]))
    position, velocity, arrived = travel(dynamics, position, velocity, time / steps, steps)
    coefficients = dynamics.coefficients(position)
    loglik = chain.posterior.likelihood.value(coefficients) if arrived else -math.inf
    calm = abs(position @ position + velocity @ velocity - radius) < CALM
    if calm and size < SHORT_STEP and not math.isfinite(loglik):
        # The posterior reaches the end of a parameter's range. Still shorter steps would not help.
        chain.record("hmc", 0.0)
        return
    error = dynamics.energy(position, velocity, coefficients, loglik) - energy
    if not error < DIVERGENCE:
        chain.fall_back("divergent trajectories")
    accepted, probability = chain.decide("hmc", -error)
    if accepted:
        chain.coefficients, chain.loglik = coefficients, loglik
    chain.tune("hmc", probability - TARGET, TURNS[1] / MOST_STEPS, TURNS[1])


def travel(
    dynamics: Dynamics, position: Array, velocity: Array, size: float, steps: int
) -> tuple[Array, Array, bool]:
    """Where the trajectory ends, and whether it got there without meeting an undefined force."""
    for step in range(steps):
        position, velocity = dynamics.rotate(position, velocity, size if step else size / 2)
        force = dynamics.force(dynamics.coefficients(position))
        if not math.isfinite(force.sum()):
            return position, velocity, False
        velocity = velocity + size * force
    return *dynamics.rotate(position, velocity, size / 2), True
