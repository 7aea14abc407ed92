"""The terms that are no lasso. Their smoothness is chosen again as the lassos take up signal."""

import dataclasses

import numpy as np

from ogive.arrays import Array
from ogive.engines import TRUST_RADIUS, Estimate, Newton, Run, Search
from ogive.models import Posterior

RETUNE = 0.01
"""After this gain in log-likelihood per row, by which a scale changes by as much."""
WEAK_PRECISION = 1e-5
"""The precision of a prior on each log or logit predictor. It is too weak to move an estimate, but
brings back a parameter that was at a limit only while the lassos were empty, as a t's df can be."""
QUIET = Run(np.random.default_rng(0))


class OtherTerms:
    def __init__(self, posterior: Posterior) -> None:
        self.posterior = posterior
        self.block = self.posterior.everything
        self.origin = self.posterior.start()
        self.weak_priors = [
            (part, WEAK_PRECISION * metric)
            for part, metric in self.block.mean_squares
            if isinstance(metric, np.ndarray)
        ]
        self.first = Newton().estimate(self.posterior, None, QUIET)
        """The fit without the lassos."""
        self.adopt(self.first)

    def adopt(self, estimate: Estimate) -> None:
        self.estimate, self.sp = estimate, estimate.sp
        search = Search(self.posterior, estimate.coefficients, self.sp, estimate.loglik, [])
        if self.sp.size:
            search.adjust_to_rest(self.block)
        self.adjustment = search.adjustment

    def retune(self, coefficients: Array, loglik: float) -> bool:
        """Whether anything changed."""
        if not self.sp.size or abs(loglik - self.estimate.loglik) < RETUNE * self.posterior.nobs:
            return False
        self.adopt(self.refit(coefficients, self.estimate))
        return True

    def refit(self, coefficients: Array, earlier: Estimate) -> Estimate:
        start = dataclasses.replace(earlier, coefficients=coefficients)
        return Newton().estimate(self.posterior, start, QUIET)

    def trusts(self, start: Array, trial: Array) -> bool:
        moves = self.block.moves((trial - start)[self.block.index])
        return max(moves, default=0) <= TRUST_RADIUS and self.block.allows(trial[self.block.index])

    def log_prior(self, coefficients: Array) -> float:
        own, away = coefficients[self.block.index], (coefficients - self.origin)[self.block.index]
        weak_penalty = sum(away[part] @ matrix @ away[part] for part, matrix in self.weak_priors)
        penalty = own @ self.block.penalty_gradient(own, self.sp) + weak_penalty
        return float(self.adjustment @ coefficients - penalty / 2)

    def slope(self, coefficients: Array) -> Array:
        slope, index = self.adjustment.copy(), self.block.index
        gradient = self.block.penalty_gradient(coefficients[index], self.sp)
        away = (coefficients - self.origin)[index]
        for part, matrix in self.weak_priors:
            gradient[part] += matrix @ away[part]
        slope[index] -= gradient
        return slope
