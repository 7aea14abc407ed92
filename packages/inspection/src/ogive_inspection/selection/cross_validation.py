"""Cross-validates one model."""

import functools
import warnings
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from ogive import api
from ogive.engines import Engine
from ogive.errors import (
    ConvergenceWarning,
    ExtrapolationWarning,
    OgiveError,
    check_choice,
    counted,
    warn,
)
from ogive.executors import delegate
from ogive.families import Family
from ogive.progress import Progress, progress_bar
from ogive.results import Fit
from ogive_inspection.selection.cases import Cases
from ogive_inspection.selection.folds import FoldWeights, Scheme, Split, factor_codes
from ogive_inspection.selection.scoring import SCORES, check_score, has_crps, standard_error


@dataclass(frozen=True, eq=False)
class Validation:
    """Scores on held-out rows. Lower is better."""

    summary: pd.DataFrame
    """The `mean` of each score, and its standard error `se`."""
    folds: pd.DataFrame
    """Each fold's mean scores, its numbers of observations, and whether its fit converged."""
    pointwise: pd.DataFrame
    """The fold, weight and scores of each held-out row, under the data's index."""

    def __getitem__(self, score: str) -> float:
        check_choice("score", score, self.summary.index)
        return float(self.summary.loc[score, "mean"])

    def __repr__(self) -> str:
        return f"{self.summary}\n\n{self.folds}"


def cross_validate(
    formula: str | Sequence[str],
    data: Any,
    family: str | Family = "gaussian",
    engine: str | Engine | Sequence[str | Engine] | None = None,
    *,
    folds: int = 5,
    groups: Any = None,
    time: Any = None,
    gap: float = 0,
    scores: str | Sequence[str] | None = None,
    weights: Any = None,
    precision: Any = None,
    context: Mapping[str, Any] | None = None,
    seed: int = 0,
    progress: Progress = "auto",
) -> Validation:
    """Refit a model without each fold, its knots and tuning included, and score it on that fold.

    groups: A column name or an array. Rows that share a value stay in one fold.
    time: Likewise, of numbers or dates. Each fold is a span of time, predicted from earlier rows.
    gap: How much earlier those must be, in the units of `time`, or in days.
    scores: "log_score", "crps" or both; by default, all that the response has.

    The other arguments are those of `fit`. `seed` also fixes the folds.
    """
    scheme = Scheme(folds, groups, time, gap, seed)
    family, engines = api.as_family(family), api.as_engines(engine)
    cases = Cases.read(data, weights, precision, context)
    frame = cases.numbered().frame(formula, family)
    names = [scores] if isinstance(scores, str) else scores
    names = list(names or ["log_score", *["crps"] * has_crps(frame.model)])
    for name in names:
        check_choice("score", name, SCORES)
        check_score(name, frame.model)

    used = frame.index.to_numpy()
    split = scheme.split(cases, used, factor_codes(frame.model, frame.rows))
    cases = cases.take(used)
    refit = functools.partial(cases.fit, formula, family, engine=engines, seed=seed)
    with progress_bar(progress, "cross-validate", len(split.folds)) as advance:
        result = validate(refit, cases.data, split, names, advance)
    if failed := int((~result.folds["converged"]).sum()):
        warn(f"The fit did not converge in {counted(failed, 'fold')}.", ConvergenceWarning)
    return result


def validate(
    refit: Callable[..., Fit],
    data: pd.DataFrame,
    split: Split,
    names: list[str],
    advance: Callable[[], object],
) -> Validation:
    """`refit(weights=...)` fits the model to `data`, and `advance` is called after each fold."""

    def score(numbered: tuple[int, FoldWeights]) -> tuple[pd.DataFrame, dict[str, Any]]:
        number, (training, held_out) = numbered
        try:
            # A row that the other folds leave open must not make the whole score NaN.
            fit = refit(weights=training).as_aliased()
        except OgiveError as error:
            raise type(error)(f"Without fold {number}: {error}") from error
        rows = np.flatnonzero(held_out)
        # The most extreme row is held out once, whatever the model.
        with warnings.catch_warnings(action="ignore", category=ExtrapolationWarning):
            scores = {name: SCORES[name](fit, data.iloc[rows]) for name in names}
        means = {name: np.average(own, weights=held_out[rows]) for name, own in scores.items()}
        sizes = {"training": training.sum(), "held_out": held_out.sum()}
        return (
            pd.DataFrame({"fold": number, "weight": held_out[rows], **scores}, rows),
            {"fold": number, **means, **sizes, "converged": fit.converged},
        )

    pieces, lines = [], []
    scored = [(number, fold) for number, fold in enumerate(split.folds, 1) if fold.held_out.any()]
    for piece, line in delegate(score, scored, map):
        pieces.append(piece)
        lines.append(line)
        advance()
    pointwise = pd.concat(pieces).sort_index(kind="stable")
    weights = pointwise["weight"]
    with np.errstate(invalid="ignore"):
        summary = [
            (np.average(values, weights=weights), standard_error(values, weights, split.clusters))
            for _, values in pointwise[names].items()
        ]
    return Validation(
        pd.DataFrame(summary, pd.Index(names, name="score"), ["mean", "se"]),
        pd.DataFrame(lines).set_index("fold"),
        pointwise.set_axis(data.index[pointwise.index]),
    )
