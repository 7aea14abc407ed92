"""Groups of the fitted rows, as the clusters and blocks of inference from the scores."""

from typing import Any

import pandas as pd

from ogive.arrays import Array
from ogive.data import Labels, Table, aligned
from ogive.errors import DataError, counted
from ogive.results import Request


def group_codes(request: Request, data: Any, given: Any, option: str) -> Array:
    """For each complete row, from a column's name or from values."""
    if isinstance(given, str) and data is None:
        if given not in request.rows.columns:
            raise DataError(
                f"{option}={given!r} is no column of the model. Pass the data as well, or pass "
                f"the column itself: {option}=data[{given!r}]."
            )
        return Labels.of(request.rows.columns[given]).codes
    if isinstance(given, str):
        given = Table(data).series(given).to_numpy()
    elif isinstance(given, pd.Series) and given.index.is_unique:
        given = given.reindex(request.index)
    codes = pd.factorize(aligned(given, request.index, option)[request.complete])[0]
    if (codes < 0).any():
        raise DataError(
            f"{option} is missing in {counted((codes < 0).sum())} that the model fitted."
        )
    return codes
