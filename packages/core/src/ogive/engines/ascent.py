"""Accepts each sweep on the marginal likelihood, after extrapolating it if sweeps are slow.

Correlated blocks, and weights that are only near the true curvature, make sweeps converge linearly.
The last few reveal where they are heading (Anderson, 1965).
"""

from collections import deque

import numpy as np

from ogive.arrays import Array
from ogive.engines.fellner_schall import LARGEST_STEP
from ogive.engines.marginal import MarginalLikelihood
from ogive.engines.quadratic import TRUST_RADIUS
from ogive.engines.search import BreakdownError, Search

MEMORY = 10
SLOW = 0.05
"""Sweeps that shrink the remaining distance by more than this factor are left alone."""
SLACK = 1e-3
"""A loss of marginal likelihood that is within the error of its value."""
MOST_HALVINGS = 8


class Ascent:
    """`chosen` marks the smoothing parameters that maximise the marginal likelihood. The others
    follow rules of their own, and a step is judged at their new values."""

    def __init__(self, search: Search, marginal: MarginalLikelihood, chosen: Array) -> None:
        self.search, self.marginal = search, marginal
        self.everything, self.chosen = search.posterior.everything, chosen & bool(marginal.groups)
        self.history: deque[tuple[Array, Array]] = deque(maxlen=MEMORY)
        self.origin, self.distance = search.copy(), np.inf
        self.refused = False

    def restart(self) -> None:
        """From where the search stands, as when the objective has changed."""
        self.history.clear()
        self.refused = False
        self.origin, self.distance = self.search.copy(), np.inf

    def after_sweep(self, distance: float) -> None:
        search, origin = self.search, self.origin
        end = np.concatenate([search.coefficients, np.log(search.sp[self.chosen])])
        self.history.append((end, search.coefficients - origin.coefficients))
        plain = search.copy()
        plain.steps = dict(search.steps)
        slow, self.refused = distance > SLOW * self.distance, False
        if self.marginal.is_plain:  # then each update was accepted on the objective
            leapt = slow and self.leap(plain, self.value(search))
        else:
            origin.sp = np.where(self.chosen, origin.sp, search.sp)
            before = self.value(origin)
            # The marginal likelihood cannot tell so short a sweep from none.
            leapt = slow and distance < SLACK and self.leap(plain, before - SLACK)
            if not leapt:
                after = self.value(search)
                if not after > before - SLACK:
                    after, self.refused = self.shorten(before), True
                leapt = slow and distance >= SLACK and self.leap(plain, after - SLACK)
        if slow and not leapt:
            self.history = deque(list(self.history)[-2:], maxlen=MEMORY)
        self.origin, self.distance = search.copy(), distance

    def value(self, search: Search) -> float:
        try:
            value = self.marginal.value(search) if np.isfinite(search.loglik) else -np.inf
        except BreakdownError:
            return -np.inf
        return value if np.isfinite(value) else -np.inf

    def shorten(self, before: float) -> float:
        search, origin, after = self.search, self.origin, -np.inf
        for halvings in range(1, MOST_HALVINGS):
            sp = np.where(self.chosen, np.sqrt(search.sp) * np.sqrt(origin.sp), search.sp)
            search.jump((search.coefficients + origin.coefficients) / 2, sp)
            if (after := self.value(search)) > before - SLACK * 4**halvings:
                break
        return after

    def leap(self, plain: Search, needed: float) -> bool:
        """Try that mixture of the last sweeps' ends which a sweep would move least."""
        ends, moves = (np.array(side).T for side in zip(*self.history, strict=True))
        moves = np.vstack([plain.steps[g].factor.whiten(moves[g.index]) for g in plain.groups])
        leap, size, everything = anderson(ends, moves), len(plain.coefficients), self.everything
        coefficients, sp = plain.coefficients + leap[:size], plain.sp.copy()
        sp[self.chosen] *= np.exp(leap[size:].clip(-LARGEST_STEP, LARGEST_STEP))
        trusted = max(everything.moves(leap[everything.index]), default=0) <= TRUST_RADIUS
        if not (leap.any() and trusted and everything.allows(coefficients[everything.index])):
            return False
        trial = self.search.copy()
        trial.jump(coefficients, sp)
        if leapt := self.value(trial) > needed:
            vars(self.search).update(vars(trial))
        return leapt


def anderson(ends: Array, moves: Array) -> Array:
    """The step from the last of the `ends`, given the whitened moves to them, each a column."""
    differences = np.diff(moves)
    sizes = np.linalg.norm(differences, axis=0) + 1e-300
    mixture = np.linalg.lstsq(differences / sizes, moves[:, -1], rcond=1e-8)[0] / sizes
    return -np.diff(ends) @ mixture
