"""How uncertain the variances of random effects are, and what follows for the coefficients.

The variance parameters are the random effects' log smoothing parameters, and the unpenalised
coefficients of the scale and shapes. The curvature of the marginal likelihood in them comes from
differences of its gradient.
"""

from dataclasses import dataclass

import numpy as np

from ogive.arrays import Array
from ogive.engines.marginal import MarginalLikelihood
from ogive.engines.search import Search
from ogive.linalg import Symmetric
from ogive.models import positions

STEP = 1e-3
MOST_COEFFICIENTS = 30
"""Each costs about a sweep. Any beyond these keep their curvature at the mode."""
FLAT = 1e-3
"""A direction with less curvature is on a boundary, where a variance is taken as known."""


@dataclass(frozen=True, eq=False)
class VarianceParameters:
    coefficients: Array
    places: Array
    """Among the smoothing parameters. They come after the `coefficients`."""
    steps: Array
    nudged: list[tuple[Array, Array]]
    """The coefficients and smoothing parameters after each step."""
    across: Array
    """Minus the derivative by each, of the gradient by all coefficients."""
    own: Array
    """Likewise, of the gradient by the smoothing parameters at `places`."""

    @classmethod
    def of(
        cls, search: Search, marginal: MarginalLikelihood, chosen: Array
    ) -> "VarianceParameters":
        """It leaves the search with its inner coefficients one step nearer to their mode."""
        posterior, plan = search.posterior, marginal.integration
        priors = [p for p in posterior.everything.priors if p.penalty.is_random]
        priors = [prior for prior in priors if chosen[prior.sp.start]]
        places = positions(range(prior.sp.start, prior.sp.stop) for prior in priors)
        index = posterior.everything.index
        coefficients = np.setdiff1d(index[~plan.integrated[index]], positions(plan.location))
        coefficients = coefficients[:MOST_COEFFICIENTS]
        group = plan.groups[0]
        # The last sweep's curvature serves for steps this small.
        factor = search.quadratics[group][1].factor(search.sp, plan.held(group, plan.inner))

        def gradient(trial: Search, at: Array, sp: Array) -> Array:
            trial.coefficients, trial.sp = at, sp
            trial.jump(trial.moved(group, factor.solve(trial.slope(group, at))), sp)
            by_coefficient, by_sp = marginal.gradient(trial, [p.number for p in priors])
            return np.append(by_coefficient, by_sp)

        def unit(column: int) -> float:
            owner = next(s for s in posterior.model.summands if column in s.columns)
            return posterior.scale(owner.parameter)

        steps = STEP * np.array([*map(unit, coefficients), *np.ones(len(places))])
        start, sp, columns, nudged = search.coefficients, search.sp, [], []
        for number, step in enumerate(steps):
            at, moved, trial = start.copy(), sp.copy(), search.copy()
            if number < len(coefficients):
                at[coefficients[number]] += step
            else:
                moved[places[number - len(coefficients)]] *= np.exp(step)
            columns.append(gradient(trial, at, moved))
            nudged.append((trial.coefficients, moved))
        centre = gradient(search, start, sp)
        slopes = (centre - np.reshape(columns, (len(steps), len(centre)))).T / steps
        return cls(coefficients, places, steps, nudged, *np.split(slopes, [len(start)]))

    def information(self, outer: Array, at_mode: Array) -> Array:
        """Of the `outer` coefficients and then the log smoothing parameters, given an estimate of
        the former's."""
        count = len(outer) + len(self.places)
        whole, own = np.zeros((count, count)), self.positions(outer)
        whole[: len(outer), : len(outer)] = at_mode
        whole[:, own] = np.vstack([self.across[outer], self.own])
        corner = whole[np.ix_(own, own)]
        whole[own] = whole[:, own].T
        whole[np.ix_(own, own)] = (corner + corner.T) / 2
        return whole

    def positions(self, outer: Array) -> Array:
        """Those of the variance parameters in the `information`."""
        variances = len(outer) + np.arange(len(self.places))
        return np.append(np.searchsorted(outer, self.coefficients), variances)


def profile(information: Array, count: int) -> tuple[Array, Array]:
    """The information of the first `count` parameters when the others are unknown too, and a root
    of the covariance of all."""
    first, across = Symmetric(information[:count, :count]).reflected(), information[:count, count:]
    factor = first.robust_factor(np.zeros(0))[1]
    lean = factor.solve(across)
    values, vectors = np.linalg.eigh(information[count:, count:] - across.T @ lean)
    spread = vectors[:, values > FLAT] / np.sqrt(values[values > FLAT])
    root = np.block(
        [[factor.colour(np.eye(count)), -lean @ spread], [np.zeros((len(spread), count)), spread]]
    )
    pushed = across @ spread
    lost = pushed @ np.linalg.solve(np.eye(len(spread.T)) + pushed.T @ lean @ spread, pushed.T)
    return first.dense - lost, root
