"""Componentwise boosting, with the non-cyclical updates of Thomas et al. (2018).

Each step takes the base learner of the highest merit, in whichever parameter, and adds
`step_size` t (H + S)⁻¹g to its coefficients. Here t is the length that maximises the quadratic
model of the log-likelihood. The nuisance terms take a Newton step with it, and the whole step is
halved until their penalised log-likelihood does not fall.
"""

import math
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from ogive.arrays import Array
from ogive.data import Rows
from ogive.errors import DataError
from ogive.terms import Growing
from ogive_engines.boost.base_learners import RIDGE, BaseLearner, LearnerSet
from ogive_engines.boost.growing_learners import GrowingLearner, NewPiece
from ogive_engines.boost.likelihood import RunningLikelihood
from ogive_engines.boost.nuisance import Nuisance
from ogive_engines.boost.plan import Plan
from ogive_engines.boost.predictors import Move

NO_LEARNER = -1
LEAST_MERIT = 1e-12
SETTLED = 1e-2
MOST_HALVINGS = 25
MOST_NUISANCE_STEPS = 30
STEPS_BETWEEN_CHECKS = 4


class BoostingStep(NamedTuple):
    learner: int
    columns: Array
    """The coefficients that change: those of the nuisance terms, then the learner's."""
    change: Array
    length: float
    """As a multiple of the learner's penalised Newton step."""
    new_piece: NewPiece | None = None

    def halved(self) -> "BoostingStep":
        new_piece = self.new_piece and self.new_piece._replace(values=self.new_piece.values / 2)
        return self._replace(change=self.change / 2, length=self.length / 2, new_piece=new_piece)


class Replay:
    """Takes given steps on some rows."""

    def __init__(self, plan: Plan, rows: Rows, start: Array) -> None:
        self.plan, self.likelihood = plan, RunningLikelihood(plan.model, rows, start)
        self.routes = {
            number: candidate.term.router(rows)
            for number, candidate in enumerate(plan.candidates)
            if isinstance(candidate.term, Growing)
        }

    def move(self, step: BoostingStep) -> Move:
        change = np.zeros(self.plan.model.size)
        change[step.columns] = step.change
        terms = self.plan.nuisance.terms
        if step.learner == NO_LEARNER:
            return Move(terms, change)
        block = self.plan.candidates[step.learner].block
        if step.new_piece is None:
            return Move(terms + block.terms, change)
        return Move(terms, change, step.new_piece.by_row(block, self.routes[step.learner]))


class Booster(Replay):
    """One run. `start` is the fit of the nuisance terms alone, and `logliks` and `edfs` have
    an entry for that and for each of `steps`."""

    def __init__(self, plan: Plan, rows: Rows, step_size: float, df: float) -> None:
        super().__init__(plan, rows, plan.start)
        self.step_size, self.nuisance = step_size, Nuisance(plan)
        self.learners: dict[int, BaseLearner] = {}
        self.growers: dict[int, GrowingLearner] = {}
        for number, candidate in enumerate(plan.candidates):
            if isinstance(candidate.term, Growing):
                self.growers[number] = GrowingLearner(
                    candidate.term, candidate.block, self.likelihood
                )
            else:
                self.learners[number] = BaseLearner(candidate, plan.posterior, df)
        self.coefficients = plan.start
        self.loglik = self.likelihood.attempt(Move((), plan.start))
        if not np.isfinite(self.loglik):
            raise DataError(
                f"The log-likelihood of the {plan.model.family.name} family is not finite before "
                "any term is chosen. Give each parameter an intercept, and check that offsets are "
                "on the scale of the link, as in offset(log(exposure))."
            )
        self.settle()
        self.start, self.logliks, self.edfs = self.coefficients, [self.loglik], [self.nuisance.edf]
        self.steps: list[BoostingStep] = []
        self.next_check = 0
        self.exhausted = not plan.candidates
        """Whether no learner can raise the likelihood any further."""

    def settle(self) -> None:
        """Fit the nuisance terms alone."""
        for _ in range(MOST_NUISANCE_STEPS):
            slope = self.nuisance.slope(self.coefficients, self.likelihood.expand())
            self.nuisance.refresh(self.likelihood)
            change = self.nuisance.step(self.coefficients, slope)
            step = BoostingStep(NO_LEARNER, self.nuisance.block.index, change, 1)
            if not self.take(step) or change @ slope < SETTLED:
                return

    def advance(self) -> BoostingStep | None:
        """Take the next step, unless there is none."""
        if not self.exhausted:
            step = self.choose(self.look())
            step = step and self.take(step)
            if step:
                self.record(step)
                return step
        self.exhausted = True
        return None

    def run(self, steps: int, tick: Callable[[], object]) -> None:
        """Go on until there are so many steps."""
        while len(self.steps) < steps and self.advance():
            tick()

    def replay(self, step: BoostingStep) -> None:
        """Take a step of an earlier run again, without the search for it."""
        self.look()
        self.record(self.take(step) or step)

    def look(self) -> Array:
        """The gradient. Curvatures are kept until the weights behind them have drifted."""
        gradient, count = self.likelihood.expand(), len(self.steps)
        if count >= self.next_check:
            # Weights move ever more slowly.
            self.next_check = count + max(STEPS_BETWEEN_CHECKS, count // 8)
            self.refresh(self.likelihood.drifted())
        return gradient

    def refresh(self, stale: set[range]) -> None:
        if stale or not self.steps:
            self.nuisance.refresh(self.likelihood)
            self.coupling = self.nuisance.coupling(self.likelihood, len(self.coefficients))
            shared = self.nuisance.factor.whiten_gradient(self.coupling)
            diagonal = (1 + RIDGE) * self.likelihood.diagonal() - (shared * shared).sum(axis=0)
            for learner in self.learners.values():
                if not (self.steps and stale.isdisjoint(learner.block.terms)):
                    learner.refresh(self.likelihood, shared, diagonal)
            self.learner_set = LearnerSet(self.learners, len(self.plan.candidates))

    def choose(self, gradient: Array) -> BoostingStep | None:
        nuisance, coefficients = self.nuisance, self.coefficients
        if not math.isfinite(gradient.sum()):
            return None
        slope = nuisance.slope(coefficients, gradient)
        # Learners compete for what a step of the nuisance terms would leave.
        gradient -= nuisance.newton(coefficients, slope) @ self.coupling
        merits, new_pieces = self.learner_set.merits(coefficients, gradient), {}
        for number, grower in self.growers.items():
            merits[number], new_pieces[number] = grower.propose()
        best = int(merits.argmax())
        if not merits[best] > LEAST_MERIT:
            return None
        index, length = nuisance.block.index, self.step_size
        if new_piece := new_pieces.get(best):
            new_piece = new_piece._replace(values=length * new_piece.values)
            slope -= self.likelihood.curvature_times(
                self.move(BoostingStep(best, index, 0 * slope, length, new_piece))
            )[index]
            return BoostingStep(best, index, nuisance.step(coefficients, slope), length, new_piece)
        learner = self.learners[best]
        direction = learner.direction(coefficients, gradient)
        length = learner.length(direction, gradient, self.step_size)
        slope -= self.coupling[:, learner.block.index] @ (change := length * direction)
        change = np.concatenate([nuisance.step(coefficients, slope), change])
        return BoostingStep(best, np.concatenate([index, learner.block.index]), change, length)

    def take(self, step: BoostingStep) -> BoostingStep | None:
        """The step, halved until it does no harm; None if no length will do."""
        rounding = 1e-12 * (abs(self.loglik) + self.plan.posterior.nobs)
        least = self.loglik - self.nuisance.penalty(self.coefficients) - rounding
        for _ in range(MOST_HALVINGS):
            move = self.move(step)
            loglik, coefficients = self.likelihood.attempt(move), self.coefficients + move.change
            if least <= loglik - self.nuisance.penalty(coefficients) < np.inf:
                self.likelihood.accept()
                self.coefficients, self.loglik = coefficients, loglik
                return step
            step = step.halved()
        return None

    def record(self, step: BoostingStep) -> None:
        if step.new_piece:
            spent = step.length * step.new_piece.df
        else:
            spent = (learner := self.learners[step.learner]).spend(step.length)
            if learner.outgrown():
                self.learner_set = LearnerSet(self.learners, len(self.plan.candidates))
            self.learner_set.costs[step.learner] = learner.cost()
        self.steps.append(step)
        self.logliks.append(self.loglik)
        self.edfs.append(self.edfs[-1] + spent)
