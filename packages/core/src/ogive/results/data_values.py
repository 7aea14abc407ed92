"""Columns as the user gave them, from the codes and numbers that a model works on."""

from typing import Any

import pandas as pd

from ogive.data import Labels, Rows, as_dates
from ogive.formulas import label_of, quoted
from ogive.models import Model


def shown(model: Model, variable: str, values: Any) -> Any:
    """Values in the data's terms: labels for levels, and dates for days."""
    if isinstance(values, Labels):
        return pd.Categorical.from_codes(values.codes, values.levels)
    return as_dates(values) if model.scope.kinds.get(label_of(variable)) == "date" else values


def shown_rows(model: Model, rows: Rows, index: pd.Index | None = None) -> pd.DataFrame:
    columns = {name: shown(model, quoted(name), column) for name, column in rows.columns.items()}
    return pd.DataFrame(columns, index)
