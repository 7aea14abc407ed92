"""A tree's splits, as tables and as text."""

from typing import Any

import numpy as np
import pandas as pd

from ogive.arrays import Array
from ogive.data import as_dates
from ogive.formulas import label_of
from ogive.results import Fit, unpenalised
from ogive_transformation.trees.structure import LEAF
from ogive_transformation.trees.tree import TreeEstimate, needs_tree


class Text(str):
    """Shows as it prints."""

    __repr__ = str.__str__


def sides_of(tree: TreeEstimate, node: int) -> Array:
    count = len(tree.covariates[tree.trees.variable[node]].levels)
    return tree.trees.sides[tree.trees.first_side[node] :][:count]


def levels_at(tree: TreeEstimate, node: int) -> Array:
    """Which levels of a node's nominal variable the splits above it let through."""
    trees, arrives, child = tree.trees, np.ones_like(sides_of(tree, node)), node
    while child:
        parent = tree.parents[child]
        if trees.variable[parent] == trees.variable[node]:
            arrives &= sides_of(tree, parent) == (child == trees.left[parent])
        child = parent
    return arrives


def describe(fit: Fit, tree: TreeEstimate, node: int) -> tuple[Any, list[str]]:
    """A split's cut in the data's terms, and the condition on each side."""
    trees = tree.trees
    (variable, levels, nominal), cut = tree.covariates[trees.variable[node]], trees.cut[node]
    name = label_of(variable)
    if nominal:
        sides = sides_of(tree, node)
        arrives = levels_at(tree, node)
        groups = [tuple(np.array(levels)[arrives & side].tolist()) for side in (sides, ~sides)]
        cut, conditions = groups[0], [f"in {{{', '.join(group)}}}" for group in groups]
        conditions = [text if group else "" for text, group in zip(conditions, groups, strict=True)]
    elif np.isinf(cut):
        conditions = ["is known", ""]
    else:
        shown = f"{cut:.6g}"
        if levels:
            cut = shown = levels[int(cut)]
        elif fit.model.scope.kinds.get(name) == "date":
            cut = as_dates(np.array([cut]))[0]
            shown = str(cut).removesuffix(" 00:00:00")
        conditions = [f"<= {shown}", f"> {shown}"]
    if tree.has_gaps[trees.variable[node]]:
        side = int(not trees.missing_left[node])
        conditions[side] += " or missing" if conditions[side] else "is missing"
    return cut, [f"{name} {condition}" for condition in conditions]


def counts(totals: Array) -> Array:
    """Whole numbers, unless the weights are not."""
    whole = np.allclose(totals, totals.round(), 0, 1e-6)
    return totals.round().astype(int) if whole else totals


@needs_tree
def splits(fit: Fit) -> pd.DataFrame:
    """A tree's splits in preorder, by the number of their node.

    `cut` is the greatest value, or the last ordered level, that goes left; of a nominal variable,
    all levels that do. `p_value` is adjusted for the number of variables, and `missing` is the side
    that a missing value takes.
    """
    tree = fit.estimate_as(TreeEstimate)
    trees, order = tree.trees, np.array(tree.preorder)
    inner = order[trees.variable[order] != LEAF]
    table = {
        "variable": [label_of(tree.covariates[j].variable) for j in trees.variable[inner]],
        "cut": [describe(fit, tree, node)[0] for node in inner],
        "p_value": tree.p_value[inner],
        "rows": counts(tree.totals[inner]),
        "statistic": tree.statistic[inner],
        "missing": np.where(trees.missing_left[inner], "left", "right"),
        "left": tree.numbers[trees.left[inner]],
        "right": tree.numbers[trees.left[inner] + 1],
    }
    return pd.DataFrame(table, pd.Index(tree.numbers[inner], name="node"))


@needs_tree
def nodes(fit: Fit) -> pd.DataFrame:
    """All of a tree's nodes in preorder, each with the `condition` that leads to it from its
    `parent`, and the `rule` that leads to it from the root."""
    tree = fit.estimate_as(TreeEstimate)
    paths: dict[int, list[str]] = {0: []}
    for node in np.flatnonzero(tree.trees.variable != LEAF).tolist():
        for child, condition in enumerate(describe(fit, tree, node)[1], tree.trees.left[node]):
            paths[child] = [*paths[node], condition]
    order = tree.preorder
    table = {
        "parent": [0, *tree.numbers[tree.parents[order[1:]]]],
        "depth": [len(paths[node]) for node in order],
        "is_leaf": tree.trees.variable[order] == LEAF,
        "rows": counts(tree.totals[order]),
        "condition": ["".join(paths[node][-1:]) for node in order],
        "rule": [", ".join(paths[node]) for node in order],
    }
    return pd.DataFrame(table, pd.Index(tree.numbers[order], name="node"))


@needs_tree
def rules(fit: Fit) -> str:
    """A tree as indented text. Each leaf shows the coefficients of its unpenalised terms, without
    those of a baseline."""
    tree, model, table = fit.estimate_as(TreeEstimate), fit.model, nodes(fit)
    shown = [k for k in unpenalised(fit) if model.index[k][0] not in model.family.hidden]
    values = (model.to_data_units @ tree.space.coefficients(tree.shrunk[tree.preorder]))[shown].T
    lines = []
    for node, own in zip(table.itertuples(), values, strict=True):
        line = (
            f"{'|   ' * node.depth}[{node.Index}] {node.condition or 'all'}: {node.rows:,.10g} rows"
        )
        pairs = zip(model.index[shown], own, strict=True) if node.is_leaf else ()
        lines.append(line + "".join(f", {p} {name} = {value:.4g}" for (p, name), value in pairs))
    return Text("\n".join(lines))
