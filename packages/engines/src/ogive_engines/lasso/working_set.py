"""The lasso on a quadratic, over the groups of coefficients that have a chance to enter.

Coordinate descent finds which are zero or tied. Where correlated columns make it crawl, Newton's
method finishes on that face of the penalty.
"""

import itertools

import numpy as np

from ogive.arrays import Array
from ogive.linalg import Symmetric
from ogive_engines.lasso.coordinate_descent import descend
from ogive_engines.lasso.fused_lasso import Fusion
from ogive_terms.lasso.contrasts import Contrasts
from ogive_terms.lasso.penalty import Lasso

SWEEPS_IN_ROUND = 30
MOST_ROUNDS = 100
RIGID = 1e8
"""How much stiffer than the likelihood a tie is, on a face."""


class WorkingSet:
    """The `chosen` groups of each lasso, end to end. A lasso on pairs has all of them."""

    def __init__(self, lassos: list[Lasso], chosen: list[Array]) -> None:
        rows = [kept[lasso.contrasts.group] for lasso, kept in zip(lassos, chosen, strict=True)]
        self.columns = [
            np.arange(lasso.size) if lasso.contrasts.fuses else np.flatnonzero(own)
            for lasso, own in zip(lassos, rows, strict=True)
        ]
        """Those of each term."""
        ends = list(itertools.accumulate(map(len, self.columns), initial=0))
        self.parts = list(itertools.starmap(slice, itertools.pairwise(ends)))
        self.term = np.repeat(np.arange(len(lassos)), [kept.sum() for kept in chosen])
        """Of each group."""
        pairs, sizes, weights = [], [], []
        self.fusions: list[tuple[Fusion, slice, Array]] = []
        for number, (lasso, kept, part) in enumerate(zip(lassos, chosen, self.parts, strict=True)):
            place = np.full(lasso.size + 1, ends[-1])
            place[self.columns[number]] = np.arange(part.start, part.stop)
            pairs.append(place[lasso.contrasts.pairs[:, rows[number]]])
            sizes.append(lasso.contrasts.sizes[kept])
            weights.append(lasso.slopes(1.0)[kept])
            if lasso.contrasts.fuses:
                self.fusions.append((Fusion(lasso.contrasts), part, self.term == number))
        self.contrasts = Contrasts(ends[-1], np.hstack(pairs), np.concatenate(sizes))
        self.weights = np.concatenate(weights)
        self.ridges = np.array([lasso.ridge(1.0) for lasso in lassos])[self.term]
        self.separable = ~np.array([lasso.contrasts.fuses for lasso in lassos])[self.term]
        firsts = self.contrasts.pairs[0, np.cumsum(self.contrasts.sizes) - self.contrasts.sizes]
        self.bounds = np.column_stack([firsts, firsts + self.contrasts.sizes])[self.separable]
        self.is_elastic = bool(self.ridges.any())
        self.is_plain = not (self.is_elastic or self.fusions or self.contrasts.sizes.max() > 1)


class QuadraticLasso:
    """Minus b'Hb / 2 plus a linear part, less each group's cost times its length and ridge."""

    def __init__(
        self, working_set: WorkingSet, curvature: Array, costs: Array, ridges: Array
    ) -> None:
        self.working_set, self.contrasts, self.costs = working_set, working_set.contrasts, costs
        self.curvature = curvature
        self.ridge = (
            self.contrasts.gram(ridges[self.contrasts.group]) if working_set.is_elastic else None
        )
        if self.ridge is not None:
            self.curvature = curvature + self.ridge

    def solve(self, at: Array, slope: Array, tolerance: float) -> Array:
        """From `at`, where the quadratic without the ridge has this `slope`."""
        working_set, curvature = self.working_set, self.curvature
        at, slope = at.copy(), slope.copy() if self.ridge is None else slope - self.ridge @ at
        costs = self.costs[working_set.separable]
        for fusion, part, _ in working_set.fusions:
            fusion.prepare(curvature[part, part])
        for _ in range(MOST_ROUNDS):
            fused = 0.0
            for fusion, part, groups in working_set.fusions:
                new = fusion.update(at[part], slope[part], self.costs[groups])
                change, at[part] = new - at[part], new
                slope -= (slope_change := change @ curvature[part])
                fused += change @ slope_change[part]
            total, last = descend(
                curvature, slope, at, working_set.bounds, costs, tolerance / 100, SWEEPS_IN_ROUND
            )
            if fused + total < tolerance if working_set.fusions else last < tolerance / 100:
                break
            while self.newton_on_face(at, slope):
                pass
        return at

    def penalty_curvature(self, values: Array, lengths: Array) -> Array:
        """The curvature of the penalty on its face, without the ridge."""
        contrasts, group = self.contrasts, self.contrasts.group
        tie = ~self.working_set.separable & (lengths == 0)
        matrix = contrasts.gram(RIGID * self.curvature.diagonal().max() * tie[group])
        for own in np.flatnonzero((contrasts.sizes > 1) & (lengths > 0)):
            columns, direction = (
                contrasts.pairs[0, group == own],
                values[group == own] / lengths[own],
            )
            across = np.eye(len(direction)) - np.outer(direction, direction)
            matrix[np.ix_(columns, columns)] = self.costs[own] / lengths[own] * across
        return matrix

    def newton_on_face(self, at: Array, slope: Array) -> bool:
        """Newton's step on the face, in place. True if it ended early, at a new zero or tie."""
        contrasts, group, free = self.contrasts, self.contrasts.group, np.flatnonzero(at)
        values = contrasts @ at
        lengths = contrasts.lengths(values)
        direction = values / np.where(lengths > 0, lengths, 1)[group]
        matrix = self.curvature.take(free, 0).take(free, 1)
        if not self.working_set.is_plain:
            matrix += self.penalty_curvature(values, lengths)[np.ix_(free, free)]
        step, gradient = np.zeros(len(at)), slope - contrasts.gather(self.costs[group] * direction)
        step[free] = Symmetric(matrix).robust_factor(np.zeros(0))[1].solve(gradient[free])
        closing = -np.bincount(group, direction * (contrasts @ step)) / np.where(
            lengths > 0, lengths, 1
        )
        first = closing.argmax()
        step /= max(closing[first], 1)
        slope_change = self.curvature @ step
        saved = self.costs @ (lengths - contrasts.lengths(contrasts @ (at + step)))
        if not step @ (slope - slope_change / 2) + saved > 0:
            return False
        at += step
        slope -= slope_change
        if (
            closing[first] <= 1
            or contrasts.sizes[first] > 1
            or not self.working_set.separable[first]
        ):
            return False
        at[contrasts.pairs[0, group == first]] = 0
        return True

    def dfs(self, at: Array) -> Array:
        """Each coefficient's degrees of freedom: its share of the divergence of the fit."""
        dfs, free = (at != 0).astype(float), np.flatnonzero(at)
        if not self.working_set.is_plain and free.size:
            values, face = self.contrasts @ at, np.ix_(free, free)
            penalty_curvature = self.penalty_curvature(values, self.contrasts.lengths(values))[face]
            factor = Symmetric(self.curvature[face] + penalty_curvature).robust_factor(np.zeros(0))[
                1
            ]
            own = self.curvature[face] - (0 if self.ridge is None else self.ridge[face])
            dfs[free] = factor.solve(own).diagonal()
        return dfs
