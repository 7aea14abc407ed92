"""The predictive distribution: in each row, a mixture over what the fit does not know."""

from collections.abc import Callable, Iterator
from typing import Any, Protocol, Self

import numpy as np
from numpy.typing import ArrayLike
from scipy import special

from ogive.arrays import Array
from ogive.families import Distribution
from ogive.families.distribution import normal_quantile
from ogive.parallel import serial_blas, spread
from ogive.results import finite_mixture, moments
from ogive.results.finite_mixture import Mixture
from ogive.results.request import ENTRIES_AT_ONCE, pieces

MOST_PIECES_IN_JOB = 10
EVERY = slice(None)


class ComponentSource(Protocol):
    """Supplies the components. Rows that have the same rule share their number and weights."""

    description: str
    rule_of: Array
    """The number of each row's rule."""
    weights: list[Array]
    """Those of each rule's components."""
    overhead: int
    """The entries that a row needs beside its components, while they are built."""

    def components(self, rule: int, positions: Array, chosen: slice) -> Distribution:
        """With shape (chosen component, row), for complete rows that have this rule."""


def predictive(centre: Distribution, source: ComponentSource) -> "Predictive":
    # The classes of these distributions belong to a plugin.
    kind = MixturePredictive if hasattr(centre, "memberships") else Predictive
    kind = JointPredictive if centre.family.multivariate else kind
    return kind(centre, source, np.arange(len(centre)))


class Predictive(Distribution):
    """Each method builds the components anew, a few rows at a time.

    `centre` is the plug-in distribution, and `theta` holds its parameters.
    """

    def __init__(self, centre: Distribution, source: ComponentSource, positions: Array) -> None:
        super().__init__(centre.family, centre.theta)
        self.centre, self.source, self.positions = centre, source, positions

    def __repr__(self) -> str:
        return f"<{self.family.name} {self.source.description.format(shape=self.shape)}>"

    def __getitem__(self, rows: Any) -> Self:
        return type(self)(self.centre[rows], self.source, np.asarray(self.positions[rows]))

    def _components(self, rule: int, positions: Array, chosen: slice = EVERY) -> Distribution:
        with np.errstate(all="ignore"):
            return self.source.components(rule, positions, chosen)

    def _by_rule(self, positions: Array, defined: ArrayLike) -> Iterator[tuple[int, Array]]:
        """The defined entries that have each rule, with those of one row together."""
        entries = np.flatnonzero(defined)
        entries = entries[np.argsort(positions[entries], kind="stable")]
        rules = self.source.rule_of[positions[entries]]
        for rule in np.flatnonzero(np.bincount(rules)):
            yield int(rule), entries[rules == rule]

    def _pieces(self, rule: int, entries: Array, repeats: int = 1) -> list[Array]:
        size = len(self.source.weights[rule]) * len(self.theta) + self.source.overhead
        return pieces(entries, max(size // repeats, 1))

    def _mix(
        self, function: Callable[..., Array], *values: Any, each: tuple[int, ...] = ()
    ) -> Array:
        """`function(mixture, *values)`, which gives an array of shape `each` for every row."""
        last_axis = int(self.family.multivariate)
        arrays = [self.family.numbers(value) for value in values]
        leading = [self._argument(a[..., 0] if last_axis else a).shape for a in arrays]
        shape = np.broadcast_shapes(self.shape, *leading)
        cells = np.broadcast_to(np.arange(self.positions.size).reshape(self.shape), shape).ravel()
        positions, theta = self.positions.ravel()[cells], [own.ravel() for own in self.theta]
        own = [a.shape[a.ndim - last_axis :] for a in arrays]
        flat = [
            np.broadcast_to(a, shape + last).reshape(-1, *last)
            for a, last in zip(arrays, own, strict=True)
        ]

        def evaluate(job: tuple[int, Array]) -> Array:
            rule, entries = job
            rows, places = np.unique(positions[entries], return_inverse=True)
            components, parts = self._components(rule, rows), []
            for piece in self._pieces(rule, np.arange(len(entries))):
                whole = len(rows) == len(piece) == len(entries)
                at = components if whole else components[:, places[piece]]
                centre = self.family.distribution([own[cells[entries[piece]]] for own in theta])
                mixture = Mixture(at, self.source.weights[rule], centre)
                parts.append(function(mixture, *(a[entries[piece]] for a in flat)))
            return np.concatenate(parts)

        # A row's values go to the same job, which then builds its components only once.
        repeats = np.clip(len(positions) // max(self.positions.size, 1), 1, MOST_PIECES_IN_JOB)
        jobs = [
            (rule, piece)
            for rule, entries in self._by_rule(positions, np.broadcast_to(self.defined, shape))
            for piece in self._pieces(rule, entries, repeats)
        ]
        result = np.full((len(positions), *each), np.nan)
        with serial_blas:
            for (_, entries), mixed in zip(jobs, spread(evaluate, jobs), strict=True):
                result[entries] = mixed
        return result.reshape(shape + each)[()]

    @property
    def _value_shape(self) -> tuple[int, ...]:
        return (len(self.family.columns),) if self.family.multivariate else ()

    def support(self) -> tuple[Array, Array]:
        def widest(mixture: Mixture) -> Array:
            lower, upper = (np.broadcast_to(end, mixture.at.shape) for end in mixture.at.support())
            return np.column_stack([lower.min(axis=0), upper.max(axis=0)])

        ends = self._mix(widest, each=(2,))
        return ends[..., 0], ends[..., 1]

    def logpdf(self, y: ArrayLike) -> Array:
        return self._mix(lambda own, y: own.log_average(own.at.logpdf(y)), y)

    logpmf = logpdf

    def cdf(self, y: ArrayLike) -> Array:
        return self._mix(Mixture.cdf, y)

    def sf(self, y: ArrayLike) -> Array:
        return self._mix(Mixture.sf, y)

    def logcdf(self, y: ArrayLike) -> Array:
        return self._mix(lambda own, y: own.log_probability(own.at.logcdf(y)), y)

    def logsf(self, y: ArrayLike) -> Array:
        return self._mix(lambda own, y: own.log_probability(own.at.logsf(y)), y)

    def log_mass(self, y: ArrayLike) -> Array:
        if not self.family.support.discrete and not self.family.support.has_masses:
            return super().log_mass(y)
        return self._mix(lambda own, y: own.log_probability(own.at.log_mass(y)), y)

    def ppf(self, q: ArrayLike) -> Array:
        return self._mix(finite_mixture.ppf, np.asarray(q, dtype=float), self.centre.ppf(q))

    def crps(self, y: ArrayLike) -> Array:
        return self._mix(finite_mixture.crps, y)

    def mean(self) -> Array:
        return self._mix(moments.mean, each=self._value_shape)

    def var(self) -> Array:
        return self._mix(moments.variance, each=self._value_shape)

    def expect(self, function: Callable[[Array], Array]) -> Array:
        """Takes a few components at a time, so that `function` gets a value for every row."""
        positions, count = self.positions.ravel(), len(self.theta)
        groups = list(self._by_rule(positions, self.defined))
        most = max((len(self.source.weights[rule]) for rule, _ in groups), default=0)
        step = min(max(ENTRIES_AT_ONCE // max(count * len(positions), 1), 1), max(most, 1))
        total = np.where(self.defined, 0.0, np.nan)
        for chosen in (slice(first, first + step) for first in range(0, most, step)):
            theta = np.full((count, step, len(positions)), np.nan)
            weights = np.zeros(theta.shape[1:])
            for rule, entries in groups:
                own = self.source.weights[rule][chosen]
                for piece in self._pieces(rule, entries) if len(own) else []:
                    weights[: len(own), piece] = own[:, None]
                    at = self._components(rule, positions[piece], chosen)
                    theta[:, : len(own), piece] = at.theta
            values = self.family.distribution(list(theta.reshape(count, step, *self.shape)))
            weights = weights.reshape(step, *self.shape)
            total += np.sum(weights * np.where(weights > 0, values.expect(function), 0), axis=0)
        return total[()]

    def rvs(self, size: int | tuple[int, ...] | None = None, random_state: Any = None) -> Array:
        """Each value comes from a component of its own, so rows are independent."""
        rng, positions = np.random.default_rng(random_state), self.positions.ravel()
        # The centre settles the shape, and leaves NaN in the incomplete rows.
        result = np.array(self.centre.rvs(size, rng))
        for rule, entries in self._by_rule(positions, self.defined):
            table = result.reshape(-1, len(positions), *self._value_shape)
            weights = self.source.weights[rule]
            for piece in self._pieces(rule, entries):
                picks = rng.choice(len(weights), (len(table), len(piece)), p=weights)
                components = self._components(rule, positions[piece])
                table[:, piece] = components[picks, np.arange(len(piece))].rvs(random_state=rng)
        return result[()]


class MixturePredictive(Predictive):
    """Of a family that is itself a mixture."""

    family: Any

    def shares(self) -> Array:
        """The probability of each of the family's components, along the last axis."""
        each = (len(self.family.components),)
        return self._mix(lambda own: own.average(own.at.shares()), each=each)

    def memberships(self, y: ArrayLike) -> Array:
        """Likewise, given the response."""

        def given(own: Mixture, y: Array) -> Array:
            logs = own.at.logpdf(y)
            ratios = np.exp(logs - own.log_average(logs))[..., None]
            return own.average(np.where(ratios == 0, 0, ratios * own.at.memberships(y)))

        return self._mix(given, y, each=(len(self.family.components),))


class MarginalPredictive(Predictive):
    """Of one column of a multivariate response."""

    def __init__(self, joint: "JointPredictive", column: str) -> None:
        super().__init__(joint.centre.marginal(column), joint.source, joint.positions)
        self.joint, self.column = joint, column

    def __getitem__(self, rows: Any) -> Self:
        return type(self)(self.joint[rows], self.column)

    def _components(self, rule: int, positions: Array, chosen: slice = EVERY) -> Distribution:
        return self.joint._components(rule, positions, chosen).marginal(self.column)


class JointPredictive(Predictive):
    """Values, means and random draws have the response's columns as their last axis."""

    # The classes of multivariate families and their distributions belong to a plugin.
    family: Any
    centre: Any
    _components: Callable[..., Any]

    def logpdf(self, y: Any) -> Array:
        return super().logpdf(self.family.as_columns(y))

    logpmf = logpdf

    def covariance(self) -> Array:
        """With the columns along the last two axes."""

        def total(own: Mixture) -> Array:
            means = own.at.mean()
            off = means - own.average(means)
            return own.average(own.at.covariance() + off[..., :, None] * off[..., None, :])

        return self._mix(total, each=2 * self._value_shape)

    def correlation(self) -> Array:
        std = self.std()
        return self.covariance() / (std[..., :, None] * std[..., None, :])

    def marginal(self, column: str) -> Distribution:
        """The distribution of one column of the response."""
        return MarginalPredictive(self, column)

    def zscore(self, y: Any, position: ArrayLike = 0.5) -> Array:
        """Of each column given those before it, which reweight the components."""

        def scores(own: Mixture, y: Array, position: Array) -> Array:
            at, log_mean = own.at, own.log_average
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
