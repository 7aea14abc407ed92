"""Coordinate descent for the lasso on a quadratic with curvature H and gradient g.

Where the penalty c ‖b‖ separates, a group moves to b = (1 - c / ‖z‖)₊ z / L, with z = L b + g and
L a bound on its block of H (Yang and Zou, 2015). For fused pairs it does not separate, and the
descent is on the dual variables, which lie in [-c, c] (Tibshirani and Taylor, 2011).
"""

import math

import numpy as np

from ogive.arrays import Array
from ogive.jit import kernel


@kernel
def descend(
    curvature: Array,
    slope: Array,
    at: Array,
    bounds: Array,
    costs: Array,
    tolerance: float,
    sweeps: int,
) -> tuple[float, float]:
    """Soft-threshold each group, `bounds[g, 0]` to `bounds[g, 1]`, in turn. `at` and the
    quadratic's `slope` there are updated. Returns the squared moves of all sweeps and the last."""
    target, total, moved = np.empty(len(at)), 0.0, 0.0
    for _ in range(sweeps):
        moved = 0.0
        for group in range(len(bounds)):
            first, last = bounds[group, 0], bounds[group, 1]
            lipschitz = square = 0.0
            for j in range(first, last):
                row = 0.0
                for k in range(first, last):
                    row += abs(curvature[j, k])
                lipschitz = max(lipschitz, row)
            for j in range(first, last):
                target[j] = lipschitz * at[j] + slope[j]
                square += target[j] ** 2
            length = math.sqrt(square)
            enters = length > costs[group] and lipschitz > 0
            shrink = (1 - costs[group] / length) / lipschitz if enters else 0.0
            for j in range(first, last):
                change = shrink * target[j] - at[j]
                if change != 0:
                    at[j] = shrink * target[j] if enters else 0.0
                    moved += lipschitz * change**2
                    for k in range(len(at)):
                        slope[k] -= change * curvature[j, k]
        total += moved
        if moved < tolerance:
            break
    return total, moved


@kernel
def fuse(
    covariance: Array,
    at: Array,
    pairs: Array,
    duals: Array,
    costs: Array,
    tolerance: float,
    sweeps: int,
) -> None:
    """Maximise over each pair's dual variable, within its cost. `at` is the optimum under the
    present `duals`, and both are updated. The last entry of `at` and `covariance` is zero."""
    for _ in range(sweeps):
        moved = 0.0
        for pair in range(len(duals)):
            j, k = pairs[0, pair], pairs[1, pair]
            variance = covariance[j, j] + covariance[k, k] - 2 * covariance[j, k]
            dual = min(max(duals[pair] + (at[j] - at[k]) / variance, -costs[pair]), costs[pair])
            change, duals[pair] = dual - duals[pair], dual
            if change != 0:
                moved += variance * change**2
                for other in range(len(at)):
                    at[other] -= change * (covariance[j, other] - covariance[k, other])
        if moved < tolerance:
            break
