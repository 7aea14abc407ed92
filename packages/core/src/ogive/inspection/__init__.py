"""The numbers behind pictures and checks. A function of a fit is a method of every fit."""

from ogive.inspection.accumulated import ale, interactions
from ogive.inspection.bases import check_basis
from ogive.inspection.calibration import coverage, diagnostics, pit, qq, worm
from ogive.inspection.dependence import partial_dependence, slices, surface
from ogive.inspection.distributions import centiles, densities
from ogive.inspection.frequencies import rootogram
from ogive.inspection.grids import numeric_columns, profiles_of, typical_rows
from ogive.inspection.quantities import Quantity
from ogive.inspection.redundancy import concurvity

__all__ = [
    "Quantity",
    "ale",
    "centiles",
    "check_basis",
    "concurvity",
    "coverage",
    "densities",
    "diagnostics",
    "interactions",
    "numeric_columns",
    "partial_dependence",
    "pit",
    "profiles_of",
    "qq",
    "rootogram",
    "slices",
    "surface",
    "typical_rows",
    "worm",
]
