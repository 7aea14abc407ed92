"""Early stopping: the step at which the held-out log-likelihood peaks, or else loglik - c edf,
with c = 1 for AIC and log(n) / 2 for BIC (Bühlmann and Hothorn, 2007)."""

from collections.abc import Callable, Iterator
from typing import NamedTuple

import numpy as np

from ogive.arrays import Array
from ogive.data import Rows
from ogive_engines.boost.componentwise import Booster, Replay
from ogive_engines.boost.predictors import Move

LEAST_PATIENCE = 5.0
"""In whole steps: 50 of size 0.1."""
PATIENCE_SHARE = 0.25
NEGLIGIBLE, NEGLIGIBLE_SHARE = 0.01, 2e-4
"""To count as better, a later step must gain this much, and this share of the gain so far or, if
that is less, of the number of observations."""
WORST_LOSS = 20.0
"""The most that a held-out observation can lose against the start. Where noise is slight, a single
one beyond the others' range would otherwise stop the fit long before it has learnt the rest."""


class Peak(NamedTuple):
    curve: Array
    best: int
    found: bool
    """False if the curve was cut off before it could be seen to have stopped rising."""


def held_out_logliks(booster: Booster, rows: Rows) -> Iterator[float]:
    """That of `rows` at the start, and after each further step of the booster."""
    replay, still = Replay(booster.plan, rows, booster.start), Move((), booster.start)
    chunks, move = replay.likelihood.chunks, still
    floors = [chunk.logliks(still) - chunk.chunk.weighted(WORST_LOSS) for chunk in chunks]
    # A row outside a support that moves, as a GEV's does, would hide what all the others say.
    possible = list(map(np.isfinite, floors))
    while True:
        yield sum(
            float(np.fmax(chunk.logliks(move), floor).sum(where=kept))
            for chunk, floor, kept in zip(chunks, floors, possible, strict=True)
        )
        replay.likelihood.accept()
        step = booster.advance()
        move = replay.move(step) if step else still


def penalised_logliks(booster: Booster, df_penalty: float) -> Iterator[float]:
    while True:
        yield booster.loglik - df_penalty * booster.edfs[-1]
        booster.advance()


def find_peak(
    values: Iterator[float],
    nobs: float,
    step_size: float,
    max_steps: int,
    tick: Callable[[], object],
) -> Peak:
    """Follow a curve until it has not been higher for a quarter of the steps to its peak."""
    curve, best = [next(values)], 0
    for step in range(1, max_steps + 1):
        curve.append(next(values))
        tick()
        needed = max(NEGLIGIBLE, NEGLIGIBLE_SHARE * min(curve[best] - curve[0], nobs))
        if curve[step] > curve[best] + needed:
            best = step
        elif step - best >= max(LEAST_PATIENCE / step_size, PATIENCE_SHARE * best):
            return Peak(np.array(curve), best, True)
    return Peak(np.array(curve), best, False)
