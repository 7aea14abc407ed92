"""Keeps the variance of small groups from being understated.

Where a row's weight follows its predictor, as a binary row's does, the posterior of a random effect
is skew, and its mode is nearer to zero than its mean. Judging the variance at the mean, to first
order, gives the term of Laplace's approximation that penalised quasi-likelihood leaves out.
"""

import numpy as np

from ogive.arrays import Array
from ogive.engines.balance import Working
from ogive.engines.search import Search
from ogive.models import Block, Chunk, Posterior


class Skewness:
    def __init__(self, posterior: Posterior) -> None:
        links = posterior.model.family.links
        self.effects = {
            parameter: block
            for parameter, block in posterior.random_effects().items()
            if links[parameter].unit_free and not posterior.likelihood.is_latent
        }

    def growth(self, search: Search, block: Block) -> dict[int, float]:
        """By what factor each random effect's penalty is greater at the mean than at the mode."""
        priors = [p for p in block.priors if p.penalty.is_sparse and p.parameter in self.effects]
        pulls = [self.pull(search, block, own) for own in {p.parameter: 0 for p in priors}]
        if not np.any(pulls):
            return {}
        working = Working(search.quadratic(block), search.sp)
        mean, factors = working.mode + working.factor.solve(np.sum(pulls, axis=0)), {}
        for prior in priors:
            matrix, own = prior.penalty.matrix(search.sp[prior.sp]), prior.columns
            at_mean, at_mode = (b[own] @ (matrix @ b[own]) for b in (mean, working.mode))
            factors[prior.number] = at_mean / at_mode if at_mode > 0 else 1.0
        return factors

    def pull(self, search: Search, block: Block, parameter: str) -> Array:
        """The gradient of minus half the sum of the rows' weights times their variances."""
        coefficients, effects = search.coefficients, self.effects[parameter]
        variances, terms, first = search.variances(effects), block.terms, effects.terms[0]

        def gradient(chunk: Chunk) -> Array:
            k = chunk.predictor_with(first)
            change = chunk.weight_series(coefficients, k, k)[1]
            spread = tempered(variances(chunk.part.predictors[k]))
            return chunk.gradient(terms, [0.0] * k + [change * spread])

        pull = -0.5 * search.posterior.likelihood.total(gradient)[block.free]
        if not pull.any():  # these weights do not follow the predictor
            del self.effects[parameter]
        return pull


def tempered(variances: Array) -> Array:
    """The expansion moves a mean by up to half the variance from the mode. That of a log-concave
    density, such as a group's with no event, is never further than a standard deviation."""
    return variances / np.sqrt(1 + variances / 4)
