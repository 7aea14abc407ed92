"""Centres and scales the numbers in a linear term, without changing the model.

Centring x in x:g takes a multiple of g off its columns. That is harmless only if the predictor has
g too, and the reported coefficients of g must then be corrected.
"""

import functools
import itertools
from typing import Any

import numpy as np
from scipy import sparse

from ogive.arrays import Array, Matrix, dense
from ogive.data import Sample
from ogive.terms.linear import Linear

ROUNDING = 8 * np.finfo(float).eps


def standardise(sample: Sample, term: Linear, terms: list[Linear]) -> dict[str, Any]:
    """The fields `centres`, `scales` and `units` of `term`, one of the predictor's `terms`."""
    numbers = list(term.centres)
    if not numbers:
        return {}
    subsets = [
        set(subset)
        for count in range(len(numbers))
        for subset in itertools.combinations(numbers, count)
    ]
    margins = [express(term, [t for t in terms if set(t.centres) == kept]) for kept in subsets]
    centred = all(margins)
    centres, scales = {}, {}
    for variable in numbers:
        centres[variable], scales[variable] = centre_and_scale(sample, variable, centred)

    def share(coding: Matrix, kept: set[str]) -> Matrix:
        parts: list[Any] = [
            np.diag(1 / scales[v]) if v in kept else -(centres[v] / scales[v])[None]
            for v in numbers
        ]
        block = functools.reduce(lambda left, right: np.kron(left, right), parts)
        return (
            sparse.kron(sparse.csr_array(coding), block, "csr")
            if term.levels
            else np.kron(dense(coding), block)
        )

    units = {term.label: share(np.eye(term.coding.shape[1]), set(numbers))}
    for kept, margin in zip(subsets, margins, strict=True):
        units |= {label: share(coding, kept) for label, coding in margin.items() if centred}
    return {"centres": centres, "scales": scales, "units": units}


def centre_and_scale(sample: Sample, variable: str, centred: bool) -> tuple[Array, Array]:
    mean = sample.mean(lambda rows, weights: rows.matrix(variable) @ weights)
    # A second pass corrects the rounding of the first, so that a constant centres to zero.
    mean += sample.mean(lambda rows, weights: (rows.matrix(variable) - mean[:, None]) @ weights)
    centre = mean * centred
    spread = np.sqrt(
        sample.mean(lambda rows, weights: (rows.matrix(variable) - centre[:, None]) ** 2 @ weights)
    )
    constant = spread <= ROUNDING * np.abs(centre)
    return centre, np.where(constant, np.abs(centre) + (centre == 0), spread)


def express(term: Linear, others: list[Linear]) -> dict[str, Array]:
    """The term's coding as a combination of the codings of `others`; empty if there is none."""
    hosts = [other for other in others if set(other.levels) <= set(term.levels)]
    if all(host.levels for host in hosts):
        # Without an intercept, a factor that keeps all its levels supplies the constant.
        complete = [o for o in others if o.coding.shape[0] == o.coding.shape[1] and o not in hosts]
        hosts += complete[:1]
    if not hosts:
        return {}
    sizes = {v: len(levels) for t in (term, *hosts) for v, levels in t.levels.items()}
    grid = dict(zip(sizes, np.indices(tuple(sizes.values())), strict=True))

    def on_grid(linear: Linear) -> Array:
        cell = np.zeros(tuple(sizes.values()), dtype=int)
        for variable in linear.levels:
            cell = cell * sizes[variable] + grid[variable]
        return dense(linear.coding)[cell.ravel()]

    basis, target = np.hstack([on_grid(host) for host in hosts]), on_grid(term)
    solution = np.linalg.lstsq(basis, target)[0]
    solution[np.abs(solution) < 1e-12] = 0
    if np.abs(basis @ solution - target).max() > 1e-9:
        return {}
    ends = np.cumsum([host.coding.shape[1] for host in hosts])[:-1]
    return {host.label: part for host, part in zip(hosts, np.split(solution, ends), strict=True)}
