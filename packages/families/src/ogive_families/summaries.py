"""Weighted summaries of a response, for starting values."""

import numpy as np

from ogive.arrays import Array


def mean_and_sd(y: Array, weights: Array) -> tuple[float, float]:
    total = weights.sum()
    mean = weights @ y / total
    return mean, np.sqrt(weights @ (y - mean) ** 2 / total)


def median_and_spread(y: Array, weights: Array) -> tuple[float, float]:
    """Like the mean and standard deviation of normal data, but unmoved by outliers."""
    lower, median, upper = np.quantile(y, [0.16, 0.5, 0.84], weights=weights, method="inverted_cdf")
    return median, (upper - lower) / 2 or mean_and_sd(y, weights)[1]


def mean_and_overdispersion(y: Array, weights: Array) -> tuple[float, float]:
    """mu and sigma of counts whose variance is mu + sigma mu²."""
    mean, sd = mean_and_sd(y, weights)
    return mean, np.clip((sd**2 - mean) / mean**2, 0.1 / (1 + mean), 5)
