"""The summary of a boosted fit. It has no standard errors and no tests, since none would hold."""

from dataclasses import dataclass

import pandas as pd

from ogive.errors import counted
from ogive.results import (
    POINT,
    Fit,
    Needs,
    RecalibratedPredictions,
    Summary,
    formatted,
    notes,
    overview,
    unpenalised,
)
from ogive.terms import Growing
from ogive_engines.boost.bagging import Bagged
from ogive_engines.boost.estimate import Boosted, term_index
from ogive_engines.draws.summary import SAMPLED

SHRUNK = (
    "Selected terms are shrunk, and have no standard errors. The edf count that shrinkage but not "
    "the search among terms, so aic() and bic() flatter the fit."
)
BAGGED = (
    "The 95% intervals are percentiles over the bags. They show how the fit varies between "
    "samples, but not how far it is shrunk, and need at least 40 bags. The edf are those of a "
    "mean bag."
)


@dataclass(frozen=True, eq=False, repr=False)
class BoostedSummary(Summary):
    """Its `coefficients` are those of the unpenalised terms that were not left at zero."""

    selection: pd.DataFrame

    def tables(self) -> dict[str, pd.DataFrame]:
        chosen = self.selection[self.selection["count"] > 0]
        return super().tables() | ({"Selected terms": formatted(chosen)} if len(chosen) else {})


@Needs(
    "a boosted fit",
    'Fit with engine="boost".',
    lambda fit: isinstance(fit.estimate, Boosted | Bagged),
)
def selection(fit: Fit) -> pd.DataFrame:
    """For each term that competed: the `count` and `frequency` of the steps that chose it, and
    their `contribution` to the log-likelihood and to the `edf`.

    A bagged fit counts the bags that chose the term, and has their mean contributions.
    """
    estimate = fit.estimate
    assert isinstance(estimate, Boosted | Bagged)
    columns = estimate.selection if isinstance(estimate, Bagged) else estimate.selection()
    return pd.DataFrame(columns, term_index(estimate.learners))


def summarise(fit: Fit) -> BoostedSummary:
    estimate, terms, coefficients = fit.estimate, selection(fit), fit.coef()
    grown = {s.columns.start for s in fit.model.summands if isinstance(s.term, Growing)}
    shown = [c for c in unpenalised(fit) if coefficients.iloc[c] and c not in grown]
    table = pd.DataFrame({"estimate": coefficients.iloc[shown]})
    if estimate.has_spread:
        lower, upper = estimate.reach(fit.model.to_data_units[shown], 0.95)
        table = table.assign(lower=table["estimate"] + lower, upper=table["estimate"] + upper)
    state = "" if estimate.converged else ", NOT CONVERGED"
    lines = overview(fit) | {
        "Engine": f"{estimate.method}: {counted(estimate.iterations, 'step')}{state}",
        "Selected": f"{(terms['count'] > 0).sum():,} of {counted(len(terms), 'term')}",
    }
    if isinstance(estimate, Boosted) and "held_out" in estimate.measures:
        lines["Held out"] = f"{estimate.measures['held_out'][estimate.position]:.2f}"
    remarks = (*notes(fit), BAGGED if estimate.has_spread else SHRUNK)
    if isinstance(estimate, Boosted) and estimate.recalibration:
        remarks += ("distribution() is recalibrated on the held-out rows.",)
    none = pd.DataFrame()
    return BoostedSummary(pd.DataFrame({"value": lines}), table, none, none, remarks, terms)


BOOSTED_KIND = POINT._replace(
    estimate=Boosted, predictions=RecalibratedPredictions, summarise=summarise
)
BAGGED_KIND = SAMPLED._replace(estimate=Bagged, summarise=summarise)
