"""Derivatives by finite differences, with steps that suit the predictors' units."""

import itertools
from collections.abc import Sequence

import numpy as np

from ogive.arrays import Array
from ogive.families.parts import Data, Derivatives, RowLikelihood

PILOT_ROWS = 200
LOGLIK_STEP = 3e-4
SCORE_STEP = 1e-5
"""Steps are these fractions of the distance over which a row's log-likelihood changes by one."""


def shifted(predictors: Sequence[Array], steps: dict[int, float]) -> list[Array]:
    return [eta + steps[k] if k in steps else eta for k, eta in enumerate(predictors)]


def differentiate(
    function: RowLikelihood, data: Data, predictors: Sequence[Array], unit_free: Sequence[bool]
) -> Derivatives:
    """Score and observed weights from the log-likelihood alone."""

    def at(steps: dict[int, float]) -> Array:
        return function.loglik(data, shifted(predictors, steps))

    centre = at({})
    h = [find_step(function, data, predictors, k, free) for k, free in enumerate(unit_free)]
    ups, downs = ([at({k: sign * step}) for k, step in enumerate(h)] for sign in (1, -1))
    bends = [up + down - 2 * centre for up, down in zip(ups, downs, strict=True)]
    weights = {(k, k): -bend / h[k] ** 2 for k, bend in enumerate(bends)}
    for j, k in itertools.combinations(range(len(h)), 2):
        diagonal = at({j: h[j], k: h[k]}) + at({j: -h[j], k: -h[k]}) - 2 * centre
        weights[j, k] = (bends[j] + bends[k] - diagonal) / (2 * h[j] * h[k])
    score = [(up - down) / (2 * step) for up, down, step in zip(ups, downs, h, strict=True)]
    return Derivatives(score, weights, observed=True)


def find_step(
    function: RowLikelihood, data: Data, predictors: Sequence[Array], k: int, unit_free: bool
) -> float:
    pilot = slice(None, None, 1 + len(predictors[k]) // PILOT_ROWS)
    data, predictors = [column[pilot] for column in data], [eta[pilot] for eta in predictors]
    centre = function.loglik(data, predictors)
    step, largest = LOGLIK_STEP, 10 * LOGLIK_STEP if unit_free else np.inf
    for _ in range(12):
        up, down = (function.loglik(data, shifted(predictors, {k: s})) for s in (step, -step))
        change = np.sqrt(np.mean((up - down) ** 2 / 4 + np.abs(up + down - 2 * centre)))
        factor = LOGLIK_STEP / max(change, 1e-3 * LOGLIK_STEP) if np.isfinite(change) else 1e-2
        step, previous = min(step * max(factor, 1e-3), largest), step
        if 0.5 < step / previous < 2:
            break
    # A power of two is added to the predictor without rounding.
    return float(2 ** np.round(np.log2(step)))


def observe(
    function: RowLikelihood,
    data: Data,
    predictors: Sequence[Array],
    unit_free: Sequence[bool],
    working: Derivatives,
) -> Derivatives:
    """The observed weights, by differences of the score."""
    if working.observed:
        return working
    if working.observe:
        return working.observe()
    weights: dict[tuple[int, int], Array] = {}
    for k, eta in enumerate(predictors):
        # The weights of a negated part are negative.
        size = abs(float(np.mean(working.weights[k, k])))
        information = max(size, 1.0 if unit_free[k] else 1e-300)
        step = max(SCORE_STEP / np.sqrt(information), 1e-13 * np.abs(eta).max())
        step = 2 ** np.round(np.log2(step))
        score = function.expand(data, shifted(predictors, {k: step})).score
        weights |= {(j, k): (working.score[j] - score[j]) / step for j in range(k + 1)}
    return Derivatives(working.score, weights, observed=True)
