"""Turns plain state into JSON and a list of arrays, and back. No class is ever looked up."""

import math
from typing import Any

import numpy as np
from scipy import sparse

from ogive.arrays import Array
from ogive.errors import FileError


def encode(value: Any, arrays: list[Array]) -> Any:
    """JSON for `value`. Its arrays are appended to `arrays` and referred to by position."""
    if isinstance(value, np.generic):
        value = value.item()
    if isinstance(value, float) and not math.isfinite(value):
        return {"float": str(value)}
    if value is None or isinstance(value, bool | int | float | str):
        return value
    if isinstance(value, list):
        return [encode(item, arrays) for item in value]
    if isinstance(value, tuple):
        return {"tuple": encode(list(value), arrays)}
    if isinstance(value, dict):
        return {"dict": encode([list(item) for item in value.items()], arrays)}
    if isinstance(value, np.ndarray) and not value.dtype.hasobject:
        arrays.append(value)
        return {"array": len(arrays) - 1}
    if sparse.issparse(value):
        entries = value.tocoo()
        return {"sparse": encode([entries.data, entries.row, entries.col, entries.shape], arrays)}
    raise FileError(f"A {type(value).__name__} cannot be saved: {value!r:.80}")


def decode(value: Any, arrays: list[Array]) -> Any:
    match value:
        case list():
            return [decode(item, arrays) for item in value]
        case {"float": text}:
            return float(text)
        case {"tuple": items}:
            return tuple(decode(items, arrays))
        case {"dict": items}:
            return dict(decode(items, arrays))
        case {"array": position}:
            return arrays[position]
        case {"sparse": items}:
            data, row, column, shape = decode(items, arrays)
            return sparse.csr_array((data, (row, column)), shape=shape)
    return value
