"""The Gaussian approximation at the mode, with degrees of freedom and tests of the smooths."""

import dataclasses

import numpy as np
from scipy import special

from ogive.arrays import Array
from ogive.engines.estimate import Estimate, Smooth
from ogive.engines.monitor import Monitor, Outcome
from ogive.engines.quadratic import Quadratic, factor_with_ridge
from ogive.engines.search import Search
from ogive.errors import listing
from ogive.models import Block, Cholesky, Posterior

FLAT_VARIANCE = 1e3
"""On a log or logit scale, a variance above this means that the likelihood no longer changes."""


def approximate(search: Search, monitor: Monitor, method: str, notes: list[str]) -> Estimate:
    posterior, everything = search.posterior, search.posterior.everything
    quadratics = [search.quadratics[group][1] for group in search.groups]
    precision, factor = find_precision(search, quadratics, everything)
    covariance = factor.inverse()
    smooths: dict[int, Smooth] = {}
    for quadratic in quadratics:
        smooths |= summarise_smooths(search, quadratic, everything, covariance)
    shrunk = sum(len(prior.matrix) - smooths[prior.number].edf for prior in everything.priors)
    return Estimate(
        coefficients=search.coefficients,
        free=posterior.free,
        precision=precision,
        smooths=tuple(smooth for _, smooth in sorted(smooths.items())),
        edf=float(len(precision) - shrunk),
        loglik=search.loglik,
        converged=monitor.outcome is Outcome.CONVERGED,
        iterations=len(monitor.distances),
        method=method,
        notes=(*notes, *note_limits(posterior, everything, covariance)),
    )


def find_precision(
    search: Search, quadratics: list[Quadratic], everything: Block
) -> tuple[Array, Cholesky]:
    """Observed information plus the penalties; away from a maximum, the working curvature."""
    information = search.posterior.likelihood.information(search.coefficients, everything.terms)
    coefficients = search.coefficients[everything.index]
    whole = Quadratic(everything, coefficients, 0 * coefficients, everything.restrict(information))
    precision = whole.precision(search.sp)
    try:
        return precision, Cholesky(precision)
    except np.linalg.LinAlgError:
        working = np.zeros_like(precision)
        for quadratic in quadratics:
            own = np.searchsorted(everything.index, quadratic.block.index)
            working[np.ix_(own, own)] = quadratic.curvature
        precision = dataclasses.replace(whole, curvature=working).precision(search.sp)
        return precision, factor_with_ridge(precision)


def summarise_smooths(
    search: Search, quadratic: Quadratic, everything: Block, covariance: Array
) -> dict[int, Smooth]:
    block, sp = quadratic.block, search.sp
    if not block.priors:
        return {}
    shrinkage = quadratic.factor(sp).inverse() @ block.penalty(sp)
    edf, tested_df = 1 - shrinkage.diagonal(), 1 - np.einsum("ij,ji->i", shrinkage, shrinkage)
    smooths = {}
    for prior in block.priors:
        own, index = prior.columns, block.index[prior.columns]
        place = np.searchsorted(everything.index, index)
        test = wald_test(
            search.coefficients[index],
            covariance[np.ix_(place, place)],
            quadratic.curvature[own, own],
            tested_df[own].sum(),
        )
        parameter = search.posterior.penalties[prior.number][0].parameter
        sizes = float(sp[prior.number]), float(edf[own].sum())
        smooths[prior.number] = Smooth(parameter, prior.penalty.label, *sizes, *test)
    return smooths


def wald_test(
    coefficients: Array, covariance: Array, curvature: Array, df: float
) -> tuple[float, float, float]:
    """The statistic, its rank and the p-value of Wood's (2013) test that a smooth is zero.

    It keeps the directions in which the fitted values vary most, as many as the smooth has degrees
    of freedom. The penalty has emptied the others, and they would only dilute the evidence.
    """
    rank = min(max(int(np.ceil(df - 0.05)), 1), len(coefficients))
    variances, axes = np.linalg.eigh(covariance)
    variances = np.maximum(variances, 1e-16 * variances.max(initial=0))
    root = axes * np.sqrt(variances)
    directions = np.linalg.eigh(root.T @ curvature @ root)[1][:, -rank:]
    statistic = float(np.sum(((coefficients @ axes / np.sqrt(variances)) @ directions) ** 2))
    return statistic, float(rank), float(special.chdtrc(rank, statistic))


def note_limits(posterior: Posterior, everything: Block, covariance: Array) -> list[str]:
    """Name each parameter that the likelihood pushes towards zero, one or infinity."""
    notes = []
    for part, metric in everything.mean_squares:
        own = covariance[part, part]
        # The second factor spares columns that are merely nearly collinear.
        summed_over_rows = np.abs((own * metric).sum(axis=1)) * posterior.nobs
        flat = (own.diagonal() > FLAT_VARIANCE) & (summed_over_rows > 10 * FLAT_VARIANCE)
        if flat.any():
            labels = posterior.model.index[everything.index[part][flat]]
            notes.append(
                f"{labels[0][0]} is at a limit of its range, in some rows or all: the likelihood "
                f"has no finite maximum in {listing(labels.get_level_values(1), 4)}. Predictions "
                "hold, but the size and standard error of those coefficients mean nothing."
            )
    return notes
