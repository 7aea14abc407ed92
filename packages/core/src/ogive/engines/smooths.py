"""How each penalty turned out: its degrees of freedom, its variances and its test."""

import functools

import numpy as np

from ogive.arrays import Array
from ogive.engines.estimate import Smooth
from ogive.engines.fellner_schall import Working
from ogive.engines.search import Search
from ogive.engines.smooth_tests import ratio_test, variance_test, wald_test
from ogive.engines.spread import Spread
from ogive.models import Prior
from ogive.terms import Lasso


def summarise(
    search: Search, prior: Prior, working: Working, integrated: Working, spread: Spread, held: Array
) -> Smooth:
    """Degrees of freedom are those of the `working` model; tests use the whole posterior."""
    penalty, sp, everything = prior.penalty, search.sp[prior.sp], search.posterior.everything
    coefficients = search.coefficients[working.quadratic.block.index[prior.columns]]
    edf = penalty.nullity + penalty.rank - working.shrunk(prior) - held[prior.columns].sum()
    if isinstance(penalty, Lasso):
        test = (np.nan,) * 3  # it has picked the columns by the very evidence
    elif penalty.nullity or not sp.all():
        columns = everything.priors[prior.number].columns
        covariance = spread.factor.covariance(columns, penalty.pattern)
        curvature = working.quadratic.curvature.block(prior.columns)
        test = wald_test(coefficients, covariance, curvature, tested_df(working, prior))
    elif not penalty.is_sparse:
        test = ratio_test(coefficients, penalty.matrix(sp), working.covariance(prior), len(sp))
    else:
        test = variance_test(
            coefficients, penalty.matrix(sp), functools.partial(working.spread, prior)
        )
    intervals = {}
    if penalty.is_random and penalty.is_free and spread.sp_root.size:
        intervals = penalty.intervals(sp, spread.sp_root[prior.sp], integrated.covariance(prior))
    return Smooth(
        prior.parameter,
        penalty.label,
        tuple(sp.tolist()),
        max(float(edf), 0),
        *test,
        penalty.describe(sp),
        intervals,
    )


def tested_df(working: Working, prior: Prior) -> float:
    """tr(2F - FF), where F maps the truth to its expected estimate: the df with less bias."""
    shrinkage = working.spread(prior, prior.penalty.matrix(working.sp[prior.sp]))
    return prior.penalty.size - float(np.vdot(shrinkage, shrinkage.T))
