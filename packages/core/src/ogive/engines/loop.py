"""The backfitting loop. Optimisers and samplers differ only in the updates that they hand it."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import TypeAlias, TypeVar

from ogive.arrays import Array
from ogive.models import Block, Posterior
from ogive.progress import Progress, progress_bar


@dataclass
class State:
    """Where the loop stands. An update replaces `coefficients`; it never writes into them."""

    posterior: Posterior
    coefficients: Array
    sp: Array
    loglik: float

    def log_posterior(self, block: Block, coefficients: Array, loglik: float) -> float:
        """Up to terms that the block's coefficients do not enter."""
        own = coefficients[block.index]
        return loglik - 0.5 * float(own @ block.penalty_gradient(own, self.sp))

    def moved(self, block: Block, step: Array) -> Array:
        coefficients = self.coefficients.copy()
        coefficients[block.index] += step
        return coefficients


StateType = TypeVar("StateType", bound=State)
Update: TypeAlias = Callable[[StateType, Block], None]


def sweeps(
    state: StateType,
    schedule: Sequence[tuple[Block, Update[StateType]]],
    limit: int,
    progress: Progress,
    label: str,
) -> Iterator[int]:
    """Update each block in turn, and yield the number of sweeps so far after each."""
    with progress_bar(progress, label) as advance:
        for sweep in range(1, limit + 1):
            for block, update in schedule:
                update(state, block)
            advance()
            yield sweep
