"""The permutation distribution of the linear statistic T = Σ rᵢ xᵢ, for residuals r and covariates
x. T is standardised by its exact mean and covariance under permutation (Strasser and Weber, 1999).
"""

import dataclasses
from collections.abc import Callable
from typing import Any

import numpy as np

from ogive.arrays import Array
from ogive.errors import DataError, OgiveError
from ogive.results import Fit, Request
from ogive_transformation.baseline import Baseline
from ogive_transformation.fitted_rows import group_codes
from ogive_transformation.null_fits import NullFits
from ogive_transformation.residuals import intercept_scores

ENTRIES_AT_ONCE = 2_000_000
MOST_PERMUTED_ROWS = 10**7
TIE = 1e-6
"""Statistics this close, as a share, differ only by the rounding of the fit."""


class Permutation:
    """Residuals are exchanged within blocks. A row of weight two counts as two rows."""

    def __init__(self, residuals: Array, covariates: Array, blocks: Array, weights: Array) -> None:
        self.blocks, self.weights = blocks, weights
        sizes = np.bincount(blocks, weights)

        def centred(values: Array) -> Array:
            return values - (np.bincount(blocks, weights * values) / np.maximum(sizes, 1))[blocks]

        self.residuals, x = centred(residuals), np.column_stack(list(map(centred, covariates.T)))
        spreads = np.bincount(blocks, weights * self.residuals**2) / np.maximum(sizes - 1, 1)
        covariance = (x.T * (weights * spreads[blocks])) @ x
        values, axes = np.linalg.eigh(covariance)
        # Covariates are of order one, so less than this is rounding.
        kept = values > 1e-12 * (weights @ spreads[blocks])
        self.whitened = x @ axes[:, kept] / np.sqrt(values[kept]) @ axes[:, kept].T
        self.df = int(kept.sum())
        self.standardised = (weights * self.residuals) @ self.whitened

    def draws(self, count: int, rng: np.random.Generator) -> Array:
        """The squared length of `standardised` under random permutations."""
        # In an order of their own, so that the order of the data does not matter.
        keys = np.round([*self.whitened.T, self.residuals / np.abs(self.residuals).max()], 6)
        order = np.lexsort([*keys, self.blocks])
        order = order.repeat(self.weights[order].astype(np.int64))
        residuals, whitened, blocks = (
            self.residuals[order],
            self.whitened[order],
            self.blocks[order],
        )
        edges = np.flatnonzero(np.diff(blocks, prepend=-1, append=-1))
        starts, sizes = edges[:-1], np.diff(edges)
        batch, squares = max(ENTRIES_AT_ONCE // len(order), 1), []
        for first in range(0, count, batch):
            sums = np.zeros((min(batch, count - first), whitened.shape[1]))
            for size in np.unique(sizes):
                members = starts[sizes == size, None] + np.arange(size)
                shuffled = rng.permuted(np.tile(residuals[members], (len(sums), 1, 1)), axis=2)
                sums += shuffled.reshape(len(sums), -1) @ whitened[members.ravel()]
            squares.append((sums**2).sum(axis=1))
        return np.concatenate(squares)


def place_among(draws: Array, statistic: float, level: float) -> tuple[float, float]:
    """The p-value, and the root of the largest statistic whose p-value is above 1 - level."""
    p_value = (1 + np.sum(draws >= statistic * (1 - TIE))) / (1 + len(draws))
    rank = int(np.ceil(level * (len(draws) + 1) - 1e-9)) - 1
    return p_value, np.sqrt(np.append(np.sort(draws), np.inf)[rank] * (1 + TIE))


def find_blocks(fit: Fit, request: Request, data: Any, blocks: Any) -> Array:
    terms = [summand.term for summand in fit.model.summands]
    codes = [
        term.cells(request.rows) for term in terms if isinstance(term, Baseline) and term.levels
    ]
    codes += [] if blocks is None else [group_codes(request, data, blocks, "blocks")]
    everyone = np.zeros(request.rows.count, int)
    return np.unique([everyone, *codes], axis=1, return_inverse=True)[1].ravel()


def permuter(fits: NullFits, request: Request, blocks: Array) -> Callable[[Array], Permutation]:
    model, rows, weights = fits.fit.model, request.rows, request.rows.frequencies()
    parameter, *others = dict.fromkeys(model.index[fits.columns].get_level_values(0))
    if others:
        raise OgiveError(
            f"A permutation test takes the terms of one parameter. Name it, as in "
            f"({parameter!r}, {model.index[fits.columns[0]][1]!r})."
        )
    if model.family.unit or any(summand.term.sparse for summand in model.summands):
        raise OgiveError(
            "With random or spatial effects the rows are not exchangeable. Use the asymptotic "
            "test, or leave those effects out and pass the groups as blocks=."
        )
    if (weights % 1).any() or weights.sum() > MOST_PERMUTED_ROWS:
        raise DataError(
            f"Permutations need whole weights that add up to at most {MOST_PERMUTED_ROWS:,}. "
            "Use the asymptotic test."
        )
    # A term in running time is a function of the response, and no covariate.
    predictor = dataclasses.replace(model.predictor_builder()(parameter, rows, False), offset=0.0)

    def permute(values: Array) -> Permutation:
        null = fits.at(values)
        estimate = dataclasses.replace(fits.fit.estimate, coefficients=null.coefficients)
        residuals = intercept_scores(model, estimate, request, parameter)[request.complete]
        # What the other terms explain of a covariate is no part of the test.
        covariates = np.column_stack(list(map(predictor, null.directions.T)))
        permutation = Permutation(residuals, covariates, blocks, weights)
        if not permutation.df:
            raise DataError(
                "The tested terms do not vary within the blocks, so no permutation differs."
            )
        return permutation

    return permute
