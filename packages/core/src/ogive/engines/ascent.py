"""Accepts each sweep on the marginal likelihood, after extrapolating it if sweeps are slow.

Correlated blocks, and weights that are only near the true curvature, make sweeps converge linearly.
The last few reveal where they are heading (Anderson, 1965).
"""

import dataclasses
from collections import deque

import numpy as np

from ogive.arrays import Array
from ogive.engines.marginal import MarginalLikelihood
from ogive.engines.quadratic import TRUST_RADIUS
from ogive.engines.search import BreakdownError, Search

MEMORY = 10
SLOW = 0.05
"""Sweeps that shrink the remaining distance by more than this factor are left alone."""
SLACK = 1e-3
"""A loss of marginal likelihood that is within the error of its value."""
MOST_HALVINGS = 8
MOST_LEAP = 10.0
"""In a log smoothing parameter."""


class Ascent:
    """`chosen` marks the smoothing parameters that maximise the marginal likelihood. The others
    follow rules of their own, and a step is judged at their new values."""

    def __init__(self, search: Search, marginal: MarginalLikelihood, chosen: Array) -> None:
        self.search, self.marginal = search, marginal
        self.everything, self.chosen = search.posterior.everything, chosen & bool(marginal.groups)
        self.history: deque[tuple[Array, Array]] = deque(maxlen=MEMORY)
        self.restart()

    def restart(self) -> None:
        """From where the search stands, as when the objective has changed."""
        self.history.clear()
        self.origin, self.distance = self.search.copy(), np.inf
        self.objective, self.refused = -np.inf, False

    def before_sweep(self) -> None:
        """V keeps its latest value. Found now, it shares its factors with the sweep."""
        self.value(self.search)

    def after_sweep(self, distance: float) -> None:
        """Go on from the sweep's end, from a leap beyond it, or from a point short of it."""
        search, origin = self.search, self.origin
        self.history.append((self.position(search), search.coefficients - origin.coefficients))
        origin.sp, self.refused = np.where(self.chosen, origin.sp, search.sp), False
        self.marginal.after_sweep(search)
        # Without integrals or priors, each update was accepted on the objective.
        before = -np.inf if self.marginal.is_plain else self.value(origin)
        if distance <= SLOW * self.distance:
            self.accept(before)
        elif not self.leaps(before, distance):
            self.history = deque(list(self.history)[-2:], maxlen=MEMORY)
        self.origin, self.distance = search.copy(), distance

    def accept(self, before: float) -> None:
        self.objective = self.value(self.search)
        if self.objective < before - SLACK:
            self.shorten(before)

    def leaps(self, before: float, distance: float) -> bool:
        """Whether it has gone to Anderson's point, since that is better than the sweep's end."""
        leap = self.leap()
        reached = self.value(leap) if leap else -np.inf
        slack = SLACK if self.marginal.groups else 0.0  # without integrals, a value is exact
        # A sweep gains about half of its distance. A leap that does needs no other comparison.
        if not reached + slack > before + distance / 2 > -np.inf:
            self.accept(before)
            if not reached + slack > self.objective:
                return False
        assert leap
        self.adopt(leap, reached)
        return True

    def value(self, search: Search) -> float:
        try:
            value = self.marginal.value(search) if np.isfinite(search.loglik) else -np.inf
        except BreakdownError:
            return -np.inf
        return value if np.isfinite(value) else -np.inf

    def position(self, search: Search) -> Array:
        """The coefficients b, the penalties' gradient Sb, and the chosen log sp."""
        gradient = self.everything.penalty_gradient(
            search.coefficients[self.everything.index], search.sp
        )
        return np.concatenate([search.coefficients, gradient, np.log(search.sp[self.chosen])])

    def at(self, position: Array) -> Search:
        """The search at a mixture of positions. A mode follows the smoothing parameters along a
        curve, on which it is Sb that changes about linearly."""
        trial, everything = self.search.copy(), self.everything
        size, gradient = len(trial.coefficients), np.zeros(len(trial.coefficients))
        coefficients, gradients, logs = np.split(
            position.copy(), [size, size + len(everything.index)]
        )
        gradient[everything.index] = gradients
        trial.sp[self.chosen] = np.exp(logs)
        for group in (group for group in trial.groups if self.chosen[group.sp_index].any()):
            own = coefficients[group.index]
            quadratic = dataclasses.replace(trial.quadratics[group][1], coefficients=own)
            factor = quadratic.factor(trial.sp)
            change = factor.solve(gradient[group.index] - group.penalty_gradient(own, trial.sp))
            if max(group.moves(change), default=0) < 1:  # or else the quadratic model is no guide
                coefficients[group.index] += quadratic.within_inequalities(change, factor)[0]
        trial.jump(coefficients, trial.sp)
        return trial

    def adopt(self, trial: Search, value: float) -> None:
        vars(self.search).update(vars(trial))
        self.objective = value

    def shorten(self, before: float) -> None:
        start, end = self.position(self.origin), self.position(self.search)
        self.search.quadratics, self.refused = dict(self.origin.quadratics), True
        for halvings in range(1, MOST_HALVINGS):
            trial = self.at(start + (end - start) / 2**halvings)
            if (value := self.value(trial)) > before - SLACK * 4**halvings:
                return self.adopt(trial, value)
        return self.adopt(self.origin, before)

    def leap(self) -> Search | None:
        """That mixture of the last sweeps' ends which a sweep would move least."""
        ends, moves = (np.array(side).T for side in zip(*self.history, strict=True))
        moves = np.vstack(
            [step.factor.whiten(moves[g.index]) for g, step in self.search.measured.items()]
        )
        leap, everything = anderson(ends, moves), self.everything
        move = max(everything.moves(leap[everything.index]), default=0) / TRUST_RADIUS
        in_sp = np.abs(leap[len(leap) - self.chosen.sum() :]).max(initial=0) / MOST_LEAP
        position = ends[:, -1] + leap / max(move, in_sp, 1)
        is_possible = leap.any() and everything.allows(position[everything.index])
        return self.at(position) if is_possible else None


def anderson(ends: Array, moves: Array) -> Array:
    """The step from the last of the `ends`, given the whitened moves to them, each a column."""
    differences = np.diff(moves)
    sizes = np.linalg.norm(differences, axis=0) + 1e-300
    mixture = np.linalg.lstsq(differences / sizes, moves[:, -1], rcond=1e-8)[0] / sizes
    return -np.diff(ends) @ mixture
