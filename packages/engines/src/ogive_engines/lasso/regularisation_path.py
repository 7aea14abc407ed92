"""The regularisation path: fits at penalties that fall geometrically, each judged by its held-out
log-likelihood, or by loglik - `df_penalty` edf / 2."""

import math
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from ogive.arrays import Array
from ogive.models import Likelihood
from ogive_engines.lasso.proximal_newton import PathPoint, ProximalNewton

LARGEST_SHARE = {False: 0.5, True: 0.7}
"""Of the rows, that a fit's degrees of freedom may be: without folds, and with. Towards a fit that
passes through every row, an information criterion falls without end."""
MARGIN = 1.001
"""Above the highest level, so that rounding lets nothing into the first fit."""
CROWDED = 0.1
"""Beyond this share, fits are costly, and a path ends once it has clearly passed its best."""
PATIENCE = 6
CLEAR_LOSS = 10.0
STILL_GAINING = 0.1
LONGEST = 4
"""How many times its length a path may run on, while its last step gains that much."""


class Trace(NamedTuple):
    levels: list[Array]
    points: list[PathPoint]
    merits: list[float]
    """The held-out log-likelihood, or the criterion on the scale of a log-likelihood."""
    complete: bool
    """False if it ended where the next fit was too large or several did not converge."""

    @property
    def is_gaining(self) -> bool:
        return self.merits[-1] > np.fmax.reduce([-np.inf, *self.merits[:-1]]) + STILL_GAINING

    @property
    def is_past_its_best(self) -> bool:
        long_ago = len(self.merits) - self.best > PATIENCE
        return long_ago and not self.merits[-1] > self.merits[self.best] - CLEAR_LOSS

    @property
    def best(self) -> int:
        return int(np.argmax(np.nan_to_num(self.merits, nan=-np.inf)))


class Tracer(NamedTuple):
    solver: ProximalNewton
    folds: list[tuple[ProximalNewton, Likelihood]]
    """Each on the rows outside a fold, with the likelihood of those inside."""
    df_penalty: float
    """2 for AIC and log(n) for BIC, if there are no folds."""
    tick: Callable[[], object]

    def trace(self, first: Array, step: Array | float, length: int) -> Trace:
        """The fits from the `first` levels on, which fall by the factor `step`."""
        for solver in [self.solver, *(solver for solver, _ in self.folds)]:
            solver.restart()
        trace = Trace([], [], [], False)
        nobs = self.solver.other_terms.posterior.nobs
        room = LARGEST_SHARE[bool(self.folds)] * nobs
        for position in range(LONGEST * length if length > 1 else 1):
            if position >= length and not trace.is_gaining:
                break
            levels = first * (step**position if position else MARGIN)
            point = self.solver.solve(levels)
            if position and (self.solver.is_lost or point.edf > max(room, trace.points[0].edf + 1)):
                return trace
            if position and not point.converged:
                continue
            trace.levels.append(levels)
            trace.points.append(point)
            trace.merits.append(self.merit(point, levels))
            self.tick()
            if point.edf > CROWDED * nobs and trace.is_past_its_best:
                break
        return trace._replace(complete=True)

    def merit(self, point: PathPoint, levels: Array) -> float:
        if not self.folds:
            return point.loglik - self.df_penalty / 2 * point.edf
        total = 0.0
        for solver, held_out in self.folds:
            if solver.is_lost or not (fit := solver.solve(levels)).converged:
                return math.nan
            total += held_out.value(fit.coefficients)
        return total
