"""The engine lasso."""

import math
from numbers import Real

import numpy as np

from ogive.engines import Engine, Estimate, Newton, Run
from ogive.errors import OgiveError, check_choice, check_count, counted
from ogive.models import Likelihood, Posterior
from ogive.progress import progress_bar
from ogive_engines.lasso.estimate import LassoPath, assemble
from ogive_engines.lasso.proximal_newton import PathPoint, ProximalNewton
from ogive_engines.lasso.regularisation_path import Trace, Tracer
from ogive_terms.lasso.adaptive import adapted, adaptive_terms
from ogive_terms.lasso.penalty import lassos_of

FOLD_TOLERANCE = 1e-3
ROWS_PER_COEFFICIENT = 5
"""With fewer, the default criterion is cross-validation instead of BIC."""


class LassoEngine(Engine):
    """Solves every lasso exactly at `penalties` levels, which fall evenly in the logarithm from
    where all are empty to `ratio` times that, and keeps the best by `criterion`.

    With `separate`, each parameter has a level of its own. `tolerance` bounds each fit's distance
    from its solution, squared, in standard errors.
    """

    name = "lasso"
    intervals = False
    out_of_core = True

    def __init__(
        self,
        *,
        criterion: str | None = None,
        separate: bool = False,
        penalties: int = 100,
        ratio: float = 1e-4,
        folds: int = 5,
        max_iterations: int = 100,
        tolerance: float = 1e-5,
    ) -> None:
        self.criterion = None if criterion is None else str(criterion).lower()
        check_choice("criterion", self.criterion or "bic", ["bic", "aic", "cv"])
        check_choice("value of separate", separate, [True, False])
        check_count("penalties", penalties, 2)
        check_count("folds", folds, 2)
        check_count("max_iterations", max_iterations)
        for name, value in {"ratio": ratio, "tolerance": tolerance}.items():
            if not (isinstance(value, Real) and 0 < value < 1):
                raise OgiveError(f"{name} must lie between 0 and 1, not at {value!r}.")
        self.separate, self.penalties, self.ratio, self.folds = separate, penalties, ratio, folds
        self.max_iterations, self.tolerance = max_iterations, tolerance

    def estimate(self, posterior: Posterior, start: Estimate | None, run: Run) -> LassoPath:
        if given := [lasso.label for _, lasso in lassos_of(posterior) if lasso.df is not None]:
            raise OgiveError(
                f"The engine lasso cannot aim at the df= of {given[0]}. Leave it out, and use "
                "cut() on the row of path('edf') that you want."
            )
        if not lassos_of(posterior):
            only = Newton(max_iterations=self.max_iterations).estimate(posterior, start, run)
            point = PathPoint(
                only.coefficients, only.loglik, np.zeros(0), np.zeros(0), only, 0, True
            )
            notes = [
                *only.notes,
                "The model has no lasso() term, so its path is the one fit of newton.",
            ]
            return assemble(posterior, [point], 0, {}, self.name, only.converged, notes)
        many_rows = posterior.nobs >= ROWS_PER_COEFFICIENT * len(posterior.dense_columns)
        criterion = self.criterion or ("bic" if many_rows else "cv")
        solver = ProximalNewton(
            posterior, posterior.rows, posterior.likelihood, self.tolerance, self.max_iterations
        )
        highest = solver.highest_level()
        with progress_bar(run.progress, self.name) as tick:
            folds = self.held_out(posterior, run) if criterion == "cv" and highest else []
            df_penalty = 2.0 if criterion == "aic" else math.log(posterior.nobs)
            trace = self.search(Tracer(solver, folds, df_penalty, tick), highest)
        measures = {"penalty": np.array(trace.levels)[:, (solver.fixed == 0).argmax()]}
        if folds:
            measures["held_out"] = np.array(trace.merits) / posterior.model.family.learning_rate
        method = self.name
        if highest:
            method += f", {counted(len(trace.points), 'fit')} compared by {criterion}"
        return assemble(
            posterior, trace.points, trace.best, measures, method, *self.verdict(trace, solver)
        )

    def verdict(self, trace: Trace, solver: ProximalNewton) -> tuple[bool, list[str]]:
        """Whether the chosen fit can be trusted, and what to say about it."""
        chosen = trace.points[trace.best]
        others = solver.other_terms.refit(chosen.coefficients, chosen.others)
        cut_short = not trace.complete and chosen is trace.points[-1]
        if not chosen.converged or (cut_short and solver.is_lost):
            return False, [
                f"Not converged: the path breaks off where it fits best, with max_iterations="
                f"{self.max_iterations}. Allow more, or simplify the model: one that can fit rows "
                "exactly has no optimum."
            ]
        crowded = "The best fit is the last on the path, which ends before it uses up the rows."
        return others.converged, [*others.notes, *[crowded] * cut_short]

    def held_out(self, posterior: Posterior, run: Run) -> list[tuple[ProximalNewton, Likelihood]]:
        model, rows, folds = posterior.model, posterior.rows, []
        for weights in posterior.folds(self.folds, run.rng):
            others = rows.weighted(rows.frequencies() - weights)
            if adaptive_terms(model):
                # Weights that have seen the held-out rows would flatter the larger fits.
                own = adapted(posterior.on(others))
                likelihood = own.likelihood
            else:
                own, likelihood = posterior, Likelihood.of(model, others)
            solver = ProximalNewton(own, others, likelihood, FOLD_TOLERANCE, self.max_iterations)
            folds.append((solver, Likelihood.of(model, rows.weighted(weights))))
        return folds

    def search(self, tracer: Tracer, highest: float) -> Trace:
        hosts, step = tracer.solver.hosts, self.ratio ** (1 / (self.penalties - 1))
        top, free = np.full(len(hosts), highest), np.unique(hosts[tracer.solver.fixed == 0])
        trace = tracer.trace(top, step, self.penalties if highest else 1)
        if not (self.separate and highest and len(free) > 1):
            return trace
        for host in free[::-1]:
            levels, own = trace.levels[trace.best], hosts == host
            trace = tracer.trace(np.where(own, top, levels), step**own, self.penalties)
        # The path that is kept runs through the best levels, from where all lassos are empty.
        levels = trace.levels[trace.best]
        above = round(math.log(levels.min() / highest, step))
        return tracer.trace(levels / step**above, step, max(self.penalties, above + 1))
