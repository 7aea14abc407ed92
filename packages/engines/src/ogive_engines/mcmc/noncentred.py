"""A non-centred update of the smoothing parameters (Papaspiliopoulos, Roberts and Sköld, 2007).

Given its coefficients β, a smoothing parameter λ can barely move. So Metropolis-Hastings proposes
a new λ with z = R(β - m) held, for the mean m and the precision R'R of the Gaussian approximation
at each λ. That integrates β out of the move, as far as the approximation holds.
"""

import math
from collections.abc import Iterable

from ogive.arrays import Array
from ogive.models import Block, Prior
from ogive_engines.mcmc.approximation import GaussianApproximation
from ogive_engines.mcmc.chain import Chain
from ogive_engines.mcmc.marginals import Marginal

TARGET = 0.4
RANDOM_WALK_SHARE = 0.15
TUNED_AS = "carry"
"""The name under which saved chains hold this update's tuning."""


def update_noncentred(
    chain: Chain, block: Block, gaussian: GaussianApproximation, marginals: list[Marginal]
) -> GaussianApproximation:
    """Returns the Gaussian at the smoothing parameters that the chain ends with."""
    rng, sp, log_ratio = chain.rng, chain.sp.copy(), 0.0
    count, walks = round(chain.size(TUNED_AS, len(marginals))), rng.uniform() < RANDOM_WALK_SHARE
    chosen = [marginals[n] for n in rng.permutation(len(marginals))[: 1 if walks else count]]
    for marginal in chosen:
        old = math.log(sp[marginal.place])
        if walks:  # reaches beyond the table
            new = old + rng.normal() * (marginal.quantile(0.85) - marginal.quantile(0.15))
        else:
            new = marginal.draw(rng)
            log_ratio += marginal.log_density(old) - marginal.log_density(new)
        sp[marginal.place] = math.exp(new)
    priors = dict.fromkeys(marginal.prior for marginal in chosen)
    gaussian, probability = move_noncentred(chain, block, gaussian, sp, priors, log_ratio)
    if not walks:
        chain.tune(TUNED_AS, probability - TARGET, 1, len(marginals))
    return gaussian


def move_noncentred(
    chain: Chain,
    block: Block,
    gaussian: GaussianApproximation,
    sp: Array,
    priors: Iterable[Prior],
    log_ratio: float,
) -> tuple[GaussianApproximation, float]:
    """Decide on a proposed `sp`, which differs in `priors`. `log_ratio` is the proposal's own."""
    for prior in priors:
        after, before = (chain.priors.log_density(prior, at[prior.sp]) for at in (sp, chain.sp))
        log_ratio += after - before

    moved = gaussian.at(sp)
    coefficients = moved.coefficients(gaussian.position(chain.coefficients), chain.coefficients)
    loglik = chain.loglik_at(coefficients, block)
    log_ratio += moved.log_mass + moved.remainder(coefficients, loglik)
    log_ratio -= gaussian.log_mass + gaussian.remainder(chain.coefficients, chain.loglik)
    accepted, probability = chain.decide("smoothing parameters", log_ratio)
    if not accepted:
        return gaussian, probability
    chain.coefficients, chain.sp, chain.loglik = coefficients, sp, loglik
    return moved, probability
