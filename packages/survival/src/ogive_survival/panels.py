"""Integrates a hazard within one panel of the grid, and inverts that integral.

`powers` has the shape (panel, power, row). It holds the cubic, in the position, of the logarithm of
the hazard times the slope of time; without the first panel's power of the position.
"""

import numpy as np

from ogive.arrays import Array
from ogive.jit import kernel
from ogive_survival.grid import GAUSS, GRADING, ORDER

POSITIONS, WEIGHTS = GAUSS
MOST_STEPS = 60


@kernel
def rate(powers: Array, row: int, panel: int, position: float) -> float:
    """The slope of the cumulative hazard by the position."""
    log_rate = 0.0
    for power in range(ORDER - 1, -1, -1):
        log_rate = log_rate * position + powers[panel, power, row]
    return np.exp(log_rate) * (position ** (GRADING - 1) if panel == 0 else 1.0)


@kernel
def integral(powers: Array, row: int, panel: int, position: float) -> float:
    total = 0.0
    for node in range(ORDER):
        total += WEIGHTS[node] * rate(powers, row, panel, position * POSITIONS[node])
    return position * total


@kernel
def integrals(powers: Array, rows: Array, panels: Array, positions: Array) -> Array:
    """From the start of each panel to a position in it."""
    totals = np.empty(len(rows))
    for n in range(len(rows)):
        totals[n] = integral(powers, rows[n], panels[n], positions[n])
    return totals


@kernel
def inverses(powers: Array, rows: Array, panels: Array, wanted: Array) -> Array:
    """The positions at which `integrals` are as `wanted`, by Newton's method within brackets. It
    works on the log scale, where powers of time are lines."""
    positions = np.empty(len(rows))
    for n in range(len(rows)):
        row, panel, lower, position = rows[n], panels[n], 0.0, 1.0
        upper = np.inf if panel == len(powers) - 1 else 1.0
        for _ in range(MOST_STEPS):
            reached = integral(powers, row, panel, position)
            excess = np.log(reached / wanted[n])
            lower, upper = (position, upper) if excess < 0 else (lower, position)
            position *= np.exp(-excess * reached / (position * rate(powers, row, panel, position)))
            if not lower <= position <= upper:
                position = (lower + upper) / 2
            if abs(excess) < 1e-11 or np.isinf(position):
                break
        positions[n] = position
    return positions
