"""The state of a search for the mode, and its safeguarded IWLS update."""

import copy
from dataclasses import dataclass, field, replace
from typing import Self

import numpy as np

from ogive.arrays import Array
from ogive.engines.loop import State
from ogive.engines.quadratic import TRUST_RADIUS, Quadratic, Step
from ogive.engines.weak_prior import WeakPrior
from ogive.linalg import Symmetric
from ogive.models import Block

SUFFICIENT_SHARE = 0.1
"""A step must gain this share of what its slope promises."""
MOST_SHORTENINGS = 30
NOISE = 1e-2


class BreakdownError(ArithmeticError):
    """The derivatives are not finite at the current coefficients."""


@dataclass
class Search(State):
    groups: list[Block]
    """Blocks of terms with no curvature between them."""
    quadratics: dict[Block, tuple[Array, Quadratic]] = field(default_factory=dict)
    """Each block's latest quadratic model, and the coefficients at which it was made."""
    steps: dict[Block, Step] = field(default_factory=dict)
    measured: dict[Block, Step] = field(default_factory=dict)
    """Each group's Newton step in the latest sweep."""
    priors: list[WeakPrior] = field(default_factory=list)
    exact: bool = False
    """Whether steps use the observed information. Smoothing parameters never do."""

    def __post_init__(self) -> None:
        self.adjustment = np.zeros(len(self.coefficients))
        """The gradient of the marginal likelihood, less that of the penalised log-likelihood. The
        updates climb the latter plus this linear term."""
        self.informations: dict[Block, tuple[Array, Symmetric]] = {}
        self.last_sound = self.coefficients
        """The latest coefficients at which the derivatives were finite."""

    def adjust(self, adjustment: Array) -> None:
        self.adjustment = adjustment
        self.steps.clear()

    def adjust_to_rest(self, block: Block) -> None:
        """Take the adjustment under which an estimate that was made elsewhere stays where it is."""
        inequalities, own = block.inequalities, self.coefficients[block.index]
        slope, active = (
            self.slope(block, self.coefficients),
            inequalities[inequalities @ own < 1e-9],
        )
        adjustment = self.adjustment.copy()
        adjustment[block.index] += active.T @ np.linalg.lstsq(active.T, slope)[0] - slope
        self.adjust(adjustment)

    def copy(self) -> Self:
        twin = copy.copy(self)
        twin.sp, twin.quadratics, twin.steps = self.sp.copy(), dict(self.quadratics), {}
        return twin

    def jump(self, coefficients: Array, sp: Array) -> None:
        self.coefficients, self.sp = coefficients, sp
        self.loglik = self.posterior.likelihood.value(coefficients)
        self.steps.clear()

    def log_posterior(self, block: Block, coefficients: Array, loglik: float) -> float:
        linear = float(self.adjustment @ (coefficients - self.coefficients))
        priors = (prior for prior in self.priors if not set(prior.terms).isdisjoint(block.terms))
        weak = sum(prior.value(coefficients, in_a_step=True) for prior in priors)
        return super().log_posterior(block, coefficients, loglik) + linear + weak

    def slope(self, block: Block, coefficients: Array) -> Array:
        """The gradient of the log posterior."""
        gradient = self.posterior.likelihood.gradient(coefficients, block.terms)[block.free]
        gradient += self.adjustment[block.index] + self.of_priors(block, coefficients)[0]
        return gradient - block.penalty_gradient(coefficients[block.index], self.sp)

    def of_priors(
        self, block: Block, coefficients: Array
    ) -> tuple[Array, list[tuple[slice, Array]]]:
        """The gradient of the weak priors, and the diagonal blocks of their curvature."""
        gradient, curvatures = np.zeros(len(block.index)), []
        for part, slope, bend in filter(None, (p.within(coefficients, block) for p in self.priors)):
            gradient[part] = slope
            curvatures.append((part, bend))
        return gradient, curvatures

    def with_priors(self, block: Block, curvature: Symmetric) -> Symmetric:
        return curvature.plus(self.of_priors(block, self.coefficients)[1])

    def quadratic(self, block: Block) -> Quadratic:
        """That of the likelihood and the weak priors."""
        at, last = self.quadratics.get(block, (None, None))
        if last and at is self.coefficients:
            return last
        gradient, curvature = self.posterior.likelihood.quadratic(self.coefficients, block.terms)
        gradient, curvature = gradient[block.free], block.restrict(curvature)
        if not (np.isfinite(gradient.sum()) and curvature.is_finite()):
            raise BreakdownError
        own, self.last_sound = self.coefficients[block.index], self.coefficients
        slope, bends = self.of_priors(block, self.coefficients)
        curvature = curvature.reflected().plus(bends) if bends else curvature.reflected()
        # The weights of a scale, for one, are the same at any coefficients.
        factored = last.factored if last else {}
        if last and not last.curvature.equals(curvature):
            factored = {}
            last.factored.clear()  # copies of the search would keep it in memory
        quadratic = Quadratic(block, own, gradient + slope, curvature, factored=factored)
        self.quadratics[block] = self.coefficients, quadratic
        self.steps.pop(block, None)
        return quadratic

    def adjusted(self, block: Block) -> Quadratic:
        quadratic = self.quadratic(block)
        if not (adjustment := self.adjustment[block.index]).any():
            return quadratic
        return replace(quadratic, gradient=quadratic.gradient + adjustment)

    def step(self, block: Block) -> Step:
        self.quadratic(block)  # a new one discards the step
        if block not in self.steps:
            quadratic = self.adjusted(block)
            quadratic = self.observed(quadratic) if self.exact else quadratic
            self.steps[block] = quadratic.step(self.sp)
        return self.steps[block]

    def observed(self, quadratic: Quadratic) -> Quadratic:
        block, likelihood = quadratic.block, self.posterior.likelihood
        if self.informations.get(block, (None,))[0] is not self.coefficients:
            exact = block.restrict(likelihood.information(self.coefficients, block.terms))
            exact = (
                self.with_priors(block, exact.reflected())
                if exact.is_finite()
                else quadratic.curvature
            )
            self.informations = {block: (self.coefficients, exact)}
        return replace(quadratic, curvature=self.informations[block][1], factored={})

    def attempt(self, block: Block, change: Array, needed: float = 0.0) -> tuple[bool, float]:
        """Move if the log posterior gains what is `needed`. Return whether it did, and the gain."""
        trial = self.moved(block, change)
        if not block.allows(trial[block.index]):
            return False, -np.inf
        loglik = self.posterior.likelihood.value(trial)
        before = self.log_posterior(block, self.coefficients, self.loglik)
        gain = self.log_posterior(block, trial, loglik) - before
        accepted = bool(np.isfinite(gain) and gain >= needed)
        if accepted:
            self.coefficients, self.loglik = trial, loglik
        return accepted, gain


def iwls(search: Search, block: Block) -> None:
    """Take the block's Newton step: shorter if it gains too little, longer if it gains too much."""
    step, length = search.step(block), 1.0
    rounding = 1e-14 * (abs(search.loglik) + search.posterior.nobs)
    for _ in range(MOST_SHORTENINGS):
        promised = length * step.gain
        needed = SUFFICIENT_SHARE * promised - rounding
        accepted, gain = search.attempt(block, length * step.change, needed)
        if accepted:
            break
        if step.gain < NOISE and length < 0.01:
            # No length gains, so the value is too noisy to judge a step this small.
            search.attempt(block, step.change, -NOISE)
            return
        summit = 0.5 * promised / (promised - gain) if np.isfinite(gain) else 0.0
        length *= min(max(summit, 0.2), 0.5)
    # Far from the mode, a scale on a log link shrinks by at most a constant factor per step.
    while length >= 1 and not search.exact and gain > 0.8 * promised > 1:
        if not 0 < 2 * length * max(block.moves(step.change), default=0) <= TRUST_RADIUS:
            break
        promised = length * step.gain
        _, gain = search.attempt(block, length * step.change)
        length *= 2
