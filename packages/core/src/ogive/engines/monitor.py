"""Decides, after each sweep, whether a search for the mode is over."""

import enum

from ogive.engines.search import Search

PATIENCE = 20
BEST_RATE = 0.03
FAR_AWAY = 30.0
"""A predictor on a log or logit scale that has moved this far is heading for a limit."""
TOLERANCE_AT_A_LIMIT = 1e-2
SLACK_ON_A_RIDGE = 1e3


class Outcome(enum.Enum):
    UNFINISHED = enum.auto()
    CONVERGED = enum.auto()
    COLLAPSED = enum.auto()


class Monitor:
    """A distance is g'H⁻¹g, for the gradient g of the objective and its working curvature H."""

    def __init__(self, search: Search, tolerance: float) -> None:
        self.search, self.tolerance = search, tolerance
        self.origin = search.coefficients
        self.distances: list[float] = []
        self.outcome = Outcome.UNFINISHED

    def is_settled(self) -> bool:
        return self.remaining() < self.tolerance or self.on_a_ridge() or self.at_a_limit()

    def remaining(self) -> float:
        """The distance was measured before the last steps, which shrink it at the recent rate."""
        if len(self.distances) < 3:
            return self.distances[-1]
        first, second, last = self.distances[-3:]
        return last * min(max(last / second, second / first, BEST_RATE), 1)

    def on_a_ridge(self) -> bool:
        """Even exact steps only creep, all within a sliver of a standard error of the mode."""
        if not self.search.exact or len(self.distances) < PATIENCE:
            return False
        return max(self.distances[-PATIENCE // 2 :]) < SLACK_ON_A_RIDGE * self.tolerance

    def at_a_limit(self) -> bool:
        """The last crumbs of likelihood would need steps that overflow."""
        if len(self.distances) < PATIENCE or max(self.distances[-3:]) > TOLERANCE_AT_A_LIMIT:
            return False
        everything = self.search.posterior.everything
        travelled = (self.search.coefficients - self.origin)[everything.index]
        return max(everything.moves(travelled), default=0) > FAR_AWAY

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
