"""What Stirling's formula leaves over of log Γ(x), and its first two derivatives.

    R(x) = log Γ(x) - (x - 1/2) log x + x - log(2π) / 2

Densities written with R have no large terms that cancel, so they stay exact as a shape or a number
of degrees of freedom grows without bound.
"""

import math

import numpy as np
from scipy import special

from ogive.arrays import Array
from ogive.jit import kernel

HALF_LOG_TWO_PI = 0.5 * math.log(2 * math.pi)
SERIES_FROM = 10.0
BERNOULLI = (1 / 6, -1 / 30, 1 / 42, -1 / 30, 5 / 66, -691 / 2730, 7 / 6)
LOG_FACTORIALS = special.gammaln(np.arange(1.0, 1025.0))


def remainder(x: Array) -> Array:
    return remainders(np.ascontiguousarray(x, dtype=float))


def remainder_slopes(x: Array) -> tuple[Array, Array]:
    return slopes(np.ascontiguousarray(x, dtype=float))


def trigamma(x: Array) -> Array:
    return (1 + 0.5 / x) / x + remainder_slopes(x)[1]


def log_rising(x: Array, k: Array) -> Array:
    """log Γ(x + k) - log Γ(x) - k log x, which falls to zero as x grows."""
    return (x + k - 0.5) * np.log1p(k / x) - k + remainder(x + k) - remainder(x)


def log_rising_slope(x: Array, k: Array) -> Array:
    """The derivative of `log_rising` by log x."""
    slopes = remainder_slopes(x + k)[0] - remainder_slopes(x)[0]
    return x * (np.log1p(k / x) + slopes) - k + 0.5 * k / (x + k)


def log_factorial(k: Array) -> Array:
    if k.max() < len(LOG_FACTORIALS):
        return LOG_FACTORIALS.take(k.astype(np.intp))
    return special.gammaln(k + 1)


@kernel
def remainders(values: Array) -> Array:
    result = np.empty(len(values))
    for row in range(len(values)):
        x = values[row]
        if row > 0 and x == values[row - 1]:  # a parameter without covariates
            result[row] = result[row - 1]
        elif x < SERIES_FROM:
            result[row] = math.lgamma(x) - (x - 0.5) * math.log(x) + x - HALF_LOG_TWO_PI
        else:
            total, power, square = 0.0, 1 / x, 1 / (x * x)
            for n in range(1, len(BERNOULLI) + 1):
                total += BERNOULLI[n - 1] / (2 * n * (2 * n - 1)) * power
                power *= square
            result[row] = total
    return result


@kernel
def slopes(values: Array) -> tuple[Array, Array]:
    first, second = np.empty(len(values)), np.empty(len(values))
    for row in range(len(values)):
        x = z = values[row]
        if row > 0 and x == values[row - 1]:
            first[row], second[row] = first[row - 1], second[row - 1]
            continue
        slope = bend = 0.0
        while 0 < z < SERIES_FROM:
            inverse = 1 / z
            slope, bend, z = slope - inverse, bend + inverse * inverse, z + 1
        if z != x:
            slope += math.log(z / x) + 0.5 / x - 0.5 / z
            bend += (z + 0.5) / (z * z) - (x + 0.5) / (x * x)
        inverse = 1 / z
        power = inverse * inverse
        for n in range(1, len(BERNOULLI) + 1):
            slope -= BERNOULLI[n - 1] / (2 * n) * power
            bend += BERNOULLI[n - 1] * power * inverse
            power *= inverse * inverse
        first[row], second[row] = slope, bend
    return first, second
