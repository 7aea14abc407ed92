"""Rao's (1948) score test u'V⁻¹u, for the score u of some coefficients in the fit under the
hypothesis and its covariance V given the others; and the intervals that come from inverting it."""

import functools
from collections.abc import Callable
from typing import Any

import numpy as np
import pandas as pd
from scipy import optimize, special

from ogive.arrays import Array
from ogive.engines import normal_multiple
from ogive.errors import OgiveError, check_choice, check_count
from ogive.models import labelled
from ogive.parallel import serial_blas
from ogive.results import Fit, fitted_rows, needs_mode
from ogive_transformation.null_fits import Null, NullFits
from ogive_transformation.permutation import Permutation, find_blocks, permuter, place_among

COLUMNS = ["estimate", "lower", "upper", "statistic", "df", "p_value"]
MOST_DOUBLINGS = 6


@needs_mode
def score_test(
    fit: Fit,
    terms: Any,
    value: float = 0.0,
    *,
    method: str = "asymptotic",
    level: float | None = 0.95,
    permutations: int | None = 9999,
    blocks: Any = None,
    data: Any = None,
    seed: Any = None,
) -> pd.DataFrame:
    """Test that the coefficients of some unpenalised terms all equal `value`.

    terms: A label or a coefficient's name, a pair such as ("scale", "x"), or a list of those.
    method: "asymptotic", or "permutation" of the residuals of the model under the hypothesis.
    level: That of the interval, which a single coefficient gets. None saves its refits.
    permutations: How many are drawn. None takes the chi-squared limit of their distribution.
    blocks: A column's name or a value for each row. Residuals are permuted within these, and
        within the strata of a baseline.
    data: The fitted data, for a loaded model or for `blocks` that are no column of the model.
    """
    check_choice("method", method, ["asymptotic", "permutation"])
    if blocks is not None and method != "permutation":
        raise OgiveError('blocks= restricts permutations. Pass method="permutation" too.')
    if not (isinstance(value, int | float | np.number) and np.isfinite(value)):
        raise OgiveError(f"value must be one finite number, not {value!r:.60}.")
    request, columns = fitted_rows(fit, data, "score_test()"), find_columns(fit, terms)
    critical = np.nan if level is None else normal_multiple(level)
    with serial_blas, np.errstate(all="ignore"):
        fits, tested = NullFits(fit, request.rows, columns), np.full(len(columns), float(value))
        test: Callable[[Array], Null | Permutation] = fits.at
        if method == "permutation":
            test = permuter(fits, request, find_blocks(fit, request, data, blocks))
        at_value = test(tested)
        statistic = float(np.sum(at_value.standardised**2))
        p_value = special.chdtrc(at_value.df, statistic)
        if isinstance(at_value, Permutation) and permutations is not None:
            check_count("permutations", permutations)
            draws = at_value.draws(permutations, fit.rng(seed))
            p_value, critical = place_among(draws, statistic, level or 0)
        estimate, ends = fit.coef().iloc[columns[0]] if len(columns) == 1 else np.nan, [np.nan] * 2
        if len(columns) == 1 and level is not None:
            ends = [invert(test, estimate, side * first_step(fits), critical) for side in (-1, 1)]
    pairs = fit.model.index[columns]
    parameter, name = (", ".join(dict.fromkeys(pairs.get_level_values(n))) for n in (0, 1))
    index = labelled([(parameter, name)], ["parameter", "name"])
    return pd.DataFrame([[estimate, *ends, statistic, at_value.df, p_value]], index, COLUMNS)


def find_columns(fit: Fit, terms: Any) -> list[int]:
    model, found = fit.model, set[int]()
    for name in terms if isinstance(terms, list) else [terms]:
        named = [k for k, pair in enumerate(model.index) if name in (pair, pair[1])]
        found.update(named or (k for s in model.only([name]).summands for k in s.columns))
    for summand in model.summands:
        term = summand.term
        if found.intersection(summand.columns) and (
            term.penalties() or term.supplied or term.inequalities() is not None
        ):
            raise OgiveError(
                f"{term.label} is penalised or constrained, and a score test needs free "
                "coefficients. summary() tests smooth terms, and og.compare() compares models."
            )
    if not (columns := sorted(k for k in found if fit.estimate.free[k])):
        raise OgiveError(f"{terms!r} has no coefficient to test, or only aliased ones.")
    return columns


def first_step(fits: NullFits) -> float:
    """A standard error, but no leap where the estimate is at a limit and that means nothing."""
    model, [column] = fits.fit.model, fits.columns
    error = fits.fit.estimate.standard_errors(model.to_data_units[[column]])[0]
    unit_free = model.family.links[model.index[column][0]].unit_free
    return float(min(error, 0.5 * fits.units[0, 0]) if unit_free else error)


def invert(
    test: Callable[[Array], Null | Permutation], estimate: float, step: float, critical: float
) -> float:
    """The first value in the direction of `step` that the test rejects, or infinity."""

    @functools.cache
    def excess(distance: float) -> float:
        return (
            -np.sign(step) * test(np.array([estimate + distance * step])).standardised[0] - critical
        )

    # Beside a smooth, the permutation test need not accept the estimate itself.
    near, far = 0.0, -1.25 * critical * np.sign(excess(0.0))
    for _ in range(MOST_DOUBLINGS if np.isfinite(critical) else 0):
        if excess(near) * excess(far) <= 0:
            return estimate + step * optimize.brentq(excess, near, far, xtol=1e-5)
        near, far = far, 2 * far
    return np.sign(step) * np.inf
