"""Whether the observations fall where the fitted distributions say that they should.

`by` divides the rows into groups: it is a column, a parameter, or one value for each row. Numbers
are cut into `groups` ranges of equal weight. Bands are pointwise, and hold if the model is right.
"""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd
from scipy import special

from ogive.arrays import Array
from ogive.engines import central_levels
from ogive.errors import check_count
from ogive.results import Fit
from ogive_inspection.distributions import CENTILES, checked_levels
from ogive_inspection.observations import CheckedRows, Placed
from ogive_inspection.rootogram import has_rootogram, rootogram


def qq(
    fit: Fit,
    data: Any = None,
    *,
    by: Any = None,
    groups: int = 6,
    level: float = 0.95,
    points: int = 1000,
    seed: Any = None,
) -> pd.DataFrame:
    """The sorted quantile residuals, by the normal quantile that is `expected` of each.

    Of more than `points` it keeps some that are evenly spaced, and so all the extreme ones.
    """
    check_count("points", points, 2)
    tails, rng = central_levels(level)[:, None], fit.rng(seed)

    def order_statistics(placed: Placed) -> pd.DataFrame:
        residuals, weights = placed.randomised(rng)
        count = max(round(weights.sum()), 1)
        if count <= points:
            ranks = np.arange(1.0, count + 1)
        else:
            even = np.linspace(1, -1, points) * special.ndtri(0.5 / count)
            ranks = np.unique(np.round(count * special.ndtr(even) + 0.5))
        levels = (ranks - 0.5) / count
        lower, upper = special.ndtri(special.betaincinv(ranks, count + 1 - ranks, tails))
        observed = residuals[np.searchsorted(np.cumsum(weights), levels * weights.sum())]
        index = pd.Index(special.ndtri(levels), name="expected")
        return pd.DataFrame({"observed": observed, "lower": lower, "upper": upper}, index)

    return CheckedRows.of(fit, data).table(order_statistics, by, groups)


def worm(
    fit: Fit,
    data: Any = None,
    *,
    by: Any = None,
    groups: int = 6,
    level: float = 0.95,
    points: int = 1000,
    seed: Any = None,
) -> pd.DataFrame:
    """`qq` less what is expected (van Buuren and Fredriks, 2001)."""
    return deviations(qq(fit, data, by=by, groups=groups, level=level, points=points, seed=seed))


def deviations(table: pd.DataFrame) -> pd.DataFrame:
    expected = table.index.get_level_values(-1).to_numpy()
    return table.sub(expected, axis=0).rename(columns={"observed": "deviation"})


def binomial_band(count: float, shares: Array, level: float) -> Array:
    """Where the observed share of some rows lies with probability `level` at least."""
    trials = max(round(count), 1)
    successes = np.ceil(special.bdtrik(central_levels(level)[:, None], trials, shares))
    return successes / trials


def pit(
    fit: Fit,
    data: Any = None,
    *,
    by: Any = None,
    groups: int = 6,
    bins: int | None = None,
    level: float = 0.95,
) -> pd.DataFrame:
    """A histogram of each observation's centile, by the middle of each bin. It should be flat.

    A discrete or censored value is spread over its range of centiles, so nothing is random
    (Czado, Gneiting and Held, 2009). By default there are 10 bins, or 20 from 2,000 rows on.
    """
    if bins is not None:
        check_count("bins", bins, 2)

    def histogram(placed: Placed) -> pd.DataFrame:
        total = placed.weights.sum()
        count = bins or (10 if total < 2000 else 20)
        edges = np.linspace(0, 1, count + 1)
        shares = np.diff([0, *placed.share_below(edges[1:-1]), 1])
        lower, upper = binomial_band(total, np.diff(edges), level)
        index = pd.Index((edges[1:] + edges[:-1]) / 2, name="centile")
        return count * pd.DataFrame({"density": shares, "lower": lower, "upper": upper}, index)

    return CheckedRows.of(fit, data).table(histogram, by, groups)


def coverage(
    fit: Fit,
    data: Any = None,
    *,
    by: Any = None,
    groups: int = 6,
    levels: Sequence[float] = CENTILES,
    level: float = 0.95,
) -> pd.DataFrame:
    """The share of the rows `below` each fitted centile. Ties and censoring count as in `pit`."""
    centiles = np.unique(checked_levels(levels))

    def shares(placed: Placed) -> pd.DataFrame:
        total = placed.weights.sum()
        lower, upper = binomial_band(total, centiles, level)
        columns = {"below": placed.share_below(centiles), "lower": lower, "upper": upper}
        return pd.DataFrame(columns | {"rows": total}, pd.Index(centiles, name="centile"))

    return CheckedRows.of(fit, data).table(shares, by, groups)


def diagnostics(fit: Fit, data: Any = None, *, seed: Any = None) -> dict[str, pd.DataFrame]:
    """The tables of `qq`, `worm`, `pit`, and `rootogram` or else `coverage`, from one pass."""
    seen = CheckedRows(fit, data)
    table, last = qq(fit, seen, seed=seed), rootogram if has_rootogram(fit.model) else coverage
    return {
        "qq": table,
        "worm": deviations(table),
        "pit": pit(fit, seen),
        last.__name__: last(fit, seen),
    }
