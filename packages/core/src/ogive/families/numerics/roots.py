"""The root of a rising function in each of many rows, by bisection or by Newton's method.

`scipy.optimize.elementwise` takes no slope and no whole numbers, and its overhead alone exceeds
the time allowed for the quantile of one row.
"""

from collections.abc import Callable
from typing import Any

import numpy as np

from ogive.arrays import Array
from ogive.jit import inlined_kernel

MOST_STEPS = 200
LONGEST_STEP = 4.0
LONGEST_LAST_STEP = 1e-3
"""Between the peaks of a mixture, a tiny error in a tail can still call for a long step."""
TOLERANCE = 1e-8
"""On the function's value before the last step, which squares the error."""


def bisect(
    is_short: Callable[[Array, Array], Array],
    bracket: tuple[Array, Array],
    trial: Array,
    *,
    whole: bool,
    stride: Array | float = np.inf,
    growth: float = 2.0,
) -> Array:
    """The least y in the `bracket` (below, above] at which `is_short(y, rows)` is false.

    From the first `trial` it moves by strides that grow geometrically, but never past the middle
    of what is left, so `above` may be infinite (Bentley and Yao, 1976).
    """
    below, above = bracket
    rows: Array = np.arange(len(trial))
    found, stride = np.empty_like(trial), np.full_like(trial, stride)
    while True:
        if not (going := (below < trial) & (trial < above)).all():
            found[rows] = above
            rows, trial, below, above, stride = (
                values[going] for values in (rows, trial, below, above, stride)
            )
        if not len(rows):
            return found
        short = is_short(trial, rows)
        below, above = np.where(short, trial, below), np.where(short, above, trial)
        middle = below + (np.floor((above - below) / 2) if whole else (above - below) / 2)
        trial = np.minimum(np.maximum(middle, trial - stride), trial + stride)
        stride *= growth


def newton(
    evaluate: Callable[[Array, Array], tuple[Array, Array]],
    bracket: tuple[Array, Array],
    start: Array,
    tolerance: float = TOLERANCE,
    last_step: float = np.inf,
) -> Array:
    """Newton's method, with bisection wherever a step would leave the bracket found so far.

    `evaluate(t, rows)` gives f(t) and the step -f(t) / f'(t). A row ends with a step from a point
    where |f| is within `tolerance`, if that step is within `last_step`.
    """
    t, rows = start.copy(), np.flatnonzero(bracket[0] < bracket[1])
    lower, upper = bracket[0][rows], bracket[1][rows]
    for _ in range(MOST_STEPS):
        if not len(rows):
            break
        value, step = evaluate(here := t[rows], rows)
        lower, upper = np.where(value < 0, here, lower), np.where(value < 0, upper, here)
        trial, going = here + step, (np.abs(value) > tolerance) | (np.abs(step) > last_step)
        if not (inside := (lower < trial) & (trial < upper)).all():
            # Positive ends can lie many orders of magnitude apart.
            middle = np.where(lower > 0, np.sqrt(lower) * np.sqrt(upper), (lower + upper) / 2)
            going &= inside | ((lower < middle) & (middle < upper))
            trial = np.where(inside | np.isnan(value), trial, np.where(going, middle, here))
        t[rows] = trial
        rows, lower, upper = rows[going], lower[going], upper[going]
    return t


@inlined_kernel
def scalar_newton(
    evaluate: Any, arguments: Any, t: float, lower: float, upper: float, least_scale: float
) -> float:
    """`newton` for one row, within a compiled loop. The kernel `evaluate(t, arguments)` gives f(t)
    and the step. The last step is under 1e-10 (|t| + `least_scale`)."""
    for _ in range(MOST_STEPS):
        value, step = evaluate(t, arguments)
        if abs(step) < 1e-10 * (abs(t) + least_scale):
            return t + step
        lower, upper = (t, upper) if value < 0 else (lower, t)
        t = t + step if lower < t + step < upper else (lower + upper) / 2
    return t


def solve_tail(
    evaluate: Callable[[Array, Array], tuple[Array, Array]], log_probability: Array, start: Array
) -> Array:
    """The t at which log F(t) = `log_probability`, by `newton`: a tail is nearly straight on that
    scale. `evaluate(t, rows)` gives log F and the log density, of a t in units near its spread."""

    def excess_and_step(t: Array, rows: Array) -> tuple[Array, Array]:
        log_tail, log_density = evaluate(t, rows)
        excess = log_tail - log_probability[rows]
        length = np.fmin(np.abs(excess) * np.exp(log_tail - log_density), LONGEST_STEP + np.abs(t))
        return excess, -np.sign(excess) * length

    endless = np.full_like(start, np.inf)
    return newton(excess_and_step, (-endless, endless), start, last_step=LONGEST_LAST_STEP)
