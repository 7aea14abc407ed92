"""How each penalty turned out: its degrees of freedom and its variances."""

import math

from ogive.arrays import Array
from ogive.engines.estimate import Smooth
from ogive.engines.fellner_schall import Working
from ogive.engines.search import Search
from ogive.engines.spread import Spread
from ogive.models import Prior


def summarise(
    search: Search, prior: Prior, working: Working, integrated: Working, spread: Spread, held: Array
) -> Smooth:
    """Without its test, which needs the degrees of freedom of all terms."""
    penalty, sp = prior.penalty, search.sp[prior.sp]
    edf = penalty.nullity + penalty.rank - working.shrunk(prior) - held[prior.columns].sum()
    intervals, variation_df = {}, math.inf
    if penalty.is_random and penalty.is_free and spread.sp_root.size:
        intervals = penalty.intervals(sp, spread.sp_root[prior.sp], integrated.covariance(prior))
        variation_df = max(penalty.rank / len(penalty.margins) - 1, 1)
    return Smooth(
        prior.parameter,
        penalty.label,
        tuple(sp.tolist()),
        max(float(edf), 0),
        variation=penalty.describe(sp),
        intervals=intervals,
        variation_df=variation_df,
    )
