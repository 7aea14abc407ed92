"""The multinomial distribution, for a categorical response or columns of counts."""

import itertools
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from scipy import special

import ogive
from ogive.arrays import Array
from ogive.data import Labels, Rows, one_hot, refuse
from ogive.errors import DataError
from ogive.families import COUNTS, Derivatives, Distribution, Family
from ogive.formulas import label_of, quoted
from ogive_families.multivariate.joint import Multivariate, summands


def probabilities(odds: Sequence[Array]) -> Array:
    stacked = np.stack([np.ones_like(odds[0]), *odds], axis=-1)
    return stacked / stacked.sum(axis=-1, keepdims=True)


class Multinomial(Multivariate):
    """`odds_b` is the odds of category b against the first; its log is a multinomial logit.

    Predictions are for one trial, so the mean holds the probabilities, unless `total` names a
    column of trials. The probability of some counts is always conditional on their own sum.
    """

    support = COUNTS

    def __init__(
        self,
        *,
        total: str | None = None,
        columns: Sequence[str] = (),
        links: Mapping[str, str] | None = None,
    ) -> None:
        super().__init__(columns=columns, links=links)
        self.total, self.typical = total, dict.fromkeys(self.parameters, 0.8)

    def layout(self, columns: Sequence[str]) -> dict[str, tuple[str, list[str]]]:
        return {"odds": ("log", [f"odds_{column}" for column in columns[1:]])}

    def response(self, left: str) -> tuple[str, ...]:
        total = "1" if self.total is None else quoted(self.total)
        if len(summands(left)) > 1:
            return *super().response(left), total
        return (
            f"Indicators({left}, {list(self.columns)!r})" if self.columns else f"C({left})",
            total,
        )

    def learn(self, left: str, rows: Rows) -> Family:
        if len(summands(left)) > 1:
            return super().learn(left, rows)
        labels = rows.labels(left)
        categories = [labels.levels[code] for code in np.unique(labels.codes)]
        if len(categories) < 2:
            raise DataError(
                f"The response {label_of(left)} is constant, at {categories[0]!r}, so there is "
                "nothing to model."
            )
        return self.with_columns(categories)

    def as_columns(self, y: Any) -> Array:
        """Counts, or categories by label. A bare list of one number per category is counts."""
        values = np.asarray(y)
        counts = values.dtype.kind in "iuf" and values.shape == (len(self.columns),)
        if values.ndim > 1 or (counts and not hasattr(y, "name")):
            return super().as_columns(y)
        rows = one_hot(Labels.of(values.ravel()), list(self.columns), "The response")
        return rows.reshape(*values.shape, -1)

    def check(self, response: tuple[str, ...], y: Array, total: Array) -> None:
        if self.total is not None:
            sums = y.sum(axis=-1)
            refuse(sums != total, f"The counts must add up to {self.total}", sums, total)

    def logpdf(self, y: Array, *theta: Array) -> Array:
        terms = special.xlogy(y, probabilities(theta[:-1])) - special.gammaln(y + 1)
        return terms.sum(axis=-1) + special.gammaln(y.sum(axis=-1) + 1)

    def derivatives(self, y: Array, *theta: Array) -> Derivatives:
        p = probabilities(theta[:-1]).T[1:]
        expected = y.sum(axis=-1) * p
        pairs = itertools.combinations_with_replacement(range(len(p)), 2)
        weights = {(j, k): expected[j] * ((j == k) - p[k]) for j, k in pairs}
        return Derivatives(list(y.T[1:] - expected), weights, observed=True)

    def start(self, y: Array, weights: Array, total: Array) -> Sequence[float]:
        counts = weights @ y + 0.5
        return counts[1:] / counts[0]

    def rvs(self, rng: np.random.Generator, *theta: Array) -> Array:
        return rng.multinomial(theta[-1].astype(np.int64), probabilities(theta[:-1]))

    def mean(self, *theta: Array) -> Array:
        return theta[-1][..., None] * probabilities(theta[:-1])

    def covariance(self, *theta: Array) -> Array:
        p = probabilities(theta[:-1])
        return self.mean(*theta)[..., None] * (np.eye(p.shape[-1]) - p[..., None, :])

    def marginal(self, column: int, *theta: Array) -> Distribution:
        p = probabilities(theta[:-1])[..., column]
        return ogive.family("binomial").distribution([p, theta[-1]])

    def conditionals(self, y: Array, *theta: Array) -> list[tuple[Distribution, Array]]:
        p, binomial = probabilities(theta[:-1]), ogive.family("binomial")
        return [
            (binomial.distribution([p[..., j] / p[..., j:].sum(-1), y[..., j:].sum(-1)]), y[..., j])
            for j in range(len(self.columns) - 1)
        ]
