"""The update of a term under the fused lasso Σ c |bⱼ - bₖ| (Tibshirani et al., 2005), through its
dual: b moves by H⁻¹(g - D'u), for the differences D and the best dual variables |u| <= c."""

import numpy as np

from ogive.arrays import Array
from ogive.linalg import Symmetric
from ogive_engines.lasso.coordinate_descent import fuse
from ogive_terms.lasso.contrasts import Contrasts

PROXIMITY = 1e-3
"""A share of the curvature that holds an update near the last, in case the term is collinear."""
TIED = 1e-4
"""In standard errors. The dual method leaves fused coefficients this far apart at most."""
DUAL_TOLERANCE = 1e-14
MOST_SWEEPS = 2000


class Fusion:
    def __init__(self, contrasts: Contrasts) -> None:
        self.contrasts, self.duals = contrasts, np.zeros(contrasts.pairs.shape[1])

    def prepare(self, curvature: Array) -> None:
        self.information = max(curvature.diagonal().max(), 1e-200)
        whole = slice(0, len(curvature))
        firm = Symmetric(curvature).plus([(whole, 1e-9 * self.information * np.eye(whole.stop))])
        factor = firm.inflated(PROXIMITY).robust_factor(np.zeros(0))[1]
        self.covariance = np.pad(factor.covariance(whole, None), (0, 1))

    def update(self, at: Array, slope: Array, costs: Array) -> Array:
        self.duals = self.duals.clip(-costs, costs)
        gradient = slope - self.contrasts.gather(self.duals)
        moved = np.append(at, 0.0) + self.covariance[:, :-1] @ gradient
        pairs = self.contrasts.pairs
        fuse(self.covariance, moved, pairs, self.duals, costs, DUAL_TOLERANCE, MOST_SWEEPS)
        return tied(moved, TIED / np.sqrt(self.information))


def tied(values: Array, gap: float) -> Array:
    """With each run of close values as its mean. The last value is the zero that none may move."""
    order, run = np.argsort(values), np.empty(len(values), dtype=int)
    run[order] = np.cumsum(np.diff(values[order], prepend=values[order[0]]) > gap)
    means = np.bincount(run, values) / np.bincount(run)
    means[run[-1]] = 0
    return means[run[:-1]]
