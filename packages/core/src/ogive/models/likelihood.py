"""The log-likelihood as engines see it: a function of the coefficients, summed over chunks."""

import copy
import functools
import operator
from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import Any, Self

from ogive.arrays import Array
from ogive.data import Rows, add
from ogive.linalg import Symmetric
from ogive.models.chunk import Chunk, Columns, written_out_if_small
from ogive.models.model import Model
from ogive.parallel import FEWEST_ROWS_TO_SPLIT, spread


class Likelihood:
    """Every method is a sum over chunks, and only that small sum leaves a chunk."""

    def __init__(self, chunks: Any) -> None:
        self.chunks = chunks
        """A list if they are `in_memory`, or else `Partitions`."""
        self.in_memory = isinstance(chunks, list)

    @classmethod
    def of(cls, model: Model, rows: Rows) -> "Likelihood":
        sparse_terms = {summand.columns for summand in model.summands if summand.term.sparse}

        def build(rows: Rows) -> list[Chunk]:
            return [
                Chunk(written_out_if_small(p, sparse_terms), sparse_terms)
                for p in model.parts(rows)
            ]

        # Each chunk returns a sum per coefficient, so it should have more rows than those.
        return cls(rows.pieces(2 * model.size, model.family.unit).expand(build))

    @functools.cached_property
    def rows(self) -> int:
        """A measure of the work, so a part with more nodes than rows counts its nodes."""
        return sum(map(Chunk.work, self.chunks)) if self.in_memory else self.total(Chunk.work)

    def each(self, function: Callable[[Chunk], Any]) -> Iterator[Any]:
        return spread(function, self.chunks, self.rows >= FEWEST_ROWS_TO_SPLIT)

    def changed(self, function: Callable[[Chunk], Chunk]) -> Self:
        """A copy in which each chunk is replaced."""
        twin = copy.copy(self)
        if self.in_memory:
            twin.chunks = list(self.each(function))
        else:
            twin.chunks = self.chunks.expand(lambda chunk: [function(chunk)])
        return twin

    def fork(self) -> Self:
        """A copy for another thread, which shares the designs but not what they last gave."""
        return self.changed(Chunk.fork)

    def has_observed_weights(self, coefficients: Array) -> bool:
        return not self.total(lambda chunk: int(not chunk.derivatives(coefficients).observed))

    def total(self, function: Callable[[Chunk], Any]) -> Any:
        if self.in_memory:
            return functools.reduce(add, self.each(function))
        return self.chunks.total(function)

    def ask(self, method: Callable[..., Any], coefficients: Array, *arguments: Any) -> Any:
        """The total of a method of the chunks, at some coefficients."""
        if self.in_memory:
            return self.total(lambda chunk: method(chunk, coefficients, *arguments))
        return self.chunks.ask(method, coefficients, *arguments)

    def value(self, coefficients: Array) -> float:
        return self.ask(Chunk.value, coefficients)

    def gradient(self, coefficients: Array, block: Columns) -> Array:
        return self.ask(Chunk.slope, coefficients, block)

    def quadratic(self, coefficients: Array, block: Columns) -> tuple[Array, Symmetric]:
        """The gradient X'u, and the curvature X'WX with the family's working weights."""
        return self.ask(Chunk.quadratic, coefficients, block)

    def curvature(
        self, coefficients: Array, block: Columns, chosen: Mapping[range, Array]
    ) -> Symmetric:
        """X'WX with the working weights, with only the `chosen` columns of some dense terms."""
        chosen = {term: columns for term, columns in chosen.items() if len(columns) < len(term)}
        narrow = tuple(term[: len(chosen.get(term, term))] for term in block)
        return self.total(
            lambda chunk: chunk.narrowed(chosen).curvature(
                narrow, chunk.derivatives(coefficients).weights
            )
        )

    def weights(self, coefficients: Array, terms: Sequence[range]) -> Array:
        """For each term, the total working weight of the predictors that it is in."""
        return self.total(lambda chunk: chunk.weights(coefficients, terms))

    def information(self, coefficients: Array, block: Columns) -> Symmetric:
        """Minus the Hessian."""
        return self.total(
            lambda chunk: chunk.curvature(block, chunk.observed(coefficients).weights)
        )

    def gram(self, block: Columns) -> Symmetric:
        """X'X with only the frequency weights, summed over the predictors."""
        return self.total(lambda chunk: chunk.gram(block))

    def column_sums(self, block: Columns) -> Array:
        """X'1."""
        return self.total(lambda chunk: chunk.gradient(block, [1.0] * len(chunk.on_rows)))

    def offset_gradient(self, block: Columns) -> Array:
        """X'o for the offsets o."""
        return self.total(lambda chunk: chunk.gradient(block, [p.offset for p in chunk.on_rows]))

    def coupled(self, coefficients: Array) -> list[Columns]:
        """Groups of terms such that the curvature between any two groups is zero."""

        def links(chunk: Chunk) -> list[set[range]]:
            terms = [set(predictor.designs) for predictor in chunk.part.predictors]
            return [terms[j] | terms[k] for j, k in chunk.derivatives(coefficients).weights]

        groups: list[set[range]] = []
        for link in self.total(links):
            touched = [group for group in groups if group & link]
            groups = [group for group in groups if group not in touched] + [link.union(*touched)]
        ordered = [tuple(sorted(group, key=operator.attrgetter("start"))) for group in groups]
        return sorted(filter(None, ordered), key=lambda group: group[0].start)
