"""The posterior mode by a general optimiser from scipy."""

import numpy as np
from scipy import optimize

from ogive.arrays import Array
from ogive.engines import TRUST_RADIUS, ModeEngine, Search
from ogive.errors import check_choice
from ogive.models import Block

METHODS = ("BFGS", "CG", "SLSQP")
STEPS_PER_SWEEP = 10


class Optimize(ModeEngine):
    """Hands each group of coupled terms to `scipy.optimize.minimize`, with exact gradients."""

    def __init__(
        self,
        *,
        method: str = "BFGS",
        criterion: str = "reml",
        max_iterations: int = 300,
        tolerance: float = 1e-6,
    ) -> None:
        super().__init__(criterion=criterion, max_iterations=max_iterations, tolerance=tolerance)
        check_choice("method", method, METHODS)
        self.method = method

    def update(self, search: Search, block: Block) -> None:
        likelihood, newton = search.posterior.likelihood, search.step(block)
        before = search.log_posterior(block, search.coefficients, search.loglik)
        # The optimiser's tolerances and first step presume numbers of order one, so it works in
        # units of the posterior's spread, times the present distance from the mode.
        distance = np.sqrt(newton.gain)
        if not distance > 0:
            return

        def change(position: Array) -> Array:
            return distance * newton.factor.colour(position)

        def loss(position: Array) -> tuple[float, Array]:
            trial = search.moved(block, change(position))
            gain = search.log_posterior(block, trial, likelihood.value(trial)) - before
            too_far = max(block.moves(change(position)), default=0) > 2 * TRUST_RADIUS
            if too_far or not np.isfinite(gain):
                return np.inf, np.zeros_like(position)
            slope = search.slope(block, trial)
            return -gain / newton.gain, -newton.factor.whiten_gradient(slope) / distance

        origin, options = np.zeros(len(block.index)), {"maxiter": STEPS_PER_SWEEP}
        best = optimize.minimize(
            loss, origin, jac=True, method=self.method, tol=1e-3, options=options
        )
        if not (best.fun < 0 and search.attempt(block, change(best.x))[0]):
            # Its line search knows no inequalities, and gives up on a gain lost in rounding.
            super().update(search, block)
