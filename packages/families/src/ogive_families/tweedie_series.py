"""The Tweedie distribution's sums over the number of gamma amounts.

Each starts at its largest term and goes outwards (Dunn and Smyth, 2005). Where the terms form a
wide bell, every few of them give the same sum, so the cost stays bounded as the dispersion falls.
"""

from collections.abc import Callable

import numpy as np
from scipy import special

from ogive.arrays import Array, compact
from ogive.jit import kernel
from ogive_families.stirling import HALF_LOG_TWO_PI, remainder, remainder_slopes

NEGLIGIBLE = 1e-14
STRIDE_FROM = 40.0
STRIDE = 0.8
"""As a multiple of the bell's standard deviation."""
LARGEST_COUNT = 1e15
LARGEST_EXPONENT = 600.0
LEAST_SHARED_NU = 0.03
"""With these two, no term of the power series overflows."""


def sum_outwards(
    peak: Array, nu: Array, terms: Callable[[Array, Array], Array], totals: Array
) -> Array:
    """Adds up `terms(count, rows)`, of shape (series, rows), until the first series settles."""
    stride = np.where(peak > STRIDE_FROM, np.maximum(np.floor(STRIDE * np.sqrt(peak * nu)), 1), 1)
    for step in (stride, -stride):
        count = np.floor(peak) + 1 + np.minimum(step, 0)
        rows = np.flatnonzero(count >= 1)
        while len(rows):
            added = terms(count[rows], rows)
            totals[:, rows] += added
            count[rows] += step[rows]
            rows = rows[(added[0] > NEGLIGIBLE * totals[0, rows]) & (count[rows] >= 1)]
    return totals * stride


def log_term(count: Array, peak: Array | float, shape: Array) -> tuple[Array, Array]:
    """Of the density's series, less a constant; and its derivative by an amount's shape."""
    log_ratio = np.where(2 * peak > count, np.log1p((peak - count) / count), np.log(peak / count))
    closeness = count * log_ratio + (count - peak)
    value = closeness * (1 + shape) - remainder(count * shape) - remainder(count)
    return value, closeness - count * remainder_slopes(count * shape)[0]


def density_series(peak: Array, nu: Array) -> Array:
    """log(y f(y)) where the mean is y, and its derivatives by log peak and by an amount's shape."""
    shared = compact(nu)
    shape = (1 - shared) / shared
    if len(shared) == 1 and LEAST_SHARED_NU < shared[0] < 1:
        rest = ~(peak < LARGEST_EXPONENT * shared)
        sums = from_one_up(np.where(rest | (peak == 0), 1, peak), shape)
    else:
        sums, rest = np.empty((3, len(peak))), np.ones(len(peak), dtype=bool)
    if rest.any():
        sums[:, rest] = np.nan
        rest &= (peak > 0) & (peak < LARGEST_COUNT) & (nu > 0) & (nu < 1)
        sums[:, rest] = from_the_peak(peak[rest], nu[rest])
    sums[0] += np.log(shape) / 2 - 2 * HALF_LOG_TWO_PI
    sums[1] /= shared
    sums[2] += 0.5 / shape
    return np.where(peak == 0, 0, sums)


def from_the_peak(peak: Array, nu: Array) -> list[Array]:
    """The log of the sum, and the terms' means of count - peak and of their derivatives."""
    shape, beside = (1 - nu) / nu, (np.maximum(np.floor(peak), 1), np.floor(peak) + 1)
    top = np.maximum(*(log_term(count, peak, shape)[0] for count in beside))

    def terms(count: Array, rows: Array) -> Array:
        value, by_shape = log_term(count, peak[rows], shape[rows])
        return np.exp(value - top[rows]) * [np.ones_like(count), count - peak[rows], by_shape]

    total, off, by_shape = sum_outwards(peak, nu, terms, np.zeros((3, len(peak))))
    return [top + np.log(total), off / total, by_shape / total]


def from_one_up(peak: Array, shape: Array) -> Array:
    """The same for rows with one shape. It is then a power series with shared coefficients."""
    largest, log_peak = peak.max(), np.log(peak)
    values, slopes = log_term(np.arange(1.0, largest + 10 * np.sqrt(largest) + 30), 1.0, shape)
    sums = power_series(np.exp((1 + shape) * log_peak), np.exp(np.diff(values)), slopes)
    total, count, by_shape = sums
    by_shape += count * log_peak + (1 - peak)
    count -= peak
    total[:] = np.log(total) + values[0] + (1 + shape) * (log_peak + (1 - peak))
    return sums


@kernel
def power_series(points: Array, ratios: Array, slopes: Array) -> Array:
    """The sum in units of its first term, and the terms' means of their count and of `slopes`."""
    result = np.empty((3, len(points)))
    for row in range(len(points)):
        term, total, counts, sloped = 1.0, 1.0, 1.0, slopes[0]
        for k in range(len(ratios)):
            term *= points[row] * ratios[k]
            total += term
            counts += term * (k + 2)
            sloped += term * slopes[k + 1]
            if term < NEGLIGIBLE * total:
                break
        result[0, row], result[1, row], result[2, row] = total, counts / total, sloped / total
    return result


def tail_series(side: int, y: Array, rate: Array, nu: Array) -> Array:
    """P(Y > y) if `side` is 1, and P(0 < Y <= y) if it is -1, where the mean is one."""
    shape, beyond = (1 - nu) / nu, special.gammaincc if side > 0 else special.gammainc
    peak, x = rate * np.where(side * (y - 1) > 0, y, 1) ** (1 - nu), y * rate * shape

    def terms(k: Array, rows: Array) -> Array:
        mean = rate[rows]
        poisson = np.exp(k * np.log(mean / k) + (k - mean) - remainder(k) - HALF_LOG_TWO_PI)
        return (poisson / np.sqrt(k) * beyond(k * shape[rows], x[rows]))[None]

    return sum_outwards(np.minimum(peak, LARGEST_COUNT), nu, terms, np.zeros((1, len(y))))[0]
