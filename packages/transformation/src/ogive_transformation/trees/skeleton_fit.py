"""Local fits to a skeleton in the place of thousands of neighbours. A fit stands if a Newton step
on a second skeleton would hardly move it, and is otherwise repeated on all neighbours."""

from dataclasses import dataclass

import numpy as np

from ogive.arrays import Array, Matrix
from ogive.parallel import serial_blas, spread
from ogive_transformation.trees.local_fit import PROBES, TOLERANCE, LocalFitter, spaced
from ogive_transformation.trees.neighbours import Neighbours, over_leaves
from ogive_transformation.trees.newton import maximise, steps
from ogive_transformation.trees.skeleton import Skeleton
from ogive_transformation.trees.space import Space

AGREEMENT = 0.05
"""Between the fits to two skeletons, in standard errors."""
LARGEST_MOVE = 0.3
"""The same for the predictors. It binds where the neighbours do not identify a coefficient."""
CAREFUL = 1e-5
"""The tolerance of a fit's second attempt."""
ANCHORS = 96
SCATTER = 0.25
"""Anchors are exact local fits, moved by this share of the distance between two others."""
FEWEST_ROWS, FEWEST_NEIGHBOURS = 600, 50
"""With fewer, skeletons would not repay their making."""
MOST_ROWS = 400
LEAST_SETTLED = 0.3


def squared(vectors: Array, matrices: Array) -> Array:
    return np.einsum("...a,...ab,...b->...", vectors, matrices, vectors)


def alike(space: Space, first: Array, second: Array) -> Array:
    """Whether curvatures are close and not negative. Weights of both signs can make them
    anything, and then a short step proves nothing."""
    whitener = np.linalg.inv(np.linalg.cholesky(space.metric))
    first, second = whitener @ first @ whitener.T, whitener @ second @ whitener.T
    size = np.linalg.norm(first, axis=(1, 2))
    close = np.isfinite(size) & (np.linalg.norm(first - second, axis=(1, 2)) <= 0.05 * size)
    close[close] = np.linalg.eigvalsh(first[close])[:, 0] > -1e-6 * size[close]
    return close


@dataclass(frozen=True)
class SkeletonFitter(LocalFitter):
    skeletons: tuple[Skeleton, Skeleton]
    effective_rows: float
    """The effective number of neighbours for each unit of weight, where it is high."""
    guides: Array
    """For each node: a weighted sum of fits to start from, and then the weight."""

    def start(self, leaves: Array) -> Array:
        sums = over_leaves(self.guides, leaves)
        return sums[:, :-1] / sums[:, -1:]

    def attempt(self, leaves: Array, own: Array | None) -> tuple[Array, Array]:
        """The fits, and on which of them the skeletons agree."""
        factors = self.neighbours.factors(leaves, own)
        first, second = (skeleton.weights(leaves, *factors) for skeleton in self.skeletons)
        u, settled = self.checked(first, second, self.start(leaves), TOLERANCE)
        # Most that disagree have only stopped too soon.
        if (rest := np.flatnonzero(~settled)).size:
            u[rest], settled[rest] = self.checked(first[rest], second[rest], u[rest], CAREFUL)
        return u, settled

    def checked(
        self, first: Matrix, second: Matrix, start: Array, tolerance: float
    ) -> tuple[Array, Array]:
        """Fit to the `first` weights, and see how far the `second` would move that fit."""
        space, totals = self.model.space, first.sum(axis=1)
        u, curvature, converged = maximise(self.model, first, start, tolerance)
        _, slope, other_curvature = self.model.quadratic(second, u)
        gap = steps(space, u, slope, other_curvature, totals)
        settled = converged & (totals > 0) & alike(space, curvature, other_curvature)
        settled &= np.isfinite(slope).all(axis=1)
        settled &= squared(gap, curvature) * self.effective_rows <= AGREEMENT**2 * space.size
        settled &= squared(gap, space.moves) <= LARGEST_MOVE**2
        return np.where(settled[:, None], u + gap / 2, u), settled

    def attempts(self, leaves: Array, own: Array | None) -> tuple[Array, ...]:
        return self.batched(self.attempt, leaves, own, len(self.skeletons[0].rows))

    def in_batches(self, leaves: Array, own: Array | None) -> tuple[Array, Array]:
        u, settled = self.attempts(leaves, own)
        if (rest := np.flatnonzero(~settled)).size:
            u[rest], settled[rest] = super().in_batches(
                leaves[:, rest], None if own is None else own[rest]
            )
        return u, settled


def scattered(space: Space, fits: Array, rng: np.random.Generator) -> Array:
    """Points among and beyond the fits, within the inequalities."""
    moves = SCATTER * (rng.permutation(fits) - rng.permutation(fits))
    metrics = np.tile(space.metric, (len(fits), 1, 1))
    # Half of a step that may end on a bound stays clear of it.
    return fits + steps(space, fits, 2 * moves @ space.metric, metrics, np.ones(len(fits))) / 2


def guides(starts: Array, leaves: Array, fits: Array) -> Array:
    """The `fits` of rows that share leaves with a row are a better start than the nodes' own."""
    sums = np.column_stack([starts, np.ones(len(starts))]) / len(leaves)
    np.add.at(sums, leaves, np.column_stack([fits, np.ones(len(fits))]))
    return sums


def with_skeletons(exact: LocalFitter) -> LocalFitter:
    """A faster fitter, if there is one. It depends on the forest alone, not on the rows asked."""
    neighbours, model, woods = exact.neighbours, exact.model, exact.neighbours.woods
    leaves = woods.leaves[:, spaced(len(woods.frequencies), 2 * ANCHORS)]
    usual = neighbours.weights(leaves).nnz // leaves.shape[1]
    if len(woods.frequencies) < FEWEST_ROWS or usual < FEWEST_NEIGHBOURS:
        return exact
    fits, converged = exact.in_batches(leaves, None)
    if converged.sum() < ANCHORS:
        return exact
    fits, leaves = fits[converged], leaves[:, converged]

    def skeleton(half: int) -> Skeleton | None:
        rng = np.random.default_rng(half)
        anchors = scattered(model.space, fits[half::2], rng)
        return Skeleton.of(neighbours, model, anchors, min(MOST_ROWS, usual // 3), rng)

    with serial_blas:
        first, second = spread(skeleton, [0, 1])
    if first is None or second is None:
        return exact
    probes = leaves[:, spaced(leaves.shape[1], PROBES)]
    ungrouped = Neighbours(woods, len(exact.starts), only=probes)
    effective_rows = float(np.nanquantile(ungrouped.effective_rows(ungrouped.weights(probes)), 0.9))
    parts = (first, second), effective_rows, guides(exact.starts, leaves, fits)
    fitter = SkeletonFitter(neighbours, model, exact.starts, *parts)
    return fitter if fitter.attempts(leaves, None)[1].mean() >= LEAST_SETTLED else exact
