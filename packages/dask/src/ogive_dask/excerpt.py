"""Rows in memory that stand for data in partitions, and answer for all of it."""

import contextlib
import copy
import dataclasses
import functools
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from ogive.arrays import Array
from ogive.data import (
    Combine,
    Extent,
    Labels,
    Partitions,
    Rows,
    Scope,
    Weighted,
    add,
    check_no_unit,
    learn_states,
)
from ogive.errors import DataError
from ogive_dask.lookahead import Lookahead
from ogive_dask.witnesses import is_number, joined, one_of_each, packed, witnesses

DRAWN_ROWS = 50_000
QUANTILE_CELLS = 4096


@dataclass(eq=False, kw_only=True)
class Excerpt(Rows):
    """Its own rows are a random sample, and further rows in which each variable takes its extremes
    and its levels. So they show what can occur, and serve for starting values. The methods below
    are exact for the `whole`."""

    is_excerpt = True

    whole: Partitions[Rows]
    variables: Sequence[str]
    sizes: tuple[int, float]
    extents: dict[str, Extent]
    tallies: dict[str, Rows] = field(default_factory=dict)

    @classmethod
    def of(
        cls, pieces: Partitions[Rows], count: int, scope: Scope, variables: Sequence[str]
    ) -> "Excerpt":
        """In one pass over `count` rows, after any that calls such as center(x) need."""
        variables, share = list(dict.fromkeys(variables)), DRAWN_ROWS / count

        def survey(rows: Rows) -> tuple[Any, ...]:
            extents = {v: rows.extent(v) for v in variables if is_number(rows.value(v))}
            drawn = np.random.default_rng(rows.count).random(rows.count) < share
            notable = witnesses(rows, variables) if share < 1 else rows.take(slice(0))
            return rows.size[1], extents, [packed(rows.take(drawn))], packed(notable)

        def merge(first: Any, second: Any) -> tuple[Any, ...]:
            extents = {v: extent + second[1][v] for v, extent in first[1].items()}
            notable = joined([first[3], second[3]])
            notable = packed(witnesses(notable, variables)) if notable.count else notable
            return first[0] + second[0], extents, first[2] + second[2], notable

        with in_one_partition():
            learn_states(functools.partial(within, pieces), scope, variables)
            whole = within(pieces, scope)
            weight, extents, drawn, notable = whole.total(survey, merge)
        own = dataclasses.replace(joined([*drawn, notable]), scope=scope)
        return cls(
            **vars(own), whole=whole, variables=variables, sizes=(count, weight), extents=extents
        )

    @property
    def size(self) -> tuple[int, float]:
        return self.sizes

    def total(self, function: Callable[[Rows], Any], combine: Combine = add) -> Any:
        with in_one_partition():
            return self.whole.total(function, combine)

    def pieces(self, length: int = 0, unit: str | None = None) -> Partitions[Rows]:
        check_no_unit(unit)
        return Lookahead(self.whole.expand(lambda rows: rows.split(length)))

    def changed(self, function: Callable[[Rows], Rows]) -> Rows:
        pieces = self.whole.expand(lambda rows: [new] if (new := function(rows)).count else [])
        return self.of(pieces, pieces.total(lambda rows: rows.count), self.scope, self.variables)

    def extent(self, variable: str) -> Extent:
        if variable not in self.extents:
            self.extents[variable] = self.total(lambda rows: rows.extent(variable))
        return self.extents[variable]

    def by_level(self, name: str, labels: Callable[[Rows], Labels]) -> Rows:
        if name not in self.tallies:
            self.tallies[name] = self.tally(lambda rows: labels(rows).codes)
        return self.tallies[name]

    def condensed(self, variable: str) -> Rows:
        def codes(rows: Rows) -> Array:
            return np.unique(rows.matrix(variable), axis=1, return_inverse=True)[1].ravel()

        if codes(self).max() >= DRAWN_ROWS / 2:
            return self
        rows = self.tally(codes, DRAWN_ROWS + 1)
        return rows if rows.count <= DRAWN_ROWS else self

    def tally(self, codes_of: Callable[[Rows], Array], most: int | None = None) -> Rows:
        """A row for each code, with the weight of all that have it; no more than `most`."""

        def collapse(rows: Rows) -> Rows:
            codes = codes_of(rows)
            chosen, totals = one_of_each(codes)[:most], np.bincount(codes, rows.frequencies())
            return dataclasses.replace(packed(rows.take(chosen)), weights=totals[codes[chosen]])

        return self.total(collapse, lambda first, second: collapse(joined([first, second])))

    def quantiles(self, function: Callable[[Rows], Weighted], levels: Sequence[float]) -> Array:
        """One pass finds the cell of a grid in which each lies, and another reads those cells."""
        own = np.unique(function(self)[0])
        edges = own[:: 1 + len(own) // QUANTILE_CELLS]

        def histogram(rows: Rows) -> Array:
            values, weights = function(rows)
            return np.bincount(edges.searchsorted(values), weights, len(edges) + 1)

        totals = self.total(histogram).astype(float)
        targets = np.multiply(levels, totals.sum())
        cells = np.cumsum(totals).searchsorted(targets)

        def inside(rows: Rows) -> tuple[list[Array], list[Array]]:
            values, weights = function(rows)
            kept = np.isin(edges.searchsorted(values), cells)
            distinct, codes = np.unique(values[kept], return_inverse=True)
            return [distinct], [np.bincount(codes, None if weights is None else weights[kept])]

        values, weights = map(np.concatenate, self.total(inside))
        order, totals[cells] = values.argsort(), 0
        reached = np.cumsum(weights[order]).searchsorted(targets - np.cumsum(totals)[cells])
        return values[order][np.minimum(reached, len(values) - 1)]


def within(pieces: Partitions[Rows], scope: Scope) -> Partitions[Rows]:
    """The pieces, with what the scope has learnt so far."""
    known = Scope(dict(scope.kinds), scope.context, copy.deepcopy(scope.states))
    return pieces.expand(lambda rows: [dataclasses.replace(rows, scope=known, values={})])


@contextlib.contextmanager
def in_one_partition() -> Iterator[None]:
    try:
        yield
    except DataError as error:
        raise DataError(f"In one partition of the data: {error}") from None
