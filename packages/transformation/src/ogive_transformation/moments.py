"""The mean and the variance of a continuous response, by quadrature between its quantiles."""

from collections.abc import Callable, Sequence

import numpy as np
from scipy import special

from ogive.arrays import Array
from ogive_transformation.bases import Polynomial
from ogive_transformation.latent import Latent

LOG_ODDS = np.array([-32, -21, -13, -7, -3, 0, 3, 7, 13, 21, 32])
"""Those of the quantiles that divide the integral into panels."""
NODES, WEIGHTS = np.polynomial.legendre.leggauss(8)
ROWS_AT_ONCE = 200
SHIFT_STEP = 0.1
SPLINE_DEGREE = 5


def integrate(basis: Polynomial, latent: Latent, theta: Array) -> Array:
    """The two moments of each column of `theta`. No panel holds a point at which h is rough."""
    levels, extension = latent.ppf(special.expit(LOG_ODDS)), basis.extension
    edges = basis.positions(np.tile(levels, (theta.shape[1], 1)), theta)
    median, top = (basis.response_at(edges[:, k]) for k in (len(levels) // 2, -1))
    joints = np.unique(
        [extension.first, max(extension.knee, extension.first), 0, 1, extension.last]
    )
    edges = np.sort(np.hstack([edges, np.clip(joints, edges[:, :1], edges[:, -1:])]))
    halves = np.diff(edges)[:, :, None] / 2
    ts = (edges[:, :-1, None] + halves * (1 + NODES)).reshape(len(edges), -1)
    z, slopes = basis.heights(ts, theta)
    masses = np.exp(latent.log_density(z)) * slopes * (halves * WEIGHTS).reshape(ts.shape)
    distances = basis.response_at(ts) - median[:, None]

    # Beyond the last panel the density falls exponentially in z, and y may grow so.
    density, decay = np.exp(latent.log_density(levels[-1])), latent.decay(levels[-1])
    growth = (
        basis.growth * basis.scale.ends_in_log / basis.heights(edges[:, -1:].copy(), theta)[1][:, 0]
    )
    first, second = (
        np.einsum("rn,rn->r", masses, distances**power)
        + density * (top - median) ** power / np.maximum(decay - power * growth, 0)
        for power in (1, 2)
    )
    return np.array([median + first, np.where(np.isinf(second), np.inf, second - first**2)])


def moments(basis: Polynomial, latent: Latent, theta: Array, others: Sequence[Array]) -> Array:
    """Rows that agree in `others` differ only by a shift, and a spline in that serves them all."""

    def direct(theta: Array) -> Array:
        batches = np.array_split(theta, 1 + theta.shape[1] // ROWS_AT_ONCE, axis=1)
        return np.hstack([integrate(basis, latent, batch) for batch in batches])

    result, remaining = np.empty((2, theta.shape[1])), np.arange(theta.shape[1])
    while len(remaining):
        alike = np.ones(len(remaining), dtype=bool)
        for values in others:
            alike &= values[remaining] == values[remaining[0]]
        found = interpolated(direct, theta[:, remaining[0]], theta[0, remaining[alike]])
        if found is None:
            result[:, remaining] = direct(theta[:, remaining])
            break
        result[:, remaining[alike]], remaining = found, remaining[~alike]
    return result


def interpolated(function: Callable[[Array], Array], theta: Array, starts: Array) -> Array | None:
    """For θ moved to begin at each of `starts`; None if a table would save nothing."""
    from scipy.interpolate import make_interp_spline

    count = np.ptp(starts) // SHIFT_STEP + 2 * SPLINE_DEGREE
    if not 2 * count < len(starts):
        return None
    grid = starts.min() + SHIFT_STEP * (np.arange(count) - SPLINE_DEGREE + 1)
    table = function((theta - theta[0])[:, None] + grid)
    infinite = np.isinf(table).all(axis=1, keepdims=True)
    table = np.where(infinite, 0, table)
    if not np.isfinite(table).all():
        return None
    found = make_interp_spline(grid, table, SPLINE_DEGREE, axis=1)(starts)
    return np.where(infinite, np.inf, found)
