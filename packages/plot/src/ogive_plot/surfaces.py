"""A value over two numbers, as filled contours."""

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.colors import CenteredNorm
from matplotlib.ticker import MaxNLocator
from scipy import ndimage

from ogive.arrays import Array
from ogive_plot.canvas import colour_bar, finish
from ogive_plot.observations import as_numbers

MOST_DOTS = 1000
TOO_FAR = 0.1
"""The share of each axis beyond which a surface is too far from every row to be shown."""


def draw_surface(
    ax: Axes, surface: pd.DataFrame, label: str, seen: pd.DataFrame | None, reach: float | None
) -> None:
    """The columns run across and the index up. It is veiled where no row of `seen` is near."""
    x, y, z = surface.columns, surface.index, surface.to_numpy()
    ends, points = [as_numbers(axis)[[0, -1]] for axis in (x, y)], np.empty((0, 2))
    if seen is not None and x.name in seen and y.name in seen:
        points = np.column_stack([as_numbers(seen[axis.name]) for axis in (x, y)])
        points = points[np.isfinite(points).all(axis=1)]
    near = z
    if len(points):
        far = draw_veil(ax, points, ends)
        columns, rows = (
            np.interp(as_numbers(axis), end, [0, len(far) - 1]).round().astype(int)
            for axis, end in zip((x, y), ends, strict=True)
        )
        near = z[far[np.ix_(rows, columns)] <= TOO_FAR]
    levels = contour_levels(near if near.size else z)
    norm = CenteredNorm(halfrange=max(*abs(levels), reach)) if reach is not None else None
    z = np.clip(z, levels[0], levels[-1])
    filled = ax.contourf(x, y, z, levels, cmap="RdBu_r" if norm else "viridis", norm=norm)
    ax.contour(x, y, z, levels[1:-1], colors="k", linewidths=0.3, alpha=0.4, linestyles="-")
    ax.set(xlim=ends[0], ylim=ends[1])
    colour_bar(ax, filled, label)
    finish(ax, x, y.name)


def contour_levels(values: Array) -> Array:
    # Rounding noise on a flat surface must not be blown up into a pattern.
    margin = 1e-9 * np.abs(values).max() or 1.0
    return np.asarray(MaxNLocator(14).tick_values(values.min() - margin, values.max() + margin))


def draw_veil(ax: Axes, points: Array, ends: list[Array], pixels: int = 200) -> Array:
    """Returns each pixel's distance to the nearest row, on the unit square."""
    counts = np.histogram2d(points[:, 0], points[:, 1], pixels, ends)[0].T
    far = ndimage.distance_transform_edt(counts == 0) / pixels
    veil = [np.linspace(first, last, pixels) for first, last in ends]
    ax.contourf(*veil, far, [TOO_FAR, 2], colors=[ax.get_facecolor()], alpha=0.75, zorder=2.1)
    dots = points[:: -(-len(points) // MOST_DOTS)]
    ax.scatter(dots[:, 0], dots[:, 1], 2, "k", alpha=0.25, linewidths=0, zorder=2.2)
    return far
