"""The covariance of the coefficients at a mode, and the degrees of freedom of its estimate."""

import contextlib
import dataclasses
from dataclasses import dataclass

import numpy as np

from ogive.arrays import Array, Matrix
from ogive.engines.marginal import MarginalLikelihood
from ogive.engines.quadratic import Quadratic
from ogive.engines.search import Search
from ogive.engines.variance_parameters import VarianceParameters, profile
from ogive.linalg import Factor, Symmetric
from ogive.models import positions
from ogive.terms import Lasso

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
        observed = not (plan.exact and marginal.groups)
        precision, factor = find_precision(search, observed)
        spread = Spread(precision, factor, *map(no_columns, (search.sp, everything.index)))
    return with_bias(search, spread) if search.posterior.lassos else spread


def no_columns(rows: Array) -> Array:
    return np.zeros((len(rows), 0))


def penalised(search: Search, curvature: Symmetric, sp: Array) -> Symmetric:
    everything, sp = search.posterior.everything, sp.copy()
    for prior in everything.priors:
        sp[prior.sp] = prior.penalty.for_spread(sp[prior.sp])
    priors = [m for p in search.priors for m in p.curvature(search.coefficients, everything, False)]
    return Quadratic(everything, sp, sp, curvature.plus(priors)).precision(sp)


def working_precision(search: Search, coefficients: Array, sp: Array) -> Symmetric:
    likelihood, everything = search.posterior.likelihood, search.posterior.everything
    curvature = everything.restrict(likelihood.quadratic(coefficients, everything.terms)[1])
    return penalised(search, curvature.reflected(), sp)


def observed_precision(search: Search) -> Symmetric:
    likelihood, everything = search.posterior.likelihood, search.posterior.everything
    information = likelihood.information(search.coefficients, everything.terms)
    return penalised(search, everything.restrict(information), search.sp)


def find_precision(search: Search, observed: bool) -> tuple[Symmetric, Factor]:
    """The information plus the penalties; away from a maximum, the working curvature."""
    equalities = search.posterior.everything.equalities
    if observed:
        precision = observed_precision(search)
        with contextlib.suppress(np.linalg.LinAlgError):
            return precision, precision.factor(equalities)
    at = search.last_sound if observed else search.coefficients
    return working_precision(search, at, search.sp).robust_factor(equalities)


def with_random_effects(search: Search, marginal: MarginalLikelihood, chosen: Array) -> Spread:
    """The outer coefficients get the curvature of the marginal likelihood, with the variances
    unknown. The inner ones follow them as their mode does."""
    plan, everything = marginal.integration, search.posterior.everything
    variances = VarianceParameters.of(search, marginal, chosen)
    inner = plan.inner[everything.index]
    outer = np.flatnonzero(~inner)
    precision, explained = explained_by_inner(search, inner, not plan.exact)
    at_mode = precision.dense[np.ix_(outer, outer)] - explained
    if marginal.uses_quadrature:
        information = marginal.quadrature.at(search).information()
        head = Symmetric(information).only(search.posterior.free[search.posterior.dense_columns])
        at_mode = penalised(
            search, dataclasses.replace(precision, dense=head.dense), search.sp
        ).dense
    columns = everything.index[outer]
    information, root = profile(variances.information(columns, at_mode), len(outer))

    def amended(matrix: Symmetric) -> Symmetric:
        head = matrix.dense.copy()
        head[np.ix_(outer, outer)] = information + explained
        return dataclasses.replace(matrix, dense=head)

    precision, factor = amended(precision).robust_factor(everything.equalities)
    root = np.linalg.qr(root[variances.positions(columns)].T, mode="r").T
    of_variances = root[len(variances.coefficients) :]
    sp_root = np.zeros((len(search.sp), root.shape[1]))
    sp_root[variances.places] = of_variances
    moves = np.zeros((len(search.coefficients), len(variances.steps)))
    for number, (coefficients, _) in enumerate(variances.nudged):
        effects = positions(plan.random)
        moves[effects, number] = (coefficients - search.coefficients)[effects]
    root = root / variances.steps[:, None]
    if not plan.exact:
        moves[:, : len(variances.coefficients)] = 0  # the precision holds those
    spread = Spread(precision, factor, sp_root, moves[everything.index] @ root)
    if not (plan.exact and root.size):
        return spread
    nudged = tuple(amended(working_precision(search, *at)).parts() for at in variances.nudged)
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
    """Add the square of the lassos' shrinkage to the covariance, or intervals would miss by it."""
    block = search.posterior.everything
    pulls = block.pull(search.coefficients[block.index], search.sp)
    pull = np.zeros(len(block.index))
    for prior in block.priors:
        if isinstance(prior.penalty, Lasso):
            pull[prior.columns] = pulls[prior.columns]
    widening = np.column_stack([spread.widening, spread.factor.solve(pull)])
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
