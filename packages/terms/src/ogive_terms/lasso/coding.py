"""How one variable of a lasso term is standardised, and what of it is penalised."""

from typing import NamedTuple

import numpy as np

from ogive.arrays import Array
from ogive.data import Labels, Rows, Sample
from ogive.errors import FormulaError, listing
from ogive.formulas import label_of
from ogive.terms import centre_and_scale, check_size, number_names
from ogive_terms.group_penalty import of_eigenvalues

FUSIONS = {"nominal": 100, "ordinal": 1000}
"""With the most levels of each: all pairs of a nominal factor are compared."""
COLLINEAR = 1e-10


class Coding(NamedTuple):
    """The fields are the variable's share of those of the term. In `pairs`, -1 is the reference."""

    names: list[str]
    centres: Array
    transform: Array
    groups: Array
    weights: Array
    levels: tuple[str, ...] = ()
    pairs: Array | None = None


def code(sample: Sample, label: str, variable: str, group: bool, fuse: str | None) -> Coding:
    if not (sample.is_factor(variable) or fuse):
        return code_numbers(sample, variable, group)
    levels = sample.levels(variable)
    check_size(label, len(levels))
    shares = sample.mean(
        lambda rows, weights: np.bincount(rows.codes(variable, levels), weights, len(levels))
    )
    names, centres = [f"{label_of(variable)}[T.{level}]" for level in levels[1:]], shares[1:]
    if fuse:
        check_fusion(sample, label, variable, len(levels), fuse)
        transform, weights, pairs = fusion(shares, fuse)
        return Coding(names, centres, transform, np.ones(len(weights), int), weights, levels, pairs)
    covariance = np.diag(centres) - np.outer(centres, centres)
    return Coding(names, centres, *standardised(covariance, group), levels)


def code_numbers(sample: Sample, variable: str, group: bool) -> Coding:
    centres, scales = centre_and_scale(sample, variable, True)

    def products(rows: Rows, weights: Array) -> Array:
        columns = (rows.matrix(variable) - centres[:, None]) / scales[:, None]
        return columns * weights @ columns.T

    correlation = sample.mean(products) if group and len(scales) > 1 else np.eye(len(scales))
    transform, groups, weights = standardised(correlation, group)
    names = number_names(sample, variable)
    return Coding(names, centres, transform / scales[:, None], groups, weights)


def standardised(covariance: Array, group: bool) -> tuple[Array, Array, Array]:
    """The transform, groups and weights. A group is made orthonormal, so its penalty is the same
    for any reference level, and has the root of its size as its weight (Yuan and Lin, 2006)."""
    size = len(covariance)
    if not group or size < 2:
        return np.diag(covariance.diagonal() ** -0.5), np.ones(size, int), np.ones(size)
    root = of_eigenvalues(covariance, lambda v: np.where(v > COLLINEAR * v.max(), v, 1) ** -0.5)
    return root, np.array([size]), np.sqrt([size])


def fusion(shares: Array, kind: str) -> tuple[Array, Array, Array | None]:
    """The transform, weights and pairs of Gertheiss and Tutz (2010)."""
    count = len(shares)
    if kind == "ordinal":
        # The coefficients are the steps between neighbouring levels.
        return np.tri(count - 1), np.sqrt(shares[1:] + shares[:-1]), None
    first, second = np.tril_indices(count, -1)
    weights = 2 / count * np.sqrt(shares[first] + shares[second])
    return np.eye(count - 1), weights, np.array([first, second]) - 1


def check_fusion(sample: Sample, label: str, variable: str, count: int, kind: str) -> None:
    name, column = label_of(variable), sample.rows.value(variable)
    if count > FUSIONS[kind]:
        raise FormulaError(
            f"{label} takes {name} as a factor with {count:,} levels, and {kind} fusion allows "
            f"{FUSIONS[kind]:,}. Give numbers a lasso() of their own, or use re() for a factor."
        )
    if kind == "ordinal" and count > 2 and isinstance(column, Labels) and not column.declared:
        raise FormulaError(
            f"{label} needs the order of {name}, which is text: {listing(column.levels)}. "
            f"Make it a pd.Categorical with its levels in order, or write C({name}, levels=[...])."
        )
