"""Symmetric matrices of coefficients by coefficients, and their factors."""

from ogive.linalg.assembly import Assembly
from ogive.linalg.bordered import Bordered, from_parts
from ogive.linalg.cholesky import Cholesky, Factor, independent_columns
from ogive.linalg.symmetric import Symmetric

__all__ = [
    "Assembly",
    "Bordered",
    "Cholesky",
    "Factor",
    "Symmetric",
    "from_parts",
    "independent_columns",
]
