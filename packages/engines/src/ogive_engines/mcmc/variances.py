"""Draws each smoothing parameter λ given its coefficients β, which needs no pass over the rows.

The density is p(λ) |S|₊^½ exp(-½ β'Sβ). For one λ with an inverse gamma prior on the variance it is
a gamma's (Lang and Brezger, 2004), and otherwise log λ is slice sampled. Latent parameters are
integrated out of that step, and then drawn.
"""

import math

from ogive.arrays import Array
from ogive.models import Block, Prior
from ogive_engines.mcmc.chain import Chain
from ogive_engines.mcmc.slice_sampling import slice_step


def update_variances(chain: Chain, block: Block) -> None:
    sp = chain.sp.copy()
    for prior in block.priors:
        coefficients = chain.coefficients[block.index[prior.columns]]
        own = draw(chain, prior, coefficients) if prior.penalty.is_free else sp[prior.sp]
        sp[prior.sp] = prior.penalty.draw_latent(own, coefficients, chain.rng)
    chain.sp = sp


def draw(chain: Chain, prior: Prior, coefficients: Array) -> Array:
    penalty, sp, priors = prior.penalty, chain.sp[prior.sp].copy(), chain.priors
    roughness, variance = penalty.roughness(coefficients), priors.variances[prior.number]
    if variance.kind == "inverse_gamma" and len(sp) == 1:
        rate = (variance.scale / priors.spreads[prior.number]) ** 2 + roughness(sp**0) / 2
        return chain.rng.gamma(variance.shape + penalty.rank / 2, 1 / rate)

    def draw_one(place: int) -> float:
        def log_density(log_sp: float) -> float:
            sp[place] = math.exp(min(max(log_sp, -300), 300))
            return priors.log_density(prior, sp) - roughness(sp) / 2

        start, width = math.log(sp[place]), 3 * math.sqrt(2 * penalty.reported / penalty.rank)
        return math.exp(slice_step(log_density, start, log_density(start), width, chain.rng))

    for place in range(penalty.reported):
        sp[place] = draw_one(place)
    return sp
