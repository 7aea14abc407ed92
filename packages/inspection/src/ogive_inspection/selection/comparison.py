"""Fits several families to one formula and ranks them."""

import functools
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd

from ogive import api
from ogive.engines import Engine
from ogive.errors import OgiveError, check_choice, counted
from ogive.families import Family
from ogive.progress import Progress, progress_bar
from ogive.results import Fit
from ogive_inspection.selection.candidates import (
    CandidateModel,
    check_same_measure,
    common_rows,
    make_candidates,
)
from ogive_inspection.selection.cases import Cases
from ogive_inspection.selection.cross_validation import Validation, validate
from ogive_inspection.selection.folds import Scheme, Split, factor_codes
from ogive_inspection.selection.scoring import SCORES, check_score, standard_error

CRITERIA = {"aic": Fit.aic, "bic": Fit.bic}


def compare(
    formula: str | Sequence[str],
    data: Any,
    families: Sequence[str | Family] | Mapping[str, str | Family],
    engine: str | Engine | Sequence[str | Engine] | None = None,
    *,
    criterion: str = "aic",
    folds: int = 5,
    groups: Any = None,
    time: Any = None,
    gap: float = 0,
    weights: Any = None,
    precision: Any = None,
    context: Mapping[str, Any] | None = None,
    seed: int = 0,
    progress: Progress = "auto",
) -> pd.DataFrame:
    """Fit each family to the same rows, and rank them with the best first.

    families: Names or family objects; or a dict of them, whose keys label the rows of the result.
        Each takes the first formula, and those for the parameters that it has.
    criterion: "aic" or "bic"; or the mean "log_score" or "crps" of held-out rows. Lower is better.
    folds, groups, time, gap: The folds for the last two, as in `cross_validate`.

    The other arguments are those of `fit`. The column `fit` holds the fits to all rows. A family
    that cannot be ranked comes last, with the reason in the column `problem`.
    """
    check_choice("criterion", criterion, [*CRITERIA, *SCORES])
    scheme = Scheme(folds, groups, time, gap, seed)
    if criterion in CRITERIA and not (groups is None and time is None):
        raise OgiveError(
            f'groups= and time= make folds, so use criterion="log_score", not {criterion!r}.'
        )
    options: dict[str, Any] = {"engine": api.as_engines(engine), "seed": seed}
    everything = Cases.read(data, weights, precision, context)
    candidates = make_candidates(formula, families, everything)
    used = common_rows(candidates, everything)
    cases = everything.take(used)

    def refit(candidate: CandidateModel, **given: Any) -> Fit:
        return cases.fit(candidate.formulas, candidate.family, **options, **given)

    fits: dict[CandidateModel, Fit] = {}
    suitable = [candidate for candidate in candidates if not candidate.problem]
    with progress_bar(progress, "fit", len(suitable)) as advance:
        for candidate in suitable:
            with candidate.noting_failure():
                candidate.fit = refit(candidate)
                if not candidate.fit.converged:
                    raise OgiveError(candidate.fit.estimate.notes[0])
                fits[candidate] = candidate.fit
            advance()
    if criterion != "crps":
        check_same_measure(fits)
    if criterion in CRITERIA:
        return ranking(
            candidates, criterion, {c: CRITERIA[criterion](fit) for c, fit in fits.items()}
        )

    factors = []
    for fit in fits.values():
        check_score(criterion, fit.model)
        factors += factor_codes(fit.model, fit.request(fit.model, None).rows)
    split, rows, scores = scheme.split(everything, used, factors), cases.numbered().data, {}
    with progress_bar(progress, "cross-validate", len(fits) * len(split.folds)) as advance:
        for candidate in fits:
            with candidate.noting_failure():
                result = validate(
                    functools.partial(refit, candidate), rows, split, [criterion], advance
                )
                scores[candidate] = sound_scores(result, criterion)
    return ranking_by_scores(candidates, criterion, scores, split)


def sound_scores(result: Validation, score: str) -> pd.DataFrame:
    if not result.folds["converged"].all():
        raise OgiveError(f"Without fold {result.folds['converged'].idxmin()}: Not converged.")
    if undefined := int(np.sum(~np.isfinite(result.pointwise[score]))):
        raise OgiveError(f"The {score} is not finite in {counted(undefined, 'held-out row')}.")
    return result.pointwise


def ranking(
    candidates: list[CandidateModel],
    criterion: str,
    values: Mapping[CandidateModel, float],
    **further: Mapping[CandidateModel, float],
) -> pd.DataFrame:
    best, fits = min(values.values(), default=np.nan), {c: c.fit for c in candidates if c.fit}
    columns = {
        criterion: values,
        "difference": {candidate: value - best for candidate, value in values.items()},
        **further,
        "edf": {candidate: fit.edf for candidate, fit in fits.items()},
        "loglik": {candidate: fit.loglik() for candidate, fit in fits.items()},
        "nobs": {candidate: fit.nobs for candidate, fit in fits.items()},
    }
    table = pd.DataFrame(
        {name: [column.get(c, np.nan) for c in candidates] for name, column in columns.items()}
        | {"problem": [c.problem for c in candidates], "fit": [c.fit for c in candidates]},
        pd.Index([candidate.label for candidate in candidates], name="family"),
    )
    return table.sort_values(criterion, kind="stable")


def ranking_by_scores(
    candidates: list[CandidateModel],
    criterion: str,
    scores: Mapping[CandidateModel, pd.DataFrame],
    split: Split,
) -> pd.DataFrame:
    """The standard error is that of the paired differences, in which most of the noise cancels."""
    means = {
        c: float(np.average(own[criterion], weights=own["weight"])) for c, own in scores.items()
    }
    best = min(means, key=means.__getitem__, default=candidates[0])
    errors = {
        c: standard_error(own[criterion] - scores[best][criterion], own["weight"], split.clusters)
        for c, own in scores.items()
    }
    scored = {candidate: own["weight"].sum() for candidate, own in scores.items()}
    return ranking(candidates, criterion, means, se=errors, scored=scored)
