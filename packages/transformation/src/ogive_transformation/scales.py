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
    log_from: ClassVar[float] = np.inf
    """The u at which the `log_tails` begin."""
    ends_in_log: ClassVar[bool] = True
    """Whether the upper one goes on beyond the data."""

    @property
    def log_tails(self) -> tuple[bool, bool]:
        """Whether y falls as -exp(-u) in the lower tail, and rises as exp(u) in the upper."""
        return False, self.log_from < np.inf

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
class Logarithmic(Scale):
    support, log_from = POSITIVE, -np.inf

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

    log_from = 0.0

    knee: float
    knee_width: float

    def forward(self, y: Array) -> tuple[Array, Array]:
        distance = (y - self.knee) / self.knee_width
        bent = np.log1p(np.maximum(distance, 0))
        return bent + np.minimum(distance, 0), -bent - np.log(self.knee_width)

    def back(self, u: Array) -> Array:
        return self.knee + self.knee_width * (np.expm1(np.maximum(u, 0)) + np.minimum(u, 0))

    def name(self, response: str) -> str:
        added = self.knee_width - self.knee
        return f"log({response} {'-+'[added > 0]} {abs(added):.4g})"


@dataclass(frozen=True)
class LogTails(Scale):
    """Logarithmic in the distance from a knee, out to `lower` and `upper`, and straight beyond
    them, so that no extrapolation is exponential. A side without a long tail ends at the knee."""

    log_from, ends_in_log = 0.0, False

    knee: float
    knee_width: float
    lower: float
    upper: float

    @property
    def log_tails(self) -> tuple[bool, bool]:
        return bool(self.lower < self.knee), bool(self.upper > self.knee)

    def forward(self, y: Array) -> tuple[Array, Array]:
        near = np.clip(y, self.lower, self.upper)
        stretch = self.knee_width + np.abs(near - self.knee)
        bent = np.sign(near - self.knee) * np.log(stretch / self.knee_width)
        return bent + (y - near) / stretch, -np.log(stretch)

    def back(self, u: Array) -> Array:
        near = np.clip(u, *self.of_ends(np.array([self.lower, self.upper])))
        grown = np.expm1(np.abs(near))
        return self.knee + self.knee_width * (np.sign(near) * grown + (u - near) * (1 + grown))

    def name(self, response: str) -> str:
        return f"log |{response} {'-+'[self.knee < 0]} {abs(self.knee):.4g}|"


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
    "log": Logarithmic,
    "log_above": LogAbove,
    "log_below": LogBelow,
    "log_tails": LogTails,
}
