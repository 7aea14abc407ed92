"""Base learners: each term's penalised Newton step, and how those of all terms are compared.

Each penalty is scaled to leave the same degrees of freedom, tr((H + S)⁻¹H) (Hofner et al., 2011).

A learner's merit is its gain g'(H + S)⁻¹g for each degree of freedom that the step would add. Here
g and H are the gradient and curvature that the nuisance terms leave, and S is its penalty. The
merit is dimensionless, with mean one for any unchosen term without an effect, in any parameter.
"""

import functools
import math
from collections import defaultdict
from collections.abc import Sequence

import numpy as np

from ogive.arrays import Array
from ogive.linalg import Cholesky, Factor, Symmetric
from ogive.models import Posterior
from ogive_engines.boost.damped_newton import (
    GROUP_DAMPING,
    LEAST_DAMPING,
    Solver,
    damped,
    factorise,
    trusted_share,
)
from ogive_engines.boost.likelihood import RunningLikelihood
from ogive_engines.boost.plan import CandidateTerm

DF_TOLERANCE = 0.02
DF_SHARE = 0.7
"""A learner has at least this share of the df that its term has used. Otherwise the fine detail
that a clear signal calls for would take tens of thousands of steps."""
LEAST_COST = 0.1
"""As a share of the learner's df. Correlated terms keep a gradient alive that is all but fitted."""
RIDGE = 1e-10
PROBES = 32
"""The trace of a term of more than twice this size is estimated from so many random vectors."""


class BaseLearner:
    def __init__(self, candidate: CandidateTerm, posterior: Posterior, df: float) -> None:
        self.block = block = candidate.block
        self.posterior, self.size, self.sparse = posterior, len(block.index), candidate.term.sparse
        penalties = [prior.penalty for prior in block.priors]
        self.most = self.size - len(block.equalities)
        self.unpenalised = max(self.most - sum(penalty.rank for penalty in penalties), 0)
        given = sum(penalty.df or 0 for penalty in penalties)
        self.wanted = min(given or max(df * len(block.terms), 2 * self.unpenalised), self.most)
        self.log_scale, self.edf = 0.0, 0.0
        self.newton: Solver | None = None
        self.next_fit: tuple[Array, float] | None = None
        self.hat: Array | None = None
        """Of a small term: from an effect's coefficients to what a whole step fits of them."""

    def refresh(self, likelihood: RunningLikelihood, shared: Array, diagonal: Array) -> None:
        """`shared` is the whitened curvature between the nuisance coefficients and all, and
        `diagonal` what those leave of the curvature of some single columns."""
        block = self.block
        if self.size == 1 and not block.priors and (own := diagonal[block.index[0]]) > 0:
            own += sum(LEAST_DAMPING * metric[0, 0] for _, metric in block.mean_squares)
            self.curvature = Symmetric(np.full((1, 1), own))
            self.adopt(Cholesky(self.curvature.dense), 1.0)
            return
        curvature = block.restrict(likelihood.curvature(block.terms)).inflated(RIDGE)
        self.shared = shared[:, block.index]
        if not self.sparse:
            # This centres the term, and makes it orthogonal to any mandatory ones.
            curvature = Symmetric(curvature.dense - self.shared.T @ self.shared)
        self.curvature = damped(block, curvature, GROUP_DAMPING)
        self.calibrate()

    def adopt(self, factor: Factor, df: float) -> None:
        self.factor, self.df = factor, df
        self.newton = self.hat = self.next_fit = None

    def calibrate(self) -> None:
        """Scale the penalty until it leaves the wanted df. Their log odds are nearly linear."""
        block, curvature, penalties = self.block, self.curvature, []
        for prior in block.priors:
            sp = prior.penalty.fixed_sp
            sp = self.posterior.balanced_sp(prior, curvature) if sp is None else sp
            penalties.append((prior.columns, prior.penalty.matrix(sp)))
        fixed = all(prior.penalty.fixed_sp is not None for prior in block.priors)
        slope, last = 0.6, None
        for _ in range(20):
            scaled = [(part, math.exp(self.log_scale) * matrix) for part, matrix in penalties]
            self.adopt(*factorise(block, curvature, scaled))
            miss = self.log_odds(self.df) - self.log_odds(self.wanted)
            if last is not None:
                slope = min(max((last[1] - miss) / last[0], 0.1), 1)
            step = min(max(miss / slope, -5, -25 - self.log_scale), 5, 25 - self.log_scale)
            if fixed or abs(self.df - self.wanted) < DF_TOLERANCE * self.wanted or abs(step) < 1e-6:
                return
            self.log_scale, last = self.log_scale + step, (step, miss)

    def log_odds(self, df: float) -> float:
        return math.log(max(df - self.unpenalised, 1e-3) / max(self.most - df, 1e-3))

    def direction(self, coefficients: Array, gradient: Array) -> Array:
        self.newton = self.newton or Solver(self.block, self.factor)
        return self.newton(coefficients, gradient[self.block.index])

    def curvature_times(self, vectors: Array) -> Array:
        product = self.curvature @ vectors
        return product - self.shared.T @ (self.shared @ vectors) if self.sparse else product

    def length(self, direction: Array, gradient: Array, step_size: float) -> float:
        """A share of the way to the top of the likelihood along `direction`.

        That top lies far beyond the penalised step for a wiggly effect, or one of many groups. The
        further the gain is below that of noise, the nearer the aim is to the penalised step.
        """
        gain = float(direction @ gradient[self.block.index])
        top = gain / float(direction @ self.curvature_times(direction))
        top = min(top, max(1, top * gain / self.df))
        length = step_size * top * trusted_share(self.block, top * direction)
        return min(length, 1) if self.block.inequalities.size else length

    @functools.cached_property
    def probes(self) -> Array:
        """Vectors Z for which the trace of any M is about that of Z'MZ."""
        if self.size <= 2 * PROBES:
            return np.eye(self.size)
        signs = np.random.default_rng(0).choice([-1.0, 1.0], (self.size, PROBES))
        return signs / math.sqrt(PROBES)

    @functools.cached_property
    def unfitted(self) -> Array:
        """What the steps so far would leave unfitted of effects with `probes` as coefficients."""
        return self.probes.copy()

    def fitted(self) -> tuple[Array, float]:
        """What a whole penalised step would fit of that, and the df that it would add."""
        if self.next_fit is None:
            if self.size > 2 * PROBES:
                fit = self.factor.solve(self.curvature_times(self.unfitted))
            else:
                if self.hat is None:
                    self.hat = self.factor.solve(self.curvature_times(self.probes))
                fit = self.hat.dot(self.unfitted)
            self.next_fit = fit, float(np.vdot(self.probes, fit))
        return self.next_fit

    def cost(self) -> float:
        """The df that such a step would add. A single column always counts one, which keeps the
        boosting of linear terms the classical one."""
        if self.size == 1 or not self.edf:
            return self.df
        return max(self.fitted()[1], LEAST_COST * self.df)

    def spend(self, length: float) -> float:
        """What a step adds to the trace of the term's own hat matrix."""
        (fit, df), self.next_fit = self.fitted(), None
        self.unfitted -= length * fit
        self.edf += length * df
        return length * df

    def outgrown(self) -> bool:
        """Raise the df if the term has used far more, and say whether that happened."""
        if DF_SHARE * self.edf < 1.2 * self.wanted:
            return False
        self.wanted = DF_SHARE * self.edf
        self.calibrate()
        return True


class LearnerSet:
    """Gives the merits of all learners; those of the plain dense ones by one product per size."""

    def __init__(self, learners: dict[int, BaseLearner], count: int) -> None:
        self.singles, by_size, self.costs = {}, defaultdict(list), np.ones(count)
        for number, learner in learners.items():
            self.costs[number] = learner.cost()
            if learner.sparse or learner.block.inequalities.size:
                self.singles[number] = learner
            else:
                by_size[learner.size].append(number)
        self.stacks = [
            (np.array(numbers), *stack([learners[number] for number in numbers]))
            for numbers in by_size.values()
        ]

    def merits(self, coefficients: Array, gradient: Array) -> Array:
        gains = np.zeros(len(self.costs))
        for numbers, index, roots in self.stacks:
            white = (roots @ gradient[index])[..., 0]
            gains[numbers] = np.vecdot(white, white)
        for number, learner in self.singles.items():
            gains[number] = (
                learner.direction(coefficients, gradient) @ gradient[learner.block.index]
            )
        return gains / self.costs


def stack(learners: Sequence[BaseLearner]) -> tuple[Array, Array]:
    identity = np.eye(learners[0].size)
    roots = [learner.factor.whiten_gradient(identity) for learner in learners]
    return np.array([learner.block.index[:, None] for learner in learners]), np.array(roots)
