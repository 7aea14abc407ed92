"""Decides, after each sweep, whether a search for the mode is over."""

import enum
import statistics

BEST_RATE = 0.03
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

    def rate(self) -> float:
        """The factor by which the last sweep shrank the distance."""
        *earlier, last = self.distances
        return last / earlier[-1] if earlier and earlier[-1] else 1.0

    def remaining(self) -> float:
        """The distance was measured before the last steps, which shrink it at the recent rate."""
        if len(self.distances) < 3:
            return self.distances[-1]
        first, second, last = self.distances[-3:]
        return last * min(max(last / second, second / first, BEST_RATE), 1)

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
