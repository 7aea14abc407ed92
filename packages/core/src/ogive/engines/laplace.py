"""The Gaussian approximation at the mode, with degrees of freedom and tests of the smooths."""

import functools

import numpy as np

from ogive.arrays import Array
from ogive.engines.balance import Working
from ogive.engines.estimate import Estimate, Smooth
from ogive.engines.monitor import Monitor, Outcome
from ogive.engines.quadratic import Quadratic
from ogive.engines.search import Search
from ogive.engines.smooth_tests import ratio_test, variance_test, wald_test
from ogive.errors import listing
from ogive.linalg import Factor, Symmetric
from ogive.models import Block, Posterior, Prior, positions
from ogive.terms import Lasso

FLAT_VARIANCE = 1e3
"""On a log or logit scale, a variance above this means that the likelihood no longer changes."""


def approximate(search: Search, monitor: Monitor, method: str, notes: list[str]) -> Estimate:
    posterior, everything = search.posterior, search.posterior.everything
    precision, factor = find_precision(search)
    if posterior.lassos:
        precision, factor = with_bias(search, precision, factor)
    smooths: dict[int, Smooth] = {}
    for group in search.groups:
        smooths |= summarise_smooths(search, group, factor)
    shrunk = sum(prior.penalty.size - smooths[prior.number].edf for prior in everything.priors)
    return Estimate(
        coefficients=search.coefficients,
        index=everything.index,
        precision=precision.parts(),
        equalities=everything.equalities,
        smooths=tuple(smooth for _, smooth in sorted(smooths.items())),
        edf=float(len(everything.index) - shrunk),
        loglik=search.loglik,
        converged=monitor.outcome is Outcome.CONVERGED,
        iterations=len(monitor.distances),
        method=method,
        notes=(*notes, *note_limits(posterior, factor)),
    )


def find_precision(search: Search) -> tuple[Symmetric, Factor]:
    """Observed information plus the penalties; away from a maximum, the working curvature."""
    likelihood, everything = search.posterior.likelihood, search.posterior.everything
    coefficients, sp = search.coefficients[everything.index], search.sp.copy()
    for prior in everything.priors:
        sp[prior.sp] = prior.penalty.for_spread(sp[prior.sp])

    def penalised(curvature: Symmetric) -> Symmetric:
        return Quadratic(everything, coefficients, 0 * coefficients, curvature).precision(sp)

    information = likelihood.information(search.coefficients, everything.terms)
    precision = penalised(everything.restrict(information))
    try:
        return precision, precision.factor(everything.equalities)
    except np.linalg.LinAlgError:
        working = everything.restrict(likelihood.quadratic(search.last_sound, everything.terms)[1])
        return penalised(working.reflected()).robust_factor(everything.equalities)


def with_bias(search: Search, precision: Symmetric, factor: Factor) -> tuple[Symmetric, Factor]:
    """Add the square of the lassos' shrinkage to the covariance, or intervals would miss by it."""
    block = search.posterior.everything
    pulls, pull = (
        block.pull(search.coefficients[block.index], search.sp),
        np.zeros(len(block.index)),
    )
    for prior in block.priors:
        if isinstance(prior.penalty, Lasso):
            pull[prior.columns] = pulls[prior.columns]
    dense = slice(0, len(precision.dense))
    loss = np.outer(pull[dense], pull[dense]) / (1 + pull @ factor.solve(pull))
    return precision.plus([(dense, -loss)]).robust_factor(block.equalities)


def summarise_smooths(search: Search, group: Block, whole: Factor) -> dict[int, Smooth]:
    """Degrees of freedom are those of the working model; tests use the `whole` posterior."""
    if not group.priors:
        return {}
    working, everything = (
        Working(search.quadratics[group][1], search.sp),
        search.posterior.everything,
    )
    held = held_by_inequalities(
        working, search.steps[group].active if group in search.steps else None
    )
    smooths = {}
    for prior in group.priors:
        penalty, sp = prior.penalty, search.sp[prior.sp]
        coefficients = search.coefficients[group.index[prior.columns]]
        edf = penalty.nullity + penalty.rank - working.shrunk(prior) - held[prior.columns].sum()
        if isinstance(penalty, Lasso):
            test = (np.nan,) * 3  # it has picked the columns by the very evidence
        elif penalty.nullity or not sp.all():
            covariance = whole.covariance(everything.priors[prior.number].columns, penalty.pattern)
            curvature = working.quadratic.curvature.block(prior.columns)
            test = wald_test(coefficients, covariance, curvature, tested_df(working, prior))
        elif not penalty.is_sparse:
            test = ratio_test(coefficients, penalty.matrix(sp), working.covariance(prior), len(sp))
        else:
            test = variance_test(
                coefficients, penalty.matrix(sp), functools.partial(working.spread, prior)
            )
        smooths[prior.number] = Smooth(
            prior.parameter,
            penalty.label,
            tuple(sp.tolist()),
            max(float(edf), 0),
            *test,
            penalty.describe(sp),
        )
    return smooths


def tested_df(working: Working, prior: Prior) -> float:
    """tr(2F - FF), where F maps the truth to its expected estimate: the df with less bias."""
    shrinkage = working.spread(prior, prior.penalty.matrix(working.sp[prior.sp]))
    return prior.penalty.size - float(np.vdot(shrinkage, shrinkage.T))


def held_by_inequalities(working: Working, active: Array | None) -> Array:
    """The degrees of freedom that binding inequalities take from each coefficient."""
    if active is None or not active.size:
        return np.zeros(len(working.mode))
    blocked = working.factor.colour(np.linalg.qr(working.factor.whiten_gradient(active.T))[0])
    return np.sum(blocked * (working.quadratic.curvature @ blocked), axis=1)


def note_limits(posterior: Posterior, factor: Factor) -> list[str]:
    """Name each parameter that the likelihood pushes towards zero, one or infinity."""
    notes, everything = [], posterior.everything
    for part, metric in everything.mean_squares:
        if not isinstance(metric, np.ndarray):
            continue
        own = factor.covariance(part, None)
        # The second condition spares columns that are merely nearly collinear.
        summed_over_rows = np.abs((own * metric).sum(axis=1)) * posterior.nobs
        flat = (own.diagonal() > FLAT_VARIANCE) & (summed_over_rows > 10 * FLAT_VARIANCE)
        if flat.any():
            places = np.searchsorted(positions(posterior.terms), everything.index[part][flat])
            labels = posterior.model.index[places]
            notes.append(
                f"{labels[0][0]} is at a limit of its range, in some rows or all: the likelihood "
                f"has no finite maximum in {listing(labels.get_level_values(1), 4)}. Predictions "
                "hold, but the size and standard error of those coefficients mean nothing."
            )
    return notes
