"""The lasso's prior as a scale mixture of normals (Park and Casella, 2008; Kyung et al., 2010).

Each group of contrasts has a precision of its own, and given those the prior is Gaussian. Given the
coefficients, they are inverse Gaussian.
"""

import math

import numpy as np

from ogive.arrays import Array
from ogive.models import Block, Prior
from ogive.terms import Lasso
from ogive_engines.mcmc.approximation import GaussianApproximation
from ogive_engines.mcmc.chain import Chain
from ogive_engines.mcmc.noncentred import TARGET, move_noncentred
from ogive_engines.mcmc.slice_sampling import slice_step

SHORTEST = 1e-7
"""In prior standard deviations. A chain may start at an exact zero."""


def draw_scales(chain: Chain, prior: Prior, lasso: Lasso, coefficients: Array) -> Array:
    """λ with the precisions integrated out, and then the precisions."""
    lengths = lasso.contrasts.lengths(lasso.contrasts @ coefficients)
    amount = float(chain.sp[prior.sp.start])

    def log_density(log_amount: float) -> float:
        trial = math.exp(min(max(log_amount, -300), 300))
        return chain.priors.log_density(prior, np.array([trial])) - lasso.value(trial, lengths)

    if lasso.is_free:
        start, width = math.log(amount), 3 / math.sqrt(lasso.rank)
        amount = math.exp(slice_step(log_density, start, log_density(start), width, chain.rng))
    slopes = lasso.slopes(amount)
    precisions = slopes**2 * chain.rng.wald(1 / np.maximum(slopes * lengths, SHORTEST), 1.0)
    return np.append(amount, precisions + lasso.ridge(amount))


def rescale(chain: Chain, block: Block, gaussian: GaussianApproximation) -> GaussianApproximation:
    """Moves each free λ, and carries its precisions and the coefficients along.

    The mixing distribution is a scale family, so it drops out of the ratio.
    """
    for prior in block.priors:
        lasso, old = prior.penalty, chain.sp[prior.sp]
        if isinstance(lasso, Lasso) and lasso.is_free:
            name, sp = f"lasso {prior.number}", chain.sp.copy()
            factor = math.exp(chain.size(name, 2 / math.sqrt(lasso.rank)) * chain.rng.normal())
            ridge = lasso.ridge(old[0])
            sp[prior.sp] = np.append(
                factor * old[0], factor**2 * (old[1:] - ridge) + factor * ridge
            )
            gaussian, probability = move_noncentred(chain, block, gaussian, sp, [prior], 0.0)
            chain.tune(name, probability - TARGET, 1e-3, 3)
    return gaussian
