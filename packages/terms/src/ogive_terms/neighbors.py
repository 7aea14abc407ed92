"""Reads a neighbourhood graph from a dict, a matrix or polygons."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse

from ogive.arrays import Matrix
from ogive.data import Labels, is_shape, named_features, rings_of
from ogive.errors import FormulaError, listing

VERTEX_PRECISION = 1e-9


def read_graph(neighbors: Any, name: str) -> tuple[tuple[str, ...], Matrix]:
    """The regions, and a symmetric matrix with the weight of each border.

    `name` is the data's column of regions; features that have such a property are named by it.
    """
    geometry = getattr(neighbors, "__geo_interface__", neighbors)
    if isinstance(geometry, Mapping) and geometry.get("type") == "FeatureCollection":
        regions, links = from_shapes(list(named_features(neighbors, name)))
    elif isinstance(neighbors, Mapping | pd.Series):
        pairs = list(neighbors.items())
        if blank := [str(region) for region, value in pairs if value is None]:
            raise FormulaError(
                f"neighbors has None for {listing(blank)}. Give a polygon, or [] for an island."
            )
        shapes = all(is_shape(value) for _, value in pairs)
        regions, links = from_shapes(pairs) if shapes else from_lists(pairs)
    else:
        regions, links = from_matrix(neighbors)
    if len(regions) < 2:
        raise FormulaError("neighbors must have at least two regions.")
    links = sparse.csr_array(links, dtype=float)
    links = sparse.triu(links.maximum(links.T), 1)
    return regions, sparse.csr_array(links + links.T)


def label_all(names: list[Any]) -> Labels:
    return Labels.of(np.array(names, dtype=object))


def from_lists(pairs: list[tuple[Any, Any]]) -> tuple[tuple[str, ...], Matrix]:
    lists = [[others] if np.isscalar(others) else list(others) for _, others in pairs]
    labels = label_all([region for region, _ in pairs] + [other for own in lists for other in own])
    owners = np.repeat(labels.codes[: len(pairs)], list(map(len, lists)))
    shape = (len(labels.levels),) * 2
    links = sparse.coo_array((np.ones(len(owners)), (owners, labels.codes[len(pairs) :])), shape)
    return labels.levels, links.tocsr() > 0


def from_matrix(matrix: Any) -> tuple[tuple[str, ...], Matrix]:
    if not (sparse.issparse(matrix) or isinstance(matrix, np.ndarray | pd.DataFrame)):
        raise FormulaError(
            "neighbors must be a dict of each region's neighbours or of its polygon, a square "
            f"matrix, or a collection of features; not a {type(matrix).__name__}."
        )
    if matrix.ndim != 2 or matrix.shape[0] != matrix.shape[1]:
        raise FormulaError(f"A matrix of neighbors must be square, not of shape {matrix.shape}.")
    names = list(matrix.index if isinstance(matrix, pd.DataFrame) else range(matrix.shape[0]))
    if isinstance(matrix, pd.DataFrame):
        # Columns that name the regions may do so in another order than the rows.
        rows, columns = matrix.index.astype(str), matrix.columns.astype(str)
        if rows.is_unique and set(rows) == set(columns):
            matrix = matrix.iloc[:, columns.get_indexer(rows)]
    entries, labels = sparse.coo_array(matrix, dtype=float), label_all(names)
    if not np.isfinite(entries.data).all() or len(labels.levels) < len(names):
        raise FormulaError("A matrix of neighbors needs finite entries, and one row per region.")
    # Absolute values let a penalty matrix stand for its graph.
    places = labels.codes[entries.row], labels.codes[entries.col]
    return labels.levels, sparse.coo_array((np.abs(entries.data), places), entries.shape)


def from_shapes(pairs: list[tuple[Any, Any]]) -> tuple[tuple[str, ...], Matrix]:
    """Regions border each other if they share a vertex."""
    if not pairs:
        return (), None
    labels, outlines = (
        label_all([region for region, _ in pairs]),
        [np.vstack(rings_of(s)) for _, s in pairs],
    )
    points = np.vstack(outlines)
    rounded = np.round(
        (points - points.min(axis=0)) / (VERTEX_PRECISION * np.ptp(points, axis=0).max())
    )
    vertex = pd.factorize(rounded[:, 0] + 1j * rounded[:, 1])[0]
    owners = np.repeat(labels.codes, list(map(len, outlines)))
    touches = sparse.csr_array((np.ones(len(owners)), (owners, vertex)))
    return labels.levels, touches @ touches.T > 0
