"""Chooses each node's variable by a test, and only then its cut, so that a variable gains nothing
from having many cuts to offer."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np
from scipy import sparse

from ogive.arrays import Array, Matrix
from ogive_transformation.trees import p_values, search
from ogive_transformation.trees.covariates import Binned
from ogive_transformation.trees.whitening import TIE, Whitened, fourth_powers, regress, whiten

BAND_SHARES = (0.5, 0.3, 0.15, 0.05)
TRIMMED = 0.1
"""The share of a node at each end in which the instability test looks for no break."""
Tested = tuple[Array, Array]
"""The statistic and the log p-value of each node's candidates; NaN if there is no test."""


def first_largest(values: Array) -> Array:
    """In each row. Two variables often divide a small node alike, and rounding must not choose."""
    return np.argmax(TIE * values >= values.max(axis=1, keepdims=True, initial=0), axis=1)


def sum_between(starts: Array, values: Array) -> Array:
    """Of each run of `values`, from one start to the next. A run may be empty."""
    sums, filled = np.zeros(len(starts) - 1), np.diff(starts) > 0
    sums[filled] = np.add.reduceat(values, starts[:-1][filled])
    return sums


class NodeRows(NamedTuple):
    """The nodes of one level. Node k has the entries from starts[k] to starts[k + 1]."""

    starts: Array
    rows: Array
    weights: Array
    slots: Array
    """Each entry's place in the table of scores."""

    @property
    def entries(self) -> tuple[Array, Array, Array]:
        return self.rows, self.weights, self.starts

    def totals(self) -> Array:
        return sum_between(self.starts, self.weights)

    def only(self, chosen: Array) -> Self:
        if chosen.all():
            return self
        counts = np.diff(self.starts)
        kept, starts = chosen.repeat(counts), np.concatenate([[0], counts[chosen].cumsum()])
        return type(self)(starts, self.rows[kept], self.weights[kept], self.slots[kept])

    def matrix(self, count: int) -> Matrix:
        shape = len(self.starts) - 1, count
        return sparse.csr_array((self.weights, self.rows, self.starts), shape=shape)


class Splits(NamedTuple):
    """For each node that divides, but for `sides`. `search` explains that and `found`."""

    nodes: Array
    variables: Array
    found: Array
    sides: Array
    statistic: Array
    p_value: Array
    ranks: Array

    def first_sides(self, binned: Binned) -> Array:
        levels = binned.levels[self.variables]
        return np.where(levels > 0, levels.cumsum() - levels, -1)


@dataclass(frozen=True)
class Selector:
    binned: Binned
    test: str
    alpha: float
    depth: float
    min_leaf: float
    least_share: float
    """Of its parent, for each child."""
    candidates: int
    bins: Callable[[Array], Array]
    """From the nodes' numbers of entries to the most bins that their cuts choose between."""

    def choose(
        self, nodes: NodeRows, scores: Array, totals: Array, rng: np.random.Generator
    ) -> Splits:
        white, ranks = whitened = Whitened(
            *whiten(scores, nodes.slots, nodes.weights, nodes.starts)
        )
        candidates = self.draw_candidates(len(totals), rng)
        statistic, log_p = TESTS[self.test](self, nodes, whitened, totals, candidates)
        tests = np.isfinite(log_p).sum(axis=1)
        while True:
            best = first_largest(np.nan_to_num(-log_p, nan=-1))
            p_value = p_values.adjusted(log_p[np.arange(len(best)), best], tests)
            chosen = np.flatnonzero(p_value <= self.alpha)
            best, variables = best[chosen], candidates[chosen, best[chosen]]
            least = self.least(totals, self.least_share)
            found, sides = self.divisions(nodes, white, chosen, variables, least)
            uncut = found[:, search.STATISTIC] == 0
            if not uncut.any():
                tested = statistic[chosen, best], p_value[chosen], ranks[chosen]
                return Splits(chosen, variables, found, sides, *tested)
            # A variable without a cut that the sizes allow gives way to the next.
            log_p[chosen[uncut], best[uncut]] = np.nan

    def draw_candidates(self, count: int, rng: np.random.Generator) -> Array:
        everything = np.tile(np.arange(len(self.binned.levels)), (count, 1))
        if self.candidates == everything.shape[1]:
            return everything
        return np.ascontiguousarray(rng.permuted(everything, axis=1)[:, : self.candidates])

    def least(self, totals: Array, share: float) -> Array:
        return np.maximum(self.min_leaf, share * totals)

    def cuts(
        self, nodes: NodeRows, white: Array, chosen: Array, variables: Array, least: Array
    ) -> Array:
        pairs, bins = (self.binned.codes, chosen, variables), self.bins(np.diff(nodes.starts))
        return search.best_cuts(white, *nodes.entries, *pairs, least, bins)

    def divisions(
        self, nodes: NodeRows, white: Array, chosen: Array, variables: Array, least: Array
    ) -> tuple[Array, Array]:
        _, codes, levels = self.binned
        nominal, sides = levels[variables] > 0, np.zeros(levels[variables].sum(), bool)
        found = np.empty((len(chosen), 6))
        found[~nominal] = self.cuts(nodes, white, chosen[~nominal], variables[~nominal], least)
        if nominal.any():
            pairs = codes, chosen[nominal], variables[nominal]
            found[nominal] = search.best_groups(white, *nodes.entries, *pairs, least, levels, sides)
        return found, sides

    def regressions(self, nodes: NodeRows, white: Array, candidates: Array, chosen: Array) -> Array:
        """With shape (node, candidate, band, 3), and zero but for the `chosen` candidates."""
        found = np.zeros((*candidates.shape, len(search.DEGREES), 3))
        if chosen.any():
            pairs = self.binned.codes, chosen.nonzero()[0].copy(), candidates[chosen]
            found[chosen] = search.regress_on_bins(
                white, *nodes.entries, *pairs, self.binned.levels
            )
        return found

    def test_ranks(
        self, nodes: NodeRows, scores: Whitened, totals: Array, candidates: Array
    ) -> Tested:
        """Neyman's smooth test, with a share of the level for each band of polynomials."""
        bands = self.regressions(nodes, scores.values, candidates, np.ones_like(candidates, bool))
        leverage = fourth_powers(scores.values, nodes.weights, nodes.starts) / totals**2
        ranks, leverage, totals = np.array([scores.ranks, leverage, totals])[:, :, None, None]
        log_p = p_values.permuted(bands, (ranks, leverage), totals)
        log_p, band = p_values.combined(log_p, np.array(BAND_SHARES))
        return np.take_along_axis(bands[..., search.EXPLAINED], band[..., None], -1)[..., 0], log_p

    def test_trend(
        self, nodes: NodeRows, scores: Whitened, totals: Array, candidates: Array
    ) -> Tested:
        nominal = self.binned.levels[candidates] > 0
        between = self.regressions(nodes, scores.values, candidates, nominal)[:, :, 0]
        ordered = np.where(nominal, -1, candidates)
        statistic, regressors = regress(scores.values, *nodes.entries, self.binned.values, ordered)
        # Under permutation, the scores are drawn without replacement.
        statistic = (statistic + between[..., search.EXPLAINED]) * (1 - 1 / totals[:, None])
        df = (regressors + between[..., search.REGRESSORS]) * scores.ranks[:, None]
        return statistic, p_values.chi_squared(statistic, df)

    def test_break(
        self, nodes: NodeRows, scores: Whitened, totals: Array, candidates: Array
    ) -> Tested:
        (white, ranks), nominal = scores, self.binned.levels[candidates] > 0
        between = self.regressions(nodes, white, candidates, nominal)[:, :, 0]
        statistic, df = between[..., search.EXPLAINED], between[..., search.REGRESSORS]
        log_p = p_values.chi_squared(statistic, df * ranks[:, None])
        node, ordered = (~nominal).nonzero()[0].copy(), candidates[~nominal]
        found = self.cuts(nodes, white, node, ordered, self.least(totals, TRIMMED)).T
        # A variable that is mostly one value has all its cuts near an end.
        if (rare := found[search.CUTS] == 0).any():
            least = self.least(totals, self.least_share)
            found[:, rare] = self.cuts(nodes, white, node[rare], ordered[rare], least).T
        statistic[~nominal] = found[search.STATISTIC]
        log_p[~nominal] = p_values.maximal(
            found[search.STATISTIC], ranks[node], found[search.CUTS], found[search.SPAN]
        )
        return statistic, log_p


TESTS = {"ranks": Selector.test_ranks, "ctree": Selector.test_trend, "mob": Selector.test_break}
