"""The distribution in the nodes of a tree, as curves."""

import dataclasses
from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd

from ogive.data import as_dates
from ogive.errors import OgiveError, check_choice, check_count
from ogive.models import Model
from ogive.results import Fit
from ogive_inspection.grids import profiles_of, typical_rows
from ogive_transformation.trees.inspection import node
from ogive_transformation.trees.structure import LEAF
from ogive_transformation.trees.tree import TreeEstimate, needs_tree

MOST_CURVES = 6
TAIL = 0.01
FUNCTIONS = {"pdf": "density", "pmf": "probability", "cdf": "distribution", "sf": "survival"}


@needs_tree
def node_curves(
    fit: Fit,
    nodes: Sequence[int] | None = None,
    *,
    of: str | None = None,
    by: str | None = None,
    points: int = 200,
) -> pd.DataFrame:
    """The distribution in some nodes, or else in all leaves, as a long table.

    of: "pdf", "pmf", "cdf" or "sf"; by default the last for a Surv(), else the first that applies.
    by: A column of the formula. There is a curve for each level, or each end of its range; by
        default of the first factor or 0/1 column. The other columns are held at typical values.
    """
    tree, model = fit.estimate_as(TreeEstimate), fit.model.for_distribution
    if model.family.multivariate:
        raise OgiveError("Curves need a response of one column. Use node(number).distribution().")
    discrete = model.family.support.discrete
    of = of or ("sf" if model.response[0].startswith("Surv(") else "pmf" if discrete else "pdf")
    check_choice(
        "value of of", of, [name for name in FUNCTIONS if name != ("pdf" if discrete else "pmf")]
    )
    check_count("points", points, 2)
    if nodes is None:
        nodes = sorted(tree.numbers[tree.trees.variable == LEAF])
    settings, by = compared_rows(model, by)
    shrunk = dataclasses.replace(tree, u=tree.shrunk)
    predicting = dataclasses.replace(fit, estimate=shrunk, training=None)
    at = [node(predicting, number).described(settings) for number in nodes]
    lowest, highest = np.hstack([own.ppf(np.array([[TAIL], [1 - TAIL]])) for own in at])
    # Where most rows are censored, an upper quantile lies far beyond anything that was seen.
    y = np.linspace(lowest.min(), (np.min if of == "sf" else np.max)(highest), points)
    y = np.unique(y.round()) if discrete else y
    keys = {"node": nodes, **({by: settings[by]} if by else {}), model.response_label: y}
    table = pd.MultiIndex.from_product(keys.values(), names=list(keys)).to_frame(index=False)
    values = np.concatenate([getattr(own, of)(y[:, None]).T.ravel() for own in at])
    return table.assign(**{FUNCTIONS[of]: values})


def compared_rows(model: Model, by: str | None) -> tuple[pd.DataFrame, str | None]:
    """A row for each curve of a node, and the column in which they differ."""
    model = dataclasses.replace(model, partition=())
    profiles = profiles_of(model)
    few = (
        column
        for column, own in profiles.items()
        if 1 < len(own.levels) <= MOST_CURVES or (own.lower, own.upper) == (0, 1)
    )
    if (by := by or next(few, None)) is None:
        return typical_rows(model, pd.RangeIndex(1)), None
    check_choice("column of the formula", by, profiles)
    values: Any = profiles[by].levels or (profiles[by].lower, profiles[by].upper)
    values = as_dates(np.array(values)) if model.scope.kinds[by] == "date" else list(values)
    return typical_rows(model, pd.Index(values, name=by)), by
