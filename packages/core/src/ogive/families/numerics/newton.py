"""Quantiles by Newton's method on the logarithm of a tail, where it is nearly straight."""

from collections.abc import Callable

import numpy as np

from ogive.arrays import Array

MOST_STEPS = 200
LONGEST_STEP = 4.0
LONGEST_LAST_STEP = 1e-3
TOLERANCE = 1e-8
"""On the log probability before the last step, which squares the error."""


def solve_tail(
    evaluate: Callable[[Array, Array], tuple[Array, Array]], log_probability: Array, start: Array
) -> Array:
    """The t at which a rising log tail reaches `log_probability`.

    `evaluate(t, rows)` gives the log tail and the log density. A step that would leave the bracket
    found so far halves it instead.
    """
    t, rows = start.copy(), np.arange(len(start))
    lower, upper = np.full_like(t, -np.inf), np.full_like(t, np.inf)
    for _ in range(MOST_STEPS):
        here = t[rows]
        log_tail, log_density = evaluate(here, rows)
        short = log_probability[rows] - log_tail
        lower, upper = np.where(short > 0, here, lower), np.where(short > 0, upper, here)
        step = short * np.exp(log_tail - log_density)
        trial = here + np.sign(short) * np.fmin(np.abs(step), LONGEST_STEP + np.abs(here))
        # Between the peaks of a mixture, a tiny error can still call for a long step.
        going = (np.abs(short) > TOLERANCE) | (np.abs(step) > LONGEST_LAST_STEP)
        strays = going & ((trial <= lower) | (trial >= upper)) & (trial != here)
        t[rows] = np.where(strays, (lower + upper) / 2, trial)
        going &= t[rows] != here
        rows, lower, upper = rows[going], lower[going], upper[going]
        if not len(rows):
            break
    return t
