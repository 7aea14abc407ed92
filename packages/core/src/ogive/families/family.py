"""The family contract."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Collection, Mapping, Sequence
from types import ModuleType
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike

from ogive.arrays import Array
from ogive.data import Rows
from ogive.errors import OgiveError, check_choice
from ogive.families.differences import differentiate
from ogive.families.distribution import Distribution
from ogive.families.intervals import IntervalLikelihood, Intervals
from ogive.families.links import LINKS, find_link
from ogive.families.numerics import continuous, discrete
from ogive.families.numerics.continuous_rules import across
from ogive.families.parts import Data, Derivatives, Part, PredictorBuilder
from ogive.families.start import search_start
from ogive.families.structure import Structure
from ogive.families.support import REAL, Support
from ogive.formulas import Formula

SMALLEST_PROBABILITY = 1e-290
SMALLEST_COMPLEMENT = 1e-5
MODIFIERS: dict[str, Callable[..., "Family"]] = {}
"""The subclasses that a family's own methods make, by the names that saved models hold."""


class Family(Structure, ABC):
    """A distribution whose parameters depend on covariates.

    `parameters`, a dict from each name to its default link, and `logpdf` are enough. Every other
    method has a numerical default, and is worth overriding only for speed. They take
    one-dimensional arrays of equal length: a value inside the support, or a probability in (0, 1);
    then the parameters in order; then any `known` values.
    """

    support: Support = REAL
    typical: Mapping[str, float] = {}
    """Values from which `ogive.testing.Example` simulates, for any parameters that need them."""
    multivariate = False
    """Whether the response is an array of shape (rows, columns)."""
    columns: Sequence[str] = ()
    """The names of those columns, once they are learnt."""
    rough_density = False
    """Whether the density has kinks or steps, so that integrals should go through the quantiles."""
    learning_rate = 1.0
    """Engines see the log-likelihood times this, where it is a loss that overstates what the data
    says. Results report it whole."""
    options: dict[str, Any]

    def __new__(cls, **options: Any) -> Self:
        if not isinstance(links := options.get("links") or {}, Mapping):
            raise OgiveError(f"links names each parameter, as in links={{'mu': {links!r}}}.")
        family = super().__new__(cls)
        family.name, family.options = cls.__name__, options
        return family

    def __init__(self, *, links: Mapping[str, str] | None = None) -> None:
        for parameter in links or {}:
            check_choice("parameter", parameter, self.parameters)
        chosen = {**self.parameters, **(links or {})}
        self.links = {parameter: find_link(link) for parameter, link in chosen.items()}

    def __repr__(self) -> str:
        links = ", ".join(f"{parameter}: {link.name}" for parameter, link in self.links.items())
        return f"{self.name} ({links})"

    # Modifiers

    def censored(
        self, lower: float | str | None = None, upper: float | str | None = None
    ) -> "Family":
        """Values at or beyond a bound, a number or a column, are known only to lie there.

        The model predicts the observed variable, which has a point mass at the bound.
        """
        return MODIFIERS["Censored"](base=self, lower=lower, upper=upper)

    def truncated(
        self, lower: float | str | None = None, upper: float | str | None = None
    ) -> "Family":
        """Values beyond a bound, a number or a column, never reach the data. The bounds can."""
        return MODIFIERS["Truncated"](base=self, lower=lower, upper=upper)

    def fixed(self, **values: float) -> "Family":
        """Hold some parameters at given values, as in `fixed(sigma=1.0)`."""
        return MODIFIERS["Fixed"](base=self, values=values)

    def precise(self, column: str) -> "Family":
        """The family that `fit` uses when it is given a column of precision weights."""
        return MODIFIERS["Precise"](base=self, column=column)

    # The distribution

    def distribution(self, theta: Sequence[ArrayLike]) -> Distribution:
        """One distribution per row, from the parameters and then the known values."""
        return Distribution(self, theta)

    def numbers(self, values: ArrayLike) -> Array:
        """What users pass to a distribution's methods, which may be the labels of categories."""
        return np.asarray(values, dtype=float)

    @abstractmethod
    def logpdf(self, y: Array, *theta: Array) -> Array:
        """The log density, or the log probability of a discrete value."""

    def log_densities(self, values: Array, *theta: Array) -> Array:
        """`logpdf` of values of shape (nodes, rows), for a family that can share a row's work."""
        return across(self.logpdf, values, theta)

    def bounds(self, *theta: Array) -> tuple[Array | float, Array | float]:
        """The ends of the support, for a family in which they differ by row."""
        return self.support.lower, self.support.upper

    def end_masses(self, *theta: Array) -> list[Array]:
        """The probability of each end of a continuous support: zero unless `support` has a mass."""
        zero, closed = (
            np.zeros(len(theta[0])),
            (self.support.mass_at_lower, self.support.mass_at_upper),
        )
        return [
            np.exp(self.logpdf(end + zero, *theta)) if has_mass else zero
            for end, has_mass in zip(self.bounds(*theta), closed, strict=True)
        ]

    def with_precision(self, precision: Array, *theta: Array) -> Sequence[Array]:
        """The parameters of a row with the same mean, and its variance divided by `precision`.

        `theta` holds the parameters alone, without `known` values.
        """
        raise OgiveError(
            f"The {self.name} family takes no precision weights, because it does not say which "
            "parameters divide its variance. Put the column in a formula, as a term or an offset."
        )

    def convolved(self, variance: Array, *theta: Array) -> Sequence[Array] | None:
        """The parameters after a normal error with this variance is added to the first, if the
        result is in the family. That spares the predictive distribution an integral."""
        return None

    def tempered(self, centre: Sequence[Array], *theta: Array) -> Sequence[Array]:
        """Parameters from the normal approximation about `centre`, mended where that is known to
        be wrong, as beyond a constraint. Their shape is (component, row); `centre` broadcasts."""
        return theta

    @property
    def numerics(self) -> ModuleType:
        return discrete if self.support.discrete else continuous

    def cdf(self, y: Array, *theta: Array) -> Array:
        return self.numerics.cdf(self, y, theta)

    def sf(self, y: Array, *theta: Array) -> Array:
        return np.exp(self.log_tail(1 - self.cdf(y, *theta), SMALLEST_COMPLEMENT, y, theta, 1))

    def logcdf(self, y: Array, *theta: Array) -> Array:
        return self.log_tail(self.cdf(y, *theta), SMALLEST_PROBABILITY, y, theta, -1)

    def logsf(self, y: Array, *theta: Array) -> Array:
        return self.log_tail(self.sf(y, *theta), SMALLEST_PROBABILITY, y, theta, 1)

    def log_tail(
        self, tail: Array, smallest: Array | float, y: Array, theta: Sequence[Array], direction: int
    ) -> Array:
        """log(tail), recomputed from the density wherever it is too small to trust."""
        result, lost = np.log(tail), tail < smallest
        if lost.any():
            rows = [parameter[lost] for parameter in theta]
            result[lost] = self.numerics.log_tail(self, y[lost], rows, direction)
        return result

    def ppf(self, q: Array, *theta: Array) -> Array:
        return self.numerics.ppf(self, q, theta)

    @property
    def slow_quantiles(self) -> bool:
        """Whether `ppf` costs many times what `logpdf` does, so that `crps` should avoid it."""
        return type(self).ppf is Family.ppf

    def rvs(self, rng: np.random.Generator, *theta: Array) -> Array:
        return self.ppf(rng.uniform(np.finfo(float).tiny, 1, len(theta[0])), *theta)

    def mean(self, *theta: Array) -> Array:
        return self.numerics.moment(self, theta, 0.0, 1)

    def variance(self, *theta: Array) -> Array:
        mean = self.mean(*theta)
        return np.where(np.isinf(mean), np.inf, self.numerics.moment(self, theta, mean, 2))

    def excess(self, y: Array, *theta: Array) -> Array | None:
        """The mean of max(Y - y, 0) for any `y`, if it has a closed form, for means in bounds."""
        return None

    def crps(self, y: Array, level: Array, *theta: Array) -> Array:
        """The continuous ranked probability score of any `y`, whose `cdf` is `level`."""
        return self.numerics.crps(self, y, level, theta)

    # Fitting

    def start(self, y: Array, weights: Array, *known: Array) -> Sequence[float]:
        """A constant for each parameter at which every row is possible."""
        return search_start(self, self.parameters.values(), y, weights, known)

    def starts(self, y: Array, weights: Array, *known: Array) -> list[Sequence[float]]:
        """Several, if the likelihood has several peaks. `fit` tries each, and keeps the best."""
        return [self.start(y, weights, *known)]

    def derivatives(self, y: Array, *theta: Array) -> Derivatives | None:
        """Scores and weights by the predictors of the default links. None asks for differences."""
        return None

    def response(self, left: str) -> tuple[str, ...]:
        """The variables in the formula's left side: the response, then the `known` values."""
        return (left,)

    def expecting(self, parameters: Collection[str]) -> "Family":
        """The family when these parameters have formulas, if it has some only on request."""
        return self

    def learn(self, left: str, rows: Rows) -> "Family":
        """The family for these training rows, if its parameters depend on the response.

        Pass what is learnt as options to a new instance, which saves it with the model.
        """
        return self

    def suited_to(self, formulas: dict[str, Formula], rows: Rows) -> "Family":
        """Like `learn`, once the rows are checked and each parameter has its formula."""
        return self

    def calibrated(self, frame: Any, engine: Any) -> tuple[Any, Any]:
        """For a loss that pilot fits must scale: the `Frame` that engines see, and any `Estimate`
        to start from. `engine` is the last of them."""
        return frame, None

    def recorded(self, y: Array, *known: Array) -> Array:
        """The values that the data stands for, as when any value beyond a bound means the bound."""
        return y

    def check(self, response: tuple[str, ...], y: Array, *known: Array) -> None:
        """Raise a `DataError` for data that is impossible in a way that `support` cannot say."""
        return

    def parts(self, rows: Rows, data: Data, predictor: PredictorBuilder) -> list[Part]:
        """The likelihood of some rows. `predictor(parameter, rows)` evaluates a formula's terms."""
        predictors = [predictor(parameter, rows) for parameter in self.parameters]
        return [Part(self, data, predictors, rows.weights)]

    def interval_parts(
        self,
        rows: Rows,
        intervals: Intervals,
        known: Data,
        predictor: PredictorBuilder,
    ) -> list[Part]:
        """Like `parts`, for a `Surv` or `Interval` response."""
        predictors = [predictor(parameter, rows) for parameter in self.parameters]
        return [Part(IntervalLikelihood(self), [*intervals, *known], predictors, rows.weights)]

    @property
    def unit_free(self) -> list[bool]:
        return [link.unit_free for link in self.links.values()]

    def theta(self, predictors: Sequence[Array]) -> list[Array]:
        pairs = zip(self.arguments, predictors, strict=True)
        return [self.links[parameter].parameter(eta) for parameter, eta in pairs]

    def relinked(self) -> dict[int, Any]:
        """The default link of each parameter that has another."""
        return {
            k: LINKS[default]
            for k, (parameter, default) in enumerate(self.parameters.items())
            if self.links[parameter].name != default
        }

    def loglik(self, data: Data, predictors: Sequence[Array]) -> Array:
        theta = self.theta(predictors)
        return self.where_valid(self.logpdf(data[0], *theta, *data[1:]), theta)

    def where_valid(self, value: Array, theta: Sequence[Array]) -> Array:
        """NaN where another link has carried a parameter out of its range."""
        for k, default in self.relinked().items():
            value = np.where(np.isfinite(default.predictor(theta[k])), value, np.nan)
        return value

    def expand(self, data: Data, predictors: Sequence[Array]) -> Derivatives:
        theta, links = self.theta(predictors), list(self.links.values())
        derivatives = self.derivatives(data[0], *theta, *data[1:])
        if derivatives is None:
            return differentiate(self, data, predictors, self.unit_free)
        chain = {
            k: links[k].slope(predictors[k]) / default.slope(default.predictor(theta[k]))
            for k, default in self.relinked().items()
        }
        if not chain:
            return derivatives
        return Derivatives(
            [score * chain.get(k, 1) for k, score in enumerate(derivatives.score)],
            {
                (j, k): weight * chain.get(j, 1) * chain.get(k, 1)
                for (j, k), weight in derivatives.weights.items()
            },
        )


class FromLogTails(Family):
    """A family that defines `logcdf` and `logsf`, from which its tails follow."""

    def cdf(self, y: Array, *theta: Array) -> Array:
        return np.exp(self.logcdf(y, *theta))

    def sf(self, y: Array, *theta: Array) -> Array:
        return np.exp(self.logsf(y, *theta))
