"""The time axis in panels, each with a Gauss-Legendre rule."""

import functools
from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np
from scipy import special

from ogive.arrays import Array

ORDER = 4
GAUSS = special.roots_sh_legendre(ORDER)
_RADAU_NODES = np.append(special.roots_sh_jacobi(ORDER - 1, 2, 1)[0], 1)
RADAU = _RADAU_NODES, np.linalg.solve(np.vander(_RADAU_NODES).T, 1 / np.arange(ORDER, 0, -1))
"""The positions and weights of rules on (0, 1). Radau's has a node at the end."""
PANELS_PER_SCALE = 8
"""This many panels follow time itself, and at least as many follow its logarithm."""
GRADING = 4
"""In the first panel, time is this power of the position, which tames a hazard's pole at zero."""
FIRST_SHARE = 1 / 8
NARROWEST = 1e-3


@dataclass(frozen=True, eq=False)
class TimeGrid:
    """Panel p covers (edges[p], edges[p + 1]], and one more covers all time after the last edge.

    The first edge is the origin. Within a panel a position runs from 0 to 1, evenly in the
    logarithm of the time since then, so that its powers are smooth in it. In the endless panel the
    position is the time since the last edge. The hazard stays level there, and before `start`.
    """

    edges: Array
    start: float = 0.0

    @classmethod
    def learn(
        cls,
        origin: float,
        stop: Array,
        knee: float,
        fineness: float = 1.0,
        breaks: Iterable[float] = (),
    ) -> "TimeGrid":
        """Panels that resolve splines on equal and on logarithmic intervals of the `stop` times.

        The logarithm is that of `knee` plus the time since the first.
        `fineness` multiplies their number. The hazard may jump at `breaks`.
        """
        first, last = stop.min() - origin, stop.max() - origin
        knee = knee if last > first else last
        width = last - first or last
        reach = np.arcsinh(width / knee)
        logs = np.linspace(np.arcsinh(-first / knee), np.arcsinh((last - first) / knee), 1001)
        in_panels = max(PANELS_PER_SCALE / reach, 1) * logs
        in_panels += PANELS_PER_SCALE * knee * np.sinh(logs).clip(0) / width
        count = max(round(fineness * np.ptp(in_panels)), 2)
        cuts = np.linspace(in_panels[0], in_panels[-1], count + 1)[1:-1]
        inner = first + knee * np.sinh(np.interp(cuts, in_panels, logs))
        edges = origin + np.array([0, FIRST_SHARE * inner[0], *inner])
        jumps = [time for time in breaks if origin < time < stop.max()]
        return cls(np.unique([*edges, *jumps, stop.max()]), origin)

    def cut_at(self, times: Array) -> "TimeGrid":
        """With further edges, except where they would all but repeat one."""
        edges = self.edges
        for time in np.unique(times[(times > edges[1]) & (times < edges[-1])]):
            if np.abs(edges - time).min() > NARROWEST * (time - edges[0]):
                edges = np.union1d(edges, time)
        return TimeGrid(edges, self.start)

    @property
    def panels(self) -> int:
        """Their number, without the endless one."""
        return len(self.edges) - 1

    def level(self, times: Array) -> Array:
        """The times at which the hazard is evaluated."""
        return times.clip(self.start, self.edges[-1])

    @functools.cached_property
    def ages(self) -> Array:
        """The time from the origin to each edge."""
        return self.edges - self.edges[0]

    @functools.cached_property
    def log_widths(self) -> Array:
        return np.concatenate([[1.0], np.log(self.ages[2:] / self.ages[1:-1]), [1.0]])

    @functools.cached_property
    def log_slopes(self) -> Array:
        """The logarithm of the slope of time is a line in the position, apart from the first
        panel's power of it. These are its two coefficients in each panel."""
        widths = self.log_widths[1:-1]
        inner = np.column_stack([np.log(self.ages[1:-1] * widths), widths])
        return np.vstack([[np.log(self.ages[1] * GRADING), 0], inner, [0, 0]])

    def locate(self, times: Array) -> tuple[Array, Array]:
        """The panel of each time, and its position there."""
        panel = np.maximum(np.searchsorted(self.edges, times) - 1, 0)
        ratio = (times - self.edges[0]).clip(0) / self.ages[np.maximum(panel, 1)]
        with np.errstate(divide="ignore"):
            position = np.log(ratio) / self.log_widths[panel]
        first, endless = panel == 0, panel == self.panels
        position[first] = ratio[first] ** (1 / GRADING)
        position[endless] = times[endless] - self.edges[-1]
        return panel, position

    def times(self, panel: Array, position: Array) -> tuple[Array, Array]:
        """The inverse of `locate`, and its slope by the position."""
        edge, log_width = self.ages[np.maximum(panel, 1)], self.log_widths[panel]
        times = edge * np.exp(np.minimum(position, 1) * log_width)
        slopes = times * log_width
        first, endless = np.broadcast_arrays(panel == 0, panel == self.panels, position)[:2]
        position = np.broadcast_to(position, times.shape)
        times[first] = self.ages[1] * position[first] ** GRADING
        slopes[first] = self.ages[1] * GRADING * position[first] ** (GRADING - 1)
        times[endless], slopes[endless] = self.ages[-1] + position[endless], 1.0
        return self.edges[0] + times, slopes

    def rule(
        self, panel: Array, lower: Array, upper: Array, kind: tuple[Array, Array] = GAUSS
    ) -> tuple[Array, Array]:
        """The times and weights of the nodes between two positions, with shape (panel, node)."""
        length = (upper - lower)[:, None]
        times, slopes = self.times(panel[:, None], lower[:, None] + length * kind[0])
        return self.level(times), slopes * length * kind[1]

    @functools.cached_property
    def whole(self) -> tuple[Array, Array]:
        """The times and weights of the nodes of each whole panel."""
        return self.rule(np.arange(self.panels), np.zeros(self.panels), np.ones(self.panels))

    @functools.cached_property
    def nodes(self) -> Array:
        """The times at which a log hazard fixes a distribution."""
        return np.append(self.whole[0], self.edges[-1])
