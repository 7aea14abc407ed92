"""The state of a search for the mode, and its safeguarded IWLS update."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace

import numpy as np
from scipy import special

from ogive.arrays import Array, Matrix
from ogive.engines.loop import State
from ogive.engines.quadratic import TRUST_RADIUS, Quadratic, Step
from ogive.families import Predictor
from ogive.models import Block

SUFFICIENT_SHARE = 0.1
"""A step must gain this share of what its slope promises."""
MOST_SHORTENINGS = 30
NOISE = 1e-2
MOST_STEEPENING = 5.0


class BreakdownError(ArithmeticError):
    """The derivatives are not finite at the current coefficients."""


@dataclass(frozen=True, eq=False)
class Tilt:
    """A further term of the log posterior. Its slope changes by the factor exp(rate * rise) as the
    term's tangent at `origin` rises, so that it can level off towards a parameter's limit."""

    origin: Array
    slope: Array
    rate: float = 0.0

    def value(self, coefficients: Array) -> float:
        rise = self.slope @ (coefficients - self.origin)
        return float(rise * special.exprel(min(self.rate * rise, MOST_STEEPENING)))

    def gradient(self, coefficients: Array) -> Array:
        rise = self.slope @ (coefficients - self.origin)
        return self.slope * np.exp(min(self.rate * rise, MOST_STEEPENING))


@dataclass
class Search(State):
    groups: list[Block]
    """Blocks of terms with no curvature between them."""
    quadratics: dict[Block, tuple[Array, Quadratic]] = field(default_factory=dict)
    """Each block's latest quadratic model, and the coefficients at which it was made."""
    steps: dict[Block, Step] = field(default_factory=dict)
    exact: bool = False
    """Whether steps use the observed information. Smoothing parameters never do."""

    def __post_init__(self) -> None:
        self.tilts: list[Tilt] = []
        self.last_sound = self.coefficients
        """The latest coefficients at which the derivatives were finite."""

    def log_posterior(self, block: Block, coefficients: Array, loglik: float) -> float:
        tilted = sum(tilt.value(coefficients) for tilt in self.tilts)
        return super().log_posterior(block, coefficients, loglik) + tilted

    def tilt(self, coefficients: Array) -> Array:
        """The gradient of the `tilts`."""
        return sum((tilt.gradient(coefficients) for tilt in self.tilts), 0 * coefficients)

    def slope(self, block: Block, coefficients: Array) -> Array:
        """The gradient of the log posterior."""
        gradient = self.posterior.likelihood.gradient(coefficients, block.terms)[block.free]
        gradient += self.tilt(coefficients)[block.index]
        return gradient - block.pull(coefficients[block.index], self.sp)

    def quadratic(self, block: Block) -> Quadratic:
        if block not in self.quadratics or self.quadratics[block][0] is not self.coefficients:
            gradient, curvature = self.posterior.likelihood.quadratic(
                self.coefficients, block.terms
            )
            gradient, curvature = gradient[block.free], block.restrict(curvature)
            if not (np.isfinite(gradient.sum()) and curvature.is_finite()):
                raise BreakdownError
            own, tilt = self.coefficients[block.index], self.tilt(self.coefficients)[block.index]
            quadratic = Quadratic(block, own, gradient + tilt, curvature.reflected())
            self.quadratics[block], self.last_sound = (
                (self.coefficients, quadratic),
                self.coefficients,
            )
            self.steps.pop(block, None)
        return self.quadratics[block][1]

    def step(self, block: Block) -> Step:
        quadratic = self.quadratic(block)
        if block not in self.steps:
            quadratic = self.observed(quadratic) if self.exact else quadratic
            self.steps[block] = quadratic.step(self.sp)
        return self.steps[block]

    def variances(self, block: Block) -> Callable[..., Array]:
        """What a block of sparse terms adds to the variance of a predictor in each of its rows,
        or in `combinations` of those, given the other coefficients."""
        factor, size = self.quadratic(block).factor(self.sp), len(self.coefficients)
        terms, index = block.terms, block.index

        def of(predictor: Predictor, combinations: Matrix = None) -> Array:
            designs = {term: design for term, design in predictor.designs.items() if term in terms}
            if not designs and combinations is None:
                return np.zeros(predictor.rows)
            matrix = Predictor(predictor.rows, designs).sparse_matrix(size)[:, index]
            return factor.variances(matrix if combinations is None else combinations @ matrix)

        return of

    def observed(self, quadratic: Quadratic) -> Quadratic:
        block, likelihood = quadratic.block, self.posterior.likelihood
        exact = block.restrict(likelihood.information(self.coefficients, block.terms))
        return replace(quadratic, curvature=exact.reflected()) if exact.is_finite() else quadratic

    def distance(self) -> float:
        """From the mode when the groups were last measured, squared and in standard errors."""
        return sum(self.steps[group].gain for group in self.groups)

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
    while length >= 1 and gain > 0.8 * promised > 1:
        if not 0 < 2 * length * max(block.moves(step.change), default=0) <= TRUST_RADIUS:
            break
        promised = length * step.gain
        _, gain = search.attempt(block, length * step.change)
        length *= 2
