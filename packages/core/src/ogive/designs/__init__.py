"""Design matrices, stored by their structure instead of entry by entry."""

from ogive.designs.cells import Cells
from ogive.designs.design import Dense, Design
from ogive.designs.indexed import Indexed
from ogive.designs.piecewise import Piecewise

__all__ = ["Cells", "Dense", "Design", "Indexed", "Piecewise"]
