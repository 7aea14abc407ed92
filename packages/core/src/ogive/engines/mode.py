"""Engines that find the posterior mode by running the backfitting loop until it settles."""

import numpy as np

from ogive.arrays import Array
from ogive.engines.acceleration import Acceleration
from ogive.engines.engine import Engine, Run
from ogive.engines.estimate import Estimate
from ogive.engines.laplace import approximate
from ogive.engines.loop import Update, sweeps
from ogive.engines.search import BreakdownError, Search, iwls
from ogive.engines.smoothness import CRITERIA, Smoothness
from ogive.errors import DataError, OgiveError, check_choice, check_count
from ogive.models import Block, Posterior


class ModeEngine(Engine):
    """Subclasses choose the blocks and how to update one.

    Each sweep takes the groups of coupled terms in turn. It first sets a group's smoothing
    parameters and measures its distance from the mode, on the group's joint curvature, so all
    engines aim at the same answer. `tolerance` bounds that distance, squared, in standard errors.
    """

    def __init__(
        self, *, criterion: str = "reml", max_iterations: int = 300, tolerance: float = 1e-6
    ) -> None:
        check_choice("criterion", str(criterion).lower(), CRITERIA)
        check_count("max_iterations", max_iterations)
        if not (isinstance(tolerance, float | int) and tolerance > 0):
            raise OgiveError(f"tolerance must be a positive number, not {tolerance!r}.")
        self.criterion = criterion.lower()
        self.max_iterations, self.tolerance = max_iterations, tolerance

    def blocks(self, posterior: Posterior, group: Block) -> list[Block]:
        return [group]

    def update(self, search: Search, block: Block) -> None:
        iwls(search, block)

    def estimate(self, posterior: Posterior, start: Estimate | None, run: Run) -> Estimate:
        search = begin(posterior, start)
        coupled = posterior.likelihood.coupled(search.coefficients)
        groups = [group for group in map(posterior.block, coupled) if group.index.size]
        everything = posterior.block(posterior.terms)
        smoothness = Smoothness(self.criterion, search)
        schedule: list[tuple[Block, Update[Search]]] = []
        for group in groups:
            schedule += [(group, smoothness), (group, measure)]
            schedule += [(block, self.update) for block in self.blocks(posterior, group)]

        acceleration = Acceleration(search, groups, everything)
        iterations, trouble = 0, f"stopped at max_iterations={self.max_iterations}"
        try:
            for iterations in sweeps(
                search, schedule, self.max_iterations, run.progress, self.name
            ):
                distance = sum(search.steps[group].gain for group in groups)
                if distance < self.tolerance:
                    trouble = ""
                    break
                acceleration.after_sweep(distance)
        except BreakdownError:
            if iterations == 0:
                raise DataError(
                    "The derivatives of the log-likelihood are not finite near the starting "
                    "values. Look for extreme values in the response and the offsets."
                ) from None
            trouble = "stopped where the derivatives overflow; a parameter may be collapsing"
        method = self.name + (f", smoothness by {self.criterion}" if posterior.penalties else "")
        return approximate(search, groups, everything, iterations, method, trouble)


class Newton(ModeEngine):
    """Updates all coupled terms at once, which correlated covariates do not slow down."""


class Backfit(ModeEngine):
    """Updates one term at a time by iteratively weighted least squares."""

    def blocks(self, posterior: Posterior, group: Block) -> list[Block]:
        blocks = [posterior.block((term,)) for term in group.terms]
        return [block for block in blocks if block.index.size]


def measure(search: Search, group: Block) -> None:
    search.step(group)


def begin(posterior: Posterior, start: Estimate | None) -> Search:
    coefficients: Array = start.coefficients if start else posterior.start()
    sp = np.zeros(len(posterior.penalties))
    if start and start.smooths:
        sp[:] = [smooth.sp for smooth in start.smooths]
    loglik = posterior.likelihood.value(coefficients)
    if not np.isfinite(loglik):
        raise DataError(
            f"The log-likelihood of the {posterior.model.family.name} family is not finite at the "
            "starting values. Check that offsets are on the scale of the link, as in "
            "offset(log(exposure)), and that the links keep each parameter in its range."
        )
    return Search(posterior, coefficients, sp, loglik)
