"""Regression trees as a term that boosting grows, as in tree(x1, x2, depth=2)."""

import functools
import itertools
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from scipy import sparse

from ogive.arrays import Array
from ogive.data import Rows, Sample
from ogive.errors import FormulaError, check_count
from ogive.terms import Growing
from ogive_transformation.trees.covariates import Binned, Covariate, read_values
from ogive_transformation.trees.growth import NodeScorer, grow
from ogive_transformation.trees.search import STATISTIC
from ogive_transformation.trees.selection import NodeRows, Selector, Splits, first_largest
from ogive_transformation.trees.structure import LEAF, Trees

BINS = 512


class Greedy(Selector):
    """Takes the cut that gains most, of any variable. The scores are in comparable units as they
    come, and already weighted."""

    def choose(self, nodes: NodeRows, scores: Array, totals: Array, rng: Any) -> Splits:
        blocks = []
        for (first, last), total in zip(itertools.pairwise(nodes.starts), totals, strict=True):
            own = scores.take(nodes.slots[first:last], axis=0).T
            blocks.append(
                (own - np.outer(own.sum(axis=1) / total, nodes.weights[first:last])).ravel()
            )
        centred, least = np.concatenate(blocks), self.least(totals, 0)
        node, variable = np.indices((len(totals), self.candidates)).reshape(2, -1)
        gains = self.divisions(nodes, centred, node, variable, least)[0][:, STATISTIC]
        gains = gains.reshape(len(totals), -1)
        chosen = np.flatnonzero(gains.max(axis=1) > 0)
        best = first_largest(gains[chosen])
        found, sides = self.divisions(nodes, centred, chosen, best, least)
        return Splits(chosen, best, found, sides, *np.zeros((3, len(chosen))))


@dataclass(frozen=True, eq=False, kw_only=True)
class BoostedTrees(Growing):
    """Each step adds a tree with at most `depth` splits above a leaf. A leaf holds at least the
    information of `min_leaf` average rows."""

    variable_options = ()
    example = "tree(x, v)"

    covariates: tuple[Covariate, ...]
    depth: int
    min_leaf: int

    @classmethod
    def learn(
        cls, sample: Sample, label: str, *variables: str, depth: int = 2, min_leaf: int = 10
    ) -> Self:
        if not variables:
            raise FormulaError(f"{label} needs the variables that may split, as in tree(x1, x2).")
        check_count("depth", depth)
        check_count("min_leaf", min_leaf)
        covariates = tuple(Covariate.learn(variable, sample.rows) for variable in variables)
        return cls(
            label=label, variables=variables, covariates=covariates, depth=depth, min_leaf=min_leaf
        )

    def read(self, rows: Rows) -> tuple[list[Covariate], Array]:
        covariates = [Covariate(*covariate) for covariate in self.covariates]
        return covariates, read_values(covariates, rows)

    def splitter(self, rows: Rows) -> Callable[[Array, Array], Any]:
        controls = self.depth, self.min_leaf, 0, len(self.variables)
        bins = functools.partial(np.full_like, fill_value=BINS)
        selector = Greedy(Binned.of(*self.read(rows)), "", 1, *controls, bins)
        everything = np.arange(rows.count), [0, rows.count]

        def split(score: Array, weights: Array) -> Trees | None:
            bag = sparse.csr_array((weights.mean(axis=0), *everything))
            trees, _ = grow(selector, NodeScorer(score.T), bag, np.random.default_rng(0))
            return None if trees.variable[0] == LEAF else trees

        return split

    def router(self, rows: Rows) -> Callable[[Any], Array]:
        values = self.read(rows)[1]

        def cells(piece: Any) -> Array:
            trees = Trees(*piece)
            return (np.cumsum(trees.variable == LEAF) - 1)[trees.leaves(values)[0]]

        return cells
