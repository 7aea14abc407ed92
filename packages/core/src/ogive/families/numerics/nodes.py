"""Moments and the CRPS, as sums over weighted values that stand for a distribution.

A rule gives those values a few at a time, so memory does not grow with their number. Its masses
must add up to one, which tests it: the rows on which it fails go on to a costlier rule.
"""

from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple, TypeAlias

import numpy as np

from ogive.arrays import Array

TOLERANCE = 1e-7
REMOTE_SHARE = 0.01
"""A moment counts as infinite if the remotest tail holds more of it."""


class Nodes(NamedTuple):
    """Some values for each of some `rows`. The other arrays have the shape (nodes, rows)."""

    rows: Array
    values: Array
    masses: Array
    levels: Array
    """The probability below each value, and half of its own."""
    remote: Array | bool = False
    """Whether a value lies in the last stretch of an endless tail."""


Rule: TypeAlias = Callable[[Array], Iterator[Nodes]]
"""Gives the nodes of the rows with these numbers."""


def pick(theta: Sequence[Array], rows: Array) -> list[Array]:
    return [parameter[rows] for parameter in theta]


def averages(
    rules: Sequence[Rule], count: int, functions: Callable[[Nodes], Sequence[Array]]
) -> Array:
    """The mean of each of some functions, with shape (functions, rows)."""
    rows, totals = np.arange(count), np.zeros((1, count))
    for rule in rules:
        totals[:, rows] = 0
        for nodes in rule(rows):
            counts = nodes.masses > 0
            terms = [nodes.masses, *(nodes.masses * values for values in functions(nodes))]
            if len(totals) < len(terms):
                totals = np.zeros((len(terms), count))
            for total, term in zip(totals, terms, strict=True):
                total[nodes.rows] += np.where(counts, term, 0).sum(axis=0)
        rows = rows[~(np.abs(totals[0, rows] - 1) <= TOLERANCE)]
        if not len(rows):
            break
    return totals[1:] / totals[0]


def moment(rules: Sequence[Rule], about: Array, power: int) -> Array:
    """E (Y - about) ** power. It is infinite if the remotest tail still adds to it."""

    def powers(nodes: Nodes) -> list[Array]:
        term = (nodes.values - about[nodes.rows]) ** power
        return [term, np.abs(term), np.where(nodes.remote, np.abs(term), 0)]

    total, size, remote = averages(rules, len(about), powers)
    return np.where(remote > REMOTE_SHARE * size, np.inf, total)


def crps(rules: Sequence[Rule], y: Array) -> Array:
    """2 E (Y - y) ([Y > y] - F(Y)), twice the mean quantile loss (Gneiting and Ranjan, 2011). It
    has a kink at `y`, which the rules must not straddle.

    A factor below F's `TOLERANCE` is left out, since a very heavy tail would multiply its error by
    a huge value. The score is infinite if the last tenfold stretch before that still adds to it.
    """

    def loss(nodes: Nodes) -> list[Array]:
        errors = nodes.values - y[nodes.rows]
        factors = np.where(errors > 0, 1 - nodes.levels, nodes.levels)
        losses = np.where(factors < TOLERANCE, 0, np.abs(errors) * factors)
        return [losses, np.where(factors < 10 * TOLERANCE, losses, 0)]

    total, remote = averages(rules, len(y), loss)
    return np.where(remote > REMOTE_SHARE * total, np.inf, 2 * total)
