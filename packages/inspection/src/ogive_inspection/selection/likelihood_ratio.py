"""Likelihood-ratio tests of nested fits, on their marginal likelihood."""

import dataclasses
import itertools
import math
from typing import Any

import numpy as np
import pandas as pd
from scipy import special

from ogive.data import Rows
from ogive.engines import GaussianEstimate, Newton, Run
from ogive.errors import ConvergenceWarning, OgiveError, warn
from ogive.models import Frame
from ogive.parallel import serial_blas
from ogive.results import Fit, Request, criterion, fitted_rows, marginal_loglik, needs_mode
from ogive_inspection.selection import nesting
from ogive_inspection.selection.nesting import Size

ASKED = "og.anova()"


def anova(*fits: Fit, data: Any = None) -> pd.DataFrame:
    """Test each of two or more nested fits against the next smaller one.

    The `statistic` is twice the gain in the marginal `loglik`, and `df` counts the added fixed
    effects, variances, smoothing parameters and correlations. Fits by REML are refitted by ML
    unless all have the same fixed effects; for that, loaded fits need their training `data`.
    """
    if len(fits) < 2 or not all(isinstance(fit, Fit) for fit in fits):
        raise OgiveError(
            f"{ASKED} takes two or more fits, as in og.anova(small, large), and data= by name. "
            "For the terms of one fit, use its own anova()."
        )
    for fit in fits:
        needs_mode.check(fit, ASKED)
        marginal_loglik(fit)
    if data is not None:
        fits = tuple(dataclasses.replace(f, training=fitted_rows(f, data, ASKED)) for f in fits)
    ordered = sorted(fits, key=lambda fit: sum(Size.of(fit)))
    added = [added_by(small, large) for small, large in itertools.pairwise(ordered)]
    ordered = comparable(ordered)

    tests = [(math.nan,) * 3]
    for (small, large), size in zip(itertools.pairwise(ordered), added, strict=True):
        # The engine's values: where a family has a learning rate, they are tempered by it.
        ratio = max(2 * (marginal(large) - marginal(small)), 0)
        tests.append((ratio, sum(size), p_value(ratio, size, large.estimate_as(GaussianEstimate))))
    index = pd.Index(map(nesting.name, ordered), name="model")
    table = pd.DataFrame(tests, index, ["statistic", "df", "p_value"])
    table.insert(0, "loglik", [marginal_loglik(fit) for fit in ordered])
    table.insert(0, "criterion", [criterion(fit.estimate_as(GaussianEstimate)) for fit in ordered])
    return table


def marginal(fit: Fit) -> float:
    return marginal_loglik(fit) if fit.estimate.smooths else fit.estimate.loglik


def added_by(small: Fit, large: Fit) -> Size:
    nesting.check_same_data(small, large)
    nesting.check_same_family(small.model.family, large.model.family)
    nesting.check_penalised_terms(small, large)
    if not nesting.has_all_terms(small, large):
        purpose = "to see whether the fits are nested"
        nesting.check_span(small, large, (rows_of(small, purpose), rows_of(large, purpose)))
    added = Size(
        *(more - fewer for fewer, more in zip(Size.of(small), Size.of(large), strict=True))
    )
    if min(added) < 0 or not any(added):
        raise nesting.not_nested(small, large, "the latter adds no parameter")
    return added


def rows_of(fit: Fit, purpose: str) -> Rows:
    if fit.training is None:
        raise OgiveError(
            f"{ASKED} needs the training rows {purpose}. A loaded model holds none, nor does a fit "
            "to partitions. Pass them as data=."
        )
    return fit.training.rows


def comparable(fits: list[Fit]) -> list[Fit]:
    """At the maximum of one criterion. REML's is the likelihood of what the fixed effects leave of
    the response, and so compares only fits that have the same."""
    restricted = {
        frozenset(fit.model.index[list(fit.estimate_as(GaussianEstimate).restricted)])
        for fit in fits
    }
    wanted = "reml" if len(restricted) == 1 and all(restricted) else "ml"
    if len({fit.model.family.learning_rate for fit in fits}) > 1:
        fits = on_one_loss(fits, wanted)
    fits = [fit if maximises(fit, wanted) else refitted(fit, wanted) for fit in fits]
    for fit in (fit for fit in fits if not fit.converged):
        warn(f"{nesting.name(fit)} has not converged. Do not rely on its test.", ConvergenceWarning)
    return fits


@serial_blas
@np.errstate(all="ignore")
def on_one_loss(fits: list[Fit], wanted: str) -> list[Fit]:
    """A loss that each fit has calibrated for itself is taken as the largest has it."""
    largest, rows = fits[-1].model, rows_of(fits[-1], "to refit the models to one loss")
    given = Frame(largest, rows, pd.RangeIndex(rows.count), 0, ())
    frame, _ = largest.family.calibrated(given, Newton())
    shared = {name: getattr(frame.model, name) for name in ("family", "response", "scope")}
    training = Request(frame.rows, frame.index, np.ones(rows.count, dtype=bool))
    models = (dataclasses.replace(fit.model, **shared) for fit in fits)
    return [
        refitted(dataclasses.replace(fit, model=model, training=training), wanted)
        for fit, model in zip(fits, models, strict=True)
    ]


def maximises(fit: Fit, wanted: str) -> bool:
    estimate = fit.estimate_as(GaussianEstimate)
    by_another = estimate.method.endswith(("aic", "aicc", "bic"))
    return not by_another and criterion(estimate).lower() == wanted


@serial_blas
@np.errstate(all="ignore")
def refitted(fit: Fit, wanted: str) -> Fit:
    rows = rows_of(fit, f"to refit {nesting.name(fit)} by {wanted.upper()}")
    posterior = Frame(fit.model, rows, pd.RangeIndex(rows.count), 0, ()).posterior()
    estimate = Newton(criterion=wanted).estimate(posterior, fit.estimate, Run(fit.rng(None)))
    return dataclasses.replace(fit, estimate=estimate)


def p_value(ratio: float, added: Size, large: GaussianEstimate) -> float:
    """Each added variance is estimated as zero half of the time, so the ratio is a binomial mixture
    of chi-squares (Self and Liang, 1987; Stram and Lee, 1994).

    With a scale that n rows estimate on r degrees of freedom, Beta(r / 2, k / 2) for
    exp(-ratio / n) replaces the chi-square on k. In a Gaussian linear model that is the F test.
    """
    if not ratio:
        return 1.0
    positive = np.arange(added.variances + 1)
    df = added.fixed + added.correlations + positive
    weights = special.binom(added.variances, positive) / 2**added.variances
    if math.isinf(residual := large.residual_df):
        tails = special.chdtrc(df, ratio)
    else:
        tails = special.betainc(residual / 2, df / 2, np.exp(-ratio / (residual * large.inflation)))
    return float(weights[df > 0] @ tails[df > 0])
