"""Cubic B-splines as polynomial pieces, with a penalty on their coefficients' differences."""

import functools
from typing import Any, NamedTuple

import numpy as np
from scipy import linalg

from ogive.arrays import Array
from ogive.data import Sample
from ogive.designs import Entries
from ogive.errors import FormulaError, check_choice, check_count
from ogive.formulas import label_of
from ogive.jit import kernel
from ogive.terms import check_size, is_far
from ogive_terms.knots import quantile_edges

DEGREE = 3
CELLS_PER_INTERVAL = 64
REACH = 0.1
"""A damped curve goes straight on for this share of the training range, and then levels off."""


class Margin(NamedTuple):
    """The B-splines of one variable."""

    lower: float
    upper: float
    intervals: int
    beyond: str | None
    """Past the range: "linear", "damped", "constant" or "cyclic". None is linear by default."""
    knee: float = 0.0
    """If positive, intervals are equal in asinh((x - lower) / knee), a logarithm past the knee."""
    uneven: tuple[float, ...] = ()
    """The `edges`, unless the intervals are equal."""
    most_axes: int | None = None
    """The number of `axes`, if the variable has too few values for one to each B-spline."""

    @classmethod
    def learn(
        cls,
        sample: Sample,
        label: str,
        x: str,
        k: int,
        order: int = 2,
        cyclic: Any = False,
        spacing: str | None = None,
        extrapolate: str | None = None,
    ) -> "Margin":
        check_choice(f"extrapolate of {label}", extrapolate, [None, "linear", "damped", "constant"])
        check_choice(f"spacing of {label}", spacing, [None, "equal", "quantile", "log"])
        check_count(f"order of {label}", order)
        fewest = max(DEGREE, order) + 1
        check_count(f"k of {label}", k, fewest)
        check_size(label, k)
        wraps, (lower, upper) = cyclic is not None and cyclic is not False, sample.range(x)
        if wraps and spacing in ("quantile", "log"):
            raise FormulaError(f"A cycle has equal intervals. Drop spacing= in {label}.")

        distinct, intervals = sample.distinct(x, k), k - DEGREE
        if max(distinct, fewest) < k:
            k = max(distinct, fewest)
            sample.note(f"{label} uses k={k}, because {x} has only {distinct} distinct values.")
        if wraps:
            return cls(*read_period(sample, label, x, cyclic), k, "cyclic")
        # A running time is integrated over, so the rows do not show where its values lie.
        if spacing == "quantile" or (spacing is None and x not in sample.resolutions):
            edges = quantile_edges(sample, x, intervals)
            if (intervals := len(edges) - 1) + DEGREE >= fewest:
                uneven = tuple((intervals * edges).tolist())
                return cls(lower, upper, intervals, extrapolate, uneven=uneven, most_axes=k)
        knee = sample.near_lowest(x) if spacing == "log" else 0.0
        return cls(lower, upper, k - DEGREE, extrapolate, knee)

    def damped(self) -> "Margin":
        """Unless another way to extrapolate was chosen."""
        return self._replace(beyond=self.beyond or "damped")

    def undamped_range(self) -> tuple[float, float]:
        return (self.lower, self.upper) if self.beyond == "damped" else (-np.inf, np.inf)

    @property
    def splines(self) -> int:
        return self.intervals + DEGREE

    @property
    def edges(self) -> tuple[float, ...]:
        """Those of the intervals, from zero, in units of their mean width."""
        return self.uneven or tuple(range(self.intervals + 1))

    def axes(self, order: int) -> tuple[Array, Array]:
        axes, roughness = difference_axes(self.edges, order, self.beyond == "cyclic")
        if self.most_axes is None or self.most_axes >= self.splines:
            return axes, roughness
        return interpolants(self.pieces()[1:, 0], axes, roughness, self.most_axes)

    def differences(self, order: int) -> Array:
        return differences(centres_of(self.edges), order)

    def pieces(self) -> Array:
        return pieces(self.edges)

    def locate(self, x: Array) -> tuple[Array, Array]:
        """Each value's piece, and its position there in units of that interval."""
        distance, width = x - self.lower, self.upper - self.lower or 1
        if self.knee:
            distance, width = np.arcsinh(distance / self.knee), np.arcsinh(width / self.knee)
        position = distance * (self.intervals / width)
        if self.beyond == "cyclic":
            position %= self.intervals
        elif self.beyond == "constant":
            position = position.clip(0, self.intervals)
        elif self.beyond == "damped":
            # Where rows crowd at an end, the slope there says little of what lies further out.
            reach = REACH * self.intervals * np.minimum(np.diff(self.edges)[[0, -1]], 1)
            position = drawn_in(position, 0, self.intervals, *reach)
        piece = np.empty(len(x), np.uint32)
        find_pieces(np.array(self.edges, float), position, piece)
        return piece, position

    def entries(self, x: Array) -> Entries:
        """The four B-splines that are not zero at each value."""
        (piece, t), offsets = self.locate(x), np.arange(DEGREE + 1)
        firsts = np.arange(-1, self.intervals + 1).clip(0, self.intervals - 1).astype(np.int32)
        cubics = np.take_along_axis(self.pieces(), firsts[:, None, None] + offsets, axis=2)
        values = np.empty((len(x), DEGREE + 1))
        evaluate_cubics(cubics, piece, t, values)
        return Entries(firsts[piece], offsets, values)

    def far_outside(self, x: Array) -> Array:
        return is_far(x, self.lower, self.upper) & (self.beyond != "cyclic")


def drawn_in(x: Array, lower: float, upper: float, below: float, above: float) -> Array:
    """Leaves values as they are up to a reach r `below` or `above` the range. A further distance d
    counts as r arctan(d / r), which starts as d does and is bounded."""
    lower, upper = lower - below, upper + above
    if lower <= x.min(initial=lower) and x.max(initial=upper) <= upper:
        return x
    near, reach = x.clip(lower, upper), np.where(x < lower, below, above)
    return near + reach * np.arctan2(x - near, reach)


@kernel
def find_pieces(edges: Array, position: Array, piece: Array) -> None:
    """Turns each position among the edges into one within its piece."""
    last, rates = len(edges) - 2, 1 / np.diff(edges)
    # A table of equal cells leaves most rows no search, whose branches they would mispredict.
    count = min(CELLS_PER_INTERVAL * (last + 1), len(position) // 8 + 1)
    scale = count / edges[-1]
    firsts = np.searchsorted(edges[1:-1], (np.arange(count) - 1e-9) / scale)
    for row in range(len(position)):
        at = position[row]
        interval = firsts[int(min(at * scale, count - 1)) if at > 0 else 0]
        while interval < last and edges[interval + 1] <= at:
            interval += 1
        t = (at - edges[interval]) * rates[interval]
        beyond = at > edges[-1]
        piece[row], position[row] = interval + (t >= 0) + beyond, t - beyond


@kernel
def evaluate_cubics(cubics: Array, piece: Array, position: Array, values: Array) -> None:
    for row in range(len(piece)):
        at, t = piece[row], position[row]
        for n in range(DEGREE + 1):
            values[row, n] = cubics[at, 0, n] + t * (
                cubics[at, 1, n] + t * (cubics[at, 2, n] + t * cubics[at, 3, n])
            )


def read_period(sample: Sample, label: str, x: str, cyclic: Any) -> tuple[float, float]:
    if cyclic is True:
        lower, upper = sample.range(x)
        sample.note(
            f"{label} takes the least and the greatest {label_of(x)} as the same point. If they "
            "are not, give the period, as cyclic=(0, 12) does for months."
        )
        return lower, upper
    if np.shape(cyclic) != (2,) or not cyclic[0] < cyclic[1]:
        raise FormulaError(
            f"cyclic of {label} must be True, or the two ends of the period, such as "
            f"(0, 24); not {cyclic!r}."
        )
    return float(cyclic[0]), float(cyclic[1])


def knots_of(edges: tuple[float, ...]) -> Array:
    """The edges, and three more at each end that repeat the width of the interval there."""
    steps, widths = np.arange(1.0, DEGREE + 1), np.diff(edges)
    return np.hstack([edges[0] - widths[0] * steps[::-1], edges, edges[-1] + widths[-1] * steps])


def centres_of(edges: tuple[float, ...]) -> Array:
    """Greville's points: the coefficients with which the B-splines add up to x itself."""
    return np.convolve(knots_of(edges)[1:-1], np.ones(DEGREE), "valid") / DEGREE


@functools.lru_cache(maxsize=32)
def pieces(edges: tuple[float, ...]) -> Array:
    """With shape (piece, power, B-spline). The first and last piece are straight continuations."""
    knots, starts, widths = knots_of(edges), np.array(edges[:-1]), np.diff(edges)
    table = np.zeros((len(starts), DEGREE + 1, len(knots) - 1))
    table[:, 0] = np.eye(len(starts), len(knots) - 1, DEGREE)
    # Cox and de Boor's recursion, on polynomials in t, where x = start + width * t.
    for degree in range(1, DEGREE + 1):
        times_t = widths[:, None, None] * np.roll(table, 1, axis=1)
        rising = (starts[:, None, None] - knots[:-degree]) * table + times_t
        rising /= knots[degree:] - knots[:-degree]
        table = rising[..., :-1] + (table - rising)[..., 1:]
    before, after = np.zeros((2, 1, *table.shape[1:]))
    before[0, :2] = table[0, :2]
    after[0, :2] = np.array([[1, 1, 1, 1], [0, 1, 2, 3]]) @ table[-1]
    return np.vstack([before, table, after])


def differences(centres: Array, order: int) -> Array:
    """Divided differences of the coefficients, each in units of the gaps between its own centres.

    A straight line has no second ones, and on equal intervals they are the plain differences. With
    the local units, a curve may bend as much in a narrow interval as in a wide one: it follows a
    crowd, and does not swing across a gap. Where the two meet a difference counts less, by the
    ratio of the gaps' geometric to their arithmetic mean, so a far value cannot hold a slope down.
    """
    matrix = np.diff(np.eye(len(centres)), axis=0)
    for step in range(1, order):
        matrix = np.diff(matrix / (centres[step:] - centres[:-step])[:, None], axis=0)
    gaps = np.lib.stride_tricks.sliding_window_view(np.diff(centres), order)
    evenness = gaps.prod(axis=1) ** (1 / order) / gaps.mean(axis=1)
    return matrix * (2**order * evenness / np.abs(matrix).sum(axis=1))[:, None]


@functools.lru_cache(maxsize=32)
def difference_axes(edges: tuple[float, ...], order: int, cyclic: bool) -> tuple[Array, Array]:
    """Axes of coefficient space in which the difference penalty is diagonal, and that diagonal.

    The first axes are the polynomials that it leaves free, beginning with the constant. In these
    axes a huge smoothing parameter costs no precision.
    """
    centres = centres_of(edges)
    if cyclic:
        # On a circle, the last B-splines are the first ones again.
        k, free = len(centres) - DEGREE, 1
        penalised = np.diff(np.eye(k)[np.arange(k + order) % k], order, axis=0)
    else:
        k, free, penalised = len(centres), order, differences(centres, order)
    _, singular, directions = np.linalg.svd(penalised, full_matrices=False)
    places = np.interp(centres[:k], centres[[0, -1]], [-1, 1])
    polynomials = np.linalg.qr(np.vander(places, free, increasing=True))[0]
    axes = np.hstack([polynomials, directions[: k - free][::-1].T])
    axes *= np.copysign(np.sqrt(k), axes[-1])
    roughness = np.concatenate([np.zeros(free), k * singular[: k - free][::-1] ** 2])
    return axes[np.arange(len(centres)) % k], roughness


def interpolants(at_edges: Array, axes: Array, roughness: Array, count: int) -> tuple[Array, Array]:
    """So many axes, and their roughness, among which is the least rough curve through any values
    at the edges. Under a second derivative's penalty those would be the natural splines."""
    free = roughness == 0
    bends = axes[:, ~free] / np.sqrt(roughness[~free])
    seen = linalg.null_space((at_edges @ axes[:, free]).T).T @ at_edges @ bends
    bends = bends @ np.linalg.svd(seen)[2][: count - free.sum()].T
    directions, sizes, _ = np.linalg.svd(bends, full_matrices=False)
    directions *= np.copysign(np.sqrt(len(axes)), directions[-1])
    return np.hstack([axes[:, free], directions]), np.append(roughness[free], len(axes) / sizes**2)
