"""Newton's method with Armijo's rule for the length of a step."""

from ogive.engines import ModeEngine, Search
from ogive.models import Block


class Halving(ModeEngine):
    """Halves each step until it gains a tenth of what its slope promises."""

    def update(self, search: Search, block: Block) -> None:
        step = search.step(block)
        for halvings in range(30):
            length = 0.5**halvings
            accepted, _ = search.attempt(block, length * step.change, 0.1 * length * step.gain)
            if accepted:
                return
