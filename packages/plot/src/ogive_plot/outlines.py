"""Reads the user's polygons."""

import os
from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.path import Path

from ogive.arrays import Array
from ogive.data import Table, is_shape, named_features, rings_of
from ogive.errors import DataError


def outlines(polygons: Any, name: str) -> dict[Any, Path]:
    """Each region's path. `name` is the data's column of regions."""
    rings: dict[Any, list[Array]] = {}
    for region, ring in each_ring(polygons, name):
        if ring.ndim != 2 or ring.shape[1] < 2 or len(ring) < 3 or not np.isfinite(ring).all():
            raise DataError(
                f"A polygon of the region {region!r} needs three or more points with finite x "
                f"and y, but has the shape {ring.shape}. Give each island a ring of its own."
            )
        rings.setdefault(region, []).append(ring[:, :2])
    return {region: path_of(own) for region, own in rings.items()}


def each_ring(polygons: Any, name: str) -> Iterator[tuple[Any, Array]]:
    if isinstance(polygons, str | os.PathLike):
        raise DataError(f"Read the polygons first, as in geopandas.read_file({str(polygons)!r}).")
    if is_shape(polygons) and (not isinstance(polygons, Mapping) or "features" in polygons):
        pairs = list(named_features(polygons, name))
    elif isinstance(polygons, Mapping | pd.Series) and not {"x", "y"} <= set(polygons.keys()):
        pairs = list(polygons.items())
    else:
        table = Table(polygons)
        keys = [name if name in table else "region", *["ring"] * ("ring" in table)]
        frame = pd.DataFrame({key: table.series(key).to_numpy() for key in [*keys, "x", "y"]})
        pairs = [(key[0], part[["x", "y"]]) for key, part in frame.groupby(keys, sort=False)]
    for region, shape in pairs:
        if not is_missing(shape):
            rings = rings_of(shape) if is_shape(shape) else [np.asarray(shape, dtype=float)]
            yield from ((region, ring) for ring in rings)


def is_missing(shape: Any) -> bool:
    geometry = shape.get("geometry", shape) if isinstance(shape, Mapping) else shape
    return geometry is None or getattr(geometry, "is_empty", False)


def aspect_of(polygons: Any, heights: tuple[float, float]) -> float:
    """Where GeoPandas says that they are degrees, one of longitude is the shorter."""
    if getattr(getattr(polygons, "crs", None), "is_geographic", False):
        return float(1 / np.cos(np.radians(np.mean(heights))))
    return 1.0


def path_of(rings: list[Array]) -> Path:
    """A ring inside another is a hole, which matplotlib leaves open if it runs the other way."""
    paths = list(map(closed, rings))
    areas, turned = list(map(signed_area, rings)), []
    for ring, area in zip(rings, areas, strict=True):
        larger = (other for other, own in zip(paths, areas, strict=True) if abs(own) > abs(area))
        is_hole = sum(other.contains_points(ring[:9]).mean() > 0.5 for other in larger) % 2
        turned.append(closed(ring[::-1] if (area > 0) == is_hole else ring))
    return Path.make_compound_path(*turned)


def closed(ring: Array) -> Path:
    return Path(np.vstack([ring, ring[:1]]), closed=True)


def signed_area(ring: Array) -> float:
    x, y = (ring - ring[0]).T
    return float(x @ np.roll(y, -1) - y @ np.roll(x, -1)) / 2
