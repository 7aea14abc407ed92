"""Saves passes over chunks that are not in memory, where a pass costs more than its arithmetic."""

import itertools
from collections.abc import Callable, Iterable
from typing import Any, TypeAlias

import numpy as np

from ogive.arrays import Array
from ogive.data import Combine, Partitions, add
from ogive.models import Chunk

Question: TypeAlias = tuple[Any, ...]
"""A method of `Chunk`, and its arguments after the coefficients."""
VALUE: Question = (Chunk.value,)


class Lookahead(Partitions[Any]):
    """Engines try a point for its value, and then ask for more there, in the same cycle again and
    again. So the first pass at a point also answers all that was asked at this stage of the last
    cycle, or until there is one, all that was asked lately. A stage is known by the questions at
    the point before."""

    def __init__(self, chunks: Partitions[Any]) -> None:
        self.chunks = chunks
        self.point: Array = np.empty(0)
        self.answers: dict[Question, Any] = {}
        self.before: tuple[Question, ...] = ()
        self.here: tuple[Question, ...] = ()
        self.follows: dict[tuple[Question, ...], tuple[Question, ...]] = {}

    def expand(self, function: Callable[[Any], Iterable[Any]]) -> "Lookahead":
        return Lookahead(self.chunks.expand(function))

    def total(self, function: Callable[[Any], Any], combine: Combine = add) -> Any:
        return self.chunks.total(function, combine)

    def ask(self, method: Callable[..., Any], coefficients: Array, *arguments: Any) -> Any:
        question = (method, *arguments)
        likely: tuple[Question, ...] = ()
        if not np.array_equal(coefficients, self.point):
            if self.here:  # or else the point was refused on its value
                self.follows[self.before] = self.before = self.here
            self.point, self.answers, self.here = coefficients.copy(), {}, ()
            recent = [*self.follows.values()][-2:]
            likely = VALUE, *self.follows.get(self.before, itertools.chain(*recent))
        if question != VALUE and question not in self.here:
            self.here += (question,)
        if question not in self.answers:
            asked = list(dict.fromkeys([question, *likely]))
            sums = self.total(lambda chunk: tuple(f(chunk, coefficients, *a) for f, *a in asked))
            self.answers.update(zip(asked, sums, strict=True))
        # Callers may write into an array, so each is handed out once.
        return self.answers[question] if question == VALUE else self.answers.pop(question)
