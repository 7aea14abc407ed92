"""Estimates what the first terms of a series in M = I - B leave of log|B| and of B⁻¹.

For probes W with E[WW'] = I, tr W'f(B)W estimates tr f(B) (Hutchinson, 1989). The directions in
which f is largest are probed exactly, and only the others at random (Meyer, Musco, Musco and
Woodruff, 2021). The probes are seeded, so the estimates are continuous functions of B.
"""

from typing import NamedTuple

import numpy as np

from ogive.arrays import Array
from ogive.linalg.lanczos import Function, apply_functions

PROBE_TOLERANCE = 1e-5
AXIS_TOLERANCE = 1e-7
FEWEST_PROBES, MOST_PROBES = 8, 64
"""Of each kind, exact and random."""
LOG_DETERMINANT_ERROR = 0.02
"""The standard deviation that the number of probes aims for."""


class Remainder(NamedTuple):
    logarithm: float
    """tr(log B + M + M²/2)."""
    root: Array
    """U, for which UU' estimates B⁻¹ - I - M = M²B⁻¹."""
    variance: float
    """Of `logarithm`."""


def estimate_remainder(product: Function, size: int) -> Remainder:
    """With the fewest probes, and again with more if those leave too large an error."""
    first = probe(product, size, FEWEST_PROBES)
    count = min(FEWEST_PROBES * first.variance / LOG_DETERMINANT_ERROR**2, MOST_PROBES)
    return probe(product, size, count) if count > FEWEST_PROBES else first


def probe(product: Function, size: int, count: float) -> Remainder:
    """The last probes count in part, since rounding `count` would make the estimates jump."""
    shares = np.minimum(count - np.arange(count), 1)
    number, filters = len(shares), [lambda nodes: (1 - nodes) ** 4 / nodes]
    (filtered,) = apply_functions(product, filters, signs(size, 0, number), AXIS_TOLERANCE)
    axes, random = np.linalg.qr(filtered)[0], signs(size, MOST_PROBES, number)
    random -= (axes * (1 - np.sqrt(1 - shares))) @ (axes.T @ random)
    probes = np.hstack([axes * np.sqrt(shares), random * np.sqrt(shares / count)])
    functions = lambda x: np.log(x) + (1 - x) * (3 - x) / 2, lambda x: (1 - x) / np.sqrt(x)
    logarithms, root = apply_functions(product, functions, probes, PROBE_TOLERANCE)
    variance = 2 * float(np.sum(logarithms[:, number:] ** 2)) / count
    return Remainder(float(np.vdot(probes, logarithms)), root, variance)


def signs(size: int, first: int, count: int) -> Array:
    """Columns of random signs, each seeded by its number."""
    bits = [np.random.default_rng(first + k).integers(2, size=size) for k in range(count)]
    return 2.0 * np.column_stack(bits) - 1
