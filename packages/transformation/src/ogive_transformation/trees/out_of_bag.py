"""What a forest says of its own training rows, each without the trees that were grown on it."""

import dataclasses
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse

from ogive.arrays import Array, Matrix
from ogive.data import Rows
from ogive.errors import OgiveError, check_count
from ogive.formulas import label_of
from ogive.results import Fit, Needs
from ogive_transformation.trees.covariates import read_values
from ogive_transformation.trees.engine import distinct_rows
from ogive_transformation.trees.forest_estimate import OUT_OF_BAG, ForestEstimate, held_out_rows
from ogive_transformation.trees.local_estimate import asked_rows
from ogive_transformation.trees.neighbours import Neighbours

needs_forest = Needs(
    "a forest", "Fit with engine=og.engine('forest', partition=...).", ForestEstimate
)


def training_rows(fit: Fit) -> tuple[Rows, Array]:
    """The rows, and which distinct row each is."""
    rows = asked_rows(fit, None).rows
    return rows, distinct_rows(fit.model, rows)


@needs_forest
def out_of_bag(fit: Fit) -> Fit:
    """The same forest, whose methods treat each training row as a new one if `data` is left out:
    `out_of_bag().loglik()`, `.predict()`, `.coef()`, `.distribution()`, `.residuals()`."""
    rows, own = training_rows(fit)
    marked = dataclasses.replace(rows, values=rows.values | {OUT_OF_BAG: own})
    return dataclasses.replace(
        fit, training=dataclasses.replace(asked_rows(fit, None), rows=marked)
    )


@needs_forest
def neighbours(fit: Fit, data: Any = None) -> Matrix:
    """The weights of the local fits, as a sparse array: a row for each row of `data`, which adds
    up to one, and a column for each row of `fit.data()`."""
    forest, rows = fit.estimate_as(ForestEstimate), asked_rows(fit, data).rows
    training, own = training_rows(fit)
    leaves = forest.leaves(rows)
    around = Neighbours(forest.woods, len(forest.u), only=leaves)
    weights = around.weights(leaves, held_out_rows(rows))
    shares = training.frequencies() / forest.woods.frequencies[own], (own, np.arange(len(own)))
    return (
        sparse.diags_array(1 / weights.sum(axis=1).clip(1e-300))
        @ weights
        @ sparse.csr_array(shares)
    )


@needs_forest
def permutation_importance(
    fit: Fit, data: Any = None, *, rows: int = 2000, repeats: int = 1, seed: Any = None
) -> pd.Series:
    """How much log-likelihood a row loses, on average, when a partition variable is shuffled.

    It is measured out of bag, or on held-out `data`, in a random sample of at most `rows` rows.
    """
    forest, model, rng = fit.estimate_as(ForestEstimate), fit.model, fit.rng(seed)
    check_count("rows", rows, 2)
    check_count("repeats", repeats)
    used, own = training_rows(fit) if data is None else (fit.observed(data).rows, None)
    if used.count < 2:
        raise OgiveError("Importance needs at least two complete rows to shuffle.")
    chosen = rng.permutation(np.argsort(distinct_rows(model, used), kind="stable"))[:rows]
    used, own = used.take(chosen), None if own is None else own[chosen]
    values, parts = read_values(forest.covariates, used), model.parts(used)
    frequencies = used.frequencies()

    def loglik(variable: int | None = None) -> float:
        changed = values.copy()
        if variable is not None:
            donors = rng.choice(used.count, used.count, p=frequencies / frequencies.sum())
            changed[variable] = values[variable, donors]
        coefficients = forest.at_values(model, changed, own)
        with np.errstate(all="ignore"):
            return sum(part.logliks(coefficients).sum() for part in parts) / frequencies.sum()

    shuffled = np.mean([list(map(loglik, range(len(values)))) for _ in range(repeats)], axis=0)
    names = pd.Index([label_of(c.variable) for c in forest.covariates], name="variable")
    return pd.Series(loglik() - shuffled, names, name="importance").sort_values(ascending=False)
