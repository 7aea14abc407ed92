"""Turns a finished search into an estimate, with the Gaussian approximation at the mode."""

import numpy as np

from ogive.arrays import Array
from ogive.engines.fellner_schall import Working
from ogive.engines.gaussian_estimate import GaussianEstimate
from ogive.engines.marginal import MarginalLikelihood
from ogive.engines.monitor import Monitor, Outcome
from ogive.engines.search import Search
from ogive.engines.smooth_tests import with_tests
from ogive.engines.smooths import summarise
from ogive.engines.spread import find_spread, scale_degrees_of_freedom
from ogive.errors import listing
from ogive.linalg import Factor
from ogive.models import Block, Prior, positions

FLAT_VARIANCE = 1e3
"""On a log or logit scale, a variance above this means that the likelihood no longer changes."""
HELD_BY_PRIOR = (0.1, 0.7)
"""The weak prior holds a coefficient if it prevents a move of half its error, within these."""
LEAST_CURVATURE = 0.25
"""In a log smoothing parameter. Beyond two units the coefficients are far from linear in it."""


def approximate(
    search: Search, marginal: MarginalLikelihood, chosen: Array, monitor: Monitor, method: str
) -> GaussianEstimate:
    """`chosen` marks the smoothing parameters that maximise the marginal likelihood."""
    everything, plan = search.posterior.everything, marginal.integration
    converged = monitor.outcome is Outcome.CONVERGED
    active = {group: step.active for group, step in search.measured.items()}
    spread = find_spread(search, marginal, chosen if converged else None)
    widening, smooths, notes = [spread.widening], {}, [] if converged else [monitor.explain()]
    for group in (group for group in search.groups if group.priors):
        quadratic = search.quadratics[group][1]
        working = Working(quadratic, search.sp)
        integrated = Working(quadratic, search.sp, marginal.integrals.get(group))
        held = held_by_inequalities(working, active.get(group))
        for prior in group.priors:
            smooths[prior.number] = summarise(search, prior, working, integrated, spread, held)
            if chosen[prior.sp.start] and prior.penalty.is_random:
                notes += prior.penalty.boundary(search.sp[prior.sp], integrated.covariance(prior))
            elif chosen[prior.sp.start] and integrated.integral:
                widening.append(smoothness_widening(search, group, prior, integrated))

    shrunk = {p: p.penalty.size - smooths[p.number].edf for p in everything.priors}
    location = np.isin(everything.index, positions(plan.location))
    used = location.sum() - sum(df for p, df in shrunk.items() if location[p.columns].any())
    rows = np.inf if plan.random else scale_degrees_of_freedom(search, plan.location)
    # A scale is too small by the degrees of freedom of what was not integrated out of it.
    ignored = min(used, np.sum(location & ~plan.integrated[everything.index]))
    residual_df, widened = max(rows - used, 1), np.hstack(widening)
    densities = ((p.parameter, p.value(search.coefficients, in_a_step=True)) for p in search.priors)
    estimate = GaussianEstimate(
        coefficients=search.coefficients,
        index=everything.index,
        precision=spread.precision.parts(),
        equalities=everything.equalities,
        smooths=tuple(smooth for _, smooth in sorted(smooths.items())),
        edf=float(len(everything.index) - sum(shrunk.values())),
        loglik=search.loglik,
        converged=converged,
        iterations=len(monitor.distances),
        method=method,
        notes=(*notes, *note_limits(search, spread.factor)),
        weak_priors={name: density for name, density in densities if density},
        inflation=float(1 + ignored / residual_df),
        widening=widened if widened.size else None,
        residual_df=float(residual_df),
        nudged_precisions=spread.nudged_precisions,
        nudge_root=spread.nudge_root,
    )
    return with_tests(estimate, search, spread.sp_root)


def smoothness_widening(search: Search, group: Block, prior: Prior, working: Working) -> Array:
    """How the coefficients move with one standard error of each log smoothing parameter (Wood, Pya
    and Säfken, 2016)."""
    components = prior.penalty.components(search.sp[prior.sp])
    moves = np.zeros((len(search.coefficients), len(components)))
    own = search.coefficients[group.index[prior.columns]]
    for number, (component, balance) in enumerate(
        zip(components, working.marginal(prior), strict=True)
    ):
        curvature = max(balance.flexibility * balance.slope / 2, 0) + LEAST_CURVATURE
        gradient = np.zeros(len(group.index))
        gradient[prior.columns] = component.matrix @ own / np.sqrt(curvature)
        moves[group.index, number] = working.quadratic.factor(search.sp).solve(gradient)
    return moves[search.posterior.everything.index]


def held_by_inequalities(working: Working, active: Array | None) -> Array:
    """The degrees of freedom that binding inequalities take from each coefficient."""
    if active is None or not active.size:
        return np.zeros(len(working.mode))
    blocked = working.factor.colour(np.linalg.qr(working.factor.whiten_gradient(active.T))[0])
    return np.sum(blocked * (working.quadratic.curvature @ blocked), axis=1)


def note_limits(search: Search, factor: Factor) -> list[str]:
    """Name each parameter that the likelihood pushes towards zero, one or infinity."""
    posterior, everything = search.posterior, search.posterior.everything
    gradient, bends = search.of_priors(everything, search.coefficients)
    notes, released, share = [], factor.solve(gradient), np.zeros(len(gradient))
    for part, bend in bends:  # the share of each coefficient's precision that is the prior's
        share[part] = np.sum(factor.covariance(part, None) * bend, axis=1)
    for part, metric in everything.mean_squares:
        if not isinstance(metric, np.ndarray):
            continue
        own = factor.covariance(part, None)
        # The second condition spares columns that are merely nearly collinear.
        summed_over_rows = np.abs((own * metric).sum(axis=1)) * posterior.nobs
        flat = (own.diagonal() > FLAT_VARIANCE) & (summed_over_rows > 10 * FLAT_VARIANCE)
        flat |= np.abs(released[part]) > np.clip(own.diagonal() ** 0.5 / 2, *HELD_BY_PRIOR)
        flat |= share[part] > 0.5
        if flat.any():
            places = np.searchsorted(positions(posterior.terms), everything.index[part][flat])
            labels = posterior.model.index[places]
            notes.append(
                f"{labels[0][0]} is at a limit of its range, in some rows or all: the likelihood "
                f"has no clear maximum in {listing(labels.get_level_values(1), 4)}. The size "
                "and standard error of those coefficients do not come from the data."
            )
    return notes
