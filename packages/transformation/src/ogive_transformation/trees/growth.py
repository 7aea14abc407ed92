"""Grows the nodes of many trees together, a level at a time."""

import itertools
from collections.abc import Iterable
from typing import NamedTuple, Self

import numpy as np

from ogive.arrays import Array, Matrix
from ogive.jit import kernel
from ogive_transformation.trees.search import LAST_LEFT, LEFT_WEIGHT, MISSING_LEFT, STATISTIC
from ogive_transformation.trees.selection import NodeRows, Selector, Splits
from ogive_transformation.trees.structure import LEAF, Trees
from ogive_transformation.trees.whitening import TIE


class Level(NamedTuple):
    """What is known of each node."""

    variable: Array
    cut: Array
    missing_left: Array
    first_side: Array
    statistic: Array
    p_value: Array
    totals: Array
    u: Array
    """The latest fit of the node model, which may be that of an ancestor."""

    @classmethod
    def of_leaves(cls, totals: Array, u: Array) -> Self:
        count = len(totals)
        cut, statistic, p_value = np.full((3, count), np.nan)
        variable, first_side = np.full((2, count), LEAF)
        return cls(variable, cut, np.zeros(count, bool), first_side, statistic, p_value, totals, u)

    @classmethod
    def join(cls, levels: Iterable[Self]) -> Self:
        return cls(*map(np.concatenate, zip(*levels, strict=True)))


class NodeScorer:
    """The scores of the rows of the data. A subclass fits a model again as the nodes divide."""

    def __init__(self, scores: Array, start: Array | None = None) -> None:
        self.scores, self.start = scores, np.zeros(0) if start is None else start

    def refit(self, nodes: NodeRows, is_open: Array, u: Array, drift: Array, scores: Array) -> None:
        """Update the last three in place. A node's `drift` is the squared distance that it has
        moved since its fit `u`, in units of the scores of one row."""

    def recut(self, nodes: NodeRows, splits: Splits, u: Array) -> None:
        """Move the cuts in place."""


def grow(
    selector: Selector, scorer: NodeScorer, bags: Matrix, rng: np.random.Generator
) -> tuple[Trees, Level]:
    """A tree for each row of `bags`, which holds weights for the rows of the data."""
    rows, count, binned = bags.indices.astype(np.intp), bags.shape[0], selector.binned
    nodes = NodeRows(bags.indptr.astype(np.intp), rows, bags.data, np.arange(len(rows)))
    scores = scorer.scores.take(rows, axis=0)
    u, drift = np.tile(scorer.start, (count, 1)), np.zeros(count)
    levels, sides = [], np.zeros(0, bool)
    for depth in itertools.count():
        totals = nodes.totals()
        is_open = (totals * TIE >= 2 * selector.min_leaf) & (depth < selector.depth)
        if depth:
            scorer.refit(nodes, is_open, u, drift, scores)
        levels.append(level := Level.of_leaves(totals, u))
        if not is_open.any():
            break
        nodes = nodes.only(is_open)
        splits = selector.choose(nodes, scores, totals[is_open], rng)
        at = np.flatnonzero(is_open)[splits.nodes]
        if not at.size:
            break
        scorer.recut(nodes, splits, u[at])
        first_side = splits.first_sides(binned)
        chosen = splits.nodes, splits.variables, splits.found, first_side, splits.sides
        order, starts, level.cut[at] = divide(
            nodes.rows, nodes.starts, binned.values, binned.codes, *chosen
        )
        nodes = NodeRows(starts, nodes.rows[order], nodes.weights[order], nodes.slots[order])
        level.variable[at], level.first_side[at] = splits.variables, first_side + len(sides)
        level.missing_left[at] = splits.found[:, MISSING_LEFT]
        level.statistic[at], level.p_value[at] = splits.statistic, splits.p_value
        sides = np.concatenate([sides, splits.sides])
        u, drift = u[at].repeat(2, axis=0), drift[at].repeat(2) + drifts(splits, totals[at])
    whole = Level.join(levels)
    left = count + 2 * (np.cumsum(whole.variable != LEAF) - 1)
    return Trees(np.arange(count), whole.variable, left, *whole[1:4], sides), whole


def drifts(splits: Splits, totals: Array) -> Array:
    """The squared mean of each child's standardised scores, less what chance would give."""
    left = splits.found[:, LEFT_WEIGHT]
    weights = np.column_stack([left, totals - left])
    beyond_chance = np.maximum(splits.found[:, STATISTIC] - 2 * splits.ranks - 10, 0)
    return ((beyond_chance / totals)[:, None] * weights[:, ::-1] / weights).ravel()


@kernel
def divide(
    rows: Array,
    starts: Array,
    values: Array,
    codes: Array,
    nodes: Array,
    variables: Array,
    found: Array,
    first_side: Array,
    sides: Array,
) -> tuple[Array, Array, Array]:
    """The entries of the children in order, their starts, and each cut as a value: halfway
    between the nearest on both sides. `first_side` is negative unless the variable is nominal."""
    order, right = np.empty(len(rows), np.intp), np.empty(len(rows), np.intp)
    bounds, cuts, place = np.zeros(2 * len(nodes) + 1, np.intp), np.empty(len(nodes)), 0
    for k in range(len(nodes)):
        own, last_left, rights = codes[variables[k]], int(found[k, LAST_LEFT]), 0
        below, above, row_below, row_above = -1, len(own), -1, -1
        for entry in range(starts[nodes[k]], starts[nodes[k] + 1]):
            code = own[rows[entry]]
            goes_left = code <= last_left
            if code < 0:
                goes_left = found[k, MISSING_LEFT] > 0
            elif first_side[k] >= 0:
                goes_left = sides[first_side[k] + code]
            elif (below < code) & (code < above):
                if goes_left:
                    below, row_below = code, rows[entry]
                else:
                    above, row_above = code, rows[entry]
            order[place], right[rights] = entry, entry
            place, rights = place + goes_left, rights + 1 - goes_left
        for n in range(rights):
            order[place + n] = right[n]
        bounds[2 * k + 1], bounds[2 * k + 2] = place, place + rights
        place += rights
        low, high = values[variables[k], row_below], values[variables[k], row_above]
        middle = low / 2 + high / 2
        cuts[k] = np.inf if row_above < 0 else middle if middle < high else low
        if first_side[k] >= 0:
            cuts[k] = np.nan
    return order[:place], bounds, cuts
