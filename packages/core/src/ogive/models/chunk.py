"""One part of the likelihood on one chunk of rows: the unit of work for a thread."""

import dataclasses
import functools
import itertools
from collections.abc import Container, Iterable, Mapping, Sequence
from typing import Any, TypeAlias

import numpy as np

from ogive.arrays import Array, Matrix, compact, dense
from ogive.designs import Dense, Design
from ogive.families import Derivatives, Part, Pooled, Predictor, observe
from ogive.linalg import Assembly, Symmetric

Columns: TypeAlias = tuple[range, ...]
"""The coefficients of some whole terms: the dense ones in rising order, then the sparse ones."""
Placed: TypeAlias = list[tuple[slice, Design]]
Weights: TypeAlias = Mapping[tuple[int, int], Array | float | Pooled]
Products: TypeAlias = dict[tuple[Design, Design], Matrix]

LARGEST_REMEMBERED = 300
MOST_NODES_REMEMBERED = 100_000
MOST_ENTRIES_WRITTEN_OUT = 100_000


def positions(terms: Iterable[range]) -> Array:
    return np.concatenate([np.arange(term.start, term.stop) for term in (range(0), *terms)])


class Chunk:
    """Remembers its last predictors and derivatives, since engines ask again at the same point."""

    def __init__(self, part: Part, sparse_terms: Container[range]) -> None:
        self.part, self.sparse_terms = part, sparse_terms
        self.joined = [join_dense(predictor) for predictor in part.predictors]
        self.columns = [positions(predictor.designs) for predictor in part.predictors]
        self.coefficients: Array | None = None
        self.predictors: list[Array] = [np.empty(0)] * len(part.predictors)
        self.expansion: Derivatives | None = None
        self.placed: dict[Columns, list[Placed]] = {}
        self.remembered: dict[Columns, tuple[Weights, Symmetric]] = {}
        self.unweighted: Products = {}
        self.owners: Array | None = None
        """Each row's group of random effects, once quadrature has found it."""

    def work(self) -> int:
        return max(predictor.rows for predictor in self.joined)

    def fork(self) -> "Chunk":
        """A copy that shares the designs, and not what they last gave."""
        return Chunk(self.part, self.sparse_terms)

    def narrowed(self, chosen: Mapping[range, Array]) -> "Chunk":
        """With only some columns of some terms, which move to the front of those terms' ranges."""

        def narrow(predictor: Predictor) -> Predictor:
            designs = {term: d for term, d in predictor.designs.items() if term not in chosen}
            for term in chosen.keys() & predictor.designs.keys():
                columns = dense(predictor.designs[term].matrix()[:, chosen[term]]).T
                designs[term[: len(columns)]] = Dense(columns)
            return dataclasses.replace(predictor, designs=designs)

        if not chosen:
            return self
        predictors = list(map(narrow, self.part.predictors))
        return Chunk(dataclasses.replace(self.part, predictors=predictors), self.sparse_terms)

    def move_to(self, coefficients: Array) -> None:
        changed = None if self.coefficients is None else coefficients != self.coefficients
        for k, columns in enumerate(self.columns):
            if changed is None or changed[columns].any():
                self.predictors[k] = self.joined[k](coefficients)
                self.expansion = None
        self.coefficients = coefficients.copy()

    def weighted(self, values: Array | float | Pooled) -> Array:
        if isinstance(values, Pooled):
            return values.total(self.part.weights)
        if self.part.weights is not None:
            return self.part.weights * values
        return np.full(self.joined[0].rows, values) if np.ndim(values) == 0 else np.asarray(values)

    def value(self, coefficients: Array) -> float:
        self.move_to(coefficients)
        return float(
            self.weighted(self.part.function.loglik(self.part.data, self.predictors)).sum()
        )

    def derivatives(self, coefficients: Array) -> Derivatives:
        self.move_to(coefficients)
        if self.expansion is None:
            self.expansion = self.part.function.expand(self.part.data, self.predictors)
        return self.expansion

    def slope(self, coefficients: Array, block: Columns) -> Array:
        return self.gradient(block, self.derivatives(coefficients).score)

    def quadratic(self, coefficients: Array, block: Columns) -> tuple[Array, Symmetric]:
        if not any(self.place(block)):
            return self.gradient(block, []), self.curvature(block, {})
        derivatives = self.derivatives(coefficients)
        if self.work() > max(self.joined[0].rows, MOST_NODES_REMEMBERED):
            self.expansion = None  # with many nodes to a row, it is too large to keep
        return self.gradient(block, derivatives.score), self.curvature(block, derivatives.weights)

    def observed(self, coefficients: Array) -> Derivatives:
        part = self.part
        working = self.derivatives(coefficients)
        unit_free = [predictor.unit_free for predictor in part.predictors]
        return observe(part.function, part.data, self.predictors, unit_free, working)

    def weights(self, coefficients: Array, terms: Sequence[range]) -> Array:
        working, totals = self.derivatives(coefficients).weights, np.zeros(len(terms))
        for k, predictor in enumerate(self.part.predictors):
            inside = [term in predictor.designs for term in terms]
            if any(inside):
                totals[inside] += self.weighted(working.get((k, k), 0.0)).sum()
        return totals

    def place(self, block: Columns) -> list[Placed]:
        """For each predictor, its designs within the block and their positions there."""
        if block not in self.placed:
            firsts = itertools.accumulate(map(len, block), initial=0)
            position = dict(zip((term.start for term in block), firsts, strict=False))
            self.placed[block] = []
            for single, joined in zip(self.part.predictors, self.joined, strict=True):
                whole = all(columns[0] in position for columns in single.designs)
                self.placed[block].append(
                    [
                        (slice(first := position[columns[0]], first + len(columns)), design)
                        for columns, design in (joined if whole else single).designs.items()
                        if columns[0] in position
                    ]
                )
        return self.placed[block]

    @property
    def on_rows(self) -> list[Predictor]:
        """The predictors that are not at nodes. Sizes and aliasing are judged on these."""
        return [predictor for predictor in self.joined if not predictor.at_nodes]

    def gram(self, block: Columns) -> Symmetric:
        pairs = [*((k, k) for k in range(len(self.on_rows))), *self.part.sums]
        return self.curvature(block, dict.fromkeys(pairs, 1.0))

    def gradient(self, block: Columns, scores: Sequence[Array | float | Pooled]) -> Array:
        """Predictors beyond the last of the `scores` add nothing."""
        pairs = zip(self.place(block), scores, strict=False)
        return self.sum_scores(block, [self.weighted(s) if own else 0.0 for own, s in pairs])

    def sum_scores(self, block: Columns, weighted: Sequence[Array | float]) -> Array:
        """X'u, for scores that hold the rows' weights already, or are a plain zero."""
        total = np.zeros(sum(map(len, block)))
        for designs, score in zip(self.place(block), weighted, strict=False):
            if isinstance(score, np.ndarray):
                for position, design in designs:
                    total[position] += design.gradient(score)
        return total

    def curvature(self, block: Columns, weights: Weights) -> Symmetric:
        placed = self.place(block)
        weights = {(j, k): as_number(w) for (j, k), w in weights.items() if placed[j] and placed[k]}
        levels = [weight for weight in weights.values() if isinstance(weight, float)]
        if len(levels) < len(weights) or not self.can_remember(block):
            return self.cross_products(block, weights)
        # Where no weight varies by row, as with one variance for all, X'X needs only a factor.
        factor = max(levels, default=0) or 1.0
        ratios = {pair: level / factor for pair, level in zip(weights, levels, strict=True)}
        if block not in self.remembered or self.remembered[block][0] != ratios:
            self.remembered[block] = ratios, self.cross_products(block, ratios, self.unweighted)
        return self.remembered[block][1] * factor

    def can_remember(self, block: Columns) -> bool:
        """Whether the dense part of its curvature is small, or no larger than two predictors."""
        dense_size = sum(len(term) for term in block if term not in self.sparse_terms)
        return dense_size * sum(map(len, block)) <= max(LARGEST_REMEMBERED**2, 2 * self.work())

    def cross_products(
        self, block: Columns, weights: Weights, unweighted: Products | None = None
    ) -> Symmetric:
        """`unweighted` keeps the small products that have a weight of one, from call to call."""
        placed, size = self.place(block), sum(map(len, block))
        total = Assembly(sum(len(t) for t in block if t not in self.sparse_terms), size)
        # Parameters often have the same terms, and X'WZ also gives Z'WX.
        by_weight: dict[int, Products] = {}
        for (j, k), weight in weights.items():
            if isinstance(weight, Pooled) and not self.joined[j].at_nodes:
                for columns, right in placed[k]:
                    by_row = weight.times(right, self.part.weights)
                    for rows, left in placed[j]:
                        total.add(rows, columns, left.combined(by_row.T).T)
                continue
            weighted, known = self.weighted(weight), by_weight.setdefault(id(weight), {})
            if unweighted is not None and weight == 1 and not total.tail:
                known = unweighted
            for (rows, left), (columns, right) in pairs_of(placed, j, k):
                if (left, right) not in known:
                    product = left.cross(right, weighted)
                    if isinstance(weight, Pooled) and weight.blur:
                        product = product - weight.blur.covariance(left, right, self.part.weights)
                    known[right, left], known[left, right] = product.T, product
                product = known[left, right]
                total.add(rows, columns, product / 2 if j == k and rows == columns else product)
        return total.symmetric()


def as_number(weight: Any) -> Any:
    """A float, if it is the same in all rows."""
    is_level = isinstance(weight, np.ndarray) and weight.ndim and compact(weight).size == 1
    return float(weight[0]) if is_level else weight


def pairs_of(
    placed: Sequence[Placed], j: int, k: int
) -> Iterable[tuple[tuple[slice, Design], tuple[slice, Design]]]:
    """Each design of one predictor with each of another, and no pair twice."""
    if j == k:
        return itertools.combinations_with_replacement(placed[j], 2)
    return itertools.product(placed[j], placed[k])


def written_out_if_small(part: Part, sparse_terms: Container[range]) -> Part:
    """On few rows, one call to BLAS beats a call for each term."""
    matrix_of = functools.cache(lambda design: dense(design.matrix()).T)

    def written_out(predictor: Predictor) -> Predictor:
        chosen = {c: design for c, design in predictor.designs.items() if c not in sparse_terms}
        if predictor.rows * sum(map(len, chosen)) > MOST_ENTRIES_WRITTEN_OUT:
            return predictor
        designs = {columns: Dense(matrix_of(design)) for columns, design in chosen.items()}
        return dataclasses.replace(predictor, designs=predictor.designs | designs)

    return dataclasses.replace(part, predictors=list(map(written_out, part.predictors)))


def join_dense(predictor: Predictor) -> Predictor:
    """Make neighbouring dense designs one, so that their products are one call to BLAS."""
    runs: list[list[tuple[range, Design]]] = []
    for columns, design in sorted(predictor.designs.items(), key=lambda item: item[0].start):
        last_columns, last = runs[-1][-1] if runs else (range(0), None)
        if type(design) is type(last) is Dense and last_columns.stop == columns.start:
            runs[-1].append((columns, design))
        else:
            runs.append([(columns, design)])
    designs = {
        range(run[0][0].start, run[-1][0].stop): (
            run[0][1] if len(run) == 1 else Dense.join([design for _, design in run])
        )
        for run in runs
    }
    return dataclasses.replace(predictor, designs=designs)
