"""The nodes of a tree as models of their own."""

import dataclasses
import math
from typing import Any

import numpy as np
import pandas as pd

from ogive.engines import GaussianEstimate
from ogive.errors import check_choice
from ogive.results import Fit, Request
from ogive_transformation.trees.local_estimate import asked_rows
from ogive_transformation.trees.newton import damped
from ogive_transformation.trees.structure import LEAF
from ogive_transformation.trees.tree import TreeEstimate, needs_tree

STIFFNESS = 1e8
"""How much more precise than any other a direction is that the terms' equalities rule out."""


@needs_tree
def leaf_of(fit: Fit, data: Any = None) -> pd.Series:
    """The number of the leaf that each row falls into."""
    tree, request = fit.estimate_as(TreeEstimate), asked_rows(fit, data)
    return pd.Series(tree.numbers[tree.leaves(request.rows)[0]], request.index, name="node")


@needs_tree
def node(fit: Fit, number: int) -> Fit:
    """A node of a tree as an ordinary fit to its rows, not shrunk. Its intervals take the splits
    as given, so they are too narrow for whatever led to those."""
    tree = fit.estimate_as(TreeEstimate)
    check_choice("node", number, range(1, len(tree.u) + 1))
    own = last = tree.preorder[int(number) - 1]
    basis = tree.space.basis[tree.index]
    precision = basis @ damped(tree.space, tree.curvature, tree.totals)[own] @ basis.T
    if basis.shape[1] < len(basis):
        precision += STIFFNESS * precision.max() * (np.eye(len(basis)) - basis @ basis.T)
    of_root = ["edf", "statistic", "df", "denominator_df", "p_value"]
    untested: dict[str, Any] = dict.fromkeys(of_root, math.nan)
    estimate = GaussianEstimate(
        coefficients=tree.space.coefficients(tree.u[[own]])[:, 0],
        index=tree.index,
        precision=(precision,),
        smooths=tuple(dataclasses.replace(smooth, **untested) for smooth in tree.smooths),
        edf=float(tree.edfs[own]),
        loglik=float(tree.logliks[own]),
        converged=tree.converged,
        iterations=tree.iterations,
        method=f"node {number} of a {tree.method}",
        notes=("The standard errors take the tree's splits as given.",),
    )
    training = None
    if fit.training is not None:
        while tree.trees.variable[last] != LEAF:
            last = tree.trees.left[last] + 1
        inside = leaf_of(fit).between(number, tree.numbers[last]).to_numpy()
        training = Request(
            fit.training.rows.take(inside), fit.training.index[inside], inside[inside]
        )
    record = dataclasses.replace(fit.record, nobs=float(tree.totals[own]), incomplete=0)
    return Fit(dataclasses.replace(fit.model, partition=()), estimate, record, training)
