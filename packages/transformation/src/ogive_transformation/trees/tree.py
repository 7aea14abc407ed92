"""One tree, with the node model fitted in each node: model-based recursive partitioning (Zeileis,
Hothorn and Hornik, 2008), with the tests of conditional inference trees (Hothorn, Hornik and
Zeileis, 2006)."""

import functools
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy import sparse

from ogive.arrays import Array
from ogive.data import Rows
from ogive.engines import Estimate, Run
from ogive.errors import counted
from ogive.models import Model, Posterior
from ogive.results import Needs
from ogive_transformation.trees.engine import Partitioning
from ogive_transformation.trees.growth import grow
from ogive_transformation.trees.local_estimate import LocalEstimate
from ogive_transformation.trees.mob import MobScorer
from ogive_transformation.trees.newton import Fits, covariances
from ogive_transformation.trees.scorers import Choice, ExactScorer
from ogive_transformation.trees.selection import Selector
from ogive_transformation.trees.shrinkage import held_finite, james_stein
from ogive_transformation.trees.structure import LEAF

ROWS_PER_DEGREE_OF_FREEDOM = 10
LEAST_SHARE = 0.01
FEWEST_BINS = 8192


@dataclass(frozen=True, eq=False, kw_only=True)
class TreeEstimate(LocalEstimate):
    """`has_gaps` has an entry for each covariate, and the fields after it one for each node."""

    kind = usual_plot = "tree"
    without_spread = (
        "A tree gives no intervals or draws, because the same rows chose its splits. node(number) "
        "is one node as an ordinary fit, with intervals that take the splits as given."
    )

    has_gaps: Array
    totals: Array
    statistic: Array
    p_value: Array
    curvature: Array
    logliks: Array
    edfs: Array
    shrunk: Array
    """The coordinates that predict, where `u` are those of the fit to the node's rows alone."""

    def at(self, model: Model, rows: Rows) -> Array:
        return self.space.coefficients(self.shrunk[self.leaves(rows)[0]])

    @functools.cached_property
    def preorder(self) -> list[int]:
        """A node's number for users is its place here, from one."""
        order, waiting = [], [0]
        while waiting:
            order.append(node := waiting.pop())
            if self.trees.variable[node] != LEAF:
                waiting += [self.trees.left[node] + 1, self.trees.left[node]]
        return order

    @functools.cached_property
    def parents(self) -> Array:
        return np.concatenate([[LEAF], np.flatnonzero(self.trees.variable != LEAF).repeat(2)])

    @functools.cached_property
    def numbers(self) -> Array:
        return np.argsort(self.preorder) + 1


needs_tree = Needs(
    "a single tree", "Fit with engine=og.engine('tree', partition=...).", TreeEstimate
)


class Tree(Partitioning):
    """Splits while the scores of the node model depend significantly on a variable.

    partition: The variables that may split, as "a + b", "." for all others, or a list of columns.
    test: "ranks" sees trends, humps and waves in a variable's ranks, and "ctree" trends in its
        values; both take the cut that parts the scores most. "mob" tests for parameter
        instability, and takes the cut with the highest likelihood.
    scores: Those that count, if not all: a parameter, term or coefficient, "residual", or a list.
    alpha: The level of each node's test, after adjusting for the number of variables.
    depth: The most splits on the way to a leaf.
    min_leaf: The fewest rows in a leaf; by default ten for each degree of freedom.
    shrink: Whether each node's coefficients are drawn towards its parent's, by the share of their
        difference that chance explains.
    """

    example = {"partition": "x"}

    def __init__(
        self,
        *,
        partition: str | Sequence[str] | None = None,
        test: str = "ranks",
        scores: Choice | Sequence[Choice] | None = None,
        alpha: float = 0.05,
        depth: int | None = None,
        min_leaf: int | None = None,
        shrink: bool = True,
    ) -> None:
        super().__init__(partition, test, scores, alpha, depth, min_leaf, shrink)

    def estimate(self, posterior: Posterior, start: Estimate | None, run: Run) -> Estimate:
        root_model = self.prepare(posterior, start, run)
        model, binned, frequencies = (
            root_model.node_model,
            root_model.binned,
            root_model.frequencies,
        )
        least = self.min_leaf or ROWS_PER_DEGREE_OF_FREEDOM * max(round(root_model.root.edf), 1)
        scoring = model, frequencies, self.focus(root_model.model, model.space)
        profiled = self.test == "mob"
        scorer = MobScorer(*scoring, binned, least) if profiled else ExactScorer(*scoring)
        controls = self.test, self.alpha, self.depth, least, 0 if profiled else LEAST_SHARE
        selector = Selector(binned, *controls, len(binned.levels), bins)
        trees, nodes = grow(selector, scorer, sparse.csr_array(frequencies[None]), run.rng)

        fits = Fits(*map(np.concatenate, zip(*scorer.fits, strict=True)))
        logliks, is_leaf = np.concatenate(scorer.logliks), trees.variable == LEAF
        covariance = covariances(model.space, fits.curvature, nodes.totals)
        edfs = np.einsum("nab,nba->n", covariance, fits.curvature - model.space.penalty).round(6)
        places = trees.leaves(binned.values)[0], np.arange(len(frequencies))
        members, shrunk = sparse.csr_array((frequencies, places), (len(edfs), model.count)), fits.u
        if self.shrink:
            shrunk = held_finite(model, members, fits.u, covariance)
            shrunk = james_stein(trees, shrunk, logliks, edfs)
            # Where the support moves with the coefficients, shrinking can leave a row outside.
            shrunk = np.where(np.isfinite(model.loglik(members, shrunk))[:, None], shrunk, fits.u)
        unfinished = int((~fits.converged[is_leaf]).sum())
        notes = [
            f"Not converged: in {counted(unfinished, 'node')} the likelihood has no maximum, as "
            "when all responses there are equal. Raise min_leaf, or choose a family for such data."
        ] * bool(unfinished)
        return TreeEstimate(
            **root_model.fields(f"tree with the {self.test} test", not unfinished, notes),
            edf=float(edfs[is_leaf].sum() + (~is_leaf).sum()),
            loglik=float(model.loglik(members, shrunk).sum()),
            trees=trees,
            u=fits.u,
            has_gaps=binned.codes.min(axis=1) < 0,
            totals=nodes.totals,
            statistic=nodes.statistic,
            p_value=nodes.p_value,
            curvature=fits.curvature,
            logliks=logliks,
            edfs=edfs,
            shrunk=shrunk,
        )


def bins(entries: Array) -> Array:
    return np.maximum(2 * entries, FEWEST_BINS)
