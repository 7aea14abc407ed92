"""Accumulated local effects (Apley and Zhu, 2020).

Each row moves only across the cell of a grid in which it lies, so no prediction is far from the
data, however the covariates are correlated. The mean changes are summed up from cell to cell.
"""

import functools
import itertools
from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd
from scipy import ndimage, sparse

from ogive.arrays import Array, Matrix
from ogive.errors import DataError, OgiveError, check_choice, check_count
from ogive.results import Fit
from ogive_inspection.grids import chosen_columns, product
from ogive_inspection.population import ROWS_EVALUATED, Population
from ogive_inspection.quantities import Quantity
from ogive_inspection.sums import Sums, tabulate

MOST_NODES = 3000
MOST_PAIRED = 8
BAND_BUDGET = 0.75
"""Small, because a row's other effects mostly cancel in its differences."""
SCREENING_POINTS, SCREENING_ROWS = 11, 500


class Axis:
    """The nodes along one column: some of its values, or all if they are few or levels."""

    def __init__(self, population: Population, name: str, points: int) -> None:
        nodes = population.distinct(name)
        if len(nodes) < 2:
            raise DataError(
                f"{name} has only one value in these rows, so it has no effect to show."
            )
        if name in population.numeric and len(nodes) > points:
            # Quantiles alone would cross each sparse tail in one straight line.
            even = np.linspace(nodes[0], nodes[-1], points // 2 + 2)[1:-1]
            quantiles = population.quantiles(name, np.linspace(0, 1, max(points - len(even), 2)))
            nodes = np.union1d(quantiles, nodes[np.searchsorted(nodes, even)])
        self.widths = np.diff(nodes)
        self.index = population.index(name, nodes)
        self.position = np.interp(population.numbers(name), nodes, np.arange(len(nodes)))
        """Of each row among the nodes; NaN if it has no value."""

    def intervals(self, rows: Array) -> list[Array]:
        """The first and the last interval that holds each row. They differ on an inner node."""
        ends = np.ceil(self.position[rows]) - 1, np.floor(self.position[rows])
        return [np.clip(end, 0, len(self.index) - 2).astype(int) for end in ends]


class AleGrid:
    def __init__(self, population: Population, axes: list[Axis]) -> None:
        self.population, self.axes = population, axes
        self.shape = tuple(len(axis.index) for axis in axes)
        self.cell_shape = tuple(length - 1 for length in self.shape)
        self.corners = list(itertools.product((0, 1), repeat=len(axes)))
        self.rows = np.flatnonzero(np.isfinite(sum(axis.position for axis in axes)))
        self.index = product([axis.index for axis in axes])
        if len(self.index) > MOST_NODES:
            raise OgiveError(
                f"The grid would have {len(self.index):,} nodes, and the limit is {MOST_NODES:,}. "
                "Ask for fewer points, or use effect() or surface() for a factor with many levels."
            )

    @functools.cached_property
    def members(self) -> Matrix:
        """The weight of each row in each cell. A row on a border is shared equally."""
        sides = itertools.product(*(axis.intervals(self.rows) for axis in self.axes))
        cells = np.concatenate([np.ravel_multi_index(side, self.cell_shape) for side in sides])
        rows, weights = np.tile(self.rows, len(self.corners)), self.population.weights
        shape = (np.prod(self.cell_shape), len(weights))
        return sparse.csr_array((weights[rows] / len(self.corners), (cells, rows)), shape)

    @functools.cached_property
    def interpolation(self) -> Matrix:
        """The matrix that turns values at the nodes into values in the rows."""
        first = np.array([axis.intervals(self.rows)[0] for axis in self.axes])
        beyond = np.array([axis.position[self.rows] for axis in self.axes]) - first
        corners = np.array(self.corners)[:, :, None]
        shares = np.where(corners, beyond, 1 - beyond).prod(axis=1).T
        nodes = np.column_stack(
            [np.ravel_multi_index(tuple(first + c), self.shape) for c in corners]
        )
        starts = len(corners) * np.arange(len(shares) + 1)
        return sparse.csr_array(
            (shares.ravel(), nodes.ravel(), starts), (len(shares), len(self.index))
        )

    @property
    def node_weights(self) -> Array:
        return self.population.weights[self.rows] @ self.interpolation

    def sums(self, most_rows: int) -> Sums:
        """The mean difference across each cell, from the predictions at its corners."""
        bounds = self.members.indptr
        most = -(-most_rows // int(np.count_nonzero(np.diff(bounds))))
        # Small data is used whole, however unevenly it fills the cells.
        most = most if len(self.rows) > most_rows else len(self.rows)
        samples = [
            self.population.sample(self.members.indices[start:stop], most)
            for start, stop in itertools.pairwise(bounds)
        ]
        cell = np.repeat(np.arange(len(samples)), [len(rows) for rows, _ in samples])
        rows, shares = map(np.concatenate, zip(*samples, strict=True))
        first, corners = np.unravel_index(cell, self.cell_shape), np.array(self.corners)
        changed = {
            axis.index.name: axis.index.take(np.add.outer(steps, start).ravel()).array
            for axis, start, steps in zip(self.axes, first, corners.T, strict=True)
        }
        means = sparse.csr_array((shares, (cell, np.arange(len(rows)))), (len(samples), len(rows)))
        gather = sparse.hstack([sign * means for sign in (2 * corners - 1).prod(axis=1)], "csr")
        frame = self.population.frame(np.tile(rows, len(corners)), changed)
        return Sums(frame, gather, self.accumulation())

    def with_main_effects(self, most_rows: int) -> Sums:
        mains = [AleGrid(self.population, [axis]).sums(most_rows) for axis in self.axes]
        nodes = np.indices(self.shape).reshape(2, -1)
        spreads = [np.eye(length)[own] for length, own in zip(self.shape, nodes, strict=True)]
        return Sums.joined([self.sums(most_rows), *mains], [np.eye(len(self.index)), *spreads])

    def accumulation(self) -> Array:
        """The matrix from the cells' mean differences to the centred effect at the nodes."""
        counts = self.members.sum(axis=1).reshape(self.cell_shape)
        nearest = ndimage.distance_transform_edt(counts == 0, return_indices=True)[1]
        areas = functools.reduce(np.multiply.outer, [axis.widths for axis in self.axes])
        # An empty cell bends as much for its size as the nearest one that has rows.
        effect = np.eye(counts.size).reshape(*counts.shape, -1)[tuple(nearest)]
        effect *= (areas / areas[tuple(nearest)])[..., None]
        for axis in range(counts.ndim):
            effect = accumulated(effect, axis)
        if counts.ndim == 2:
            across = main_effect(effect, counts)
            up = main_effect(effect.swapaxes(0, 1), counts.T)
            effect = effect - across[:, None] - up[None]
        effect = effect.reshape(len(self.index), -1)
        return effect - np.average(effect, axis=0, weights=self.node_weights)


def accumulated(differences: Array, axis: int) -> Array:
    return np.insert(np.cumsum(differences, axis), 0, 0, axis)


def main_effect(surfaces: Array, counts: Array) -> Array:
    """The accumulated local effect of the first axis on surfaces that are known at the nodes."""
    steps = np.diff(surfaces, axis=0)
    shares = counts / np.maximum(counts.sum(axis=1, keepdims=True), np.finfo(float).tiny)
    return accumulated(np.einsum("ij,ijk->ik", shares, (steps[:, 1:] + steps[:, :-1]) / 2), 0)


def ale(
    fit: Fit,
    along: str | Sequence[str],
    of: Any = None,
    *,
    data: Any = None,
    main_effects: bool = False,
    level: float | None = 0.95,
    points: int | None = None,
    rows: int | None = None,
) -> pd.DataFrame:
    """The accumulated local effect of one column on a feature, centred over the rows.

    Of two columns it is their interaction alone, unless `main_effects` adds each one's own effect.
    The column `weight` says how many rows lie around each point. At most about `rows` are moved.
    """
    quantity = Quantity.read(fit, of)
    columns = chosen_columns(quantity.model, along)
    points = (50 if len(columns) == 1 else 20) if points is None else points
    rows = ROWS_EVALUATED // 2 ** len(columns) if rows is None else rows
    check_count("points", points, 2)
    check_count("rows", rows)
    population = Population(fit, quantity.model, data)
    grid = AleGrid(population, [Axis(population, column, points) for column in columns])
    build = grid.with_main_effects if main_effects and len(columns) == 2 else grid.sums
    table = tabulate(quantity, build, rows, level, BAND_BUDGET)
    return table.assign(weight=grid.node_weights).set_axis(grid.index)


def interactions(
    fit: Fit, of: Any = None, *, columns: Sequence[str] | None = None, data: Any = None
) -> pd.DataFrame:
    """The standard deviation over the rows of each pair's interaction, in the feature's units.

    The diagonal has that of each column's own effect. By default, for the eight strongest columns.
    """
    quantity = Quantity.read(fit, of)
    population = Population(fit, quantity.model, data)
    names = quantity.model.scope.columns(*quantity.model.covariates, *quantity.model.partition)
    columns = [columns] if isinstance(columns, str) else columns
    for column in columns or ():
        check_choice("covariate", column, names)
    sizes = {name: len(population.distinct(name)) for name in names}
    usable = [n for n in names if sizes[n] > 1 and (n in population.numeric or sizes[n] <= 50)]
    axes = {name: Axis(population, name, SCREENING_POINTS) for name in columns or usable}
    if not axes:
        raise OgiveError("The model has no covariates, or only factors of over 50 levels.")

    def spread(*pair: str) -> float:
        grid = AleGrid(population, [axes[name] for name in pair])
        effect = tabulate(quantity, grid.sums, SCREENING_ROWS, None)["estimate"].to_numpy()
        squares = (grid.interpolation @ effect) ** 2
        return float(np.sqrt(np.average(squares, weights=population.weights[grid.rows])))

    own = pd.Series({name: spread(name) for name in axes})
    own = own if columns else own.nlargest(MOST_PAIRED)
    table = pd.DataFrame(np.diag(own), own.index, own.index)
    for first, second in itertools.combinations(own.index, 2):
        table.loc[first, second] = table.loc[second, first] = spread(first, second)
    return table
