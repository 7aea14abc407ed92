"""Folds: the weight of each row in training, and the weight with which it is scored."""

from collections.abc import Iterable
from dataclasses import dataclass
from numbers import Real
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from ogive.arrays import Array
from ogive.data import Labels, Rows, Table, aligned, group_folds, make_folds
from ogive.errors import DataError, OgiveError, check_count, counted
from ogive.models import Model, Observations
from ogive.terms import Linear
from ogive_inspection.selection.cases import Cases


class FoldWeights(NamedTuple):
    training: Array
    held_out: Array


class Split(NamedTuple):
    folds: list[FoldWeights]
    clusters: Array | None
    """Each row's group, if the rows of a group are not independent."""


@dataclass(frozen=True)
class Scheme:
    """How to divide the rows, as `cross_validate` describes it."""

    count: int
    groups: Any
    time: Any
    gap: float
    seed: int

    def __post_init__(self) -> None:
        check_count("folds", self.count, 2)
        check_count("seed", self.seed, 0)
        if self.groups is not None and self.time is not None:
            raise OgiveError(
                "Give groups= or time=, not both. Rows of one time always share a fold."
            )
        if not (isinstance(self.gap, Real) and self.gap >= 0):
            raise OgiveError(
                f"gap must be a number from zero up, in days for dates, not {self.gap!r}."
            )
        if self.gap and self.time is None:
            raise OgiveError("gap= needs time=, the column that orders the rows.")

    def split(self, cases: Cases, used: Array, factors: Iterable[Array]) -> Split:
        """Of the cases at the positions `used`, in which the `factors` have these codes."""
        every, rng = np.nan_to_num(cases.frequencies()), np.random.default_rng([self.seed, 2])
        weights, clusters = every[used], None
        if self.time is not None:
            times = read_key(cases, "time", self.time, used)
            folds = forward_folds(times, weights, self.count, self.gap)
        elif self.groups is not None:
            groups = read_key(cases, "groups", self.groups, used)
            clusters = np.unique(groups, return_inverse=True)[1]
            folds = complements(group_folds(clusters, weights, self.count, rng), weights)
        else:
            # Drawn for all rows, so that the folds do not depend on the formulas.
            folds = complements(make_folds(every, self.count, rng)[:, used], weights)
        return Split(without_unseen_levels(folds, factors), clusters)


def read_key(cases: Cases, option: str, given: Any, used: Array) -> Array:
    """The groups or times of the rows in use, as numbers."""
    table, name = Table(cases.data), given if isinstance(given, str) else f"({option})"
    if not isinstance(given, str):
        table.add(name, aligned(given, table.index, option))
    column = table.read(name)[0][used]
    if absent := int(table.series(name).iloc[used].isna().sum()):
        raise DataError(f"{option}= is missing in {counted(absent)}. Fill it in, or drop those.")
    if isinstance(column, Labels) and option == "time":
        raise DataError(
            f"time= must hold numbers or dates, not text such as {column.levels[0]!r}. "
            "Convert it with pd.to_datetime."
        )
    return column if option == "time" else Labels.of_variable(column, "groups=").codes


def complements(held_out: Array, weights: Array) -> list[FoldWeights]:
    return [FoldWeights(weights - own, own) for own in held_out]


def forward_folds(times: Array, weights: Array, count: int, gap: Any) -> list[FoldWeights]:
    """Cuts time into `count + 1` spans of like weight. Each but the first is predicted from the
    rows that are earlier by more than `gap`."""
    distinct, codes = np.unique(times, return_inverse=True)
    if len(distinct) <= count:
        raise DataError(f"{count} folds need {count + 1} distinct times, not {len(distinct)}.")
    totals = np.bincount(codes, weights)
    middles = (np.cumsum(totals) - totals / 2) / totals.sum()
    spans = pd.factorize((middles * (count + 1)).astype(int))[0][codes]
    return [
        FoldWeights(weights * (times < times[spans == span].min() - gap), weights * (spans == span))
        for span in range(1, spans.max() + 1)
    ]


def without_unseen_levels(folds: list[FoldWeights], factors: Iterable[Array]) -> list[FoldWeights]:
    """No model can predict a level that its training rows lack, so such rows are not scored.

    `factors` has the codes of each factor.
    """
    for codes in factors:
        folds = [
            FoldWeights(training, held_out * (np.bincount(codes, training)[codes] > 0))
            for training, held_out in folds
        ]
    if not any(fold.held_out.any() for fold in folds):
        raise DataError(
            "No row can be held out, because each has a level of a factor that the other folds "
            "lack. Merge rare levels, write the factor as re(), or leave it out."
        )
    return folds


def factor_codes(model: Model, rows: Rows) -> list[Array]:
    """Of the factors and cells that must occur in training, the response's categories among them.
    The sparse terms, of groups and regions, predict new levels."""
    variables = {v for s in model.summands if not s.term.sparse for v in s.term.variables}
    profiles = model.scope.profiles
    codes = [rows.labels(v).codes for v in variables if v in profiles and profiles[v].levels]
    for term in (s.term for s in model.summands if isinstance(s.term, Linear)):
        if len(term.levels) > 1:
            codes.append(term.cells(rows))
    if model.family.multivariate and model.family.support.discrete:
        return [*codes, *(Observations.read(model.family, model.response, rows).y.T > 0) * 1]
    response = rows.value(model.response[0])
    return [*codes, response.codes] if isinstance(response, Labels) else codes
