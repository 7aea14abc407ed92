"""Slice sampling (Neal, 2003), one direction at a time."""

from collections.abc import Callable

import numpy as np

from ogive.arrays import Array
from ogive.engines import Quadratic
from ogive.models import Block
from ogive_engines.mcmc.chain import Chain

MOST_WIDENINGS = 30
WIDTH = 3.0


def slice_step(
    log_density: Callable[[float], float],
    start: float,
    value: float,
    width: float,
    rng: np.random.Generator,
) -> float:
    """A point drawn evenly from where the density exceeds a random level below `value`."""
    level = value - rng.exponential()
    left = start - width * rng.uniform()
    right, leftwards = left + width, int(MOST_WIDENINGS * rng.uniform())
    for _ in range(leftwards):
        if not log_density(left) > level:
            break
        left -= width
    for _ in range(MOST_WIDENINGS - 1 - leftwards):
        if not log_density(right) > level:
            break
        right += width
    while right - left > 1e-12 * width:
        point = rng.uniform(left, right)
        if log_density(point) > level:
            return point
        left, right = (point, right) if point < start else (left, point)
    return start


def slice_update(chain: Chain, block: Block, at_mode: Quadratic) -> None:
    """Along each axis in which the curvature at the mode makes the block's posterior round."""
    factor, size = at_mode.factor(chain.sp), len(block.index)
    for axis in range(size):
        direction = factor.colour(np.eye(1, size, axis)[0])
        if np.abs(factor.whiten(direction)).max() > 1e-6:  # unless an equality forbids it
            slide(chain, block, direction)


def slide(chain: Chain, block: Block, direction: Array) -> None:
    logliks = {0.0: chain.loglik}

    def gain(length: float) -> float:
        trial = chain.moved(block, length * direction)
        logliks[length] = chain.loglik_at(trial, block)
        return chain.gain(block, trial, logliks[length])

    length = slice_step(gain, 0.0, 0.0, WIDTH, chain.rng)
    chain.coefficients, chain.loglik = chain.moved(block, length * direction), logliks[length]
