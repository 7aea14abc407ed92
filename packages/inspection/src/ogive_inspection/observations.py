"""Observed rows beside the distributions that a fit gives them, and their division into groups."""

import functools
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from scipy import special

from ogive.arrays import Array
from ogive.data import Table, aligned
from ogive.errors import DataError, OgiveError, check_count, unknown
from ogive.results import Fit, response, zscores
from ogive_inspection.grids import decimals

PREDICTIVE_ENTRIES = 500_000
"""A sampled model's rows times draws. With many rows the posterior is narrow, and few draws do."""
FEWEST_DRAWS, MOST_DRAWS = 8, 500
MOST_GROUPS = 200
MOST_REPEATS = 1_000_000


class Placed(NamedTuple):
    """The range of normal quantiles that each observation covers: a point if it is continuous."""

    lower: Array
    upper: Array
    weights: Array

    def share_below(self, levels: Array) -> Array:
        """Of the observations, each spread evenly over its range of centiles."""
        lower, upper = special.ndtr(self.lower), special.ndtr(self.upper)
        with np.errstate(all="ignore"):
            below = [
                self.weights @ np.where(upper <= q, 1, np.fmax((q - lower) / (upper - lower), 0))
                for q in levels
            ]
        return np.array(below) / self.weights.sum()

    def randomised(self, rng: np.random.Generator) -> tuple[Array, Array]:
        """Sorted residuals and their weights. Each repeat of a row gets a point of its own."""
        lower, upper, weights = self
        if (lower < upper).any():
            repeats = np.ceil(weights * min(1, MOST_REPEATS / weights.sum())).astype(int)
            order = np.lexsort([upper, lower])
            order = order.repeat(repeats[order])
            lower, upper, weights = lower[order], upper[order], (weights / repeats)[order]
            # The lower tail keeps its digits, so ranges above the median are mirrored.
            sign, position = np.where(lower > -upper, -1, 1), rng.uniform(size=len(order))
            ends = special.log_ndtr(sign * np.array([lower, upper]))
            mixed = np.logaddexp(*(ends + np.log([1 - position, position])))
            lower = sign * special.ndtri_exp(mixed)
        order = np.argsort(lower)
        return lower[order], weights[order]


class CheckedRows:
    @classmethod
    def of(cls, fit: Fit, data: Any) -> "CheckedRows":
        """Several checks may share one, which they then get as their `data`."""
        return data if isinstance(data, cls) else cls(fit, data)

    def __init__(self, fit: Fit, data: Any) -> None:
        family = fit.model.family
        if family.unit is not None:
            raise OgiveError(
                f"This check needs independent rows, but in the {family.name} family the rows of "
                f"one {family.unit} share their outcome. Judge it on subjects that were held out."
            )
        if data is None and fit.estimate.held_out_by and fit.training is not None:
            fit = getattr(fit, fit.estimate.held_out_by)()
        self.fit, self.data, self.request = fit, data, fit.observed(data)
        self.weights = np.nan_to_num(self.request.fill(self.request.rows.frequencies()[None])[0])
        if not self.weights.any():
            raise DataError("The data has no complete row to check the fit on.")
        draws = int(np.clip(PREDICTIVE_ENTRIES // self.weights.sum(), FEWEST_DRAWS, MOST_DRAWS))
        predictions = fit.predictions(fit.model.for_distribution, self.request)
        self.distribution = predictions.distribution(draws)

    @functools.cached_property
    def y(self) -> Array:
        return response(self.fit.model, self.request)

    @functools.cached_property
    def ends(self) -> Array:
        """The normal quantiles at both ends of each range, with shape (end, column, row)."""
        model, family = self.fit.model, self.fit.model.family
        ranged = model.has_intervals or family.support.discrete or family.support.has_masses
        positions = np.array([0.0, 1.0] if ranged else [0.5])
        at = functools.partial(zscores, model, self.request, self.distribution)
        with np.errstate(all="ignore"):
            if family.multivariate:
                return np.array([at(position).T for position in positions])[[0, -1]]
            # Both ends follow from the same tails, which are evaluated once.
            return np.atleast_2d(at(positions[:, None]))[[0, -1], None]

    def table(self, make: Callable[[Placed], pd.DataFrame], by: Any, groups: int) -> pd.DataFrame:
        """A table for each column of the response and each group, under their names."""
        lower, upper = self.ends
        family, tables = self.fit.model.family, {}
        labels = pd.Series(0, range(len(self.weights))) if by is None else self.groups(by, groups)
        members = labels[self.weights > 0].groupby(labels, observed=True).groups
        for column, first, last in zip(family.columns or [""], lower, upper, strict=False):
            for label, rows in members.items():
                tables[column, label] = make(Placed(first[rows], last[rows], self.weights[rows]))
        table = pd.concat(tables, names=["response", labels.name])
        return table.droplevel([0] * (not family.multivariate) + [1] * (by is None))

    def groups(self, by: Any, count: int) -> pd.Series:
        """Each row's level; or, for numbers with over `count` values, its range of equal weight."""
        check_count("groups", count)
        values = self.column(by).reset_index(drop=True)
        used = values.notna().to_numpy() & (self.weights > 0)
        if not used.any():
            raise DataError(f"{values.name} is missing in every row, so it makes no groups.")
        if values.dtype.kind in "iufM" and values[used].nunique() > count:
            ranks = values[used].rank(method="dense").to_numpy()
            totals = np.bincount(ranks.astype(int) - 1, self.weights[used])
            middles = (np.cumsum(totals) - totals / 2) / totals.sum()
            codes = np.unique((middles * count).astype(int), return_inverse=True)[1]
            own = codes[ranks.astype(int) - 1]
            ends = values[used].groupby(own).agg(["min", "max"])
            everywhere = np.full(len(values), -1)
            everywhere[used] = own
            return pd.Series(pd.Categorical.from_codes(everywhere, ranges(ends)), name=values.name)
        if values[used].nunique() > MOST_GROUPS:
            raise OgiveError(
                f"{values.name} makes {values[used].nunique():,} groups, and the limit is "
                f"{MOST_GROUPS}. Merge some, or pass some of the rows as data."
            )
        return values

    def column(self, by: Any) -> pd.Series:
        """A column by name, a fitted parameter, or one value for each row."""
        if not isinstance(by, str):
            values = aligned(by, self.request.index, "groups")
            return values.rename("group" if values.name is None else values.name)
        table = Table(self.fit.data() if self.data is None else self.data)
        if by in table:
            return table.series(by).rename(by)
        if by in self.fit.model.parameters and by in (fitted := self.fit.predict(self.data)):
            return fitted[by]
        advice = " A fit keeps only the columns in use, so pass data for others." * (
            self.data is None
        )
        raise DataError(unknown("column", by, [*table.keys, *self.fit.model.parameters]) + advice)


def ranges(ends: pd.DataFrame) -> list[str]:
    """Labels with as few digits as tell the ranges apart."""
    dates = ends["min"].dtype.kind == "M"
    for more in range(17):
        if dates:
            texts = ends.map(str if more else "{:%Y-%m-%d}".format)
        else:
            places = decimals(ends.max(axis=None) - ends.min(axis=None)) + more
            texts = (ends.round(places) + 0).map("{:.15g}".format)
        pairs = texts.to_numpy()
        labels = [first if first == last else f"{first} to {last}" for first, last in pairs]
        if len(set(labels)) == len(labels):
            break
    return labels
