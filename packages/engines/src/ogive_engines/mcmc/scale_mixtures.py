"""A joint move for a prior that is a scale mixture of normals, as the lasso's is."""

import math

from ogive.models import Block
from ogive_engines.mcmc.approximation import GaussianApproximation
from ogive_engines.mcmc.chain import Chain
from ogive_engines.mcmc.noncentred import TARGET, move_noncentred


def rescale(chain: Chain, block: Block, gaussian: GaussianApproximation) -> GaussianApproximation:
    """Moves each free λ, and carries its latent precisions and the coefficients along.

    The mixing distribution is a scale family, so it drops out of the ratio.
    """
    for prior in block.priors:
        if (penalty := prior.penalty).has_latent and penalty.is_free:
            name, sp = f"mixture {prior.number}", chain.sp.copy()
            factor = math.exp(chain.size(name, 2 / math.sqrt(penalty.rank)) * chain.rng.normal())
            sp[prior.sp] = penalty.scaled(chain.sp[prior.sp], factor)
            gaussian, probability = move_noncentred(chain, block, gaussian, sp, [prior], 0.0)
            chain.tune(name, probability - TARGET, 1e-3, 3)
    return gaussian
