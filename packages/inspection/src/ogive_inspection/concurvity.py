"""Concurvity: how much of a term the other terms of its predictor could imitate."""

import itertools
from collections.abc import Iterable
from typing import Any

import numpy as np
import pandas as pd
from scipy import linalg

from ogive.arrays import Array, dense
from ogive.data import Rows
from ogive.errors import OgiveError
from ogive.models import Summand, labelled
from ogive.parallel import serial_blas, spread
from ogive.results import Fit

MOST_COLUMNS = 4000
NEGLIGIBLE = 1e-10


def covariances(summands: list[Summand], rows: Rows) -> list[list[Array]]:
    """Between the columns of each pair of terms, up to a common factor."""
    sizes = [summand.term.size for summand in summands]
    parts = [slice(*ends) for ends in itertools.pairwise(np.cumsum([1, *sizes]))]

    def moments(chunk: Rows) -> Array:
        weights, total = chunk.frequencies(), np.zeros((1 + sum(sizes),) * 2)
        designs = [summand.term.design(chunk) for summand in summands]
        total[0] = np.concatenate([[weights.sum()], *(d.gradient(weights) for d in designs)])
        for j, k in itertools.combinations_with_replacement(range(len(designs)), 2):
            total[parts[j], parts[k]] = dense(designs[j].cross(designs[k], weights))
        return total

    total = np.triu(sum(spread(moments, rows.split(10 * sum(sizes)))))
    total += np.triu(total, 1).T - np.outer(total[0], total[0]) / total[0, 0]
    return [[total[first, second] for second in parts] for first in parts]


def whitening(covariance: Array) -> Array:
    """Columns W with W'CW = I, which span all the directions in which C is not zero."""
    values, vectors = linalg.eigh(covariance)
    kept = values > NEGLIGIBLE * max(values[-1], 0)
    return vectors[:, kept] / np.sqrt(values[kept])


class Overlap:
    """The terms of one predictor, each in an orthonormal basis of its centred columns."""

    def __init__(self, summands: list[Summand], rows: Rows, coefficients: Array) -> None:
        blocks = covariances(summands, rows)
        roots = [whitening(row[k]) for k, row in enumerate(blocks)]
        self.blocks = [
            [left.T @ block @ right for block, right in zip(row, roots, strict=True)]
            for row, left in zip(blocks, roots, strict=True)
        ]
        self.effects = [
            roots[k].T @ blocks[k][k] @ coefficients[s.columns] for k, s in enumerate(summands)
        ]

    def shares(self, term: int, others: list[int]) -> tuple[float, float]:
        """The share of variance that the others explain: at worst, and of the fitted effect."""
        effect, others = self.effects[term], [k for k in others if len(self.effects[k])]
        if not others or not len(effect):
            return 0.0, 0.0 if effect.any() else np.nan
        cross = np.vstack([self.blocks[k][term] for k in others])
        if len(others) > 1:
            among = np.block([[self.blocks[j][k] for k in others] for j in others])
            cross = whitening(among).T @ cross
        fitted = np.sum((cross @ effect) ** 2) / (effect @ effect) if effect.any() else np.nan
        return min(linalg.norm(cross, 2) ** 2, 1.0), min(fitted, 1.0)


def concurvity(
    fit: Fit, data: Any = None, *, terms: Iterable[Any] | None = None, pairwise: bool = False
) -> pd.DataFrame:
    """The share of each term's variance, from 0 to 1, that its predictor's other terms explain.

    `observed` is that of the fitted effect, and `worst` the most for any coefficients. With
    `pairwise`, there is a row for each `other` term alone. `terms` leaves all but some aside.
    """
    if fit.model.partition:
        raise OgiveError(
            f"The coefficients of a {fit.estimate.method} differ by row, so its terms have no one "
            "effect. Check the formula under the default engine."
        )
    model, shares = fit.model.only(terms), {}
    rows = fit.request(model, data, (), fit.record.weights).rows
    for parameter in model.parameters:
        own = [s for s in model.summands if s.parameter == parameter and s.term.variables]
        if (size := sum(s.term.size for s in own)) > MOST_COLUMNS:
            raise OgiveError(
                f"The terms of {parameter} have {size:,} coefficients, and concurvity takes "
                f"at most {MOST_COLUMNS:,}. Choose some with terms=."
            )
        if len(own) < 2 or rows.count == 0:
            continue
        with serial_blas:
            overlap = Overlap(own, rows, fit.estimate.coefficients)
            for j, summand in enumerate(own):
                others = [k for k in range(len(own)) if k != j]
                for group in [[k] for k in others] if pairwise else [others]:
                    key = parameter, summand.term.label, own[group[0]].term.label
                    shares[key] = overlap.shares(j, group)
    index = labelled([key[:2] for key in shares], ["parameter", "term"])
    table = pd.DataFrame(list(shares.values()), index, ["worst", "observed"], dtype=float)
    other = pd.Index([key[2] for key in shares], name="other")
    return table.set_index(other, append=True) if pairwise else table
