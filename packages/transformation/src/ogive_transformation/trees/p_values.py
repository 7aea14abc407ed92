"""P-values of the tests that choose a variable. They are logarithms, so tiny ones stay apart."""

import numpy as np
from scipy import special

from ogive.arrays import Array

TINY = 1e-12
LEAST_SCALE = 0.1


def log_density(statistic: Array, df: Array) -> Array:
    half = df / 2
    return (
        special.xlogy(half - 1, statistic / 2) - statistic / 2 - special.gammaln(half) - np.log(2)
    )


def chi_squared(statistic: Array, df: Array) -> Array:
    """Where the tail underflows, its first asymptotic term takes over. NaN for no df."""
    tail, tested = np.full(statistic.shape, np.nan), df > 0
    tail[tested] = special.chdtrc(df[tested], statistic[tested])
    log_p, far = np.log(tail), tail < 1e-290
    x, k = statistic[far], df[far]
    log_p[far] = log_density(x, k) + np.log(2 * x / (x - k + 2))
    return log_p


def permuted(regressions: Array, scores: tuple[Array, Array], rows: Array) -> Array:
    """For the sum of squares of whitened scores that a regression explains. `scores` are their
    rank and their sum of squared leverages; the last axis of `regressions` is as in `search`.

    The reference is a scaled chi-squared with the mean and variance that permuting the rows gives
    (Mardia's formula). Skewed scores and a rare value together make that variance far larger.
    """
    explained, regressors, leverage = np.moveaxis(regressions, -1, 0)
    n = rows

    def freedom(rank: Array) -> Array:
        return rank * (n - 1 - rank)

    def kurtosis(rank: Array, leverage: Array) -> Array:
        return n * (n + 1) * leverage - (n - 1) * rank * (rank + 2)

    mean = regressors * scores[0]
    normal = 2 * freedom(regressors) * freedom(scores[0])
    excess = kurtosis(regressors, leverage) * kurtosis(*scores) * (n - 1) / (n * (n - 3))
    scale = (normal + excess) / ((n + 1) * (n - 2)) / (2 * mean)
    # A node may have too few rows for a variance.
    scale = np.where((n > 3) & (scale > LEAST_SCALE), scale, 1)
    return chi_squared(explained * (1 - 1 / n) / scale, mean / scale)


def combined(log_p: Array, shares: Array) -> tuple[Array, Array]:
    """One p-value from independent ones along the last axis, which have these `shares` of the
    level (Tippett's test, weighted); and which of them decides."""
    shares = np.where(np.isnan(log_p), np.nan, shares)
    shares /= np.nansum(shares, axis=-1, keepdims=True)
    each = np.where(
        log_p > np.log(TINY), np.log(adjusted(log_p, 1 / shares)), log_p - np.log(shares)
    )
    return np.fmin.reduce(each, axis=-1), np.nan_to_num(each, nan=1).argmin(axis=-1)


def maximal(statistic: Array, df: Array, cuts: Array, span: Array) -> Array:
    """For the largest of the chi-squared statistics at several cuts.

    Along the logit of the share of rows on the left, which the cuts `span`, the statistics are the
    squared length of an Ornstein-Uhlenbeck process. Its maximum is large if it starts so, or if it
    crosses upwards later, which it does at a known rate. Seen only at the cuts, it shows fewer
    crossings, by Siegmund's factor for the overshoot. So one cut gives the chi-squared test.
    """
    at_start = chi_squared(statistic, df)
    drift, spacing = np.maximum(statistic - df, np.sqrt(2 * df)), span / np.maximum(cuts - 1, 1)
    half = np.maximum(drift * np.sqrt(spacing / np.maximum(statistic, df)) / 2, TINY)
    below, height = special.ndtr(half), np.exp(-(half**2) / 2) / np.sqrt(2 * np.pi)
    overshoot = (below - 0.5) / half / (half * below + height)
    log_stays = np.log(-np.expm1(at_start))
    crossings = log_density(statistic, df) - log_stays + np.log(drift * span * overshoot)
    log_p = np.log(-np.expm1(log_stays - np.exp(crossings)))
    log_p = np.where(log_p > np.log(TINY), log_p, np.logaddexp(at_start, crossings))
    return np.where(cuts > 0, np.where(at_start < 0, log_p, at_start), np.nan)


def adjusted(log_p: Array, tests: Array) -> Array:
    """The chance that the least of several independent p-values is so small (Sidak)."""
    return -np.expm1(tests * np.log1p(-np.exp(log_p)))
