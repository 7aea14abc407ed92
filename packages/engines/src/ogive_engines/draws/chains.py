"""The numbers behind trace and autocorrelation plots."""

from collections.abc import Iterable

import numpy as np
import pandas as pd

from ogive.arrays import Array
from ogive.errors import OgiveError, check_count
from ogive.models import Summand
from ogive.results import Fit, Terms
from ogive_engines.draws.estimate import Sampled, needs_draws, spaced

MOST_LINEAR_BY_DEFAULT = 6
MOST_SP_BY_DEFAULT = 5


@needs_draws
def trace(fit: Fit, terms: Terms | None = None, *, per_term: int = 4) -> pd.DataFrame:
    """By chain and draw: the terms' log sp, and at most `per_term` coefficients of each.

    By default, a few linear coefficients, log sp and the log-likelihood.
    """
    model, estimate = fit.model, fit.estimate_as(Sampled)
    check_count("per_term", per_term)
    summands = model.only(terms).summands
    shown = [s for s in summands if terms is not None or not s.term.penalties()]
    columns = [s.columns[n] for s in shown for n in spaced(len(s.columns), per_term)]
    columns = [column for column in columns if estimate.free[column]]
    sp, totals = smoothing_parameters(estimate, summands), {}
    if terms is None:
        columns = [columns[n] for n in spaced(len(columns), MOST_LINEAR_BY_DEFAULT)]
        sp = dict(list(sp.items())[:MOST_SP_BY_DEFAULT])
        totals = {"log-likelihood": estimate.logliks.ravel() / model.family.learning_rate}
    names = [f"{parameter}: {name}" for parameter, name in model.index[columns]]
    values = model.to_data_units[columns] @ estimate.by_coefficient()
    quantities = dict(zip(names, values, strict=True)) | sp | totals
    if not quantities:
        raise OgiveError("There is nothing to trace: the chosen terms have no free coefficients.")
    index = pd.MultiIndex.from_product(map(range, estimate.logliks.shape), names=["chain", "draw"])
    return pd.DataFrame(quantities, index)


def smoothing_parameters(estimate: Sampled, summands: Iterable[Summand]) -> dict[str, Array]:
    """Those that vary, on the log scale."""
    draws, quantities = estimate.sp_by_smooth(), {}
    for summand in summands:
        for penalty in summand.term.penalties():
            own = draws[summand.parameter, penalty.label].reshape(estimate.logliks.size, -1)
            for number, values in enumerate(own.T[: penalty.reported], 1):
                name = f"{summand.parameter}: {penalty.label}"
                sp = f"sp {number}" if own.shape[1] > 1 else "sp"
                if np.ptp(values) > 0:
                    quantities[f"{name} log {sp}"] = np.log(values)
    return quantities


@needs_draws
def autocorrelation(
    fit: Fit, terms: Terms | None = None, *, per_term: int = 4, lags: int = 40
) -> pd.DataFrame:
    """That of each column of `trace`, by chain and lag."""
    from arviz_stats.base import array_stats

    check_count("lags", lags)
    table = trace(fit, terms, per_term=per_term)
    values = table.to_numpy().T.reshape(table.shape[1], *table.index.levshape)
    found = array_stats.autocorr(values)[:, :, : lags + 1]
    index = pd.MultiIndex.from_product(map(range, found.shape[1:]), names=["chain", "lag"])
    return pd.DataFrame(found.reshape(len(found), -1).T, index, table.columns)
