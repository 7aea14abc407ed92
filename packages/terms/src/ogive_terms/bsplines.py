"""Cubic B-splines on equal intervals, as polynomial pieces."""

import functools

import numpy as np

from ogive.arrays import Array

DEGREE = 3
SEGMENT = np.array([[1, 4, 1, 0], [-3, 0, 3, 0], [3, -6, 3, 0], [-1, 3, -3, 1]]) / 6
"""The coefficients of 1, t, t² and t³ in the four B-splines that cover an interval."""


@functools.lru_cache(maxsize=32)
def pieces(k: int) -> Array:
    """With shape (piece, power, B-spline). The first and last piece are straight continuations."""
    intervals = k - DEGREE
    table = np.zeros((intervals + 2, DEGREE + 1, k))
    for interval in range(intervals):
        table[interval + 1, :, interval : interval + DEGREE + 1] = SEGMENT
    table[0, :2] = table[1, :2]
    table[-1, :2] = np.array([[1, 1, 1, 1], [0, 1, 2, 3]]) @ table[-2]
    return table


def locate(x: Array, lower: float, upper: float, k: int) -> tuple[Array, Array]:
    """Each value's piece, and its position there in units of one interval."""
    intervals = k - DEGREE
    position = (x - lower) * (intervals / (upper - lower or 1))
    start = position.clip(0, intervals).astype(np.int32)
    position -= start
    return start + (position >= 0), position


@functools.lru_cache(maxsize=32)
def difference_axes(k: int, order: int) -> tuple[Array, Array]:
    """Axes of coefficient space in which the difference penalty is diagonal, and that diagonal.

    The first `order` axes are the polynomials that it leaves free, beginning with the constant.
    In these axes a huge smoothing parameter costs no precision.
    """
    _, singular, penalised = np.linalg.svd(np.diff(np.eye(k), order, axis=0), full_matrices=False)
    free = np.linalg.qr(np.vander(np.linspace(-1, 1, k), order, increasing=True))[0]
    axes = np.hstack([free, penalised[::-1].T])
    axes *= np.sqrt(k) * np.sign(axes[-1])
    return axes, np.concatenate([np.zeros(order), k * singular[::-1] ** 2])
