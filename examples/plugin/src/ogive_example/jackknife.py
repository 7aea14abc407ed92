"""The split-half jackknife (Quenouille, 1949), which removes a bias of order 1 / n."""

import numpy as np

from ogive import OgiveError
from ogive.engines import Engine, Estimate, Newton, Run
from ogive.models import Posterior


class Jackknife(Engine):
    """2b - (b₁ + b₂) / 2, from the fits to all rows and to each of two random halves."""

    intervals = False

    def estimate(self, posterior: Posterior, start: Estimate | None, run: Run) -> Estimate:
        if any(summand.term.inequalities() is not None for summand in posterior.model.summands):
            raise OgiveError("The jackknife could break a term's constraint. Use another engine.")
        whole = Newton().estimate(posterior, start, run)
        halves = [
            Newton().estimate(posterior.on(posterior.rows.weighted(weights)), whole, run)
            for weights in posterior.folds(2, run.rng)
        ]
        if not all(np.array_equal(half.index, whole.index) for half in halves):
            raise OgiveError("Half the rows do not identify every coefficient. Merge rare levels.")
        coefficients = 2 * whole.coefficients - sum(half.coefficients for half in halves) / 2
        failures = tuple(fit.notes[0] for fit in [whole, *halves] if not fit.converged)
        return Estimate(
            coefficients=coefficients,
            index=whole.index,
            loglik=posterior.likelihood.value(coefficients),
            method=self.name,
            converged=not failures,
            notes=failures,
        )
