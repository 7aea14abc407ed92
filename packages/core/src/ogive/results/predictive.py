"""The posterior predictive distribution: in each row, an equal mixture over a sampler's draws."""

from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from scipy import special

from ogive.arrays import Array
from ogive.families import Distribution
from ogive.families.distribution import normal_quantile
from ogive.parallel import serial_blas, spread
from ogive.results import equal_mixture
from ogive.results.drawn import Drawn, pieces
from ogive.results.equal_mixture import log_mean

MOST_PIECES_IN_JOB = 10


class Predictive(Distribution):
    """Each method builds the components anew, a few rows at a time.

    `centre` is the distribution at the mean coefficients, and `theta` holds its parameters.
    """

    def __init__(self, centre: Distribution, drawn: Drawn, positions: Array) -> None:
        super().__init__(centre.family, centre.theta)
        self.centre, self.drawn, self.positions = centre, drawn, positions

    def __repr__(self) -> str:
        return (
            f"<{self.family.name} posterior predictive distribution of shape {self.shape}, "
            f"over {self.drawn.count:,} draws>"
        )

    def __getitem__(self, rows: Any) -> "Predictive":
        return type(self)(self.centre[rows], self.drawn, np.asarray(self.positions[rows]))

    def _components(self, positions: Array) -> Distribution:
        return self.drawn.distributions(positions)

    def _mix(
        self, function: Callable[..., Array], *values: Any, each: tuple[int, ...] = ()
    ) -> Array:
        """`function(components, *values)`, which gives an array of shape `each` for every row."""
        last_axis = int(self.family.multivariate)
        arrays = [self.family.numbers(value) for value in values]
        leading = [self._argument(a[..., 0] if last_axis else a).shape for a in arrays]
        shape = np.broadcast_shapes(self.shape, *leading)
        positions = np.broadcast_to(self.positions, shape).ravel()
        own = [a.shape[a.ndim - last_axis :] for a in arrays]
        flat = [
            np.broadcast_to(a, shape + last).reshape(-1, *last)
            for a, last in zip(arrays, own, strict=True)
        ]

        def evaluate(job: Array) -> Array:
            rows, places = np.unique(positions[job], return_inverse=True)
            components, parts = self._components(rows), []
            for piece in self._pieces(np.arange(len(job))):
                whole = len(rows) == len(piece) == len(job)
                at = components if whole else components[:, places[piece]]
                parts.append(function(at, *(a[job[piece]] for a in flat)))
            return np.concatenate(parts)

        # A row's values go to the same job, which then builds its components only once.
        defined = np.flatnonzero(np.broadcast_to(self.defined, shape))
        ordered = defined[np.argsort(positions[defined], kind="stable")]
        repeats = np.clip(len(positions) // max(self.positions.size, 1), 1, MOST_PIECES_IN_JOB)
        result, jobs = np.full((len(positions), *each), np.nan), self._pieces(ordered, repeats)
        with serial_blas:
            for job, mixed in zip(jobs, spread(evaluate, jobs), strict=True):
                result[job] = mixed
        return result.reshape(shape + each)[()]

    def _pieces(self, entries: Array, repeats: int = 1) -> list[Array]:
        return pieces(entries, max(self.drawn.entries_per_row * len(self.theta) // repeats, 1))

    @property
    def _value_shape(self) -> tuple[int, ...]:
        return (len(self.family.columns),) if self.family.multivariate else ()

    def support(self) -> tuple[Array, Array]:
        def widest(at: Distribution) -> Array:
            lower, upper = (np.broadcast_to(end, at.shape) for end in at.support())
            return np.column_stack([lower.min(axis=0), upper.max(axis=0)])

        ends = self._mix(widest, each=(2,))
        return ends[..., 0], ends[..., 1]

    def logpdf(self, y: ArrayLike) -> Array:
        return self._mix(lambda at, y: log_mean(at.logpdf(y)), y)

    logpmf = logpdf

    def cdf(self, y: ArrayLike) -> Array:
        return self._mix(lambda at, y: at.cdf(y).mean(axis=0), y)

    def sf(self, y: ArrayLike) -> Array:
        return self._mix(lambda at, y: at.sf(y).mean(axis=0), y)

    def logcdf(self, y: ArrayLike) -> Array:
        return self._mix(lambda at, y: log_mean(at.logcdf(y)), y)

    def logsf(self, y: ArrayLike) -> Array:
        return self._mix(lambda at, y: log_mean(at.logsf(y)), y)

    def log_mass(self, y: ArrayLike) -> Array:
        if not self.family.support.discrete and not self.family.support.has_masses:
            return super().log_mass(y)
        return self._mix(lambda at, y: log_mean(at.log_mass(y)), y)

    def ppf(self, q: ArrayLike) -> Array:
        return self._mix(equal_mixture.ppf, np.asarray(q, dtype=float), self.centre.ppf(q))

    def crps(self, y: ArrayLike) -> Array:
        return self._mix(equal_mixture.crps, y)

    def mean(self) -> Array:
        return self._mix(lambda at: at.mean().mean(axis=0), each=self._value_shape)

    def var(self) -> Array:
        def total(at: Distribution) -> Array:
            within = at.var().mean(axis=0)
            return np.where(np.isinf(within), within, within + at.mean().var(axis=0))

        return self._mix(total, each=self._value_shape)

    def expect(self, function: Callable[[Array], Array]) -> Array:
        """`function` sees a few rows at a time, so it must treat all values alike."""
        return self._mix(lambda at: at.expect(function).mean(axis=0))

    def rvs(self, size: int | tuple[int, ...] | None = None, random_state: Any = None) -> Array:
        """Each value comes from a draw of its own, so rows are independent."""
        rng = np.random.default_rng(random_state)
        # The centre settles the shape, and leaves NaN in the incomplete rows.
        result = np.array(self.centre.rvs(size, rng))
        for piece in self._pieces(np.flatnonzero(self.defined)):
            table = result.reshape(-1, self.positions.size, *self._value_shape)
            draws = rng.integers(self.drawn.count, size=(len(table), len(piece)))
            components = self._components(self.positions.ravel()[piece])
            table[:, piece] = components[draws, np.arange(len(piece))].rvs(random_state=rng)
        return result[()]


class MarginalPredictive(Predictive):
    """Of one column of a multivariate response."""

    def __init__(self, joint: "JointPredictive", column: str) -> None:
        super().__init__(joint.centre.marginal(column), joint.drawn, joint.positions)
        self.joint, self.column = joint, column

    def __getitem__(self, rows: Any) -> Predictive:
        return MarginalPredictive(self.joint[rows], self.column)

    def _components(self, positions: Array) -> Distribution:
        return self.joint._components(positions).marginal(self.column)


class JointPredictive(Predictive):
    """Values, means and random draws have the response's columns as their last axis."""

    # The classes of multivariate families and their distributions belong to a plugin.
    family: Any
    centre: Any
    __getitem__: Callable[..., Any]
    _components: Callable[..., Any]

    def logpdf(self, y: Any) -> Array:
        return super().logpdf(self.family.as_columns(y))

    logpmf = logpdf

    def covariance(self) -> Array:
        """With the columns along the last two axes."""

        def total(at: Any) -> Array:
            means = at.mean()
            off = means - means.mean(axis=0)
            return at.covariance().mean(axis=0) + np.einsum("drj,drk->rjk", off, off) / len(off)

        return self._mix(total, each=2 * self._value_shape)

    def correlation(self) -> Array:
        std = self.std()
        return self.covariance() / (std[..., :, None] * std[..., None, :])

    def marginal(self, column: str) -> Distribution:
        """The distribution of one column of the response."""
        return MarginalPredictive(self, column)

    def zscore(self, y: Any, position: ArrayLike = 0.5) -> Array:
        """Of each column given those before it, which reweight the draws."""

        def scores(at: Any, y: Array, position: Array) -> Array:
            log_weights, columns = np.zeros(at.shape), []
            steps = zip(at.family.conditionals(y, *at.theta), position.T, strict=False)
            for (given, value), place in steps:
                z = given.zscore(value, place)
                tails = (log_mean(log_weights + special.log_ndtr(side * z)) for side in (1, -1))
                columns.append(normal_quantile(*tails))
                log_weights += given.logpdf(value)
                log_weights -= log_mean(log_weights)
            return np.column_stack(columns)

        y = self.family.as_columns(y)
        free = self.centre.zscore(y).shape[-1:]
        return self._mix(scores, y, np.broadcast_to(position, y.shape), each=free)

    def _refuse(self, value: Any) -> Array:
        """The centre explains that several columns have no order."""
        return self.centre.cdf(value)

    cdf = sf = logcdf = logsf = ppf = hazard = crps = expect = _refuse  # type: ignore[assignment]
