"""The summary of a mode or a point estimate, and the parts that other summaries share."""

from typing import Any

import numpy as np
import pandas as pd
from scipy import special

from ogive.engines import GaussianEstimate
from ogive.errors import counted, listing
from ogive.models import labelled
from ogive.results.fit import Fit
from ogive.results.marginal_likelihood import criterion, marginal_loglik
from ogive.results.summary_tables import ENDS, Summary

MOST_LISTED = 40


def summarise(fit: Fit) -> Summary:
    criteria = of_objective(fit, fit.estimate) if isinstance(fit.estimate, GaussianEstimate) else {}
    if not np.isnan(fit.edf):
        criteria |= {"AIC": f"{fit.aic():.2f}", "BIC": f"{fit.bic():.2f}"}
    tables = coefficient_table(fit), smooth_table(fit), variation_table(fit)
    return Summary(pd.DataFrame({"value": overview(fit) | criteria}), *tables, notes(fit))


def of_objective(fit: Fit, estimate: GaussianEstimate) -> dict[str, str]:
    lines = {}
    if priors := estimate.weak_priors:
        lines["Weak prior"] = f"{sum(priors.values()):z.2f} (log density, on {', '.join(priors)})"
    if estimate.smooths and not np.isnan(estimate.marginal):
        lines[criterion(estimate)] = f"{marginal_loglik(fit):.2f} (marginal log-likelihood)"
    return lines


def notes(fit: Fit) -> tuple[str, ...]:
    lines = [*fit.estimate.notes, *fit.record.notes]
    if not fit.estimate.free.all():
        aliased = [f"{name} in {p}" for p, name in fit.model.index[~fit.estimate.free]]
        lines.append(f"Aliased with earlier columns, and so fixed at zero: {listing(aliased, 30)}.")
    return tuple(lines)


def smooth_table(fit: Fit) -> pd.DataFrame:
    smooths, summands = fit.estimate.smooths, fit.model.summands
    shown = {(s.parameter, p.label): p.reported for s in summands for p in s.term.penalties()}
    amounts = [smooth.sp[: shown[smooth.parameter, smooth.label]] for smooth in smooths]
    return pd.DataFrame(
        [
            (sp[0] if len(sp) == 1 else sp, s.edf, s.statistic, s.df, s.denominator_df, s.p_value)
            for sp, s in zip(amounts, smooths, strict=True)
        ],
        labelled([(smooth.parameter, smooth.label) for smooth in smooths], ["parameter", "term"]),
        ["sp", "edf", "statistic", "df", "denominator_df", "p_value"],
    )


def variation_table(fit: Fit) -> pd.DataFrame:
    entries = {
        (smooth.parameter, f"{smooth.label} {name}"): (
            value,
            *smooth.intervals.get(name, [np.nan] * 2),
        )
        for smooth in fit.estimate.smooths
        for name, value in smooth.variation.items()
    }
    index = labelled(list(entries), ["parameter", "name"])
    return pd.DataFrame(list(entries.values()), index, ["estimate", *ENDS], float)


def overview(fit: Fit) -> dict[str, Any]:
    estimate, record = fit.estimate, fit.record
    dropped = f" ({counted(record.incomplete)} dropped for missing values)" * bool(
        record.incomplete
    )
    outcome = "converged" if estimate.converged else "NOT CONVERGED"
    lines = {
        "Family": repr(fit.model.family),
        "Formulas": "; ".join(fit.model.formulas),
        "Engine": f"{estimate.method}: {outcome} after {counted(estimate.iterations, 'iteration')}",
        "Observations": f"{record.nobs:,.10g}{dropped}",
    }
    if not np.isnan(fit.edf):
        lines["Log-likelihood"] = (
            f"{fit.loglik():.2f} on {fit.edf:.2f} effective degrees of freedom"
        )
    return lines


def unpenalised(fit: Fit) -> list[int]:
    return [c for s in fit.model.summands if not s.term.penalties() for c in s.columns]


def listed(fit: Fit) -> list[int]:
    """The unpenalised coefficients, and the largest of each named term that are not zero."""
    shown, values = set(unpenalised(fit)), fit.coef().to_numpy()
    for summand in (summand for summand in fit.model.summands if summand.term.named):
        own = np.array(summand.columns)[values[summand.columns] != 0]
        shown.update(
            own[np.argsort(-np.abs(fit.estimate.coefficients[own]))[:MOST_LISTED]].tolist()
        )
    return sorted(shown)


def coefficient_table(fit: Fit) -> pd.DataFrame:
    shown = listed(fit)
    estimate = fit.coef().iloc[shown]
    if not isinstance(fit.estimate, GaussianEstimate):
        return estimate.to_frame()
    units = fit.model.to_data_units[shown]
    error, df = fit.estimate.standard_errors(units), fit.estimate.tested_df(units)
    untested = ~(fit.estimate.free[shown] & np.isin(shown, unpenalised(fit)))
    error[untested] = df[untested] = np.nan
    z = estimate / error
    p_value = 2 * np.where(np.isinf(df), special.ndtr(-z.abs()), special.stdtr(df, -z.abs()))
    return pd.DataFrame(
        {"estimate": estimate, "std_error": error, "z": z, "df": df, "p_value": p_value}
    )
