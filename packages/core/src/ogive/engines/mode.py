"""Engines that find the posterior mode by running the backfitting loop until it settles."""

import dataclasses

import numpy as np

from ogive.engines.ascent import Ascent
from ogive.engines.engine import Engine, Run
from ogive.engines.estimate import Estimate
from ogive.engines.gaussian_estimate import GaussianEstimate
from ogive.engines.integration import Integration, penalised
from ogive.engines.laplace import approximate
from ogive.engines.loop import Update, sweeps
from ogive.engines.marginal import MarginalLikelihood
from ogive.engines.monitor import Monitor, Outcome
from ogive.engines.search import BreakdownError, Search, iwls
from ogive.engines.smoothness import CRITERIA, Smoothness
from ogive.errors import DataError, OgiveError, check_choice, check_count
from ogive.models import Block, Posterior

SCORING_SWEEPS = 8
"""After these, steps use the observed information. The expected one is safer far from the mode, but
much too small for a shape that the rows say little about."""
NEAR = 3.0
"""The distance at which the rule of quadrature is chosen. It is checked again at the end."""
STALE = 0.05
"""The gradient of log|H| is renewed once its error may be this share of the next distance."""


class ModeEngine(Engine):
    """Subclasses choose the blocks and how to update one.

    Each sweep takes the groups of coupled terms in turn. It first proposes a group's smoothing
    parameters and measures its distance from the optimum, on the group's joint curvature, so all
    engines aim at the same answer. The sweep is then accepted on the marginal likelihood.
    `tolerance` bounds the distance, squared, in standard errors.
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

    def estimate(self, posterior: Posterior, start: Estimate | None, run: Run) -> GaussianEstimate:
        search = begin(posterior, start)
        integration = Integration.of(posterior, search.coefficients, self.criterion)
        search.groups = integration.groups
        marginal = MarginalLikelihood(posterior, integration)
        search.priors = marginal.priors
        monitor = Monitor(self.tolerance)
        smoothness = Smoothness(self.criterion, search, marginal)
        measured = self.climb(search, smoothness, monitor, run)
        free = any(penalty.is_free for _, penalty in posterior.penalties)
        method = self.name + f", smoothness by {self.criterion}" * free
        value, restricted = report(search, measured, marginal)
        estimate = approximate(search, marginal, smoothness.by_marginal, monitor, method)
        return dataclasses.replace(estimate, marginal=value, restricted=restricted)

    def climb(self, search: Search, smoothness: Smoothness, monitor: Monitor, run: Run) -> Search:
        """Return the search as it stood before the last sweep, where its objective is known."""
        marginal = smoothness.marginal
        schedule: list[tuple[Block, Update[Search]]] = []
        for group in search.groups:
            schedule += [(group, smoothness), (group, measure)]
            schedule += [(block, self.update) for block in self.blocks(search.posterior, group)]
        try:
            # A first sweep that sets the smoothing parameters has no objective to be compared with.
            fresh, refined = not (search.sp.any() or marginal.is_plain), False
            if search.sp.any():
                marginal.differentiate(search)
            else:
                warm_up(search, smoothness)
            ascent = Ascent(search, marginal, smoothness.by_marginal)
            for sweep in sweeps(search, schedule, self.max_iterations, run.progress, self.name):
                distance = smoothness.distance(search)
                error = marginal.error_after(distance, smoothness.edf)
                error *= error > self.tolerance
                settled = monitor.is_settled(distance + error, ascent.objective)
                near = not refined and (distance < NEAR or sweep == SCORING_SWEEPS)
                refined |= near
                if ((near or settled or ascent.refused) and marginal.refine(search)) or fresh:
                    ascent.restart()
                elif settled:
                    monitor.outcome = Outcome.CONVERGED
                    break
                else:
                    ascent.after_sweep(distance)
                    smoothness.adapt_radius(ascent.refused)
                is_stale = error > STALE * monitor.next_distance()
                if is_stale or ascent.refused or marginal.integrand(search):
                    marginal.differentiate(search)
                ascent.before_sweep()
                search.exact, fresh = sweep >= SCORING_SWEEPS, False
        except BreakdownError:
            if not monitor.distances:
                raise DataError(
                    "The derivatives of the log-likelihood are not finite near the starting "
                    "values. Look for extreme values in the response and the offsets."
                ) from None
            monitor.outcome = Outcome.COLLAPSED
        return ascent.origin


class Newton(ModeEngine):
    """Updates all coupled terms at once, which correlated covariates do not slow down."""


class Backfit(ModeEngine):
    """Updates one term at a time by iteratively weighted least squares."""

    def blocks(self, posterior: Posterior, group: Block) -> list[Block]:
        return posterior.blocks([(term,) for term in group.terms])


def report(
    search: Search, measured: Search, marginal: MarginalLikelihood
) -> tuple[float, tuple[int, ...]]:
    """The log marginal likelihood, and the unpenalised coefficients that it integrates over."""
    posterior, reached = search.posterior, penalised(search.posterior)
    if not reached.any():
        return search.loglik, ()
    if not marginal.groups:  # another criterion chose the smoothness
        plan = Integration.of(posterior, search.coefficients, "reml")
        marginal = MarginalLikelihood(posterior, dataclasses.replace(plan, groups=search.groups))
    restricted = np.flatnonzero(marginal.integration.integrated & posterior.free & ~reached)
    try:
        return marginal.reported(measured), tuple(restricted.tolist())
    except BreakdownError:
        return np.nan, ()


def measure(search: Search, group: Block) -> None:
    search.measured[group] = search.step(group)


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
        for block in [*singles[:2], *singles]:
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
    return Search(posterior, coefficients, sp, loglik, [])
