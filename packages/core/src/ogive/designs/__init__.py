"""Design matrices, stored by their structure instead of entry by entry."""

from ogive.designs.design import Dense, Design
from ogive.designs.indexed import Indexed
from ogive.designs.local import Entries, Stencil, row_kronecker
from ogive.designs.piecewise import Piecewise
from ogive.designs.row_products import row_products

__all__ = [
    "Dense",
    "Design",
    "Entries",
    "Indexed",
    "Piecewise",
    "Stencil",
    "row_kronecker",
    "row_products",
]
