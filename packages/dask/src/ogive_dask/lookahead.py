"""Saves passes over chunks that are not in memory, where a pass costs more than its arithmetic."""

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
    """Engines try a point for its value, and then ask for derivatives there, in the same cycle of
    blocks again and again. So the pass for a value also answers the question that came next the
    last time round, and every other pass also takes the value."""

    def __init__(self, chunks: Partitions[Any]) -> None:
        self.chunks = chunks
        self.point: Array = np.empty(0)
        self.answers: dict[Question, Any] = {}
        self.last: Question = VALUE
        self.follows: dict[Question, Question] = {}

    def expand(self, function: Callable[[Any], Iterable[Any]]) -> "Lookahead":
        return Lookahead(self.chunks.expand(function))

    def total(self, function: Callable[[Any], Any], combine: Combine = add) -> Any:
        return self.chunks.total(function, combine)

    def ask(self, method: Callable[..., Any], coefficients: Array, *arguments: Any) -> Any:
        question = (method, *arguments)
        if not np.array_equal(coefficients, self.point):
            self.point, self.answers = coefficients.copy(), {}
        if question != VALUE:
            self.follows[self.last] = self.last = question
        if question not in self.answers:
            likely = self.follows.get(self.last, VALUE) if question == VALUE else VALUE
            asked = [q for q in dict.fromkeys([question, likely]) if q not in self.answers]
            sums = self.total(lambda chunk: tuple(f(chunk, coefficients, *a) for f, *a in asked))
            self.answers.update(zip(asked, sums, strict=True))
        # Callers may write into an array, so each is handed out once.
        return self.answers[question] if question == VALUE else self.answers.pop(question)
