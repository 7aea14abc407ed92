"""Decides, after each sweep, whether a search for the mode is over."""

import enum
import itertools
import statistics

BEST_RATE, USUAL_RATE = 0.03, 0.1
PATIENCE = 20
"""Sweeps."""
NO_GAIN = 0.02
STATIONARY = 0.25
"""The distance of half a standard error."""


class Outcome(enum.Enum):
    UNFINISHED = enum.auto()
    CONVERGED = enum.auto()
    COLLAPSED = enum.auto()


class Monitor:
    """A distance is g'H⁻¹g, for the gradient g of the objective and its working curvature H."""

    def __init__(self, tolerance: float) -> None:
        self.tolerance, self.outcome = tolerance, Outcome.UNFINISHED
        self.distances: list[float] = []
        self.values: list[float] = []

    def is_settled(self, distance: float, value: float) -> bool:
        """Given both from before the latest sweep."""
        self.distances.append(distance)
        self.values.append(value)
        return self.remaining() < self.tolerance or self.is_stationary()

    def rates(self, count: int) -> list[float]:
        """The factors by which the last sweeps shrank the distance; one where that is unknown."""
        distances = [0.0] * count + self.distances
        pairs = itertools.pairwise(distances[-count - 1 :])
        return [after / before if before else 1.0 for before, after in pairs]

    def remaining(self) -> float:
        """The distance was measured before the last steps, which shrink it at the recent rate."""
        return self.distances[-1] * min(max(*self.rates(2), BEST_RATE), 1)

    def next_distance(self) -> float:
        """What another sweep should find, if nothing stale holds it back."""
        return self.distances[-1] * min(*self.rates(1), USUAL_RATE)

    def is_stationary(self) -> bool:
        """On a ridge, at a parameter's limit, or where rounding hides the rest of the way, the
        gradient is small and the objective has stopped rising."""
        if len(self.values) <= PATIENCE:
            return False
        gain = max(self.values[-PATIENCE:]) - max(self.values[:-PATIENCE])
        return gain < NO_GAIN and statistics.median(self.distances[-PATIENCE:]) < STATIONARY

    def explain(self) -> str:
        if self.outcome is Outcome.COLLAPSED:
            return (
                "Not converged: the likelihood grows without bound, as it does when the model can "
                "fit some rows exactly. Use fewer or smoother terms."
            )
        return (
            f"Not converged: the engine stopped at max_iterations={len(self.distances)}. "
            "Allow more, or simplify the model: one that can fit rows exactly has no optimum."
        )
