"""Fits a model with some coefficients held at given values, and gives the score there."""

from dataclasses import dataclass

import numpy as np

from ogive.arrays import Array, dense
from ogive.data import Rows
from ogive.engines import SCORING_SWEEPS, Newton, Search
from ogive.errors import DataError, OgiveError, listing
from ogive.models import Posterior
from ogive.results import Fit

TOLERANCE = 1e-8
MOST_ITERATIONS = 200


@dataclass(frozen=True, eq=False)
class Null:
    coefficients: Array
    standardised: Array
    """The score of the held coefficients, in units of its spread given the others."""
    directions: Array
    """For each, the change of all coefficients that moves it by one at the least cost."""

    @property
    def df(self) -> int:
        return len(self.standardised)


class NullFits:
    """Smoothing parameters stay as they were fitted."""

    def __init__(self, fit: Fit, rows: Rows, columns: list[int]) -> None:
        model, self.fit, self.columns = fit.model, fit, columns
        units = model.to_data_units[columns]
        if entangled := sorted(set(units.nonzero()[1]) - set(columns)):
            raise OgiveError(
                f"The value of {listing(model.index[columns].get_level_values(1))} depends on the "
                f"origin of {listing(model.index[entangled].get_level_values(1))}. Test them "
                "together, or test the interaction alone."
            )
        self.units = dense(units[:, columns])
        tempered = rows.weighted(model.family.learning_rate * rows.frequencies())
        self.posterior = Posterior(model, tempered, ())
        self.whole = self.posterior.block(self.posterior.terms)
        self.posterior.free[columns] = False
        self.others = self.posterior.block(self.posterior.terms)
        self.known: list[Null] = []
        self.adjustment = np.zeros(model.size)
        if self.others.priors:
            # The estimate maximises the marginal likelihood, and so is off the joint mode.
            search = self.search(fit.estimate.coefficients)
            search.adjust_to_rest(self.whole)
            self.adjustment = search.adjustment

    def search(self, coefficients: Array) -> Search:
        loglik = self.posterior.likelihood.value(coefficients)
        search = Search(self.posterior, coefficients, self.fit.estimate.sp, loglik, [self.others])
        search.adjust(self.adjustment)
        return search

    def active(self, search: Search) -> Array:
        """The inequalities that hold as equations."""
        whole = self.whole
        own = search.coefficients[whole.index]
        return whole.inequalities[whole.inequalities @ own < 1e-9]

    def begin(self, held: Array) -> Search:
        """On the tangent of the nearest earlier fit, unless that is worse than the estimate."""
        start = self.fit.estimate.coefficients.copy()
        start[self.columns] = held
        search = self.search(start)
        if self.known:
            near = min(
                self.known, key=lambda null: np.abs(held - null.coefficients[self.columns]).sum()
            )
            guess = near.coefficients + near.directions @ (held - near.coefficients[self.columns])
            change = (guess - start)[self.others.index]
            search.attempt(self.others, change)
        return search

    def at(self, values: Array) -> Null:
        """`values` are in the data's units."""
        search = self.begin(np.linalg.solve(self.units, values))
        if not self.climb(search):
            raise DataError(
                f"The model cannot be fitted with the value {listing(f'{v:g}' for v in values)}: "
                "the data rule it out, or leave another coefficient undetermined."
            )
        whole = self.whole
        quadratic = search.adjusted(whole)
        factor = quadratic.factor(search.sp)
        picks = (whole.index[:, None] == self.columns).astype(float)
        white = factor.whiten_gradient(picks)
        # The other coefficients cannot move through a binding inequality to make up for these.
        if len(active := self.active(search)):
            normals = factor.whiten_gradient(active.T)
            white -= normals @ np.linalg.lstsq(normals, white, rcond=1e-10)[0]
        variance, directions = white.T @ white, np.zeros((self.fit.model.size, len(self.columns)))
        directions[whole.index] = np.linalg.solve(variance, factor.colour(white).T).T
        # Along these directions the slope is that at the peak, even from just beside it.
        score = quadratic.slope(search.sp) @ directions[whole.index]
        if self.others.index.size:
            search.attempt(self.others, search.step(self.others).change, -TOLERANCE)
        self.known.append(
            Null(search.coefficients, score @ np.linalg.cholesky(variance), directions)
        )
        return self.known[-1]

    def climb(self, search: Search) -> bool:
        if not np.isfinite(search.loglik) or not self.others.index.size:
            return bool(np.isfinite(search.loglik))
        try:
            for iteration in range(MOST_ITERATIONS):
                search.exact = iteration >= SCORING_SWEEPS
                before, gain = search.loglik, search.step(self.others).gain
                if gain < TOLERANCE:
                    return True
                Newton().update(search, self.others)
                if gain < 1e-6 and search.loglik == before:
                    return True
        except ArithmeticError:
            pass
        return False
