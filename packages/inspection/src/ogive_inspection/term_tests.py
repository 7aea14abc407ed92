"""A test of each whole term, given all others that do not contain it."""

import numpy as np
import pandas as pd
from scipy import sparse

from ogive.arrays import Array
from ogive.engines import GaussianEstimate, Smooth, Test, joint_df
from ogive.models import Summand, labelled, positions
from ogive.results import Fit, needs_mode
from ogive.terms import INTERCEPT

UNTESTED = Test(np.nan, 0.0, np.nan, np.nan)


@needs_mode
def anova(fit: Fit) -> pd.DataFrame:
    """A test that each term is zero, given the others that do not contain it (type II).

    The `statistic` is an F, or a chi-square where `denominator_df` is infinite. Penalised terms
    have the tests of the summary.
    """
    model, estimate = fit.model, fit.estimate_as(GaussianEstimate)
    smooths = {(smooth.parameter, smooth.label): smooth for smooth in estimate.smooths}
    plain = [s for s in model.summands if not (s.term.penalties() or s.term.supplied)]
    tests: dict[tuple[str, str], Test] = {}
    for summand in model.summands:
        keys = [(summand.parameter, penalty.label) for penalty in summand.term.penalties()]
        tests |= {key: test_of(smooths[key]) for key in keys}
        if summand in plain and summand.term.label != INTERCEPT:
            wider = [other for other in plain if contains(other, summand)]
            tests[summand.parameter, summand.term.label] = wald_test(estimate, summand, wider)
    index = labelled(list(tests), ["parameter", "term"])
    return pd.DataFrame(list(tests.values()), index, Test._fields, float)


def test_of(smooth: Smooth) -> Test:
    return Test(*(getattr(smooth, name) for name in Test._fields))


def contains(wider: Summand, summand: Summand) -> bool:
    inner, outer = set(summand.term.variables), set(wider.term.variables)
    return wider.parameter == summand.parameter and inner < outer


def wald_test(estimate: GaussianEstimate, summand: Summand, wider: list[Summand]) -> Test:
    """Type II: the Wald statistic of the term and the `wider` ones that contain it, less that of
    those alone (Fox, 2016). Neither depends on the coding of factors or the origin of numbers."""
    columns = positions(s.columns for s in [*wider, summand])
    count = int(estimate.free[summand.columns].sum())
    if not count:
        return UNTESTED
    size = len(estimate.coefficients)
    rows = sparse.eye_array(size, format="csr")[columns[estimate.free[columns]]]
    # The last rows of the inverse of a triangular root are uncorrelated with the wider terms.
    upper = np.linalg.qr(estimate.covariance_root(rows), mode="r")
    contrasts = np.linalg.solve(upper, np.eye(len(upper))[:, -count:]).T @ rows
    chi_square = np.sum((contrasts @ estimate.coefficients) ** 2)
    return Test.of(chi_square, count, denominator_df(estimate, contrasts))


def denominator_df(estimate: GaussianEstimate, contrasts: Array) -> float:
    """Satterthwaite's for uncorrelated `contrasts` of unit variance. They are first turned to the
    axes along which that variance is best and worst known, which no coding changes."""
    if estimate.nudge_root is None:
        return estimate.residual_df
    own = contrasts[:, estimate.index]
    errors = own @ estimate.covariance_errors(own.T)
    axes = np.linalg.eigh(np.sum(errors @ errors, axis=0))[1]
    return joint_df(estimate.tested_df(axes.T @ contrasts))
