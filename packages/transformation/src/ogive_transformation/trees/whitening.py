"""Standardises the scores in each node, and regresses them on numbers.

The rows of node k are the entries from starts[k] to starts[k + 1]. Its scores lie in one flat array
as a block of shape (score, entry), so that every inner loop is a long one.
"""

from typing import NamedTuple

import numpy as np

from ogive.arrays import Array
from ogive.jit import kernel, summing_kernel

LEAST_NEW_SHARE = 1e-7
TIE = 1 + 1e-9
"""The first of two equal numbers wins, whatever rounding does."""


class Whitened(NamedTuple):
    """What `whiten` returns."""

    values: Array
    ranks: Array


@summing_kernel
def whiten(scores: Array, slots: Array, weights: Array, starts: Array) -> tuple[Array, Array]:
    """`scores[slots]` with mean zero and unit covariance in each node, times the weights; and the
    rank of each node's covariance."""
    size = scores.shape[1]
    white, ranks = np.empty(len(slots) * size), np.zeros(len(starts) - 1, np.intp)
    squares = np.empty((size, size))
    for node in range(len(ranks)):
        first, last = starts[node], starts[node + 1]
        count, own, w = last - first, slots[first:last], weights[first:last]
        centred = white[first * size : last * size].reshape((size, count))
        weighted, mean, total = np.empty((size, count)), np.empty(size), 0.0
        for n in range(count):
            total += w[n]
            for a in range(size):
                centred[a, n] = scores[np.uintp(own[n]), a]
        # BLAS is slow on matrices this thin.
        for a in range(size):
            mean[a] = middle = inner(centred[a], w) / total
            for n in range(count):
                centred[a, n] -= middle
                weighted[a, n] = w[n] * centred[a, n]
            for b in range(a + 1):
                squares[a, b] = squares[b, a] = inner(weighted[a], centred[b])
        axes, ranks[node] = standard_axes(squares, mean, total)
        for a in range(size):
            for n in range(count):
                centred[a, n] = 0.0
            for b in range(size):
                share = axes[b, a]
                if share != 0:
                    for n in range(count):
                        centred[a, n] += share * weighted[b, n]
    return white, ranks


@kernel
def fourth_powers(white: Array, weights: Array, starts: Array) -> Array:
    """For each node, the sum over its rows of the fourth power of their scores' length."""
    size, sums = len(white) // len(weights), np.zeros(len(starts) - 1)
    for node in range(len(sums)):
        first, count = starts[node], starts[node + 1] - starts[node]
        for n in range(count):
            square = 0.0
            for a in range(size):
                square += (white[first * size + a * count + n] / weights[first + n]) ** 2
            sums[node] += weights[first + n] * square**2
    return sums


@summing_kernel
def inner(left: Array, right: Array) -> float:
    total = 0.0
    for n in range(len(left)):
        total += left[n] * right[n]
    return total


@kernel
def standard_axes(squares: Array, mean: Array, total: float) -> tuple[Array, int]:
    """Gram-Schmidt, which always takes the score that the earlier ones explain least. It passes
    over those that are constant, and those that they explain."""
    size = len(mean)
    axes, along, rest = np.zeros((size, size)), np.zeros((size, size)), np.empty(size)
    for a in range(size):
        rest[a] = squares[a, a] * (squares[a, a] > 1e-20 * total * mean[a] ** 2)
    for rank in range(size):
        pivot, share = -1, LEAST_NEW_SHARE
        for a in range(size):
            if rest[a] > TIE * share * squares[a, a]:
                pivot, share = a, rest[a] / squares[a, a]
        if pivot < 0:
            return axes, rank
        length = np.sqrt(rest[pivot])
        for a in range(size):
            axis, product = np.sqrt(total) * (a == pivot), squares[a, pivot]
            for k in range(rank):
                axis -= along[pivot, k] * axes[a, k]
                product -= along[pivot, k] * along[a, k]
            axes[a, rank], along[a, rank] = axis / length, product / length
            rest[a] -= along[a, rank] ** 2
    return axes, size


@kernel
def regress(
    white: Array, rows: Array, weights: Array, starts: Array, values: Array, candidates: Array
) -> tuple[Array, Array]:
    """For each node's candidates, the sum of squares of the scores that a line in the variable
    explains, and the number of regressors. Being missing is a second one. A negative candidate is
    passed over."""
    statistic, regressors = np.zeros(candidates.shape), np.zeros(candidates.shape, np.intp)
    for node in range(len(candidates)):
        first, last, size = starts[node], starts[node + 1], len(white) // len(rows)
        count, own, w = last - first, rows[first:last], weights[first:last]
        x, used = np.empty((2 * candidates.shape[1], count)), 0
        owners, spreads = np.empty(len(x), np.intp), np.empty(len(x))
        for k in range(candidates.shape[1]):
            if candidates[node, k] < 0:
                continue
            column, gaps = values[candidates[node, k]], 0
            for n in range(count):
                x[used, n] = value = column[np.uintp(own[n])]
                x[used + 1, n] = np.isnan(value)
                gaps += np.isnan(value)
            for _ in range(2 if gaps else 1):
                owners[used], spreads[used] = k, centre(x[used], w)
                used += 1
        products = np.dot(x[:used], white[first * size : last * size].reshape((size, count)).T)
        for j in range(used):
            if spreads[j] > 0:
                regressors[node, owners[j]] += 1
                for a in range(size):
                    statistic[node, owners[j]] += products[j, a] ** 2 / spreads[j]
    return statistic, regressors


@kernel
def centre(x: Array, weights: Array) -> float:
    """Centre in place, with zero for missing values, and return the sum of squares. A constant
    comes out as exactly zero."""
    origin, total, mean, squares = np.nan, 0.0, 0.0, 0.0
    for n in range(len(x)):
        if not np.isnan(x[n]):
            origin = x[n] if np.isnan(origin) else origin
            total += weights[n]
            mean += weights[n] * (x[n] - origin)
    for n in range(len(x)):
        x[n] = 0.0 if np.isnan(x[n]) else x[n] - origin - mean / total
        squares += weights[n] * x[n] ** 2
    return squares
