"""Divides the observations into folds."""

from collections.abc import Iterable

import numpy as np

from ogive.arrays import Array
from ogive.errors import DataError
from ogive.results import Fit

MOST_SEPARATE_OBSERVATIONS = 10**9
"""NumPy's limit for drawing without replacement."""


def make_folds(weights: Array, count: int, rng: np.random.Generator) -> Array:
    """The weight that each fold holds out of each row, with shape (fold, row).

    A row of whole weight w is w observations, which fall into folds separately, as repeated rows
    would. With any other weights, each row stays whole.
    """
    separate = (weights % 1 == 0).all() and weights.sum() < MOST_SEPARATE_OBSERVATIONS
    units = (weights if separate else np.ones_like(weights)).astype(np.int64)
    if count > units.sum():
        raise DataError(f"There are only {units.sum()} observations for {count} folds.")
    held_out, left = np.zeros((count, len(units))), units.copy()
    for fold in range(count):
        drawn = rng.multivariate_hypergeometric(left, left.sum() // (count - fold))
        held_out[fold], left = drawn * (weights / units), left - drawn
    return held_out


def without_unseen_levels(held_out: Array, weights: Array, factors: Iterable[Array]) -> Array:
    """Leave in training the rows of any level that a fold would hold out entirely.

    No model could predict them. `factors` has the codes of each factor.
    """
    held_out = held_out.copy()
    for codes in factors:
        for fold in held_out:
            fold[np.bincount(codes, weights - fold)[codes] == 0] = 0
    if not held_out.any():
        raise DataError(
            "No row can be held out, because each has a level of a factor that the other folds "
            "lack. Merge rare levels, or leave that factor out."
        )
    return held_out


def factor_codes(fits: Iterable[Fit]) -> list[Array]:
    """For each variable that one of these fits to the same rows treats as a factor, and for the
    presence of each category of a response."""
    codes: dict[object, Array] = {}
    for fit in fits:
        for variable, profile in fit.model.scope.profiles.items():
            if profile.levels and fit.training:
                codes[variable] = fit.training.rows.labels(variable).codes
        if fit.model.family.multivariate and fit.model.family.support.discrete:
            codes |= dict(enumerate((fit.response().to_numpy().T > 0).astype(int)))
    return list(codes.values())
