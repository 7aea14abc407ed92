"""Reads regions in GeoJSON's form, which shapely and GeoPandas offer as `__geo_interface__`."""

from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np

from ogive.arrays import Array
from ogive.errors import DataError, FormulaError, listing


def is_shape(value: Any) -> bool:
    return hasattr(value, "__geo_interface__") or (isinstance(value, Mapping) and "type" in value)


def named_features(shapes: Any, name: str) -> Iterator[tuple[Any, Any]]:
    """Each feature of a collection with its property `name`, or else its id, or else its number."""
    features = getattr(shapes, "__geo_interface__", shapes).get("features")
    if features is None:
        raise DataError(f"One shape is no set of regions. Give a shape for each level of {name}.")
    columns = dict.fromkeys(key for feature in features for key in feature.get("properties") or ())
    ids = [feature.get("id", number) for number, feature in enumerate(features)]
    if columns and name not in columns and are_row_numbers(shapes, ids):
        raise DataError(
            f"The polygons have no column {name} to match them by, only {listing(columns)}. "
            "Rename the one that holds the regions, or make it the index."
        )
    for feature, otherwise in zip(features, ids, strict=True):
        yield (feature.get("properties") or {}).get(name, otherwise), feature


def are_row_numbers(shapes: Any, ids: list[Any]) -> bool:
    """Those would match numbered regions by accident."""
    if (index := getattr(shapes, "index", None)) is not None:
        return index.name is None and index.dtype.kind == "i"
    return list(map(str, ids)) == list(map(str, range(len(ids))))


def rings_of(shape: Any) -> list[Array]:
    geometry = getattr(shape, "__geo_interface__", shape)
    geometry = geometry.get("geometry", geometry) or {}
    # Repairing or clipping a polygon can leave stray points and lines beside it.
    members = geometry.get("geometries", [geometry])
    polygons = [m["coordinates"] for m in members if m.get("type") == "Polygon"]
    polygons += [p for m in members if m.get("type") == "MultiPolygon" for p in m["coordinates"]]
    if not polygons:
        raise FormulaError(f"A region must be a polygon, not {geometry.get('type', 'missing')}.")
    return [np.asarray(ring, float)[:, :2] for polygon in polygons for ring in polygon]
