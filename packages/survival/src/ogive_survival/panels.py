"""Integrates a hazard within one panel of the grid, and inverts that integral.

`powers` has the shape (panel, power, row). It holds the cubic, in the position, of the logarithm of
the hazard times the slope of time; without the first panel's power of the position.

A rule whose nodes move with the upper limit can lose sight of a peak, and its integral then falls.
So the rate is written as the square of a polynomial, which interpolates its root at fixed nodes.
That square is integrated exactly, and the integral rises for any cubic.
"""

import numpy as np
from scipy import special

from ogive.arrays import Array
from ogive.families import scalar_newton
from ogive.jit import kernel
from ogive_survival.grid import GRADING, ORDER

SIZE = 8
NODES = special.roots_sh_legendre(SIZE)[0]
TO_ROOT = np.linalg.inv(np.vander(2 * NODES - 1))
POSITIONS, WEIGHTS = special.roots_sh_legendre(SIZE + GRADING // 2)


@kernel
def square_root(powers: Array, row: int, panel: int, root: Array) -> None:
    """Fills `root` with that polynomial, in 2 position - 1, up to a factor."""
    root[:], highest = 0.0, -np.inf
    for filling in (False, True):
        for node in range(SIZE):
            log_rate = 0.0
            for power in range(ORDER - 1, 0, -1):
                log_rate = (log_rate + powers[panel, power, row]) * NODES[node]
            if filling:
                value = np.exp((log_rate - highest) / 2)
                for power in range(SIZE):
                    root[power] += TO_ROOT[power, node] * value
            else:
                highest = max(highest, log_rate)


@kernel
def rate(root: Array, panel: int, position: float) -> float:
    value = 0.0
    for power in range(SIZE):
        value = value * (2 * position - 1) + root[power]
    return value * value * (position ** (GRADING - 1) if panel == 0 else 1.0)


@kernel
def integral(root: Array, panel: int, position: float) -> float:
    total = 0.0
    for node in range(len(POSITIONS)):
        total += WEIGHTS[node] * rate(root, panel, position * POSITIONS[node])
    return position * total


@kernel
def shares(powers: Array, rows: Array, panels: Array, positions: Array) -> Array:
    """Of each panel's cumulative hazard, the share up to a position. In the endless panel, whose
    unit is one of time, that is the position."""
    found, root = positions.copy(), np.empty(SIZE)
    for n in range(len(rows)):
        panel = panels[n]
        if panel < len(powers) - 1:
            square_root(powers, rows[n], panel, root)
            found[n] = min(integral(root, panel, positions[n]) / integral(root, panel, 1.0), 1.0)
    return found


@kernel
def excess(position: float, given: tuple[float, Array, int]) -> tuple[float, float]:
    """log(integral / target), and Newton's step in log(position), where a power is a line."""
    target, root, panel = given
    reached = integral(root, panel, position)
    value = np.log(reached / target)
    slope = position * rate(root, panel, position) / reached
    return value, 0.0 if abs(value) < 1e-12 else position * np.expm1(-value / slope)


@kernel
def inverses(powers: Array, rows: Array, panels: Array, wanted: Array) -> Array:
    """The positions at which `shares` are as `wanted`."""
    positions, root = wanted.copy(), np.empty(SIZE)
    for n in range(len(rows)):
        panel = panels[n]
        if panel == len(powers) - 1 or wanted[n] == 0:
            continue
        square_root(powers, rows[n], panel, root)
        start = min(wanted[n], 1.0)
        given = start * integral(root, panel, 1.0), root, panel
        positions[n] = scalar_newton(excess, given, start, 0.0, 1.0, 0.0)
    return positions
