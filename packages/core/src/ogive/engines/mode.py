"""Engines that find the posterior mode by running the backfitting loop until it settles."""

import numpy as np

from ogive.engines.acceleration import Acceleration
from ogive.engines.averaging import average, random_effects
from ogive.engines.engine import Engine, Run
from ogive.engines.estimate import Estimate
from ogive.engines.laplace import approximate
from ogive.engines.loop import Update, sweeps
from ogive.engines.marginal import hosts_of
from ogive.engines.monitor import Monitor, Outcome
from ogive.engines.search import BreakdownError, Search, iwls
from ogive.engines.smoothness import CRITERIA, Smoothness
from ogive.errors import DataError, OgiveError, check_choice, check_count
from ogive.models import Block, Posterior

CAUTIONS = (1, 2, 4, 16)
"""With few rows, a mean can pass through some of them while the scale there sinks to zero, and the
smoothing criterion has no optimum. The fit then starts again, charging this much more for each
degree of freedom of a smooth. Random effects are integrated out, and need no such care."""
ROUGH_SWEEPS = 8


class ModeEngine(Engine):
    """Subclasses choose the blocks and how to update one.

    Each sweep takes the groups of coupled terms in turn. It first sets a group's smoothing
    parameters and measures its distance from the mode, on the group's joint curvature, so all
    engines aim at the same answer. `tolerance` bounds that distance, squared, in standard errors.
    """

    integrates = True
    out_of_core = True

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
        free = [penalty for _, penalty in posterior.penalties if penalty.is_free]
        smooths = any(not penalty.is_sparse for penalty in free)
        cautions = CAUTIONS if smooths and len(posterior.terms_by_parameter) > 1 else CAUTIONS[:1]
        for caution in cautions:
            search = begin(posterior, start if caution == 1 else None)
            monitor = Monitor(search, self.tolerance, may_give_up=caution != cautions[-1])
            self.climb(search, Smoothness(self.criterion, search, caution), monitor, run)
            if monitor.outcome in (Outcome.CONVERGED, Outcome.UNFINISHED):
                break
        notes = [] if monitor.outcome is Outcome.CONVERGED else [monitor.explain()]
        if caution > 1:
            notes.append(
                f"With this little data, {self.criterion} lets the fit chase single rows without "
                f"end. Each degree of freedom was charged {caution} times its usual price."
            )
        method = self.name + f", smoothness by {self.criterion}" * bool(free)
        if search.posterior is not posterior:  # it was averaged
            search.loglik = posterior.likelihood.value(search.coefficients)
        return approximate(search, monitor, method, notes)

    def climb(self, search: Search, smoothness: Smoothness, monitor: Monitor, run: Run) -> None:
        schedule: list[tuple[Block, Update[Search]]] = []
        for group in search.groups:
            schedule += [(group, smoothness), (group, measure)]
            schedule += [(block, self.update) for block in self.blocks(search.posterior, group)]
        if latent := random_effects(search.posterior):
            schedule.insert(0, (latent[0], average))
        elif smoothness.marginalise.hosts:
            schedule.insert(0, (search.posterior.everything, smoothness.marginalise))
        try:
            if not search.sp.any():
                warm_up(search, smoothness)
            acceleration = Acceleration(search)
            for sweep in sweeps(search, schedule, self.max_iterations, run.progress, self.name):
                if monitor.after_sweep(smoothness.flexibility) is not Outcome.UNFINISHED:
                    break
                acceleration.after_sweep()
                search.exact = sweep >= ROUGH_SWEEPS and search.posterior.model.family.rough_weights
        except BreakdownError:
            if not monitor.distances:
                raise DataError(
                    "The derivatives of the log-likelihood are not finite near the starting "
                    "values. Look for extreme values in the response and the offsets."
                ) from None
            monitor.outcome = Outcome.COLLAPSED


class Newton(ModeEngine):
    """Updates all coupled terms at once, which correlated covariates do not slow down."""


class Backfit(ModeEngine):
    """Updates one term at a time by iteratively weighted least squares."""

    def blocks(self, posterior: Posterior, group: Block) -> list[Block]:
        return posterior.blocks([(term,) for term in group.terms])


def measure(search: Search, group: Block) -> None:
    search.step(group)


def warm_up(search: Search, smoothness: Smoothness) -> None:
    """Fit coupled parameters singly and in order, before any joint step.

    Otherwise a skewness or a tail weight would bend to explain what the mean has yet to.
    A parameter that is added to a term of the family's own is one predictor with it, and needs none
    of this.
    """
    posterior, model = search.posterior, search.posterior.model
    hosts = {summand.parameter for summand in model.summands if summand.term.supplied}
    added = {p for p, host in model.family.shares_level.items() if host in hosts}
    coupled = len(search.groups) < len(posterior.terms_by_parameter.keys() - added)
    if coupled and model.family.needs_warm_up:
        singles = posterior.blocks(posterior.terms_by_parameter.values())
        for block in [*singles[:2], *singles[:2], *singles]:
            smoothness(search, block)
            iwls(search, block)


def begin(posterior: Posterior, start: Estimate | None) -> Search:
    coefficients = start.coefficients * posterior.free if start else posterior.start()
    sp = np.zeros(posterior.sp_starts[-1])
    if start and start.smooths:
        sp[:] = start.sp
    loglik = posterior.likelihood.value(coefficients)
    if not np.isfinite(loglik):
        raise DataError(
            f"The log-likelihood of the {posterior.model.family.name} family is not finite at the "
            "starting values. Check that offsets are on the scale of the link, as in "
            "offset(log(exposure)), and that the links keep each parameter in its range."
        )
    groups = posterior.likelihood.coupled(coefficients)
    # Random effects and the scale that they shrink have no sound joint curvature.
    for host in hosts_of(posterior):
        own = set(posterior.terms_by_parameter[host])
        groups = [
            tuple(part) for g in groups for part in (own.intersection(g), set(g) - own) if part
        ]
    return Search(posterior, coefficients, sp, loglik, posterior.blocks(groups))
