"""Families that hand their base other parameter values: fixed ones, or those of a precise row."""

from abc import abstractmethod
from collections.abc import Mapping, Sequence
from numbers import Real

import numpy as np
from numpy.typing import ArrayLike

from ogive.arrays import Array
from ogive.data import refuse
from ogive.errors import OgiveError, check_choice
from ogive.families.differences import shifted
from ogive.families.distribution import Distribution
from ogive.families.family import Family
from ogive.families.links import LINKS
from ogive.families.modified import Modified
from ogive.families.parts import Data, Derivatives
from ogive.formulas import label_of, quoted

STEP = 1e-5


class Reparametrised(Modified):
    @abstractmethod
    def inner(self, theta: Sequence[Array]) -> list[Array]:
        """The parameters and known values of the base."""

    def distribution(self, theta: Sequence[ArrayLike]) -> Distribution:
        values = np.broadcast_arrays(*(np.asarray(value, dtype=float) for value in theta))
        return self.base.distribution(self.inner(values))

    def bounds(self, *theta: Array) -> tuple[Array | float, Array | float]:
        return self.base.bounds(*self.inner(theta))

    def end_masses(self, *theta: Array) -> list[Array]:
        return self.base.end_masses(*self.inner(theta))

    def logpdf(self, y: Array, *theta: Array) -> Array:
        return self.base.logpdf(y, *self.inner(theta))

    def cdf(self, y: Array, *theta: Array) -> Array:
        return self.base.cdf(y, *self.inner(theta))

    def sf(self, y: Array, *theta: Array) -> Array:
        return self.base.sf(y, *self.inner(theta))

    def logcdf(self, y: Array, *theta: Array) -> Array:
        return self.base.logcdf(y, *self.inner(theta))

    def logsf(self, y: Array, *theta: Array) -> Array:
        return self.base.logsf(y, *self.inner(theta))

    def ppf(self, q: Array, *theta: Array) -> Array:
        return self.base.ppf(q, *self.inner(theta))

    @property
    def slow_quantiles(self) -> bool:
        return self.base.slow_quantiles

    def rvs(self, rng: np.random.Generator, *theta: Array) -> Array:
        return self.base.rvs(rng, *self.inner(theta))

    def mean(self, *theta: Array) -> Array:
        return self.base.mean(*self.inner(theta))

    def variance(self, *theta: Array) -> Array:
        return self.base.variance(*self.inner(theta))

    def excess(self, y: Array, *theta: Array) -> Array | None:
        return self.base.excess(y, *self.inner(theta))

    def crps(self, y: Array, level: Array, *theta: Array) -> Array:
        return self.base.crps(y, level, *self.inner(theta))


class Fixed(Reparametrised, modifier=True):
    """The base without some of its parameters, which are held at given values."""

    def __init__(self, *, base: Family, values: Mapping[str, float]) -> None:
        super().__init__(base=base)
        if base.running:
            raise OgiveError(
                f"A parameter of the {self.name} family is a function, so fixed() does not apply. "
                "Write a known effect as an offset()."
            )
        # A family that learns its parameters from the data is checked once it has.
        self.values = self.checked(values) if base.parameters else {}
        self.parameters = {p: link for p, link in base.parameters.items() if p not in self.values}
        self.links = {parameter: base.links[parameter] for parameter in self.parameters}
        self.free = [k for k, p in enumerate(base.parameters) if p in self.parameters]
        groups = {g: [p for p in group if p in self.parameters] for g, group in base.groups.items()}
        self.groups = {name: group for name, group in groups.items() if group}
        if base.parameters and not self.parameters:
            raise OgiveError(f"fixed() leaves the {self.name} family no parameter to fit.")

    def checked(self, values: Mapping[str, float]) -> dict[str, float]:
        base, checked = self.base, {}
        for name, value in values.items():
            check_choice(f"{self.name} parameter", name, [*base.parameters, *base.groups])
            for parameter in base.groups.get(name, [name]):
                links = base.links[parameter], LINKS[base.parameters[parameter]]
                number = np.array(value if isinstance(value, Real) else np.nan, dtype=float)
                with np.errstate(all="ignore"):
                    if not all(np.isfinite(link.predictor(number)) for link in links):
                        raise OgiveError(
                            f"{name} cannot be fixed at {value!r:.60}. It needs one number inside "
                            f"the range of its {links[1].name} link."
                        )
                checked[parameter] = float(number)
        return checked

    def describe(self) -> str:
        return f"fixed({', '.join(f'{p}={v:g}' for p, v in self.options['values'].items())})"

    def inner(self, theta: Sequence[Array]) -> list[Array]:
        return self.filled(theta, self.values)

    def filled(self, free: Sequence[Array], constants: Mapping[str, Array | float]) -> list[Array]:
        rest, shape = iter(free), np.shape(free[0])
        return [
            *(
                np.full(shape, constants[p]) if p in constants else next(rest)
                for p in self.base.parameters
            ),
            *rest,
        ]

    def starts(self, y: Array, weights: Array, *known: Array) -> list[Sequence[float]]:
        return [[values[k] for k in self.free] for values in self.base.starts(y, weights, *known)]

    def expand(self, data: Data, predictors: Sequence[Array]) -> Derivatives:
        constants = {p: self.base.links[p].predictor(np.array(v)) for p, v in self.values.items()}
        whole = self.base.expand(data, self.filled(predictors, constants))
        place = {k: position for position, k in enumerate(self.free)}
        weights = {
            (place[j], place[k]): weight
            for (j, k), weight in whole.weights.items()
            if j in place and k in place
        }
        return Derivatives([whole.score[k] for k in self.free], weights, whole.observed)


class Precise(Reparametrised, modifier=True):
    """The base with each row's variance divided by a column. Its parameters hold at 1."""

    def __init__(self, *, base: Family, column: str) -> None:
        super().__init__(base=base)
        self.variables = (quoted(column),)
        # A family that takes no precision refuses here, before any data is read.
        with np.errstate(all="ignore"):
            base.with_precision(*np.ones((1 + len(base.parameters), 1)))

    def describe(self) -> str:
        return "with precision weights"

    def inner(self, theta: Sequence[Array]) -> list[Array]:
        count, precision = len(self.parameters), theta[-1]
        self.check_precision(precision)
        return [*self.base.with_precision(precision, *theta[:count]), *theta[count:-1]]

    def check(self, response: tuple[str, ...], y: Array, *known: Array) -> None:
        self.check_precision(known[-1])
        super().check(response, y, *known)

    def check_precision(self, precision: Array) -> None:
        rule = f"The precision {label_of(self.variables[0])} must be positive"
        refuse(np.asarray(precision <= 0), rule, precision)

    def starts(self, y: Array, weights: Array, *known: Array) -> list[Sequence[float]]:
        """The base's starts describe a row of the average precision."""
        scale = np.array([1 / np.average(known[-1], weights=weights)])

        def of_unit_precision(average: Array) -> list[float]:
            at_one = np.ravel(self.base.with_precision(scale, *average[:, None]))
            theta = [np.full(len(y), value) for value in at_one]
            return list(at_one if np.isfinite(self.logpdf(y, *theta, *known)).all() else average)

        starts = self.base.starts(y, weights * known[-1], *known[:-1])
        return [of_unit_precision(np.array(values, float)) for values in starts]

    def moved(self, predictors: Sequence[Array], precision: Array) -> list[Array]:
        """The predictors that the base sees."""
        theta = self.theta(predictors)
        pairs = zip(theta, self.base.with_precision(precision, *theta), strict=True)
        return [
            eta if new is old else link.predictor(new)
            for (old, new), eta, link in zip(pairs, predictors, self.links.values(), strict=True)
        ]

    def expand(self, data: Data, predictors: Sequence[Array]) -> Derivatives:
        inner = self.base.expand(data[:-1], self.moved(predictors, data[-1]))
        slopes: dict[tuple[int, int], Array] = {}
        for k, (eta, unit_free) in enumerate(zip(predictors, self.unit_free, strict=True)):
            step = STEP * (1.0 if unit_free else float(np.abs(eta).mean()) or 1.0)
            up, down = (self.moved(shifted(predictors, {k: s}), data[-1]) for s in (step, -step))
            for j, change in enumerate(np.subtract(up, down)):
                if j == k or change.any():
                    slopes[j, k] = change / (2 * step)
        score = [np.zeros_like(eta) for eta in predictors]
        weights: dict[tuple[int, int], Array] = {}
        for (i, a), left in slopes.items():
            score[a] += left * inner.score[i]
            for (j, b), right in slopes.items():
                if a <= b and (pair := (min(i, j), max(i, j))) in inner.weights:
                    weights[a, b] = weights.get((a, b), 0) + left * right * inner.weights[pair]
        return Derivatives(score, weights)
