"""Event times from any hazard."""

from collections.abc import Callable
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from ogive.arrays import Array
from ogive.errors import OgiveError
from ogive_survival.distribution import Tabulated
from ogive_survival.grid import TimeGrid

EDGES = np.concatenate([[0], np.geomspace(1e-6, 1 / 40, 12)[:-1], np.linspace(1 / 40, 1, 40)])


def event_times(
    log_hazard: Callable[[float], ArrayLike], rows: int, horizon: float, rng: np.random.Generator
) -> Array:
    """One time for each row. `log_hazard` takes one time, and gives the value in every row.

    The hazard stays level after `horizon`.
    """
    grid = TimeGrid(horizon * EDGES)
    values = np.empty((len(grid.nodes), rows))
    for at_node, time in zip(values, grid.nodes, strict=True):
        at_node[:] = log_hazard(time)
    if not (values < np.inf).all():
        raise OgiveError("The log hazard must be a number below infinity at every time and row.")
    # Zero hazards would leave nothing to interpolate.
    return Tabulated.at(grid, np.maximum(values, -700)).rvs(random_state=rng)


def simulate_cox(
    log_hazard: Callable[[float, pd.DataFrame], ArrayLike],
    covariates: pd.DataFrame,
    follow_up: float,
    *,
    dropout: float = 0.0,
    seed: Any = None,
) -> pd.DataFrame:
    """The covariates with a `time` and an `event`, from `log_hazard(time, covariates)`.

    Subjects are censored at `follow_up`, and before it at the constant rate `dropout`.
    """
    if not (0 < follow_up < np.inf and 0 <= dropout < np.inf):
        raise OgiveError(
            f"follow_up must be a positive time and dropout a rate, not {follow_up} and {dropout}."
        )
    rng, data = np.random.default_rng(seed), pd.DataFrame(covariates)
    times = event_times(lambda time: log_hazard(time, data), len(data), follow_up, rng)
    lost = rng.exponential(1 / dropout, len(data)) if dropout else np.inf
    end = np.minimum(lost, follow_up)
    return data.assign(time=np.minimum(times, end), event=(times <= end).astype(int))
