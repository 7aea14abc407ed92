"""A feature along one or two covariates, while the others are averaged over or held."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse

from ogive.errors import check_count
from ogive.results import Fit
from ogive_inspection.grids import (
    Along,
    chosen_columns,
    grid_of,
    numeric_columns,
    set_columns,
    training_range,
    typical_rows,
)
from ogive_inspection.population import ROWS_EVALUATED, Population, evenly
from ogive_inspection.quantities import Quantity
from ogive_inspection.sums import Sums, tabulate

FEWEST_ROWS = 50
POOL_PER_ROW = 20
BAND_BUDGET = 4
"""Few rows widen a partial dependence's band, because their other effects do not average out."""
SLICES = np.array([0.1, 0.5, 0.9])


def partial_dependence(
    fit: Fit,
    along: Along,
    of: Any = None,
    *,
    data: Any = None,
    at: Mapping[str, Any] | None = None,
    level: float | None = 0.95,
    points: int | None = None,
    rows: int | None = None,
) -> pd.DataFrame:
    """The average of a feature over the rows, if all had the same values of one or two columns.

    `at` fixes further columns. At most `rows` distinct rows are averaged; by default, as many as
    make about 10,000 predictions.
    """
    quantity = Quantity.read(fit, of)
    model = quantity.model
    usual = 40 if len(chosen_columns(model, along)) == 1 else 20
    grid = grid_of(fit, model, along, usual if points is None else points)
    rows = max(ROWS_EVALUATED // 2 // len(grid), FEWEST_ROWS) if rows is None else rows
    check_count("rows", rows)
    population = Population(fit, model, data)

    def averages(most: int) -> Sums:
        everyone = np.arange(len(population.weights))
        kept, shares = population.sample(everyone, min(POOL_PER_ROW, len(grid)) * most)
        if len(kept) > most:
            # Rows that span the quantity's distribution at one point stand for a far larger pool.
            pool = population.frame(kept, set_columns(model, grid[[len(grid) // 2]], at, len(kept)))
            order = np.argsort(quantity.values(quantity.predictions(pool)), kind="stable")
            chosen, shares = evenly(shares[order], most)
            kept = kept[order[chosen]]
        frame = population.frame(np.tile(kept, len(grid)), set_columns(model, grid, at, len(kept)))
        return Sums(frame, sparse.kron(sparse.eye_array(len(grid)), shares[None], "csr"))

    return tabulate(quantity, averages, rows, level, BAND_BUDGET).set_axis(grid)


def surface(
    fit: Fit,
    along: Along,
    of: Any = None,
    *,
    at: Mapping[str, Any] | None = None,
    level: float | None = 0.95,
    points: int = 60,
) -> pd.DataFrame:
    """A feature along one or two columns. The others are held `at` given or typical values."""
    quantity = Quantity.read(fit, of)
    grid = grid_of(fit, quantity.model, along, points)
    each = Sums(typical_rows(quantity.model, grid, at), sparse.eye_array(len(grid), format="csr"))
    return tabulate(quantity, lambda _: each, 1, level).set_axis(grid)


def slices(
    fit: Fit,
    along: str,
    by: str | None = None,
    of: Any = None,
    *,
    values: Sequence[Any] | None = None,
    at: Mapping[str, Any] | None = None,
    level: float | None = 0.95,
    points: int = 200,
) -> pd.DataFrame:
    """The `surface` along one column at a few `values` of another.

    By default they are a factor's levels, or a number's 10%, 50% and 90% quantiles. A loaded model
    takes those of the grid.
    """
    if by is None:
        return surface(fit, along, of, at=at, level=level, points=points)
    model = Quantity.read(fit, of).model
    chosen_columns(model, [along, by])
    if values is None and by in numeric_columns(model):
        if fit.training is None:
            values = training_range(fit, model, by, 11)[[1, 5, 9]]
        else:
            population = Population(fit, model, None)
            values = population.index(by, population.quantiles(by, SLICES))
    return surface(fit, {along: None, by: values}, of, at=at, level=level, points=points)
