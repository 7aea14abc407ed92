"""Tests that a penalised term is zero. Each gives a statistic, its df and a p-value."""

from collections.abc import Callable

import numpy as np
from scipy import special

from ogive.arrays import Array, Matrix
from ogive.linalg import Cholesky, Symmetric

MOST_EXACT_COLUMNS = 300
PROBE_ENTRIES = 200_000


def wald_test(
    coefficients: Array, covariance: Array, curvature: Array, df: float
) -> tuple[float, float, float]:
    """Wood's (2013) test, for a penalty that leaves some directions free.

    It keeps the directions in which the fitted values vary most, as many as the smooth has degrees
    of freedom. The penalty has emptied the others, and they would only dilute the evidence.
    """
    rank = min(max(int(np.ceil(df - 0.05)), 1), len(coefficients))
    root = root_of(covariance)
    directions = np.linalg.eigh(root.lower.T @ curvature @ root.lower)[1][:, -rank:]
    statistic = float(np.sum((root.whiten_gradient(coefficients) @ directions) ** 2))
    return statistic, float(rank), float(special.chdtrc(rank, statistic))


def ratio_test(
    coefficients: Array, penalty: Array, covariance: Array, chances: int
) -> tuple[float, float, float]:
    """For a penalty that can shrink a smooth to nothing: the penalised likelihood ratio b'V⁻¹b.

    If the term is zero, that is a sum of chi-squares, weighted by the eigenvalues of I - VS. Each
    smoothing parameter is one of its `chances` to seize on noise, which Šidák's rule allows for.
    """
    root = root_of(covariance)
    weights = np.eye(len(coefficients)) - root.lower.T @ penalty @ root.lower
    ratio = np.sum(root.whiten_gradient(coefficients) ** 2)
    statistic, df, p_value = scaled_chi_square(ratio, weights.trace(), np.vdot(weights, weights))
    return statistic, df, float(-special.expm1(chances * special.log1p(-p_value)))


def variance_test(
    coefficients: Array, penalty: Matrix, times_covariance: Callable[[Array], Array]
) -> tuple[float, float, float]:
    """For random effects, whose covariance is too large to write out.

    If the term is zero, its estimate has the covariance V - VSV, so b'Sb is a weighted sum of
    chi-squares.
    """
    size = len(coefficients)
    if size <= MOST_EXACT_COLUMNS:
        probes = np.eye(size)
    else:
        count = max(PROBE_ENTRIES // size, 4)
        probes = np.random.default_rng(0).choice([-1.0, 1.0], (size, count)) / np.sqrt(count)

    def times_null_covariance(vectors: Array) -> Array:
        once = times_covariance(vectors)
        return once - times_covariance(penalty @ once)

    once = penalty @ times_null_covariance(probes)
    mean = np.vdot(probes, once)
    half_variance = np.vdot(probes, penalty @ times_null_covariance(once))
    return scaled_chi_square(coefficients @ (penalty @ coefficients), mean, half_variance)


def root_of(covariance: Array) -> Cholesky:
    """Any root serves, and this one is indifferent to a covariance's wildly varied scales."""
    return Cholesky(Symmetric(covariance).robust_factor(np.zeros(0))[0].dense)


def scaled_chi_square(
    value: float, mean: float, half_variance: float
) -> tuple[float, float, float]:
    """One with the same mean and variance stands for a weighted sum of chi-squares."""
    if not (mean > 0 and half_variance > 0):
        return 0.0, 0.0, 1.0
    statistic, df = float(value * mean / half_variance), float(mean**2 / half_variance)
    return statistic, df, float(special.chdtrc(df, statistic))
