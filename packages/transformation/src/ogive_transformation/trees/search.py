"""Tests a variable and finds its best cut in each node, from a histogram of the whitened scores.

For the rows on one side of a cut, of weight a out of n, the statistic is the squared length of the
sum of their scores, times n / (a (n - a)). Bin 0 of a histogram holds the missing values.
"""

import numpy as np

from ogive.arrays import Array
from ogive.jit import kernel
from ogive_transformation.trees.whitening import TIE

MOST_LEVELS_EXHAUSTED = 10
STATISTIC, LEFT_WEIGHT, LAST_LEFT, MISSING_LEFT, CUTS, SPAN = range(6)
"""The columns of what is found. The span is the range of the cuts, as logits of the left share."""
EXPLAINED, REGRESSORS, LEVERAGE = range(3)
"""What a regression of the scores tells: its sum of squares, its number of regressors beside the
constant, and the sum over the rows of their squared leverages."""
DEGREES = (1, 2, 4, 8)
"""The highest in each band of polynomials: a trend, a hump, and ever finer waves."""
RANK_BINS = 64


@kernel
def tally_two(slots: Array, left: Array, right: Array, left_sums: Array, right_sums: Array) -> None:
    """Two in one pass are faster than one, and than four."""
    for n in range(len(slots)):
        slot = slots[n]
        left_sums[slot] += left[n]
        right_sums[slot] += right[n]


@kernel
def histogram(
    white: Array, weights: Array, slots: Array, first: int, size: int, length: int
) -> tuple[Array, Array]:
    """Of the entries from `first` on: the sums by (score, bin), and the weight of each bin."""
    sums, totals, count = np.zeros((size, length)), np.zeros(length), len(slots)
    own = white[first * size : (first + count) * size].reshape((size, count))
    for a in range(0, size - 1, 2):
        tally_two(slots, own[a], own[a + 1], sums[a], sums[a + 1])
    if size % 2:
        tally_two(slots, own[-1], weights[first : first + count], sums[-1], totals)
    else:
        for n in range(count):
            totals[slots[n]] += weights[np.uintp(first + n)]
    return sums, totals


@kernel
def gathered(codes: Array, rows: Array) -> Array:
    """Plus one, so that a missing value is zero."""
    own = np.empty(len(rows), np.uint32)
    for n in range(len(rows)):
        own[n] = codes[np.uintp(rows[n])] + 1
    return own


@kernel
def to_bins(slots: Array, most: int) -> tuple[int, int, int]:
    """In place. Returns the lowest slot, log2 of the bins' width, and their number with bin 0.

    Every step stays in 32 bits, so that the loops take eight slots at once.
    """
    one, below, top, shift = np.uint32(1), np.uint32(2**31), np.uint32(1), 0
    for n in range(len(slots)):
        below, top = min(below, np.uint32(slots[n] - one)), max(top, slots[n])
    span = max(int(np.intp(top) - np.intp(below)) - 1, 0)
    while span >> shift >= most:
        shift += 1
    lowest, bits = np.uint32(below + one), np.uint32(shift & 31)
    for n in range(len(slots)):
        slots[n] = np.uint32(np.uint32(slots[n] - lowest) >> bits) + one if slots[n] else slots[n]
    return int(np.intp(lowest)), shift, 2 + (span >> shift)


@kernel
def best_cuts(
    white: Array,
    rows: Array,
    weights: Array,
    starts: Array,
    codes: Array,
    nodes: Array,
    variables: Array,
    least: Array,
    bins: Array,
) -> Array:
    """For pairs of a node and an ordered variable, the best cut that leaves `least[node]` on each
    side. The node's range of ranks falls into at most `bins[node]` bins of equal width."""
    found, size = np.zeros((len(nodes), 6)), len(white) // len(rows)
    for pair in range(len(nodes)):
        node = nodes[pair]
        slots = gathered(codes[variables[pair]], rows[starts[node] : starts[node + 1]])
        lowest, shift, length = to_bins(slots, bins[node])
        sums, totals = histogram(white, weights, slots, starts[node], size, length)
        scan(sums, totals, least[node], found[pair])
        found[pair, LAST_LEFT] = lowest + (int(found[pair, LAST_LEFT]) << shift) - 2
    return found


@kernel
def scan(sums: Array, totals: Array, least: float, found: Array) -> None:
    """Cut after each bin in turn. Missing values try both sides; without any, the larger wins."""
    whole = 0.0
    for slot in range(len(totals)):
        whole += totals[slot]
    for missing_left in range(2 if totals[0] > 0 else 1):
        squares = np.zeros(len(totals))
        for a in range(0, len(sums), 2):
            # Two running sums at once, as each waits for its last term. The last may be single.
            b = min(a + 1, len(sums) - 1)
            left, other, share = missing_left * sums[a, 0], missing_left * sums[b, 0], 1.0 * (b - a)
            for slot in range(1, len(totals)):
                left, other = left + sums[a, slot], other + sums[b, slot]
                squares[slot] += left * left + share * other * other
        weight, lowest, highest = missing_left * totals[0], 0.0, 0.0
        for slot in range(1, len(totals)):
            weight += totals[slot]
            if totals[slot] > 0 and min(weight, whole - weight) * TIE >= least:
                lowest, highest = lowest or weight, weight
                found[CUTS] += 1
                statistic = squares[slot] * whole / (weight * (whole - weight))
                if statistic > TIE * found[STATISTIC]:
                    found[STATISTIC], found[LEFT_WEIGHT], found[LAST_LEFT] = statistic, weight, slot
                    found[MISSING_LEFT] = missing_left if totals[0] > 0 else 2 * weight >= whole
        if lowest:
            found[SPAN] += np.log(highest * (whole - lowest) / (lowest * (whole - highest)))


@kernel
def regress_on_bins(
    white: Array,
    rows: Array,
    weights: Array,
    starts: Array,
    codes: Array,
    nodes: Array,
    variables: Array,
    levels: Array,
) -> Array:
    """For pairs of a node and a variable, regressions with shape (pair, band, 3). The levels of a
    nominal variable are its only band."""
    found, size = np.zeros((len(nodes), len(DEGREES), 3)), len(white) // len(rows)
    for pair in range(len(nodes)):
        node, j = nodes[pair], variables[pair]
        slots = gathered(codes[j], rows[starts[node] : starts[node + 1]])
        length = levels[j] + 1 if levels[j] else to_bins(slots, RANK_BINS)[2]
        sums, totals = histogram(white, weights, slots, starts[node], size, length)
        if levels[j]:
            regress_on_levels(sums, totals, found[pair, 0])
        else:
            regress_on_ranks(sums, totals, found[pair])
    return found


@kernel
def regress_on_levels(sums: Array, totals: Array, found: Array) -> None:
    """Being missing is a level."""
    whole, found[REGRESSORS] = totals.sum(), -1
    for level in range(len(totals)):
        if totals[level] > 0:
            found[EXPLAINED] += square(sums[:, level]) / totals[level]
            found[REGRESSORS] += 1
            found[LEVERAGE] += totals[level] * (1 / totals[level] - 1 / whole) ** 2


@kernel
def regress_on_ranks(sums: Array, totals: Array, found: Array) -> None:
    """On each band of orthonormal polynomials in the ranks. Being missing joins the first."""
    basis, count = polynomials(totals)
    first = 0 if totals[0] > 0 else 1
    for band, highest in enumerate(DEGREES):
        leverages = np.zeros(len(totals))
        for degree in range(first, min(highest + 1, count)):
            found[band, REGRESSORS] += 1
            for a in range(len(sums)):
                product = 0.0
                for slot in range(len(totals)):
                    product += sums[a, slot] * basis[degree, slot]
                found[band, EXPLAINED] += product**2
            for slot in range(len(totals)):
                leverages[slot] += basis[degree, slot] ** 2
        for slot in range(len(totals)):
            found[band, LEVERAGE] += totals[slot] * leverages[slot] ** 2
        first = highest + 1


@kernel
def polynomials(totals: Array) -> tuple[Array, int]:
    """By degree and bin, from their three-term recurrence; and how many the bins can tell apart.
    They are zero for missing values, and degree 0 is the contrast between those and the rest."""
    basis, ranks = np.zeros((DEGREES[-1] + 1, len(totals))), np.zeros(len(totals))
    known, filled = 0.0, 0
    for slot in range(1, len(totals)):
        ranks[slot] = known + totals[slot] / 2
        known, filled = known + totals[slot], filled + (totals[slot] > 0)
        basis[0, slot] = 1
    count, length = min(filled, len(basis)), np.sqrt(known)
    for degree in range(count):
        middle, squares = 0.0, 0.0
        for slot in range(1, len(totals)):
            basis[degree, slot] /= length
            middle += totals[slot] * ranks[slot] * basis[degree, slot] ** 2
        if degree + 1 < count:
            for slot in range(1, len(totals)):
                earlier = length * basis[degree - 1, slot] if degree else 0.0
                basis[degree + 1, slot] = (ranks[slot] - middle) * basis[degree, slot] - earlier
                squares += totals[slot] * basis[degree + 1, slot] ** 2
            length = np.sqrt(squares)
    if totals[0] > 0:
        spread = np.sqrt(totals[0] * known * (totals[0] + known))
        for slot in range(len(totals)):
            basis[0, slot] = (totals[0] if slot else -known) / spread
    return basis, count


@kernel
def best_groups(
    white: Array,
    rows: Array,
    weights: Array,
    starts: Array,
    codes: Array,
    nodes: Array,
    variables: Array,
    least: Array,
    levels: Array,
    sides: Array,
) -> Array:
    """Like `best_cuts`, for nominal variables. `sides` gets those of their levels, end to end.
    Levels that the node lacks join the larger side."""
    found, size, place = np.zeros((len(nodes), 6)), len(white) // len(rows), 0
    for pair in range(len(nodes)):
        node, j = nodes[pair], variables[pair]
        slots = gathered(codes[j], rows[starts[node] : starts[node + 1]])
        sums, totals = histogram(white, weights, slots, starts[node], size, levels[j] + 1)
        goes_left = group_levels(sums, totals, least[node], found[pair])
        found[pair, MISSING_LEFT] = goes_left[0]
        for level in range(levels[j]):
            sides[place + level] = goes_left[level + 1]
        place += levels[j]
    return found


@kernel
def group_levels(sums: Array, totals: Array, least: float, found: Array) -> Array:
    """Try every grouping of a few levels. Order many along the main axis of their mean scores,
    which finds the best grouping if there is one score."""
    seen, whole = np.nonzero(totals)[0], totals.sum()
    few = len(seen) <= MOST_LEVELS_EXHAUSTED
    order = np.argsort(main_axis(sums, totals, seen, 0 if few else 12), kind="mergesort")
    inside, left, weight, best = np.zeros(len(totals)), np.zeros(len(sums)), 0.0, 0
    for step in range(1, 2 ** (len(seen) - 1) if few else len(seen)):
        # One level changes sides in each step; among few, in the order of a Gray code.
        level = seen[order[int(np.log2(step & -step) + 0.5) if few else step - 1]]
        sign = 1 - 2 * inside[level]
        inside[level] += sign
        weight += sign * totals[level]
        for a in range(len(sums)):
            left[a] += sign * sums[a, level]
        if min(weight, whole - weight) * TIE >= least:
            statistic = square(left) * whole / (weight * (whole - weight))
            if statistic > TIE * found[STATISTIC]:
                found[STATISTIC], found[LEFT_WEIGHT], best = statistic, weight, step
    for level in range(len(totals)):
        inside[level] = 2 * found[LEFT_WEIGHT] >= whole
    for n in range(len(seen)):
        inside[seen[order[n]]] = (best ^ best >> 1) >> n & 1 if few else n < best
    return inside


@kernel
def main_axis(sums: Array, totals: Array, seen: Array, iterations: int) -> Array:
    """The levels' mean scores on their first principal axis, by power iteration."""
    axis, positions = np.zeros(len(sums)), np.zeros(len(seen))
    for level in seen:
        if square(sums[:, level]) / totals[level] > TIE * square(axis):
            for a in range(len(axis)):
                axis[a] = sums[a, level] / np.sqrt(totals[level])
    for _ in range(iterations):
        turned, length = np.zeros(len(axis)), np.sqrt(square(axis)) or 1.0
        for n, level in enumerate(seen):
            positions[n] = 0.0
            for a in range(len(axis)):
                positions[n] += sums[a, level] * axis[a] / (totals[level] * length)
            for a in range(len(axis)):
                turned[a] += positions[n] * sums[a, level]
        axis = turned
    return positions


@kernel
def square(vector: Array) -> float:
    total = 0.0
    for a in range(len(vector)):
        total += vector[a] ** 2
    return total
