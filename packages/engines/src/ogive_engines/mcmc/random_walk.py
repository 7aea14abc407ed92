"""Random-walk Metropolis, shaped by the curvature at the mode."""

from ogive.engines import Quadratic
from ogive.models import Block
from ogive_engines.mcmc.chain import Chain


def random_walk(chain: Chain, block: Block, at_mode: Quadratic) -> None:
    size, name = len(block.index), f"random_walk {block.index[0]}"
    noise = chain.size(name, 2.4 / size**0.5) * chain.rng.normal(size=size)
    trial = chain.moved(block, at_mode.factor(chain.sp).colour(noise))
    loglik = chain.loglik_at(trial, block)
    accepted, probability = chain.decide("random_walk", chain.gain(block, trial, loglik))
    if accepted:
        chain.coefficients, chain.loglik = trial, loglik
    # The best acceptance falls from 0.44 in one dimension to 0.234 in many.
    chain.tune(name, probability - (0.234 + 0.206 / size), 1e-4, 100)
