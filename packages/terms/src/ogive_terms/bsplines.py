"""Cubic B-splines as polynomial pieces, with a penalty on their coefficients' differences."""

import functools
from typing import Any, NamedTuple

import numpy as np

from ogive.arrays import Array
from ogive.data import Sample
from ogive.designs import Entries
from ogive.errors import FormulaError, check_choice, check_count
from ogive.formulas import label_of
from ogive.terms import FAR, check_size
from ogive_terms.knots import is_crowded, quantile_edges

DEGREE = 3


class Margin(NamedTuple):
    """The B-splines of one variable. Beyond the range they are "linear", "constant" or "cyclic"."""

    lower: float
    upper: float
    intervals: int
    beyond: str
    knee: float = 0.0
    """If positive, intervals are equal in asinh((x - lower) / knee), a logarithm past the knee."""
    uneven: tuple[float, ...] = ()
    """The `edges`, unless the intervals are equal."""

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
        extrapolate: str = "linear",
    ) -> "Margin":
        check_choice(f"extrapolate of {label}", extrapolate, ["linear", "constant"])
        check_choice(f"spacing of {label}", spacing, [None, "equal", "quantile", "log"])
        check_count(f"order of {label}", order)
        fewest = max(DEGREE, order) + 1
        check_count(f"k of {label}", k, fewest)
        check_size(label, k)
        wraps, (lower, upper) = cyclic is not None and cyclic is not False, sample.range(x)
        if wraps and spacing in ("quantile", "log"):
            raise FormulaError(f"A cycle has equal intervals. Drop spacing= in {label}.")

        if spacing is None and not wraps and is_crowded(sample, x):
            sample.note(
                f"Most values of {label_of(x)} lie in a twentieth of its range, where {label} can "
                "hardly bend. Give it spacing='quantile', or smooth a logarithm."
            )
        if spacing == "quantile":
            edges = quantile_edges(sample, x, k - DEGREE)
            if (intervals := len(edges) - 1) + DEGREE >= fewest:
                uneven = tuple((intervals * edges).tolist())
                return cls(lower, upper, intervals, extrapolate, uneven=uneven)

        distinct = sample.distinct(x, k)
        if max(distinct, fewest) < k:
            k = max(distinct, fewest)
            sample.note(f"{label} uses k={k}, because {x} has only {distinct} distinct values.")
        if wraps:
            return cls(*read_period(sample, label, x, cyclic), k, "cyclic")
        knee = sample.near_lowest(x) if spacing == "log" else 0.0
        return cls(lower, upper, k - DEGREE, extrapolate, knee)

    @property
    def splines(self) -> int:
        return self.intervals + DEGREE

    @property
    def edges(self) -> tuple[float, ...]:
        """Those of the intervals, from zero, in units of their mean width."""
        return self.uneven or tuple(range(self.intervals + 1))

    def axes(self, order: int) -> tuple[Array, Array]:
        return difference_axes(self.edges, order, self.beyond == "cyclic")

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
        if self.uneven:
            interval = np.searchsorted(self.uneven[1:-1], position)
            offset = position - np.take(self.uneven, interval)
            position = interval + offset / np.diff(self.uneven)[interval]
        if self.beyond == "cyclic":
            position %= self.intervals
        inside = position.clip(0, self.intervals)
        start = inside.astype(np.int32)
        position = (inside if self.beyond == "constant" else position) - start
        return start + (position >= 0), position

    def entries(self, x: Array) -> Entries:
        """The four B-splines that are not zero at each value."""
        (piece, t), table = self.locate(x), self.pieces()
        firsts, offsets = np.arange(-1, self.intervals + 1), np.arange(DEGREE + 1)
        firsts = firsts.clip(0, self.intervals - 1).astype(np.int32)
        square = t * t
        powers = np.column_stack([np.ones_like(t), t, square, square * t])
        # Equal intervals all have the cubics of the first, so only the two ends need their own.
        values = powers @ table[1][:, offsets]
        for own in range(len(table)) if self.uneven else (0, len(table) - 1):
            rows = np.flatnonzero(piece == own)
            values[rows] = powers[rows] @ table[own][:, firsts[own] + offsets]
        return Entries(firsts[piece], offsets, values)

    def far_outside(self, x: Array) -> Array:
        margin = np.inf if self.beyond == "cyclic" else FAR * (self.upper - self.lower)
        return (x < self.lower - margin) | (x > self.upper + margin)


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
    """The changes of the coefficients, of their slopes, and so on; a straight line has no second
    ones. On equal intervals they are the plain differences."""
    matrix = np.diff(np.eye(len(centres)), axis=0)
    for step in range(1, order):
        spans = (centres[step:] - centres[:-step]) / step
        matrix = np.diff(matrix / spans[:, None], axis=0)
    return matrix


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
