"""The family contract, and what core derives from a log density."""

from ogive.families.differences import observe
from ogive.families.discrete import QUANTILE_SLACK
from ogive.families.distribution import Distribution
from ogive.families.family import Family
from ogive.families.links import Link, ProbabilityLink
from ogive.families.parts import Data, Derivatives, Part, Predictor, RowLikelihood
from ogive.families.support import COUNTS, POSITIVE, REAL, Support

__all__ = [
    "COUNTS",
    "POSITIVE",
    "QUANTILE_SLACK",
    "REAL",
    "Data",
    "Derivatives",
    "Distribution",
    "Family",
    "Link",
    "Part",
    "Predictor",
    "ProbabilityLink",
    "RowLikelihood",
    "Support",
    "observe",
]
