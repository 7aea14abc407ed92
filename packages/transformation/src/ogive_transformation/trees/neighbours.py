"""The weights wᵢ(x) that a forest gives to its training rows: the mean over the trees of row i's
share of the leaf of x (Meinshausen, 2006). Rows with a weight are the neighbours of x."""

from collections.abc import Callable
from typing import NamedTuple, Self

import numpy as np
from scipy import sparse

from ogive.arrays import Array, Matrix
from ogive.executors import delegate
from ogive.jit import kernel
from ogive_transformation.trees.growth import Level, NodeScorer, grow
from ogive_transformation.trees.selection import Selector
from ogive_transformation.trees.structure import Trees

ENTRIES_GROWN_TOGETHER = 200_000
ROUNDING = 1e-9
UNWANTED = -2


def copies_of(frequencies: Array) -> Array:
    """A row of weight w counts as ceil(w) equal copies, which are drawn separately."""
    return np.ceil(frequencies * (1 - ROUNDING / 1e3)).astype(np.int64)


class Woods(NamedTuple):
    """Where the distinct training rows stand. `drawn` and `leaves` have the shape (tree, row)."""

    frequencies: Array
    drawn: Array
    """How many of a row's copies the tree was grown on."""
    leaves: Array
    honest: bool
    """Whether a leaf holds only the copies that its tree was not grown on."""

    @classmethod
    def plant(
        cls,
        selector: Selector,
        scorer: NodeScorer,
        count: int,
        honest: bool,
        frequencies: Array,
        fraction: float,
        rng: np.random.Generator,
        advance: Callable[[], object],
    ) -> tuple[Self, Trees, Level]:
        """Also the trees, and what is known of their nodes. `advance` is called for each tree."""
        copies = copies_of(frequencies)
        compact = np.min_scalar_type(copies.max())

        def grove(job: tuple[int, np.random.Generator]) -> tuple[Trees, Level, Array, Array]:
            size, own = job
            shape = size, len(copies)
            single = copies.max() == 1
            drawn = (
                own.random(shape) < fraction if single else own.binomial(copies, fraction, shape)
            )
            tree, row = np.nonzero(drawn)
            weights = drawn[tree, row] * (frequencies / copies)[row]
            bags = sparse.csr_array((weights, row, tree.searchsorted(np.arange(size + 1))), shape)
            trees, nodes = grow(selector, scorer, bags, own)
            return trees, nodes, drawn.astype(compact), trees.leaves(selector.binned.values)

        pairs = -(-int(count * fraction * len(copies) + 1) // (2 * ENTRIES_GROWN_TOGETHER))
        sizes = list(map(len, np.array_split(np.arange(count), min(2 * pairs, count))))
        groves, first = [], 0
        for trees, nodes, drawn, leaves in delegate(
            grove, list(zip(sizes, rng.spawn(len(sizes)), strict=True))
        ):
            groves.append((trees, nodes, drawn, leaves + np.int32(first)))
            first += len(trees.left)
            for _ in trees.roots:
                advance()
        every_tree, levels, *arrays = zip(*groves, strict=True)
        drawn, leaves = map(np.concatenate, arrays)
        return cls(frequencies, drawn, leaves, honest), Trees.join(every_tree), Level.join(levels)

    def members(self, groups: Array, wanted: Array) -> Matrix:
        """The weight that each `wanted` leaf holds of each group of rows, by node and group."""
        order, copies = np.argsort(groups, kind="stable"), copies_of(self.frequencies)
        lost = self.frequencies / copies if self.honest else np.zeros(len(copies))
        rows = order, groups[order].astype(np.int32), self.frequencies[order], lost[order]

        def enter_all(ends: Array, room: int) -> tuple[Array, Array]:
            held, columns = np.zeros(room), np.empty(room, np.int32)
            latest = np.where(wanted, -1, UNWANTED).astype(np.int32)
            for leaves, drawn in zip(self.leaves, self.drawn, strict=True):
                enter_members(leaves, drawn, *rows, latest, ends, held, columns)
            return held, columns

        starts = np.zeros(len(wanted) + 1, np.intp)
        enter_all(starts[1:], 0)
        starts = starts.cumsum()
        entries = enter_all(starts[:-1].copy(), starts[-1])
        starts = starts.astype(np.int32 if starts[-1] < 2**31 else np.intp)
        return sparse.csr_array((*entries, starts), shape=(len(wanted), groups.max() + 1))


@kernel
def enter_members(
    leaves: Array,
    drawn: Array,
    order: Array,
    groups: Array,
    frequencies: Array,
    lost: Array,
    latest: Array,
    ends: Array,
    held: Array,
    columns: Array,
) -> None:
    """Append one tree's rows, in the `order` of their groups, to the entries of their leaves.
    `latest` is each leaf's last group. If there is no room in `held`, `ends` only counts."""
    for n in range(len(order)):
        row = np.uintp(order[n])
        leaf, weight = np.uintp(leaves[row]), frequencies[n] - drawn[row] * lost[n]
        if latest[leaf] != UNWANTED and weight > ROUNDING * frequencies[n]:
            ends[leaf] += latest[leaf] != groups[n]
            latest[leaf] = groups[n]
            if len(held):
                place = np.uintp(ends[leaf] - 1)
                held[place] += weight
                columns[place] = groups[n]


class Neighbours:
    """Each tree gives a row's leaf an equal say, and shares it out among the leaf's members.

    Training rows that stand for the same in the node model may be taken together in `groups`. If
    `only` some leaves will be asked about, the others stay empty.
    """

    def __init__(
        self, woods: Woods, nodes: int, groups: Array | None = None, only: Array | None = None
    ) -> None:
        wanted = np.full(nodes, only is None)
        if only is not None:
            wanted[only] = True
        self.woods, self.copies = woods, copies_of(woods.frequencies)
        self.groups = np.arange(len(self.copies)) if groups is None else groups
        self.members = woods.members(self.groups, wanted)
        self.lengths = np.diff(self.members.indptr)
        self.totals = self.members @ np.ones(self.members.shape[1])

    @property
    def usual_count(self) -> float:
        """About the most groups that a row has as neighbours."""
        mean_length = self.members.nnz / max(np.count_nonzero(self.lengths), 1)
        return float(min(self.members.shape[1], len(self.woods.leaves) * mean_length))

    def shares(self, leaves: Array, own: Array) -> tuple[Array, Array, Array]:
        """By tree and row: the tree's say, the weight in the leaf, and the row's own weight there.

        For the training rows `own`, a tree has a say as far as it was not grown on the row, and the
        row is no neighbour of its own.
        """
        woods, copies, sizes = self.woods, self.copies[own], self.totals[leaves]
        selves = (woods.leaves[:, own] == leaves) * (woods.frequencies[own] / copies)
        filled = sizes - selves > ROUNDING * sizes
        say = (1 - woods.drawn[:, own] / copies) * filled
        say /= np.maximum(say.sum(axis=0), ROUNDING)
        return say, np.where(filled, sizes - selves, 1), selves

    def means(self, values: Array, leaves: Array, own: Array) -> Array:
        """The weighted mean of `values` around training rows; zero where no tree has a say."""
        say, sizes, selves = self.shares(leaves, own)
        return (say * ((self.members @ values)[leaves] - selves * values[own]) / sizes).sum(axis=0)

    def factors(self, leaves: Array, own: Array | None) -> tuple[Array, Array, Array]:
        """What multiplies the members of each leaf; each row's group, and what to take off it."""
        if own is None:
            sizes, count = self.totals.take(leaves), leaves.shape[1]
            scale = sizes.sum(axis=0) / np.maximum(np.count_nonzero(sizes, axis=0), 1) ** 2
            factors = np.divide(scale, sizes, out=sizes, where=sizes > 0)
            return factors, np.zeros(count, np.intp), np.zeros(count)
        say, sizes, selves = self.shares(leaves, own)
        factors = say / sizes * (say * sizes).sum(axis=0)
        return factors, self.groups[own], (factors * selves).sum(axis=0)

    def effective_rows(self, weights: Matrix) -> Array:
        """Kish's effective number of rows for each unit of weight. It sets a standard error."""
        squares = weights**2 @ (1 / self.woods.frequencies)
        return weights.sum(axis=1) / np.where(squares > 0, squares, np.nan)

    def weights(self, leaves: Array, own: Array | None = None) -> Matrix:
        """With shape (row, group). A row's weights add up to the mean size of its leaves."""
        factors, own_group, own_weight = self.factors(leaves, own)
        count, groups = leaves.shape[1], self.members.shape[1]
        members = self.members.indptr, self.members.indices, self.members.data
        by_row = leaves.T.copy(), factors.T.copy(), own_group, own_weight
        parts = add_leaves(*members, *by_row, self.lengths.take(leaves).sum(axis=0), groups)
        return sparse.csr_array(parts, shape=(count, groups))


def over_leaves(table: Array, leaves: Array, factors: Array | None = None) -> Array:
    """For each row, the sum over its leaves of their rows in `table`, times the `factors`."""
    factors = np.ones(leaves.shape) if factors is None else factors
    return add_rows(*map(np.ascontiguousarray, (table, leaves, factors)))


@kernel
def add_rows(table: Array, leaves: Array, factors: Array) -> Array:
    """Tree by tree, so that the part of the table in use stays in the cache."""
    sums = np.zeros((leaves.shape[1], table.shape[1]))
    for tree in range(len(leaves)):
        for row in range(len(sums)):
            leaf, factor = np.uintp(leaves[tree, row]), factors[tree, row]
            for a in range(table.shape[1]):
                sums[row, a] += factor * table[leaf, a]
    return sums


@kernel
def add_leaves(
    starts: Array,
    members: Array,
    held: Array,
    leaves: Array,
    factors: Array,
    own_group: Array,
    own_weight: Array,
    lengths: Array,
    groups: int,
) -> tuple[Array, Array, Array]:
    """For each row, the sum of its leaves' members times `factors`, less its own weight."""
    sums, touched = np.zeros(groups), np.empty(groups + 1, np.uintp)
    room = 0
    for length in lengths:
        room += min(length, groups)
    weights, columns = np.empty(room), np.empty(room, np.intp)
    bounds, place = np.zeros(len(leaves) + 1, np.intp), 0
    for row in range(len(leaves)):
        # If the leaves hold every group several times over, a list of those met saves nothing.
        crowded, count = 4 * groups < lengths[row], 0
        for tree in range(leaves.shape[1]):
            leaf, factor = leaves[row, tree], factors[row, tree]
            entries = range(np.uintp(starts[leaf]), np.uintp(starts[leaf + 1]))
            if crowded:
                for entry in entries:
                    sums[np.uintp(members[entry])] += factor * held[entry]
            elif factor > 0:
                for entry in entries:
                    touched[np.uintp(count)] = group = np.uintp(members[entry])
                    count += sums[group] == 0
                    sums[group] += factor * held[entry]
        if crowded:
            count = groups
            for n in range(groups):
                touched[n] = n
        for group in touched[:count]:
            weight = sums[group] - own_weight[row] * (np.intp(group) == own_group[row])
            if weight > ROUNDING * sums[group]:
                weights[place], columns[place] = weight, group
                place += 1
            sums[group] = 0
        bounds[row + 1] = place
    return weights[:place], columns[:place], bounds
