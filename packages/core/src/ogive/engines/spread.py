"""The covariance of the coefficients at a mode, and the degrees of freedom of its estimate."""

import contextlib
import dataclasses
from dataclasses import dataclass

import numpy as np

from ogive.arrays import Array, Matrix
from ogive.engines.estimate import NEARLY_NORMAL
from ogive.engines.marginal import MarginalLikelihood
from ogive.engines.quadratic import precision_of
from ogive.engines.search import Search
from ogive.engines.variance_parameters import VarianceParameters, profile
from ogive.linalg import Factor, Symmetric
from ogive.models import positions

SCALE_STEP = 1e-3


@dataclass(frozen=True, eq=False)
class Spread:
    precision: Symmetric
    factor: Factor
    sp_root: Array
    """A root of the covariance of the log smoothing parameters of random effects."""
    widening: Array
    """What each of its columns adds to the coefficients."""
    nudged_precisions: tuple[tuple[Matrix, ...], ...] = ()
    nudge_root: Array | None = None


def find_spread(search: Search, marginal: MarginalLikelihood, chosen: Array | None) -> Spread:
    """`chosen` marks the smoothing parameters that maximise the marginal likelihood; it is None
    away from a maximum."""
    plan, everything = marginal.integration, search.posterior.everything
    if chosen is not None and plan.random and marginal.groups:
        spread = with_random_effects(search, marginal, chosen)
    else:
        precision, factor = find_precision(search, marginal, chosen is not None)
        spread = Spread(precision, factor, no_columns(search.sp), no_columns(everything.index))
    return with_bias(search, spread) if search.posterior.selecting else spread


def no_columns(rows: Array) -> Array:
    return np.zeros((len(rows), 0))


def with_penalties(search: Search, curvature: Symmetric, sp: Array | None = None) -> Symmetric:
    everything, sp = search.posterior.everything, (search.sp if sp is None else sp).copy()
    for prior in everything.priors:
        sp[prior.sp] = prior.penalty.for_spread(sp[prior.sp])
    return precision_of(everything, curvature, sp)


def working_precision(search: Search, coefficients: Array, sp: Array) -> Symmetric:
    likelihood, everything = search.posterior.likelihood, search.posterior.everything
    curvature = everything.restrict(likelihood.quadratic(coefficients, everything.terms)[1])
    return with_penalties(search, search.with_priors(everything, curvature.reflected()), sp)


def observed_precision(search: Search) -> Symmetric:
    likelihood, everything = search.posterior.likelihood, search.posterior.everything
    information = likelihood.information(search.coefficients, everything.terms)
    return with_penalties(search, search.with_priors(everything, everything.restrict(information)))


def find_precision(
    search: Search, marginal: MarginalLikelihood, converged: bool
) -> tuple[Symmetric, Factor]:
    """The information plus the penalties; away from a maximum, the working curvature."""
    everything, likelihood = search.posterior.everything, search.posterior.likelihood
    if converged and marginal.groups and everything.dense_size == len(everything.index):
        observed = len(search.groups) == 1 and likelihood.has_observed_weights(search.coefficients)
        if observed or marginal.integration.exact:
            # The last sweep has found it, within a sliver of a standard error from here.
            whole = np.zeros((len(everything.index),) * 2)
            for group in search.groups:
                own = np.searchsorted(everything.index, group.index)
                whole[np.ix_(own, own)] = search.quadratics[group][1].curvature.dense
            return with_penalties(search, Symmetric(whole)).robust_factor(everything.equalities)
    with contextlib.suppress(np.linalg.LinAlgError):
        precision = observed_precision(search)
        return precision, precision.factor(everything.equalities)
    working = working_precision(search, search.last_sound, search.sp)
    return working.robust_factor(everything.equalities)


def with_random_effects(search: Search, marginal: MarginalLikelihood, chosen: Array) -> Spread:
    """The outer coefficients get the curvature of the marginal likelihood, with the variances
    unknown. The inner ones follow them as their mode does."""
    plan, everything = marginal.integration, search.posterior.everything
    variances = VarianceParameters.of(search, marginal, chosen)
    inner = plan.inner[everything.index]
    outer = np.flatnonzero(~inner)
    precision, explained = explained_by_inner(search, inner, not plan.exact)
    at_mode = precision.dense[np.ix_(outer, outer)] - explained
    if integrand := marginal.integrand(search):
        information = integrand.information()
        head = Symmetric(information).only(search.posterior.free[search.posterior.dense_columns])
        whole = search.with_priors(everything, dataclasses.replace(precision, dense=head.dense))
        at_mode = with_penalties(search, whole).dense
    columns = everything.index[outer]
    information, root = profile(variances.information(columns, at_mode), len(outer))

    def amended(matrix: Symmetric) -> Symmetric:
        head = matrix.dense.copy()
        head[np.ix_(outer, outer)] = information + explained
        return dataclasses.replace(matrix, dense=head)

    precision, factor = amended(precision).robust_factor(everything.equalities)
    root = np.array(np.linalg.qr(root[variances.positions(columns)].T, mode="r")).T
    sp_root = np.zeros((len(search.sp), root.shape[1]))
    sp_root[variances.places] = root[len(variances.coefficients) :]
    root = root / variances.steps[:, None]
    moves, effects = np.zeros((len(search.coefficients), len(root))), positions(plan.random)
    for number, (coefficients, _) in enumerate(variances.nudged):
        moves[effects, number] = (coefficients - search.coefficients)[effects]
    if not plan.exact:
        moves[:, : len(variances.coefficients)] = 0  # the precision holds those
    spread = Spread(precision, factor, sp_root, moves[everything.index] @ root)
    fewest_effects = min(p.penalty.rank for p in everything.priors if p.penalty.is_random)
    if not root.size or (fewest_effects > NEARLY_NORMAL and not plan.exact):
        return spread
    working = (working_precision(search, *at) for at in variances.nudged)
    if plan.exact:
        nudged = tuple(amended(matrix).parts() for matrix in working)
    else:  # the working curvature shows how the precision moves
        rest = precision + working_precision(search, search.coefficients, search.sp) * -1
        nudged = tuple((rest + matrix).parts() for matrix in working)
    return dataclasses.replace(spread, nudged_precisions=nudged, nudge_root=root)


def explained_by_inner(search: Search, inner: Array, observed: bool) -> tuple[Symmetric, Array]:
    """A precision P, and the part of its outer block that the inner coefficients take up."""
    precision = (
        observed_precision(search)
        if observed
        else working_precision(search, search.coefficients, search.sp)
    )
    head, (_, *border) = inner[: len(precision.dense)], precision.parts()[:2]
    across = np.vstack([precision.dense[head], *border])[:, ~head]
    if across.any():
        try:
            factor = precision.only(inner).factor(search.posterior.everything.equalities)
        except np.linalg.LinAlgError:
            if not observed:
                raise
            return explained_by_inner(search, inner, False)
        across = factor.whiten_gradient(across)
    return precision, across.T @ across


def with_bias(search: Search, spread: Spread) -> Spread:
    """Add the square of the shrinkage from penalties that select, or intervals miss by it."""
    block = search.posterior.everything
    gradients = block.penalty_gradient(search.coefficients[block.index], search.sp)
    gradient = np.zeros(len(block.index))
    for prior in block.priors:
        if prior.penalty.selects:
            gradient[prior.columns] = gradients[prior.columns]
    widening = np.column_stack([spread.widening, spread.factor.solve(gradient)])
    return dataclasses.replace(spread, widening=widening)


def scale_degrees_of_freedom(search: Search, location: tuple[range, ...]) -> float:
    """2 / Var(log v), where v is the variance of the location as the scale's estimate moves it.

    It is the number of rows for a Gaussian, and infinite without a scale.
    """
    posterior, least = search.posterior, np.inf
    likelihood, links = posterior.likelihood, posterior.model.family.links
    scales = [
        t for p, t in posterior.intercepts.items() if links[p].unit_free and t not in location
    ]
    if not (location and scales):
        return least
    weight, *informations = likelihood.weights(search.coefficients, [location[0], *scales])
    for term, information in zip(scales, informations, strict=True):
        moved = search.coefficients.copy()
        moved[term] += SCALE_STEP
        rate = np.log(likelihood.weights(moved, location[:1])[0] / weight) / SCALE_STEP
        if information > 0 and abs(rate) > 0:
            least = min(least, 2 * information / rate**2)
    return float(least)
