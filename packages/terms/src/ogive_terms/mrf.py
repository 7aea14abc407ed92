"""Markov random fields: an effect for each region, drawn towards those of its neighbours."""

import functools
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from scipy import sparse
from scipy.sparse import csgraph

from ogive.arrays import Array, Matrix
from ogive.data import Levels, Profile, Rows, Sample
from ogive.designs import Design, Indexed
from ogive.errors import DataError, FormulaError, listing
from ogive.formulas import label_of
from ogive.terms import Penalty, Term
from ogive_terms.neighbors import read_graph
from ogive_terms.variables import as_factor, root_mean_square


@dataclass(frozen=True, eq=False, kw_only=True)
class MarkovRandomField(Term):
    """`mrf(region, neighbors=)`. It sums to zero over the training rows.

    An island, or a group of regions cut off from the main part, has no neighbour to set its level.
    That level is drawn towards zero as if by one neighbour.
    """

    example = "mrf(area, neighbors=neighbors)"
    sparse = True

    regions: tuple[str, ...]
    structure: Matrix
    shares: Array
    """Each region's share of the training rows."""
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
        shares = sample.mean(
            lambda rows, weights: np.bincount(locate(rows, variable, known), weights, len(regions))
        )
        sample.scope.profiles[variable] = Profile(regions[shares.argmax()], levels=regions)

        count, part = csgraph.connected_components(links)
        main = np.bincount(part, shares).argmax()
        anchors = np.where(part == main, 0, 1 / np.bincount(part)[part])
        if count > 1 or len(observed) < len(regions):
            sample.note(
                f"Of the {len(regions):,} regions of {label}, {len(regions) - len(observed):,} "
                f"have no rows and {np.sum(part != main):,} are cut off from the main part."
            )
        by_scale = root_mean_square(sample, by) if by else 1.0
        return cls(
            label=label,
            variables=(variable, by) if by else (variable,),
            regions=regions,
            structure=sparse.csr_array(sparse.diags_array(links.sum(axis=1) + anchors) - links),
            shares=shares,
            by_scale=by_scale,
            sp=sp,
            df=df,
        )

    @property
    def size(self) -> int:
        return len(self.regions)

    def coefficient_names(self) -> list[str]:
        return [f"{self.label}[{region}]" for region in self.regions]

    @functools.cached_property
    def known(self) -> Levels:
        return Levels(self.regions)

    def design(self, rows: Rows) -> Design:
        region, *by = self.variables
        multiplier = rows.numbers(by[0]) / self.by_scale if by else None
        identity = sparse.eye_array(self.size, format="csr")
        return Indexed(locate(rows, region, self.known), identity, multiplier=multiplier)

    def penalties(self) -> list[Penalty]:
        matrix = self.structure / self.by_scale**2
        return [
            Penalty(self.label, slice(0, self.size), (matrix,), self.size - 1, self.sp, self.df)
        ]

    def equalities(self) -> Array:
        return self.shares[None]

    def main_effects(self) -> tuple[str, ...]:
        return self.variables[1:]

    def axes(self) -> dict[str, float | None]:
        return {self.variables[0]: None} | dict.fromkeys(self.variables[1:], 1.0)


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
