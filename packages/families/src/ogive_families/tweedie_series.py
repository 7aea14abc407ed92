"""The Tweedie distribution's sums over the number of gamma amounts.

Each starts at its largest term and goes outwards (Dunn and Smyth, 2005). Where the terms form a
wide bell, every few of them give the same sum, so the cost stays bounded as the dispersion falls.
"""

import math

import numpy as np
from scipy import special

from ogive.arrays import Array
from ogive.jit import kernel
from ogive_families.stirling import HALF_LOG_TWO_PI, remainder

NEGLIGIBLE = 1e-14
STRIDE_FROM = 40.0
STRIDE = 0.8
"""As a multiple of the bell's standard deviation."""
REMEMBERED = 64
LARGEST_COUNT = 1e15


@kernel
def stirling(x: float) -> tuple[float, float]:
    """Stirling's remainder and its slope. A kernel cannot call those of another file."""
    z, slope = x, 0.0
    while z < 15:
        z, slope = z + 1, slope - 1 / z
    s = 1 / (z * z)
    slope -= s * (1 / 12 - s * (1 / 120 - s * (1 / 252 - s / 240)))
    if z == x:
        return (1 / 12 - s * (1 / 360 - s * (1 / 1260 - s / 1680))) / x, slope
    value = math.lgamma(x) - (x - 0.5) * math.log(x) + x - HALF_LOG_TWO_PI
    return value, slope + math.log(z / x) + 0.5 / x - 0.5 / z


@kernel
def density_series(peaks: Array, nus: Array) -> Array:
    """log(y f(y)) where the mean is y, and its derivatives by log peak and by an amount's shape."""
    result = np.zeros((3, len(peaks)))
    known = np.zeros((REMEMBERED, 4))
    for row in range(len(peaks)):
        peak, nu = peaks[row], nus[row]
        if not (0 < peak < LARGEST_COUNT and 0 < nu < 1):
            result[:, row] = 0.0 if peak == 0 else np.nan
            continue
        shape, log_peak, first = (1 - nu) / nu, math.log(peak), max(np.rint(peak), 1.0)
        stride = max(np.floor(STRIDE * math.sqrt(peak * nu)), 1.0) if peak > STRIDE_FROM else 1.0
        total = by_peak = by_shape = 0.0
        top = -np.inf
        for step in (stride, -stride):
            count = first + min(step, 0.0)
            while count >= 1:
                slot = min(int(count), REMEMBERED) - 1
                if count >= REMEMBERED or known[slot, 0] != shape:
                    value, slope = stirling(count * shape)
                    known[slot, 0], known[slot, 1] = shape, math.log(count)
                    known[slot, 2], known[slot, 3] = value + stirling(count)[0], count * slope
                tabled = count < REMEMBERED
                log_ratio = (
                    log_peak - known[slot, 1] if tabled else math.log1p((peak - count) / count)
                )
                closeness = count * log_ratio + (count - peak)
                exponent = closeness * (1 + shape) - known[slot, 2]
                if exponent > top:
                    shrink, top = math.exp(top - exponent), exponent
                    total, by_peak, by_shape = total * shrink, by_peak * shrink, by_shape * shrink
                term = math.exp(exponent - top)
                total += term
                by_peak += term * (count - peak)
                by_shape += term * (closeness - known[slot, 3])
                if not term > NEGLIGIBLE:
                    break
                count += step
        result[0, row] = top + math.log(total * stride * math.sqrt(shape) / (2 * math.pi))
        result[1, row], result[2, row] = by_peak / (total * nu), by_shape / total + 0.5 / shape
    return result


def tail_series(side: int, y: Array, rate: Array, nu: Array) -> Array:
    """P(Y > y) if `side` is 1, and P(0 < Y <= y) if it is -1, where the mean is one."""
    shape, beyond = (1 - nu) / nu, special.gammaincc if side > 0 else special.gammainc
    peak = rate * np.where(side * (y - 1) > 0, y, 1) ** (1 - nu)
    peak, x = np.minimum(peak, LARGEST_COUNT), y * rate * shape
    stride = np.where(peak > STRIDE_FROM, np.maximum(np.floor(STRIDE * np.sqrt(peak * nu)), 1), 1)
    total, first = np.zeros_like(y), np.maximum(np.rint(peak), 1)
    for step in (stride, -stride):
        count = first + np.minimum(step, 0)
        rows = np.flatnonzero(count >= 1)
        while len(rows):
            k, mean = count[rows], rate[rows]
            poisson = np.exp(k * np.log(mean / k) + (k - mean) - remainder(k) - HALF_LOG_TWO_PI)
            term = poisson / np.sqrt(k) * beyond(k * shape[rows], x[rows])
            total[rows] += term
            count[rows] += step[rows]
            rows = rows[(term > NEGLIGIBLE * total[rows]) & (count[rows] >= 1)]
    return total * stride
