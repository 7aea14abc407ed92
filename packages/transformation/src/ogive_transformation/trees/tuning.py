"""Settles, on a forest's own training rows, how large its leaves are, how far its local fits are
shrunk, how coarse they may be, and how its distributions are recalibrated."""

import dataclasses
from collections.abc import Iterable, Iterator, Sequence

import numpy as np
from scipy import sparse

from ogive.arrays import Array
from ogive.models import Model
from ogive.results import recalibration
from ogive_transformation.trees.forest_estimate import ForestEstimate
from ogive_transformation.trees.grouping import group_rows
from ogive_transformation.trees.local_fit import PROBES, TOLERANCE, spaced
from ogive_transformation.trees.neighbours import Neighbours
from ogive_transformation.trees.newton import maximise, steps
from ogive_transformation.trees.node_model import NodeModel

FEWEST_CELLS = 128
ROWS_JUDGED = 1000
ROUGH = 0.1
"""The tolerance of the fits that are judged."""
PRUNINGS = (6, 18, 54)
"""The fewest rows in a node that stays split, in units of the smallest leaf."""
WORST_LOSS = 10.0
"""Of one row, against the fit to all rows. So a row that is impossible does not decide alone."""


def coarsened(
    forest: ForestEstimate, model: Model, exact: NodeModel, tolerance: float
) -> ForestEstimate:
    """With the fewest cells that keep the tolerance, unless those save little. Centring gives each
    row an offset of its own, so that no two are alike."""
    rows, frequencies = forest.training_rows(model), forest.woods.frequencies
    most, cells = rows.count / 4, FEWEST_CELLS
    forest = dataclasses.replace(forest, cells=np.inf)
    if not tolerance or cells >= most or forest.centring:
        return forest
    leaves = forest.woods.leaves[:, spaced(rows.count, PROBES)]
    around = Neighbours(forest.woods, len(forest.u), only=leaves)
    weights, exact = around.weights(leaves), dataclasses.replace(exact, space=forest.space)
    effective_rows, totals = around.effective_rows(weights), weights.sum(axis=1)
    while cells < most:
        groups, first = group_rows(rows, frequencies, cells)
        if len(first) > most:
            break
        coarse = NodeModel.of(model, rows.take(first), forest.space)
        merged = weights @ sparse.csr_array((np.ones(rows.count), (np.arange(rows.count), groups)))
        u = maximise(coarse, merged, forest.u[leaves].mean(axis=0), TOLERANCE).u
        # The squared distance to the exact fit, in standard errors, is what one more step gains.
        _, gradient, curvature = exact.quadratic(weights, u)
        gains = (gradient * steps(forest.space, u, gradient, curvature, totals)).sum(axis=1)
        if np.mean((gains * effective_rows)[totals > 0]) <= tolerance**2 * forest.space.size:
            return dataclasses.replace(forest, cells=cells)
        cells *= 2
    return forest


def recalibrated(forest: ForestEstimate, model: Model) -> ForestEstimate:
    """A local fit takes the differences between its neighbours for noise, so its distribution is
    too wide wherever the covariates explain much. Out-of-bag rows show by how much."""
    frequencies = forest.woods.frequencies
    own = spaced(len(frequencies), ROWS_JUDGED)
    fitter = forest.plain_fitter(model, forest.woods.leaves[:, own])
    u, _ = forest.fits_held_out(model, own, fitter)
    local = dataclasses.replace(forest, coefficients=forest.space.coefficients(u))
    rows = dataclasses.replace(forest.training_rows(model), weights=frequencies).take(own)
    return dataclasses.replace(forest, recalibration=recalibration([(model, local, rows)]))


def cut_back(forest: ForestEstimate, sizes: Array, values: Array) -> Iterator[ForestEstimate]:
    """Ever smaller forests. `sizes` are the nodes' numbers of rows, in units of the
    smallest leaf, and `values` the covariates of the training rows."""
    for least in PRUNINGS:
        trees, remains = forest.trees.pruned(sizes >= least)
        woods = forest.woods._replace(leaves=trees.leaves(values))
        yield dataclasses.replace(forest, trees=trees, u=forest.u[remains], woods=woods)


class OutOfBagTuner:
    """Compares forests by the out-of-bag likelihood of some training rows, each forest with the
    best of some further `shrinkages` towards the `centre`."""

    def __init__(
        self, model: Model, exact: NodeModel, shrinkages: Sequence[float], centre: Array
    ) -> None:
        self.model, self.exact, self.shrinkages, self.centre = model, exact, shrinkages, centre
        self.own = spaced(exact.count, ROWS_JUDGED)
        self.latest = np.zeros((exact.count, len(centre)))
        """The fits of one forest are the starts of the next."""

    def best(self, first: ForestEstimate, others: Iterable[ForestEstimate]) -> ForestEstimate:
        """Go through them for as long as the likelihood rises."""
        best, highest = self.shrunk(first)
        for forest, loglik in map(self.shrunk, others):
            if loglik <= highest:
                break
            best, highest = forest, loglik
        return best

    def shrunk(self, forest: ForestEstimate) -> tuple[ForestEstimate, float]:
        """Each further shrinkage is taken to be one Newton step from the forest's own fits."""
        (u, curvature, totals), space = self.fits(forest), forest.space
        alone, frequencies = self.exact.singly(self.own), forest.woods.frequencies[self.own]
        floor = self.exact.loglik(alone, np.zeros_like(u)) - WORST_LOSS

        def loglik(rows: float) -> float:
            prior = rows * space.metric
            moved = u + steps(space, u, (self.centre - u) @ prior, curvature + prior, totals)
            return float(frequencies @ np.fmax(self.exact.loglik(alone, moved), floor))

        logliks = list(map(loglik, self.shrinkages))
        space = space.shrunk(self.shrinkages[logliks.index(max(logliks))], self.centre)
        return dataclasses.replace(forest, space=space), max(logliks)

    def fits(self, forest: ForestEstimate) -> tuple[Array, ...]:
        """Roughly; with their curvatures and their total weights."""
        leaves = forest.woods.leaves[:, self.own]
        fitter = forest.plain_fitter(self.model, leaves)
        if not self.latest.any():
            self.latest[self.own] = fitter.start(leaves)

        def some(leaves: Array, own: Array | None) -> tuple[Array, ...]:
            weights = fitter.neighbours.weights(leaves, own)
            u, curvature, _ = maximise(fitter.model, weights, self.latest[own], ROUGH)
            self.latest[own] = u
            return u, curvature, weights.sum(axis=1)

        return fitter.batched(some, leaves, self.own, fitter.neighbours.usual_count)
