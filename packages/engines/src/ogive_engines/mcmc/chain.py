"""One chain: where it stands, how it is tuned, and what has happened to it."""

import math
from dataclasses import dataclass, field

import numpy as np

from ogive.arrays import Array
from ogive.engines import State
from ogive.models import Block
from ogive_engines.sampling import Priors


@dataclass
class Chain(State):
    priors: Priors
    rng: np.random.Generator
    sweep: int = 0
    warming_up: bool = True
    tuning: dict[str, tuple[float, int]] = field(default_factory=dict)
    """The logarithm of each step size, and how often it has been adjusted."""
    acceptance: dict[str, tuple[float, int]] = field(default_factory=dict)
    """The sum of each update's acceptance probabilities, and their number."""
    fallbacks: dict[str, int] = field(default_factory=dict)

    def loglik_at(self, coefficients: Array, block: Block) -> float:
        """Minus infinity where the block's inequalities fail."""
        allowed = block.allows(coefficients[block.index])
        return self.posterior.likelihood.value(coefficients) if allowed else -math.inf

    def gain(self, block: Block, coefficients: Array, loglik: float) -> float:
        before = self.log_posterior(block, self.coefficients, self.loglik)
        return self.log_posterior(block, coefficients, loglik) - before

    def decide(self, name: str, log_ratio: float) -> tuple[bool, float]:
        """The Metropolis-Hastings decision, and its probability. An undefined ratio refuses."""
        probability = math.exp(min(log_ratio, 0)) if log_ratio < math.inf else 0.0
        self.record(name, probability)
        return self.rng.uniform() < probability, probability

    def record(self, name: str, probability: float) -> None:
        if not self.warming_up:
            total, count = self.acceptance.get(name, (0.0, 0))
            self.acceptance[name] = total + probability, count + 1

    def fall_back(self, trouble: str) -> None:
        if not self.warming_up:
            self.fallbacks[trouble] = self.fallbacks.get(trouble, 0) + 1

    def size(self, name: str, first: float) -> float:
        return math.exp(self.tuning.setdefault(name, (math.log(first), 0))[0])

    def tune(self, name: str, excess: float, least: float, most: float) -> None:
        """In the warm-up, grow a size if acceptance exceeds its target, by ever smaller amounts."""
        if self.warming_up:
            value, count = self.tuning[name]
            value += 1.5 * excess / (count + 2) ** 0.7
            self.tuning[name] = min(max(value, math.log(least)), math.log(most)), count + 1

    def retune(self) -> None:
        self.tuning = {name: (value, min(count, 3)) for name, (value, count) in self.tuning.items()}
