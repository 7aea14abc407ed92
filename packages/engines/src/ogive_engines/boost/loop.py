"""The boosting loop: at each step the best learner of any parameter moves a little."""

import math
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from ogive.arrays import Array
from ogive.data import Rows
from ogive.errors import DataError
from ogive.terms import Growing
from ogive_engines.boost.growers import Grower, Sprout
from ogive_engines.boost.learners import RIDGE, Learner, Panel
from ogive_engines.boost.nuisance import Nuisance
from ogive_engines.boost.plan import Plan
from ogive_engines.boost.sheet import Move
from ogive_engines.boost.track import Track

NO_LEARNER = -1
LEAST_MERIT = 1e-12
SETTLED = 1e-2
MOST_HALVINGS = 25
MOST_NUISANCE_STEPS = 30
STEPS_BETWEEN_CHECKS = 4


class Step(NamedTuple):
    learner: int
    columns: Array
    """The coefficients that change: those of the nuisance terms, then the learner's."""
    change: Array
    length: float
    """As a multiple of the learner's penalised Newton step."""
    sprout: Sprout | None = None

    def halved(self) -> "Step":
        sprout = self.sprout and self.sprout._replace(values=self.sprout.values / 2)
        return self._replace(change=self.change / 2, length=self.length / 2, sprout=sprout)


class Follower:
    """Takes given steps on some rows."""

    def __init__(self, plan: Plan, rows: Rows, start: Array) -> None:
        self.plan, self.track = plan, Track(plan.model, rows, start)
        self.routes = {
            number: candidate.term.router(rows)
            for number, candidate in enumerate(plan.candidates)
            if isinstance(candidate.term, Growing)
        }

    def move(self, step: Step) -> Move:
        change = np.zeros(self.plan.model.size)
        change[step.columns] = step.change
        terms = self.plan.nuisance.terms
        if step.learner == NO_LEARNER:
            return Move(terms, change)
        block = self.plan.candidates[step.learner].block
        if step.sprout is None:
            return Move(terms + block.terms, change)
        return Move(terms, change, step.sprout.by_row(block, self.routes[step.learner]))


class Booster(Follower):
    """One run. `start` is the fit of the nuisance terms alone, and `logliks` and `edfs` have
    an entry for that and for each of `steps`."""

    def __init__(self, plan: Plan, rows: Rows, step_size: float, df: float) -> None:
        super().__init__(plan, rows, plan.start)
        self.step_size, self.nuisance = step_size, Nuisance(plan)
        self.learners: dict[int, Learner] = {}
        self.growers: dict[int, Grower] = {}
        for number, candidate in enumerate(plan.candidates):
            if isinstance(candidate.term, Growing):
                self.growers[number] = Grower(candidate.term, candidate.block, self.track)
            else:
                self.learners[number] = Learner(candidate, plan.posterior, df)
        self.coefficients = plan.start
        self.loglik = self.track.attempt(Move((), plan.start))
        if not np.isfinite(self.loglik):
            raise DataError(
                f"The log-likelihood of the {plan.model.family.name} family is not finite before "
                "any term is chosen. Give each parameter an intercept, and check that offsets are "
                "on the scale of the link, as in offset(log(exposure))."
            )
        self.settle()
        self.start, self.logliks, self.edfs = self.coefficients, [self.loglik], [self.nuisance.edf]
        self.steps: list[Step] = []
        self.next_check = 0
        self.exhausted = not plan.candidates
        """Whether no learner can raise the likelihood any further."""

    def settle(self) -> None:
        """Fit the nuisance terms alone."""
        for _ in range(MOST_NUISANCE_STEPS):
            slope = self.nuisance.slope(self.coefficients, self.track.expand())
            self.nuisance.refresh(self.track)
            change = self.nuisance.step(self.coefficients, slope)
            step = Step(NO_LEARNER, self.nuisance.block.index, change, 1)
            if not self.take(step) or change @ slope < SETTLED:
                return

    def advance(self) -> Step | None:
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

    def replay(self, step: Step) -> None:
        """Take a step of an earlier run again, without the search for it."""
        self.look()
        self.record(self.take(step) or step)

    def look(self) -> Array:
        """The gradient. Curvatures are kept until the weights behind them have drifted."""
        gradient, count = self.track.expand(), len(self.steps)
        if count >= self.next_check:
            # Weights move ever more slowly.
            self.next_check = count + max(STEPS_BETWEEN_CHECKS, count // 8)
            self.refresh(self.track.drifted())
        return gradient

    def refresh(self, stale: set[range]) -> None:
        if stale or not self.steps:
            self.nuisance.refresh(self.track)
            self.coupling = self.nuisance.coupling(self.track, len(self.coefficients))
            shared = self.nuisance.factor.whiten_gradient(self.coupling)
            diagonal = (1 + RIDGE) * self.track.diagonal() - (shared * shared).sum(axis=0)
            for learner in self.learners.values():
                if not (self.steps and stale.isdisjoint(learner.block.terms)):
                    learner.refresh(self.track, shared, diagonal)
            self.panel = Panel(self.learners, len(self.plan.candidates))

    def choose(self, gradient: Array) -> Step | None:
        nuisance, coefficients = self.nuisance, self.coefficients
        if not math.isfinite(gradient.sum()):
            return None
        slope = nuisance.slope(coefficients, gradient)
        # Learners compete for what a step of the nuisance terms would leave.
        gradient -= nuisance.newton(coefficients, slope) @ self.coupling
        merits, sprouts = self.panel.merits(coefficients, gradient), {}
        for number, grower in self.growers.items():
            merits[number], sprouts[number] = grower.propose()
        best = int(merits.argmax())
        if not merits[best] > LEAST_MERIT:
            return None
        index, length = nuisance.block.index, self.step_size
        if sprout := sprouts.get(best):
            sprout = sprout._replace(values=length * sprout.values)
            slope -= self.track.bend(self.move(Step(best, index, 0 * slope, length, sprout)))[index]
            return Step(best, index, nuisance.step(coefficients, slope), length, sprout)
        learner = self.learners[best]
        direction = learner.direction(coefficients, gradient)
        length = learner.length(direction, gradient, self.step_size)
        slope -= self.coupling[:, learner.block.index] @ (change := length * direction)
        change = np.concatenate([nuisance.step(coefficients, slope), change])
        return Step(best, np.concatenate([index, learner.block.index]), change, length)

    def take(self, step: Step) -> Step | None:
        """The step, halved until it does no harm; None if no length will do."""
        rounding = 1e-12 * (abs(self.loglik) + self.plan.posterior.nobs)
        least = self.loglik - self.nuisance.penalty(self.coefficients) - rounding
        for _ in range(MOST_HALVINGS):
            move = self.move(step)
            loglik, coefficients = self.track.attempt(move), self.coefficients + move.change
            if least <= loglik - self.nuisance.penalty(coefficients) < np.inf:
                self.track.accept()
                self.coefficients, self.loglik = coefficients, loglik
                return step
            step = step.halved()
        return None

    def record(self, step: Step) -> None:
        if step.sprout:
            spent = step.length * step.sprout.df
        else:
            spent = (learner := self.learners[step.learner]).spend(step.length)
            if learner.outgrown():
                self.panel = Panel(self.learners, len(self.plan.candidates))
            self.panel.costs[step.learner] = learner.cost()
        self.steps.append(step)
        self.logliks.append(self.loglik)
        self.edfs.append(self.edfs[-1] + spent)
