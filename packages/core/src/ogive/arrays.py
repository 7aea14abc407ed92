"""Names for the kinds of array that ogive passes around."""

from typing import Any, TypeAlias

from numpy.typing import NDArray

Array: TypeAlias = NDArray[Any]
Matrix: TypeAlias = Any
"""A two-dimensional array, dense or `scipy.sparse`."""


def dense(matrix: Matrix) -> Array:
    return matrix.toarray() if hasattr(matrix, "toarray") else matrix
