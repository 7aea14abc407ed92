"""Hamiltonian Monte Carlo for a fixed share of the Gaussian's orbit."""

import math

from ogive_engines.mcmc.dynamics import DIVERGENCE, Dynamics

TURNS = (0.55 * math.pi, 0.8 * math.pi)
"""A quarter orbit gives an independent draw, and a little more gives one on the opposite side."""
STEP_SHARES = (1, 1, 1, 1, 1, 1, 1, 0.3)
"""Now and then, short steps let the chain into places where the tuned one is too long."""
TARGET = 0.9
MOST_STEPS = 200


def hmc(dynamics: Dynamics) -> None:
    chain, gaussian = dynamics.chain, dynamics.gaussian
    position, velocity = gaussian.position(chain.coefficients), gaussian.noise(chain.rng)
    energy = dynamics.energy(position, velocity, chain.coefficients, chain.loglik)
    time = chain.rng.uniform(*TURNS)
    share = STEP_SHARES[chain.rng.integers(len(STEP_SHARES))]
    steps = math.ceil(time / (share * chain.size("hmc", 0.5)))
    for step in range(steps):
        position, velocity = dynamics.glide(position, velocity, time / steps / (1 if step else 2))
        velocity = velocity + time / steps * dynamics.force(dynamics.coefficients(position))
    position, velocity = dynamics.glide(position, velocity, time / steps / 2)
    coefficients = dynamics.coefficients(position)
    loglik = chain.posterior.likelihood.value(coefficients)
    error = dynamics.energy(position, velocity, coefficients, loglik) - energy
    if not error < DIVERGENCE:
        chain.fall_back("divergent trajectories")
    accepted, probability = chain.decide("hmc", -error)
    if accepted:
        chain.coefficients, chain.loglik = coefficients, loglik
    chain.tune("hmc", probability - TARGET, TURNS[1] / MOST_STEPS, TURNS[1])
