"""Markov random fields: an effect for each region, drawn towards those of its neighbours."""

import functools
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from scipy import linalg, sparse
from scipy.sparse import csgraph

from ogive.arrays import Array, Matrix
from ogive.data import Levels, Profile, Rows, Sample
from ogive.designs import Design, Indexed
from ogive.errors import DataError, FormulaError, listing
from ogive.formulas import label_of
from ogive.terms import Penalty, Term
from ogive_terms.neighbors import read_graph
from ogive_terms.variables import as_factor, factor_in, root_mean_square


@dataclass(frozen=True, eq=False, kw_only=True)
class MarkovRandomField(Term):
    """`mrf(region, neighbors=)`. It sums to zero over the training rows.

    An island, or a group of regions cut off from the main part, has no neighbour to set its level.
    That level is drawn towards zero as if by one neighbour. With a factor `by`, each level has a
    field that sums to zero over its rows, and the fields share their smoothness.
    """

    example = "mrf(area, neighbors=neighbors)"
    sparse = True

    regions: tuple[str, ...]
    structure: Matrix
    shares: Array
    """Each region's share of the training rows; with `levels`, level by level."""
    levels: tuple[str, ...] = ()
    by_scale: float
    sp: float | None
    df: float | None

    @classmethod
    def learn(
        cls,
        sample: Sample,
        label: str,
        region: str,
        *,
        neighbors: Any = None,
        by: str | None = None,
        sp: float | None = None,
        df: float | None = None,
    ) -> Self:
        if neighbors is None:
            raise FormulaError(
                f"{label} needs neighbors=nb, with nb given in context={{'nb': ...}}."
            )
        regions, links = read_graph(neighbors, label_of(region))
        variable = as_factor(sample, region)
        observed = sample.levels(variable)
        known = Levels(regions)
        factor = factor_in(sample, by)
        by, levels = factor or by, sample.levels(factor) if factor else ()
        variables, size = (variable, by) if by else (variable,), len(regions) * max(len(levels), 1)
        shares = sample.mean(
            lambda rows, weights: np.bincount(cells(rows, variables, known, levels), weights, size)
        )
        overall = shares.reshape(-1, len(regions)).sum(axis=0)
        sample.scope.profiles[variable] = Profile(regions[overall.argmax()], levels=regions)

        count, part = csgraph.connected_components(links)
        main = np.bincount(part, overall).argmax()
        anchors = np.where(part == main, 0, 1 / np.bincount(part)[part])
        if count > 1 or len(observed) < len(regions):
            sample.note(
                f"Of the {len(regions):,} regions of {label}, {len(regions) - len(observed):,} "
                f"have no rows and {np.sum(part != main):,} are cut off from the main part."
            )
        by_scale = root_mean_square(sample, by) if by and not levels else 1.0
        return cls(
            label=label,
            variables=variables,
            regions=regions,
            structure=sparse.csr_array(sparse.diags_array(links.sum(axis=1) + anchors) - links),
            shares=shares,
            levels=levels,
            by_scale=by_scale,
            sp=sp,
            df=df,
        )

    @property
    def size(self) -> int:
        return len(self.shares)

    def coefficient_names(self) -> list[str]:
        fields = [f"{self.label}[{level}]" for level in self.levels] or [self.label]
        return [f"{field}[{region}]" for field in fields for region in self.regions]

    @functools.cached_property
    def known(self) -> Levels:
        return Levels(self.regions)

    def design(self, rows: Rows) -> Design:
        by = () if self.levels else self.variables[1:]
        multiplier = rows.numbers(by[0]) / self.by_scale if by else None
        identity = sparse.eye_array(self.size, format="csr")
        cell = cells(rows, self.variables, self.known, self.levels)
        return Indexed(cell, identity, multiplier=multiplier)

    def penalties(self) -> list[Penalty]:
        count = max(len(self.levels), 1)
        matrix = sparse.csr_array(sparse.block_diag([self.structure / self.by_scale**2] * count))
        columns, rank = slice(0, self.size), self.size - count
        return [Penalty(self.label, columns, (matrix,), rank, self.sp, self.df, is_random=True)]

    def equalities(self) -> Array:
        return linalg.block_diag(*self.shares.reshape(-1, len(self.regions)))

    def main_effects(self) -> tuple[str, ...]:
        return self.variables[1:]

    def axes(self) -> dict[str, float | None]:
        held = None if self.levels else 1.0
        return {self.variables[0]: None} | dict.fromkeys(self.variables[1:], held)


def cells(rows: Rows, variables: tuple[str, ...], known: Levels, levels: tuple[str, ...]) -> Array:
    """Each row's coefficient: that of its region, in the field of its level."""
    region = locate(rows, variables[0], known)
    return region + len(known.labels) * rows.codes(variables[1], levels) if levels else region


def locate(rows: Rows, variable: str, known: Levels) -> Array:
    labels = rows.labels(variable)
    positions = known.positions(labels)
    if (positions < 0).any():
        strangers = [labels.levels[code] for code in np.unique(labels.codes[positions < 0])]
        raise DataError(
            f"{label_of(variable)} has regions that neighbors does not: {listing(strangers)}. "
            f"Its regions are {listing(known.labels)}. List an island with no neighbours."
        )
    return positions
