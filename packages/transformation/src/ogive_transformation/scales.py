"""The scales u(y) on which a transformation is a polynomial."""

from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from ogive.arrays import Array
from ogive.families import POSITIVE, REAL, Support


@dataclass(frozen=True)
class Scale:
    """The response itself. Subclasses bend it."""

    support: ClassVar[Support] = REAL
    log_above: ClassVar[float] = np.inf
    """The u above which y grows as exp(u)."""

    def forward(self, y: Array) -> tuple[Array, Array]:
        """u, and the log of its derivative."""
        return y, np.zeros_like(y)

    def back(self, u: Array) -> Array:
        return u

    def of_ends(self, ends: Array) -> Array:
        return self.forward(ends)[0]

    def name(self, response: str) -> str:
        return response


@dataclass(frozen=True)
class Log(Scale):
    support, log_above = POSITIVE, -np.inf

    added: float
    """One for counts, and otherwise zero."""

    def forward(self, y: Array) -> tuple[Array, Array]:
        u = np.log(y + self.added)
        return u, -u

    def back(self, u: Array) -> Array:
        return np.exp(u) - self.added

    def name(self, response: str) -> str:
        return f"{'log1p' if self.added else 'log'}({response})"


@dataclass(frozen=True)
class LogAbove(Scale):
    """Straight below a knee and logarithmic above, for a skewed response that can be zero."""

    log_above = 0.0

    knee: float
    unit: float

    def forward(self, y: Array) -> tuple[Array, Array]:
        distance = (y - self.knee) / self.unit
        bent = np.log1p(np.maximum(distance, 0))
        return bent + np.minimum(distance, 0), -bent - np.log(self.unit)

    def back(self, u: Array) -> Array:
        return self.knee + self.unit * (np.expm1(np.maximum(u, 0)) + np.minimum(u, 0))

    def name(self, response: str) -> str:
        return f"log({response} {'-+'[self.unit > self.knee]} {abs(self.unit - self.knee):.4g})"


@dataclass(frozen=True)
class LogBelow(Scale):
    """Straight above a knee and logarithmic below, so that no time is negative."""

    support = POSITIVE

    knee: float

    def forward(self, y: Array) -> tuple[Array, Array]:
        ratio = y / self.knee
        bent = np.log(np.minimum(ratio, 1))
        return bent + np.maximum(ratio - 1, 0), -bent - np.log(self.knee)

    def back(self, u: Array) -> Array:
        return self.knee * (np.exp(np.minimum(u, 0)) + np.maximum(u, 0))

    def of_ends(self, ends: Array) -> Array:
        """As if it were straight throughout, since a given support may begin at zero."""
        return ends / self.knee - 1


SCALES: dict[str, type[Scale]] = {
    "linear": Scale,
    "log": Log,
    "log_above": LogAbove,
    "log_below": LogBelow,
}
