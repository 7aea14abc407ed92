"""The engine boost."""

import dataclasses
from collections.abc import Callable, Iterable, Iterator
from numbers import Real
from typing import Any, NamedTuple

import numpy as np

from ogive.arrays import Array
from ogive.data import Rows
from ogive.engines import Engine, Estimate, Run
from ogive.errors import OgiveError, check_choice, check_count, counted
from ogive.models import Model, Posterior
from ogive.progress import progress_bar
from ogive.results import recalibration
from ogive.terms import Growing
from ogive_engines.boost.bagging import aggregate, repeated, resample
from ogive_engines.boost.componentwise import Booster
from ogive_engines.boost.early_stopping import Peak, find_peak, held_out_logliks, penalised_logliks
from ogive_engines.boost.estimate import Boosted
from ogive_engines.boost.plan import Plan

STOPS = ("cv", "holdout", "aic", "bic")
FEWEST_FOR_HOLDOUT = 10_000
Tick = Callable[[], object]


class FoldRun(NamedTuple):
    booster: Booster
    held_out: Rows


class Boost(Engine):
    """Componentwise boosting.

    steps: How many to take. Without it, `stop` chooses, from at most `max_steps`.
    stop: "cv" for the likelihood over all `folds`, "holdout" for one of them, "aic" or "bic".
        By default "cv", and "holdout" from 10,000 observations on.
    step_size: The share of its best step that a learner takes.
    df: The degrees of freedom of each penalised learner.
    mandatory: Terms that are refitted at every step, instead of being selected and shrunk.
    bags: Average the fits to so many bootstrap samples, which also gives intervals.
    resume: A boosted fit to the same rows, to take `steps` further. Its options are kept.
    """

    grows = True
    example = {"folds": 3, "step_size": 0.4}

    def __init__(
        self,
        *,
        steps: int | None = None,
        stop: str | None = None,
        folds: int = 5,
        max_steps: int = 10_000,
        step_size: float = 0.1,
        df: float = 4,
        mandatory: Iterable[Any] = (),
        bags: int | None = None,
        resume: Any = None,
    ) -> None:
        if steps is not None:
            check_count("steps", steps, 0)
            if stop is not None:
                raise OgiveError("steps fixes where boosting stops. Give it or stop, not both.")
        check_choice("stopping rule", stop or "cv", STOPS)
        check_count("folds", folds, 2)
        check_count("max_steps", max_steps)
        if not (isinstance(step_size, Real) and 0 < step_size <= 1):
            raise OgiveError(f"step_size must be above 0 and at most 1, not {step_size!r}.")
        if not (isinstance(df, Real) and 1 <= df < np.inf):
            raise OgiveError(f"df must be a number of at least 1, not {df!r}.")
        if not isinstance(mandatory, Iterable):
            raise OgiveError(f'mandatory must list terms, as ["age"] does, not {mandatory!r}.')
        if bags is not None:
            check_count("bags", bags, 2)
        self.stop: str | None = stop
        self.steps: int | None = steps
        self.folds: int = folds
        self.max_steps: int = max_steps
        self.bags: int | None = bags
        self.resume: Any = resume
        self.intervals = bags is not None
        named = [mandatory] if isinstance(mandatory, str) else list(mandatory)
        self.options: dict[str, Any] = {"step_size": step_size, "df": df, "mandatory": named}
        if resume is not None:
            if not isinstance(getattr(resume, "estimate", None), Boosted):
                raise OgiveError("resume must be a fit that the engine boost made, without bags.")
            if steps is None or bags is not None:
                raise OgiveError("With resume, give the number of further steps, and no bags.")
            self.options = resume.estimate.options

    def estimate(self, posterior: Posterior, start: Estimate | None, run: Run) -> Estimate:
        """`start` is not used: it has every term, and has seen the rows that are held out."""
        plan = Plan(posterior, self.options["mandatory"])
        if self.bags and any(isinstance(each.term, Growing) for each in plan.candidates):
            raise OgiveError(
                "bags averages coefficients, and a term that grows differs from bag to bag. "
                'Leave out one of the two, or use engine="forest".'
            )
        stop = self.stop or ("cv" if posterior.nobs < FEWEST_FOR_HOLDOUT else "holdout")
        with progress_bar(run.progress, self.name) as tick:
            booster = self.booster(plan, posterior.rows)
            if self.resume is not None:
                self.catch_up(booster)
            folds: list[FoldRun] = []
            if self.steps is not None:
                peak, steps = None, len(booster.steps) + self.steps
            else:
                folds = self.split(plan, stop, run.rng)
                peak = self.search(booster, stop, folds, tick)
                steps = peak.best
            outcome = self.outcome(stop, peak)
            if self.bags is None:
                # The path goes on as far as the search did.
                booster.run(steps if peak is None else len(peak.curve) - 1, tick)
                fit = self.finish(booster, steps, peak.curve if peak and folds else None, outcome)
                if not folds:
                    return fit
                numbers = recalibration(self.at_step(fold, steps) for fold in folds)
                return dataclasses.replace(fit, recalibrated=(fit.position, numbers))

        def bag(rng: np.random.Generator) -> Boosted:
            own = self.booster(plan, resample(posterior, rng))
            own.run(steps, lambda: None)
            return self.finish(own, steps, None, self.outcome(stop, None))

        outcome["method"] += f", mean of {counted(self.bags, 'bag')}"
        bags = repeated(bag, run.rng, self.bags, run.progress, "bags")
        return aggregate(posterior, bags, iterations=steps, **outcome)

    def booster(self, plan: Plan, rows: Rows) -> Booster:
        return Booster(plan, rows, self.options["step_size"], self.options["df"])

    def catch_up(self, booster: Booster) -> None:
        earlier, model = self.resume.estimate, booster.plan.model
        same = model.index.equals(self.resume.model.index)
        for step in earlier.steps(self.resume.model) if same else ():
            booster.replay(step)
        if not (same and np.isclose(booster.loglik, earlier.loglik, 1e-8, 1e-8)):
            raise OgiveError(
                "resume is a fit of another model, or to other rows. Pass the formulas, data, "
                "family, weights and seed that it had."
            )

    def split(self, plan: Plan, stop: str, rng: np.random.Generator) -> list[FoldRun]:
        if stop in ("aic", "bic"):
            return []
        rows, folds = plan.posterior.rows, plan.posterior.folds(self.folds, rng)
        return [
            FoldRun(
                self.booster(plan, rows.weighted(np.delete(folds, k, axis=0).sum(axis=0))),
                rows.weighted(folds[k]),
            )
            for k in range(len(folds) if stop == "cv" else 1)
        ]

    def at_step(self, fold: FoldRun, steps: int) -> tuple[Model, Estimate, Rows]:
        fit = self.finish(fold.booster, steps, None, self.outcome("cv", None))
        model = fold.booster.plan.model
        return model.with_terms(fit.terms) if fit.terms else model, fit, fold.held_out

    def search(self, booster: Booster, stop: str, folds: list[FoldRun], tick: Tick) -> Peak:
        plan = booster.plan
        if folds:
            curves = [held_out_logliks(*fold) for fold in folds]
            scale = plan.posterior.rows.size[1] / sum(fold.held_out.size[1] for fold in folds)
            values: Iterator[float] = (scale * sum(each) for each in zip(*curves, strict=True))
        else:
            df_penalty = 1.0 if stop == "aic" else np.log(plan.posterior.nobs) / 2
            values = penalised_logliks(booster, df_penalty * plan.model.family.learning_rate)
        return find_peak(values, plan.posterior.nobs, booster.step_size, self.max_steps, tick)

    def outcome(self, stop: str, peak: Peak | None) -> dict[str, Any]:
        rules = {"cv": f"{self.folds}-fold cross-validation", "holdout": "held-out rows"}
        rule = rules.get(stop, stop.upper())
        method = self.name if peak is None else f"{self.name}, stopped by {rule}"
        if peak is None or peak.found:
            return {"method": method, "converged": True}
        note = (
            f"Not converged: by {rule}, the fit may improve beyond max_steps={self.max_steps}. "
            "Raise that, or step_size."
        )
        return {"method": method, "converged": False, "notes": (note,)}

    def finish(
        self, booster: Booster, steps: int, held_out: Array | None, outcome: dict[str, Any]
    ) -> Boosted:
        """The fit after `steps`, with the booster's whole path."""
        whole = Boosted.of(booster, held_out, options=self.options, **outcome)
        if whole.position < steps:
            note = (
                f"After {counted(whole.position, 'step')}, no learner could raise the likelihood."
            )
            return dataclasses.replace(whole, notes=(*whole.notes, note))
        return whole.moved(booster.plan.model, steps)
