"""The summaries of trees and forests, and the kinds of result that they belong to."""

import dataclasses
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from ogive.arrays import Array
from ogive.data import Rows
from ogive.errors import listing
from ogive.formulas import label_of
from ogive.results import (
    POINT,
    Fit,
    RecalibratedPredictions,
    Summary,
    formatted,
    notes,
    overview,
    unpenalised,
)
from ogive_transformation.trees.forest_estimate import ForestEstimate
from ogive_transformation.trees.newton import covariances
from ogive_transformation.trees.rules import nodes, splits
from ogive_transformation.trees.structure import LEAF
from ogive_transformation.trees.tree import TreeEstimate

NOTHING = pd.DataFrame()
QUANTILES = (0.05, 0.25, 0.5, 0.75, 0.95)
MOST_ROWS_SUMMARISED = 5000


@dataclass(frozen=True, eq=False, repr=False)
class TreeSummary(Summary):
    """`coefficients` has those of each leaf."""

    splits: pd.DataFrame
    leaves: pd.DataFrame

    def tables(self) -> dict[str, pd.DataFrame]:
        numbers = formatted(self.splits[["statistic", "p_value"]])
        tests = {"Splits": self.splits[["variable", "rows"]].join(numbers)} if len(numbers) else {}
        return tests | {"Leaves": self.leaves} | super().tables()


def head(fit: Fit, **facts: Any) -> pd.DataFrame:
    lines = overview(fit)
    lines["Partition"] = listing(map(label_of, fit.model.partition), 12)
    lines["Engine"] = fit.estimate.method + ": NOT CONVERGED" * (not fit.converged)
    return pd.DataFrame({"value": lines | facts})


def summarise_tree(fit: Fit) -> Summary:
    tree, model, shown = fit.estimate_as(TreeEstimate), fit.model, unpenalised(fit)
    leaves = [node for node in tree.preorder if tree.trees.variable[node] == LEAF]
    units = model.to_data_units[shown]
    covariance = covariances(tree.space, tree.curvature[leaves], tree.totals[leaves])
    slopes = units @ tree.space.basis
    variances = np.einsum("ca,nab,cb->nc", slopes, covariance, slopes)
    table = {
        "estimate": (units @ tree.space.coefficients(tree.shrunk[leaves])).T.ravel(),
        "std_error": np.sqrt(np.where(variances > 0, variances, np.nan)).ravel(),
    }
    keys = [(number, *key) for number in tree.numbers[leaves] for key in model.index[shown]]
    index = pd.MultiIndex.from_tuples(keys, names=["node", *model.index.names])
    facts = {"AIC": f"{fit.aic():.2f}", "BIC": f"{fit.bic():.2f}"}
    remarks = (*notes(fit), "The standard errors take the splits as given.")
    if (tree.shrunk != tree.u).any():
        remarks += (
            "Each leaf is shrunk towards its parent. node(number) is the fit to its rows alone.",
        )
    ends = nodes(fit).query("is_leaf")[["rows", "rule"]]
    coefficients = pd.DataFrame(table, index)
    return TreeSummary(
        head(fit, **facts), coefficients, NOTHING, NOTHING, remarks, splits(fit), ends
    )


def sample(frequencies: Array) -> tuple[Array, Array]:
    """Rows, and the weights with which they stand for all: one draw from each equal slice."""
    if len(frequencies) <= MOST_ROWS_SUMMARISED:
        return np.arange(len(frequencies)), frequencies
    ends = frequencies.cumsum()
    width = ends[-1] / MOST_ROWS_SUMMARISED
    marks = np.arange(MOST_ROWS_SUMMARISED) + np.random.default_rng(0).random(MOST_ROWS_SUMMARISED)
    own, counts = np.unique(ends.searchsorted(marks * width), return_counts=True)
    return own, counts * width


def summarise_forest(fit: Fit) -> Summary:
    forest, model, shown = fit.estimate_as(ForestEstimate), fit.model, unpenalised(fit)
    frequencies, trees = forest.woods.frequencies, len(forest.trees.roots)
    rows = dataclasses.replace(forest.training_rows(model), weights=frequencies)
    own, frequencies = sample(frequencies)
    some, local = (
        dataclasses.replace(rows.take(own), weights=frequencies),
        forest.held_out(model, own),
    )

    def total(rows: Rows, coefficients: Array) -> float:
        with np.errstate(all="ignore"):
            return float(sum(part.logliks(coefficients).sum() for part in model.parts(rows)))

    # A sample tells the gain over one model better than it tells the log-likelihood itself.
    plain = total(rows, forest.coefficients)
    loglik = total(some, local) + (plain - total(some, forest.coefficients))
    sampled = rows.count > MOST_ROWS_SUMMARISED
    shown_loglik = f"about {loglik:.0f}" if sampled else f"{loglik:.2f}"
    values = (model.to_data_units @ local)[shown]
    spread = np.quantile(values, QUANTILES, 1, weights=frequencies, method="inverted_cdf")
    table = pd.DataFrame(spread.T, model.index[shown], [f"{level:.0%}" for level in QUANTILES])
    table.insert(0, "mean", np.average(values, 1, frequencies))
    leaves = (forest.trees.variable == LEAF).sum() / trees
    facts = {
        "Trees": f"{leaves:,.1f} leaves on average",
        "Log-likelihood": f"{shown_loglik} out of bag, and {plain:.2f} for one model of all rows",
    }
    remarks = (
        *notes(fit),
        "The table shows how the out-of-bag coefficients spread over the training rows. A saved "
        "forest holds those rows' responses, and the other columns that the formulas name.",
    )
    if forest.recalibration:
        remarks += ("distribution() is recalibrated on the out-of-bag rows.",)
    if sampled:
        remarks += (
            f"What is out of bag is estimated from {len(own):,} rows. out_of_bag().loglik() and "
            "out_of_bag().coef() use all.",
        )
    return Summary(head(fit, **facts), table, NOTHING, NOTHING, remarks)


TREE = POINT._replace(estimate=TreeEstimate, summarise=summarise_tree)
FOREST = POINT._replace(
    estimate=ForestEstimate, predictions=RecalibratedPredictions, summarise=summarise_forest
)
