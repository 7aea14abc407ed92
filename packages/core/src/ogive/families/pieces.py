"""Derivatives of a log-likelihood that has another form on different rows."""

from collections.abc import Iterable, Sequence
from typing import TypeAlias

import numpy as np

from ogive.arrays import Array
from ogive.families.differences import observe
from ogive.families.numerics.nodes import pick
from ogive.families.parts import Data, Derivatives, RowLikelihood

Piece: TypeAlias = tuple[Array, Derivatives]
"""A mask, and the derivatives on those rows."""


def observed_on(
    rows: Array,
    function: RowLikelihood,
    data: Data,
    predictors: Sequence[Array],
    unit_free: Sequence[bool],
) -> list[Piece]:
    """Scores and observed weights on some rows, if there are any.

    A family's expected weights would not do: rows chosen by their response are not typical of it.
    """
    if not rows.any():
        return []
    data, predictors = pick(data, rows), pick(predictors, rows)
    working = function.expand(data, predictors)
    return [(rows, observe(function, data, predictors, unit_free, working))]


def assemble(
    predictors: Sequence[Array], added: Iterable[Piece], subtracted: Iterable[Piece] = ()
) -> Derivatives:
    """The derivatives of a sum of pieces, on all rows."""
    score = np.zeros((len(predictors), len(predictors[0])))
    weights = {(k, k): np.zeros_like(total) for k, total in enumerate(score)}
    observed = True
    for sign, pieces in ((1, added), (-1, subtracted)):
        for rows, piece in pieces:
            observed &= piece.observed
            for total, values in zip(score, piece.score, strict=True):
                total[rows] += sign * values
            for pair, weight in piece.weights.items():
                weights.setdefault(pair, np.zeros_like(score[0]))[rows] += sign * weight
    return Derivatives(list(score), weights, observed)
