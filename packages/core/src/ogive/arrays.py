"""Names for the kinds of array that ogive passes around."""

from typing import Any, TypeAlias

from numpy.typing import NDArray

Array: TypeAlias = NDArray[Any]
Matrix: TypeAlias = Any
"""A two-dimensional array, dense or `scipy.sparse`."""


def dense(matrix: Matrix) -> Array:
    return matrix.toarray() if hasattr(matrix, "toarray") else matrix


def compact(values: Array) -> Array:
    """An array of one value, if all rows have that value. Its functions are then computed once."""
    alike = len(values) > 1 and values[0] == values[-1]
    return values[:1] if alike and (values == values[0]).all() else values
