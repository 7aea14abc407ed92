"""Maximises many weighted likelihoods side by side, by Newton's method within inequalities.

A step d maximises g'd - ½ d'(H + δM)d within them, for the metric M and the least damping δ that
keeps d in the trust region (Marquardt, 1963). It is then shortened until Armijo's condition holds.
"""

from typing import NamedTuple

import numpy as np

from ogive.arrays import Array, Matrix
from ogive.engines import TRUST_RADIUS
from ogive.jit import kernel
from ogive_transformation.trees.node_model import NodeModel
from ogive_transformation.trees.space import Space
from ogive_transformation.trees.whitening import inner

MOST_PASSES = 60
LEAST_DAMPING = 1e-10
"""In units of the space's metric. A direction that a fit's rows do not identify stays put."""
SUFFICIENT_SHARE = 0.1
SHORTEST = 1e-6
NEAR = 0.1
"""A fit that stalls within this squared distance of the top counts as done. Its value is too noisy
to judge a step, or it creeps towards a limit, such as a t's infinite degrees of freedom."""


class Fits(NamedTuple):
    u: Array
    curvature: Array
    """Before the last step, which is too small to change it much."""
    converged: Array


def maximise(model: NodeModel, weights: Matrix, start: Array, tolerance: float) -> Fits:
    """One fit for each row of `weights`. A fit ends with a step whose squared length, in standard
    errors, is under `tolerance`. The root stands in for a start that is impossible."""
    count, size = start.shape
    totals = weights.sum(axis=1)
    u, step, length = np.zeros((count, size)), start.copy(), np.ones(count)
    value, promised = np.full(count, -np.inf), np.zeros(count)
    curvature, active = np.tile(model.space.metric, (count, 1, 1)), np.flatnonzero(totals)
    for _ in range(MOST_PASSES):
        if not active.size:
            break
        trial = u[active] + length[active, None] * step[active]
        own = weights if len(active) == count else weights[active]
        reached, gradient, trial_curvature = model.quadratic(own, trial)
        needed = SUFFICIENT_SHARE * (length * promised)[active] - 1e-13 * np.abs(reached)
        good = np.isfinite(reached + trial_curvature.sum(axis=(1, 2)) + gradient.sum(axis=1))
        good &= reached - value[active] >= needed

        failed, moved = active[~good], active[good]
        length[failed] *= np.where(np.isfinite(value[failed]), 0.3, 0)
        u[moved], value[moved], curvature[moved] = trial[good], reached[good], trial_curvature[good]
        step[moved] = steps(
            model.space, u[moved], gradient[good], trial_curvature[good], totals[moved]
        )
        promised[moved], length[moved] = (step[moved] * gradient[good]).sum(axis=1), 1

        done = moved[promised[moved] < tolerance]
        u[done] += step[done]
        stuck = failed[(length[failed] < SHORTEST) & np.isfinite(value[failed])]
        active = np.setdiff1d(active, np.concatenate([done, stuck]), assume_unique=True)
    return Fits(
        u, curvature, (totals == 0) | (np.isfinite(value) & (promised < max(NEAR, tolerance)))
    )


def steps(space: Space, u: Array, gradient: Array, curvature: Array, totals: Array) -> Array:
    room = np.maximum(u @ space.inequalities.T + space.slack, 0)
    return damped_steps(
        gradient, curvature, totals, space.metric, space.moves, space.inequalities, room
    )


def damped(space: Space, curvature: Array, totals: Array) -> Array:
    return curvature + LEAST_DAMPING * totals[:, None, None] * space.metric


def covariances(space: Space, curvature: Array, totals: Array) -> Array:
    return np.linalg.inv(damped(space, curvature, totals))


@kernel
def damped_steps(
    gradient: Array,
    curvature: Array,
    totals: Array,
    metric: Array,
    moves: Array,
    inequalities: Array,
    room: Array,
) -> Array:
    """Newton's steps, each damped until its curvature is definite and it can be trusted."""
    count, size = gradient.shape
    result, factor = np.zeros((count, size)), np.empty((size, size))
    for fit in range(count):
        damping = LEAST_DAMPING
        while damping < 1 / LEAST_DAMPING:
            for a in range(size):
                for b in range(size):
                    factor[a, b] = curvature[fit, a, b] + damping * totals[fit] * metric[a, b]
            damping = max(4 * damping, 1e-5)
            if not factorise(factor, size):
                continue
            step, move = gradient[fit].copy(), 0.0
            solve(factor, step, size)
            keep_within(step, factor, inequalities, room[fit])
            for a in range(size):
                for b in range(size):
                    move += step[a] * moves[a, b] * step[b]
            if move <= TRUST_RADIUS**2:
                for a in range(size):
                    result[fit, a] = step[a]
                break
    return result


@kernel
def keep_within(step: Array, factor: Array, inequalities: Array, room: Array) -> None:
    """Change a step to the best with inequalities @ step + room >= 0, by Murty's pivoting."""
    count, size = inequalities.shape
    gaps, crossed = room.copy(), False
    for j in range(count):
        gaps[j] += inner(inequalities[j], step)
        crossed |= gaps[j] < 0
    if not crossed:
        return
    pushes, coupling = inequalities.copy(), np.empty((count, count))
    for j in range(count):
        solve(factor, pushes[j], size)
        for k in range(count):
            coupling[j, k] = inner(inequalities[k], pushes[j])
    held, multipliers, system = np.empty(count, np.intp), np.empty(count), np.empty((count, count))
    holds, number = np.zeros(count, np.bool_), 0
    for _ in range(50 * count):
        number = 0
        for j in range(count):
            if holds[j]:
                held[number], multipliers[number] = j, -gaps[j]
                for k in range(number + 1):
                    system[number, k] = coupling[j, held[k]]
                number += 1
        factorise(system, number)
        solve(system, multipliers, number)
        wrong, seen = -1, 0
        for j in range(count):
            gap = gaps[j]
            for k in range(number):
                gap += coupling[j, held[k]] * multipliers[k]
            if (multipliers[seen] if holds[j] else gap) < 0:
                wrong = j
            seen += holds[j]
        if wrong < 0:
            break
        holds[wrong] = not holds[wrong]
    for k in range(number):
        for a in range(size):
            step[a] += multipliers[k] * pushes[held[k], a]


@kernel
def factorise(matrix: Array, size: int) -> bool:
    """Cholesky's factor of the leading block, in its lower triangle; whether it is definite."""
    for a in range(size):
        for b in range(a + 1):
            rest = matrix[a, b]
            for c in range(b):
                rest -= matrix[a, c] * matrix[b, c]
            if a == b and not rest > 0:
                return False
            matrix[a, b] = np.sqrt(rest) if a == b else rest / matrix[b, b]
    return True


@kernel
def solve(factor: Array, vector: Array, size: int) -> None:
    for a in range(size):
        for b in range(a):
            vector[a] -= factor[a, b] * vector[b]
        vector[a] /= factor[a, a]
    for a in range(size - 1, -1, -1):
        for b in range(a + 1, size):
            vector[a] -= factor[b, a] * vector[b]
        vector[a] /= factor[a, a]
