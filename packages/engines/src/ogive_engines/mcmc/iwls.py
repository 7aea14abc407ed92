"""Proposals from the block's quadratic model at the current point (Gamerman, 1997). Where that
model is exact, they are Gibbs draws."""

import numpy as np

from ogive.arrays import Array
from ogive.engines import Quadratic
from ogive.models import Block, Likelihood
from ogive_engines.mcmc.approximation import GaussianApproximation
from ogive_engines.mcmc.chain import Chain
from ogive_engines.mcmc.preconditioner import expand


def proposal(chain: Chain, block: Block, coefficients: Array) -> GaussianApproximation:
    return GaussianApproximation.of(
        [expand(chain.posterior.likelihood, block, coefficients)], chain.sp
    )


def log_density(gaussian: GaussianApproximation, coefficients: Array) -> float:
    position = gaussian.position(coefficients)
    return (gaussian.pieces[0].factor.log_determinant() - float(position @ position)) / 2


def iwls(chain: Chain, block: Block, at_mode: Quadratic) -> None:
    forward = proposal(chain, block, chain.coefficients)
    trial = forward.coefficients(forward.noise(chain.rng), chain.coefficients)
    loglik = chain.loglik_at(trial, block)
    log_ratio = chain.gain(block, trial, loglik)
    if np.isfinite(log_ratio):
        backward = proposal(chain, block, trial)
        log_ratio += log_density(backward, chain.coefficients) - log_density(forward, trial)
    if chain.decide("iwls", log_ratio)[0]:
        chain.coefficients, chain.loglik = trial, loglik


def gibbs(chain: Chain, block: Block, at_mode: Quadratic) -> None:
    conditional = proposal(chain, block, chain.coefficients)
    trial = conditional.coefficients(conditional.noise(chain.rng), chain.coefficients)
    loglik = chain.loglik_at(trial, block)
    if chain.decide("gibbs", 0 if np.isfinite(loglik) else -np.inf)[0]:
        chain.coefficients, chain.loglik = trial, loglik


def is_conjugate(likelihood: Likelihood, at_mode: Quadratic, mode: Array, sp: Array) -> bool:
    """Whether the log-likelihood follows its quadratic model for many standard errors."""
    gaussian = GaussianApproximation.of([at_mode], sp)
    far = gaussian.coefficients(10 * gaussian.noise(np.random.default_rng(0)), mode)
    before, after = likelihood.value(mode), likelihood.value(far)
    return abs(gaussian.remainder(far, after) - before) < 1e-6 * (1 + abs(after - before))
