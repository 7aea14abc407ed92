"""The summary of a sampled fit."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from ogive.models import labelled
from ogive.results import (
    Fit,
    Kind,
    Summary,
    formatted,
    listed,
    notes,
    overview,
    smooth_table,
    variation_table,
)
from ogive_engines.draws.estimate import Diagnostic, Sampled
from ogive_engines.draws.prediction import SampledPredictions, by_draws

LEVEL = 0.95


@dataclass(frozen=True, eq=False, repr=False)
class SampledSummary(Summary):
    """Its `coefficients` have posterior means, standard deviations and 95% credible intervals."""

    diagnostics: pd.DataFrame
    """R-hat and the effective sample sizes of every quantity that was checked."""
    updates: pd.DataFrame
    """The mean acceptance probability of each."""
    fallbacks: pd.DataFrame

    def tables(self) -> dict[str, pd.DataFrame]:
        tables = {"Updates": self.updates, "Numerical fallbacks": self.fallbacks}
        shown = {title: formatted(table) for title, table in tables.items() if len(table)}
        return super().tables() | shown


def summarise(fit: Fit) -> SampledSummary:
    estimate = fit.estimate_as(Sampled)
    diagnostics = pd.DataFrame(
        [row[2:] for row in estimate.diagnostics],
        labelled([row[:2] for row in estimate.diagnostics], list(Diagnostic._fields[:2])),
        Diagnostic._fields[2:],
        float,
    )
    return SampledSummary(
        pd.DataFrame({"value": overview(fit) | totals(fit, estimate)}),
        coefficient_table(fit, diagnostics),
        diagnosed_smooths(fit, diagnostics),
        variation_table(fit)[["estimate"]],
        notes(fit),
        diagnostics,
        pd.DataFrame({"acceptance": pd.Series(estimate.acceptance, dtype=float)}),
        pd.DataFrame({"count": pd.Series(estimate.fallbacks, dtype=int)}),
    )


def totals(fit: Fit, estimate: Sampled) -> dict[str, str]:
    penalty = 2 * (fit.loglik() - estimate.logliks.mean() / fit.model.family.learning_rate)
    # With units, dic() integrates the random effects out, and this does not.
    name = f"DIC given {fit.model.family.unit}" if fit.model.family.unit else "DIC"
    return {
        name: f"{2 * (penalty - fit.loglik()):.2f} with {penalty:.2f} effective parameters",
        "Fallbacks": f"{sum(estimate.fallbacks.values()):,}",
    }


def coefficient_table(fit: Fit, diagnostics: pd.DataFrame) -> pd.DataFrame:
    shown = listed(fit)
    mean, units = fit.coef().iloc[shown], fit.model.to_data_units[shown]
    lower, upper = fit.estimate.reach(units, LEVEL)
    sd = fit.estimate.standard_errors(units)
    table = pd.DataFrame({"mean": mean, "sd": sd, "lower": mean + lower, "upper": mean + upper})
    table.loc[~fit.estimate.free[shown], "sd":] = np.nan
    return table.assign(**diagnostics.reindex(table.index))


def diagnosed_smooths(fit: Fit, diagnostics: pd.DataFrame) -> pd.DataFrame:
    """With the worse of the diagnostics of a smooth's coefficients and of its sp."""
    table = smooth_table(fit)[["sp", "edf"]]
    own, sp = (
        diagnostics.reindex([(p, label + suffix) for p, label in table.index]).to_numpy().T
        for suffix in ("", " sp")
    )
    bulk, tail = np.fmin(own[1:], sp[1:])
    return table.assign(r_hat=np.fmax(own[0], sp[0]), ess_bulk=bulk, ess_tail=tail)


SAMPLED = Kind(Sampled, SampledPredictions, by_draws, summarise)
