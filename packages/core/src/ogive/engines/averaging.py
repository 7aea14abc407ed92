"""Integrates random effects out of a `Latent` likelihood.

Each sweep tells the likelihood the variances that the random effects have given the other
coefficients, and climbs the average that it makes of them.
"""

import copy

from ogive.engines.search import Search
from ogive.models import Block, Posterior


def random_effects(posterior: Posterior) -> list[Block]:
    """The block to average over, if there is one."""
    terms = tuple(term for term in posterior.terms if term not in posterior.dense_terms)
    return posterior.blocks([terms]) if terms and posterior.likelihood.is_latent else []


def average(search: Search, block: Block) -> None:
    variances = search.variances(block)
    search.posterior = posterior = copy.copy(search.posterior)
    posterior.likelihood = posterior.likelihood.averaged(search.coefficients, variances)
    search.loglik = posterior.likelihood.value(search.coefficients)
    search.quadratics.clear()
