"""The family contract, and what core derives from a log density."""

from ogive.families.censored import Censored
from ogive.families.differences import observe
from ogive.families.distribution import Distribution
from ogive.families.family import MODIFIERS, Family, FromLogTails
from ogive.families.intervals import Intervals
from ogive.families.links import Identity, Link, ProbabilityLink
from ogive.families.modified import Modified
from ogive.families.numerics.continuous import search_quantile
from ogive.families.numerics.continuous_rules import gauss_legendre
from ogive.families.numerics.discrete import QUANTILE_SLACK, search_count
from ogive.families.numerics.nodes import pick
from ogive.families.numerics.roots import bisect, newton, scalar_newton, solve_tail
from ogive.families.parts import (
    Data,
    Derivatives,
    Part,
    Predictor,
    PredictorBuilder,
    RowLikelihood,
)
from ogive.families.pieces import assemble, observed_on
from ogive.families.pooled import Blur, Pool, Pooled
from ogive.families.reparametrised import Fixed, Precise
from ogive.families.support import COUNTS, POSITIVE, REAL, Support
from ogive.families.truncated import Truncated

__all__ = [
    "COUNTS",
    "MODIFIERS",
    "POSITIVE",
    "QUANTILE_SLACK",
    "REAL",
    "Blur",
    "Censored",
    "Data",
    "Derivatives",
    "Distribution",
    "Family",
    "Fixed",
    "FromLogTails",
    "Identity",
    "Intervals",
    "Link",
    "Modified",
    "Part",
    "Pool",
    "Pooled",
    "Precise",
    "Predictor",
    "PredictorBuilder",
    "ProbabilityLink",
    "RowLikelihood",
    "Support",
    "Truncated",
    "assemble",
    "bisect",
    "gauss_legendre",
    "newton",
    "observe",
    "observed_on",
    "pick",
    "scalar_newton",
    "search_count",
    "search_quantile",
    "solve_tail",
]
