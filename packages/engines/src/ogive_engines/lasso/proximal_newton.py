"""Maximises loglik(β) - ½ β'Sβ - Σ λ w ‖Dβ‖ by proximal Newton steps (Lee, Sun and Saunders,
2014). The sum is over each lasso's groups of contrasts D, and S includes an elastic net's ridge.

Each λ starts from the solution at the one before, and each step solves the lasso on a quadratic
model of loglik, over a working set (Friedman, Hastie and Tibshirani, 2010).
"""

import contextlib
from typing import NamedTuple

import numpy as np

from ogive.arrays import Array
from ogive.data import Rows
from ogive.engines import Estimate, anderson
from ogive.models import Likelihood, Posterior, positions
from ogive_engines.lasso.other_terms import OtherTerms
from ogive_engines.lasso.profiled_quadratic import ProfiledQuadratic
from ogive_engines.lasso.working_set import WorkingSet
from ogive_terms.lasso.penalty import Lasso, lassos_of

FEWEST_CANDIDATES = 100
SLOW = 0.1
"""A step that leaves more than this share of the squared distance calls for a new curvature."""
SHORT = 0.1
"""So does one that is cut to less than this share of its length."""
MEMORY = 6
"""How many slow steps a new curvature is given."""
MOST_FAILURES = 3
LEAST_WEIGHT = 1e-3
"""Per row, on a log or logit scale. It keeps a penalty from vanishing at a parameter's limit."""
MOST_HALVINGS = 30
ALL_ZERO = 1e30


class PathPoint(NamedTuple):
    coefficients: Array
    loglik: float
    lambdas: Array
    """The λ of each lasso."""
    dfs: Array
    """Of each lasso."""
    others: Estimate
    """The fit that chose the smoothness of the other terms."""
    steps: int
    converged: bool

    @property
    def edf(self) -> float:
        return self.others.edf + float(self.dfs.sum())


class ProximalNewton:
    """A lasso's `level` is its λ over sqrt(n W), where W is its predictor's total working weight.
    That is a correlation between a column and the score, whatever the units and the number of rows.

    As a mean explains more, its scale falls and W grows, which at a fixed λ would let in more
    columns, and so on until the data are fitted exactly. So λ grows with the first lasso's W, which
    for a Gaussian mean is the usual path of least squares.
    """

    def __init__(
        self,
        whole: Posterior,
        rows: Rows,
        likelihood: Likelihood,
        tolerance: float,
        most_steps: int,
    ) -> None:
        self.likelihood, self.tolerance, self.most_steps = likelihood, tolerance, most_steps
        self.other_terms = OtherTerms(whole.without_selecting(rows, likelihood))
        own = lassos_of(whole)
        self.everything = (
            *whole.dense_terms,
            *(t for t in whole.terms if t not in whole.dense_terms),
        )
        self.order = positions(self.everything)
        self.terms, self.lassos = [s.columns for s, _ in own], [lasso for _, lasso in own]
        self.fixed = np.array([lasso.sp or 0.0 for lasso in self.lassos])
        parameters = list(whole.terms_by_parameter)
        self.hosts = np.array([parameters.index(summand.parameter) for summand, _ in own])
        self.neighbour = np.full(whole.model.size, len(own))
        """For each coefficient, a lasso in the same predictor; past the last if there is none."""
        for number, (summand, _) in enumerate(own):
            self.neighbour[positions(whole.terms_by_parameter[summand.parameter])] = number
        unit_free = np.array([whole.is_unit_free(summand) for summand, _ in own])
        self.floor = np.where(unit_free, LEAST_WEIGHT * self.other_terms.posterior.nobs, 1e-300)
        self.chosen = [np.full(len(lasso.weights), lasso.contrasts.fuses) for lasso in self.lassos]
        self.restart()
        self.least_weights = self.weights

    def restart(self) -> None:
        self.other_terms.adopt(first := self.other_terms.first)
        self.history: list[tuple[Array, Array]] = []
        self.profiled: ProfiledQuadratic | None = None
        self.failures = 0
        self.move(first.coefficients, first.loglik)

    @property
    def is_lost(self) -> bool:
        return self.failures >= MOST_FAILURES

    def move(self, coefficients: Array, loglik: float) -> None:
        self.coefficients, self.loglik = coefficients, loglik
        self.gradient = np.zeros(len(coefficients))
        self.gradient[self.order] = self.likelihood.gradient(coefficients, self.everything)
        self.weights = np.maximum(
            np.abs(self.likelihood.weights(coefficients, self.terms)), self.floor
        )

    def lambdas(self, levels: Array) -> Array:
        weights = np.maximum(self.weights, self.least_weights)
        grown = weights[0] / self.least_weights[0]
        scaled = levels * np.sqrt(grown * self.other_terms.posterior.nobs * weights)
        return np.where(self.fixed, self.fixed, scaled)

    def highest_level(self) -> float:
        """The least at which every lasso without an `sp` of its own is empty."""
        self.solve(np.full(len(self.terms), ALL_ZERO))
        self.history.clear()
        pairs = zip(self.lassos, self.terms, strict=True)
        critical = np.array([lasso.critical(self.gradient[term]) for lasso, term in pairs])
        levels = critical / self.lambdas(np.ones(len(critical)))
        return float(levels[self.fixed == 0].max(initial=0))

    def lengths(self, values: Array) -> list[Array]:
        return [
            lasso.contrasts.lengths(lasso.contrasts @ values[term.start : term.stop])
            for lasso, term in zip(self.lassos, self.terms, strict=True)
        ]

    def log_posterior(self, coefficients: Array, loglik: float, lambdas: Array) -> float:
        costs = map(Lasso.value, self.lassos, lambdas, self.lengths(coefficients))
        return loglik + self.other_terms.log_prior(coefficients) - sum(costs)

    def reconsider(self, lambdas: Array) -> bool:
        """If a group that is left out would enter, choose again those that are nearest to it."""
        changed = False
        for lasso, term, lambda_, chosen in zip(
            self.lassos, self.terms, lambdas, self.chosen, strict=True
        ):
            if chosen.all():
                continue
            gradient, own = (
                lasso.contrasts.lengths(v[term.start : term.stop])
                for v in (self.gradient, self.coefficients)
            )
            violation = np.where(own > 0, np.inf, gradient / lasso.slopes(lambda_))
            if not chosen.any() or violation[~chosen].max() > 1:
                chosen[:], changed = False, True
                chosen[np.argsort(-violation)[: FEWEST_CANDIDATES + 2 * np.count_nonzero(own)]] = (
                    True
                )
        return changed

    def extrapolate(self, levels: Array) -> None:
        """Between the points at which a group enters or leaves, the path is nearly straight."""
        if len(self.history) > 1:
            (before, older), (last, latest) = self.history[-2:]
            share = np.abs(levels - last).sum() / np.abs(last - before).sum()
            guess = latest + min(share, 1) * (latest - older) * (latest != 0)
            if self.other_terms.trusts(latest, guess):
                loglik = self.likelihood.value(guess)
                if loglik > self.loglik - 1:
                    self.move(guess, loglik)
                    return
        self.move(self.coefficients, self.loglik)

    def solve(self, levels: Array) -> PathPoint:
        if self.other_terms.retune(self.coefficients, self.loglik):
            self.profiled = None
        self.extrapolate(levels)
        self.steps, dfs = 0, None
        with contextlib.suppress(np.linalg.LinAlgError):
            dfs = self.settle(levels)
        converged, self.history = True, [*self.history[-1:], (levels, self.coefficients)]
        if dfs is None:
            converged, self.history, self.profiled = False, [], None
            self.failures += 1
            dfs = np.array(list(map(np.count_nonzero, self.lengths(self.coefficients))))
        fit = self.coefficients, self.loglik, self.lambdas(levels), dfs
        return PathPoint(*fit, self.other_terms.estimate, self.steps, converged)

    def settle(self, levels: Array) -> Array | None:
        """Step to the solution, and return each lasso's degrees of freedom if it was reached."""
        ends: list[Array] = []
        moves: list[Array] = []
        distance, patience = np.inf, 1
        while self.steps < self.most_steps:
            self.steps += 1
            lambdas, before = self.lambdas(levels), distance
            slope = self.gradient + self.other_terms.slope(self.coefficients)
            if self.reconsider(lambdas) or self.profiled is None:
                working_set = WorkingSet(self.lassos, self.chosen)
                self.profiled = ProfiledQuadratic(
                    self.other_terms,
                    self.everything,
                    self.terms,
                    working_set,
                    self.coefficients,
                    slope,
                )
                self.profiled_weights, ends, moves, patience = self.weights, [], [], MEMORY
            growth = np.append(np.sqrt(self.weights / self.profiled_weights), 1)[self.neighbour]
            best, distance, move = self.profiled.step(
                self.coefficients, slope, lambdas, growth, self.tolerance / 10
            )
            if distance < self.tolerance:
                self.coefficients, self.loglik = best, self.likelihood.value(best)
                return self.profiled.dfs()
            ends.append(best)
            moves.append(move)
            # Working weights may be far from the true curvature, and steps then swing or creep.
            is_slow, acceleration = distance > SLOW * before, None
            if is_slow and len(ends) > 1:
                acceleration = anderson(np.array(ends).T, np.array(moves).T)
            length = self.line_search(best, acceleration, distance, lambdas)
            if length < SHORT or (len(ends) >= patience and (is_slow or length < 1)):
                self.profiled = None
        return None

    def line_search(
        self, best: Array, acceleration: Array | None, distance: float, lambdas: Array
    ) -> float:
        """Try `best` plus the Anderson `acceleration`, then backtrack towards `best` until Armijo's
        condition holds. Returns the share of the step that was taken."""
        start = self.coefficients
        before = self.log_posterior(start, self.loglik, lambdas)
        before -= 1e-14 * abs(before)

        def is_accepted(trial: Array, needed: float) -> bool:
            if not self.other_terms.trusts(start, trial):
                return False
            loglik = self.likelihood.value(trial)
            gain = self.log_posterior(trial, loglik, lambdas) - before
            if accepted := bool(needed < gain < np.inf):
                self.move(trial, loglik)
            return accepted

        if (acceleration is not None and is_accepted(best + acceleration, 0)) or is_accepted(
            best, distance / 10
        ):
            return 1.0
        for length in 0.5 ** np.arange(1, MOST_HALVINGS):
            if is_accepted(start + length * (best - start), length * distance / 10):
                return length
        raise np.linalg.LinAlgError("No step gains.")
