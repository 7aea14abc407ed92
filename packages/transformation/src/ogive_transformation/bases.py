"""The bases a(y) of a transformation h(y) = a(y)'θ. It rises with y if θ does."""

import dataclasses
import functools
from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np

from ogive.arrays import Array
from ogive.families import COUNTS, Support
from ogive_transformation import bernstein
from ogive_transformation.latent import ABOVE, ANYWHERE, BELOW, BETWEEN, EXACT
from ogive_transformation.scales import SCALES, LogBelow, Scale

CHORD_SHARE = 0.1
"""Beyond the data, this share of the slope is the mean slope over the data. A tail then rises
even where the polynomial ends flat, and no probability is left at infinity."""


class Window(NamedTuple):
    """Observations as `Latent` takes them: z is θ'values, and the gap is θ'gaps."""

    kind: Array
    log_jacobian: Array
    values: Array
    gaps: Array


@dataclass(frozen=True, eq=False, kw_only=True)
class Basis(ABC):
    start: Array
    """Coefficients that roughly fit the marginal distribution."""

    @staticmethod
    def read(state: Mapping[str, Any]) -> "Basis":
        return Thresholds(**state) if "categories" in state else Polynomial(**state)

    @property
    def state(self) -> dict[str, Any]:
        return dataclasses.asdict(self)

    @property
    def width(self) -> int:
        return len(self.start)

    @property
    @abstractmethod
    def support(self) -> Support:
        """The values that the response may take."""

    @abstractmethod
    def evaluate(self, y: Array) -> tuple[Array, Array, Array]:
        """a(y) and its slope, as (function, row), and the log of the slope's unit."""

    @abstractmethod
    def reported(self, response: str) -> tuple[list[str], Array]:
        """The names of the reported coefficients, and the matrix that makes them from θ."""

    def within_reach(self, lower: Array, upper: Array) -> tuple[Array, Array]:
        """The observations as a fit takes them."""
        return lower, upper

    def window(self, lower: Array, upper: Array) -> Window:
        """For lower < Y <= upper, in which equal ends are an exact value."""
        support, exact = self.support, lower == upper
        if support.discrete:
            lower, upper, exact = np.floor(lower) - exact, np.floor(upper), np.zeros_like(exact)
        has_lower = lower >= support.lower if support.discrete else lower > support.lower
        has_upper = upper < support.upper
        kind = np.array([ANYWHERE, ABOVE, BELOW, BETWEEN, EXACT], np.int8)[
            np.where(exact, 4, has_lower + 2 * has_upper)
        ]
        anywhere = np.clip(1.0, support.lower, support.upper - 1)
        ends = np.where(has_lower, lower, np.where(has_upper, upper, anywhere))
        values, gaps, log_jacobian = self.evaluate(ends)
        if not exact.all():
            gaps *= exact
            log_jacobian *= exact
            if (between := kind == BETWEEN).any():
                gaps[:, between] = self.evaluate(upper[between])[0] - values[:, between]
        return Window(kind, log_jacobian, values, gaps)


@dataclass(frozen=True, eq=False, kw_only=True)
class Polynomial(Basis):
    """Bernstein polynomials between two `ends`, on one of the `SCALES` of the response."""

    ends: tuple[float, float]
    extremes: tuple[float, float]
    """The least and the greatest response in training, within the `reach`."""
    scale_name: str
    scale_constants: Sequence[float]
    counts: bool
    straight: bool = False
    """Whether the last rise of θ multiplies y itself. So h can be a line on either scale."""
    reach: tuple[float, float] = (-np.inf, np.inf)
    """A fit takes a response beyond these as censored there. Its square would otherwise swamp
    those of all other rows, to rounding."""

    def within_reach(self, lower: Array, upper: Array) -> tuple[Array, Array]:
        least, greatest = self.reach
        below, above = upper < least, lower > greatest
        if not (below.any() or above.any()):
            return lower, upper
        return (
            np.select([below, above], [-np.inf, greatest], lower),
            np.select([below, above], [least, np.inf], upper),
        )

    @functools.cached_property
    def scale(self) -> Scale:
        return SCALES[self.scale_name](*self.scale_constants)

    @property
    def support(self) -> Support:
        return COUNTS if self.counts else self.scale.support

    @functools.cached_property
    def span(self) -> tuple[float, float]:
        """The lower end and the distance to the upper, on the scale of the polynomial."""
        lower, upper = self.scale.of_ends(np.array(self.ends, float))
        return lower, upper - lower

    @property
    def growth(self) -> float:
        """The rate at which y grows with the position in a tail where it does so exponentially."""
        return self.span[1] * any(self.scale.log_tails)

    def position(self, y: Array) -> tuple[Array, Array]:
        """From zero at the lower end to one at the upper, and the log of its derivative."""
        (origin, length), (u, log_slope) = self.span, self.scale.forward(y)
        return (u - origin) / length, log_slope - np.log(length)

    def response_at(self, position: Array) -> Array:
        origin, length = self.span
        return self.scale.back(origin + length * position)

    @functools.cached_property
    def extension(self) -> bernstein.Extension:
        least, greatest = self.position(np.array(self.extremes, float))[0]
        first, last = limits = np.array([min(least, 0), max(greatest, 1)])
        (origin, length), growth = self.span, self.growth * self.straight
        # On the scale log(y) any point will do for the knee that lies below the data.
        knee = (self.scale.log_from - origin) / length
        knee, tails = (first if np.isinf(knee) else knee), self.scale.log_tails
        near = bernstein.Extension(first, last, np.zeros((2, self.width)), growth, knee, *tails)
        if growth:
            at_zero, bottom, top = (bernstein.response(t, near)[0] for t in (0.0, first, last))
            rise = top - (bottom if tails[0] else at_zero)
            near = near._replace(origin=at_zero, unit=1 / rise)
        values, slopes = bernstein.basis_functions(limits, near)
        # A logarithmic lower tail stretches without end, so its rise counts per unit of log(y).
        below = 1 / length if isinstance(self.scale, LogBelow) else last - first
        chords = (values[:, 1] - values[:, 0]) / np.array([[below], [last - first]])
        outer = slopes.T + CHORD_SHARE * (chords - slopes.T)
        return near._replace(outer=np.ascontiguousarray(outer))

    def evaluate(self, y: Array) -> tuple[Array, Array, Array]:
        position, log_slope = self.position(y)
        return *bernstein.basis_functions(position, self.extension), log_slope

    def heights(self, positions: Array, theta: Array) -> tuple[Array, Array]:
        """h and its slope, with a row of positions for each column of `theta`."""
        return bernstein.heights(positions, *self.by_row(theta))

    def positions(self, heights: Array, theta: Array) -> Array:
        """The inverse of `heights`."""
        return bernstein.invert(heights, *self.by_row(theta))

    def by_row(self, theta: Array) -> tuple[Array, Array, bernstein.Extension]:
        return np.ascontiguousarray(theta.T), theta.T @ self.extension.outer.T, self.extension

    def reported(self, response: str) -> tuple[list[str], Array]:
        if self.width > 2 or isinstance(self.scale, LogBelow):
            return [f"theta_{k}" for k in range(self.width)], np.eye(self.width)
        origin, length = self.span
        line = np.array([[length + origin, -origin], [-1, 1]]) / length
        return ["Intercept", self.scale.name(response)], line


@dataclass(frozen=True, eq=False, kw_only=True)
class Thresholds(Basis):
    """A step for each of the ordered categories but the last."""

    categories: tuple[str, ...]
    values: Array
    """The whole number that stands for each."""
    declared: dict[str, float] = field(default_factory=dict)
    """Those numbers for all the categories, with any that have no rows."""

    @property
    def support(self) -> Support:
        return Support(float(self.values[0]), float(self.values[-1]), discrete=True)

    def step(self, y: Array) -> Array:
        return np.searchsorted(self.values[1:-1], y, side="right")

    def evaluate(self, y: Array) -> tuple[Array, Array, Array]:
        values = (np.arange(self.width)[:, None] == self.step(y)).astype(float)
        return values, np.zeros_like(values), np.zeros(len(y))

    def reported(self, response: str) -> tuple[list[str], Array]:
        pairs = zip(self.categories, self.categories[1:], strict=False)
        return [f"{lower}|{upper}" for lower, upper in pairs], np.eye(self.width)
