"""Chooses a tree's cuts as MOB does (Zeileis, Hothorn and Hornik, 2008): where the sum of the two
children's maximised log-likelihoods is highest."""

import numpy as np
from scipy import sparse

from ogive.arrays import Array
from ogive_transformation.trees.covariates import Binned
from ogive_transformation.trees.newton import maximise
from ogive_transformation.trees.node_model import NodeModel
from ogive_transformation.trees.scorers import EXACT, ExactScorer, Focus
from ogive_transformation.trees.search import LAST_LEFT, MISSING_LEFT
from ogive_transformation.trees.selection import NodeRows, Splits
from ogive_transformation.trees.whitening import TIE

ENTRIES_AT_ONCE = 500_000
FEWEST_TRIED = 15


class MobScorer(ExactScorer):
    """The cut that the scores chose stays if no other can be fitted, or the groupings are many."""

    def __init__(
        self,
        model: NodeModel,
        frequencies: Array,
        focus: Focus | None,
        binned: Binned,
        least: float,
    ) -> None:
        super().__init__(model, frequencies, focus)
        self.binned, self.least = binned, least

    def recut(self, nodes: NodeRows, splits: Splits, u: Array) -> None:
        firsts = splits.first_sides(self.binned)
        for node, variable, found, first, start in zip(*splits[:3], firsts, u, strict=True):
            own = slice(*nodes.starts[node : node + 2])
            rows, weights = nodes.rows[own], nodes.weights[own]
            codes, levels = self.binned.codes[variable, rows], self.binned.levels[variable]
            if levels:
                self.group(rows, weights, codes, start, found, splits.sides[first:][:levels])
            else:
                self.cut(rows, weights, codes, start, found)

    def cut(self, rows: Array, weights: Array, codes: Array, start: Array, found: Array) -> None:
        """Try every cut of a small node. In a large one, close in on the best of a grid."""
        places = np.where(codes < 0, -1 if found[MISSING_LEFT] else np.inf, codes)
        cuts, ranks = np.unique(places, return_inverse=True)
        left = np.bincount(ranks, weights).cumsum()
        tried = np.flatnonzero(self.allows(left, left[-1]) & (cuts >= 0))
        while True:
            count = min(most_tried(rows), len(tried))
            grid = np.linspace(0, len(tried) - 1, count).round().astype(int)
            if (best := self.best(rows, weights, ranks <= tried[grid, None], start)) is None:
                return
            if count == len(tried):
                break
            tried = tried[grid[max(best - 1, 0)] : grid[min(best + 1, count - 1)] + 1]
        found[LAST_LEFT] = cuts[tried[best]]
        if codes.min() >= 0:
            found[MISSING_LEFT] = 2 * left[tried[best]] >= left[-1]

    def group(
        self, rows: Array, weights: Array, codes: Array, start: Array, found: Array, sides: Array
    ) -> None:
        seen, ranks = np.unique(codes, return_inverse=True)
        if len(seen) < 3 or 2 ** (len(seen) - 1) - 1 > most_tried(rows):
            return
        groupings = (np.arange(1, 2 ** (len(seen) - 1))[:, None] >> np.arange(len(seen))) % 2 > 0
        left = groupings @ np.bincount(ranks, weights)
        allowed = np.flatnonzero(self.allows(left, weights.sum()))
        if (best := self.best(rows, weights, groupings[allowed][:, ranks], start)) is not None:
            # The last place is that of the missing values, whose code is -1.
            goes_left = np.full(len(sides) + 1, 2 * left[allowed[best]] >= weights.sum())
            goes_left[seen] = groupings[allowed[best]]
            sides[:], found[MISSING_LEFT] = goes_left[:-1], goes_left[-1]

    def allows(self, left: Array, whole: float) -> Array:
        return np.minimum(left, whole - left) * TIE >= self.least

    def best(self, rows: Array, weights: Array, goes_left: Array, start: Array) -> int | None:
        own = sparse.csr_array(np.vstack([goes_left, ~goes_left]) * weights)
        shape = 2 * len(goes_left), self.model.count
        children = sparse.csr_array((own.data, rows[own.indices], own.indptr), shape=shape)
        u, _, converged = maximise(self.model, children, np.tile(start, (shape[0], 1)), EXACT)
        values = np.where(
            converged, self.model.loglik(children, u) - self.model.space.cost(u), np.nan
        )
        values = values.reshape(2, -1).sum(axis=0)
        if not np.isfinite(values).any():
            return None
        return int(np.nanargmax(values))


def most_tried(rows: Array) -> int:
    return max(ENTRIES_AT_ONCE // len(rows), FEWEST_TRIED)
