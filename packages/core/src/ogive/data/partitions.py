"""Pieces of data that need not be in this process's memory, and the sources that give them."""

import functools
import itertools
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Sequence
from typing import Any, Generic, TypeAlias, TypeVar

import pandas as pd

from ogive.arrays import Array
from ogive.errors import OgiveError
from ogive.parallel import spread

Piece = TypeVar("Piece")
Made = TypeVar("Made")
Combine: TypeAlias = Callable[[Any, Any], Any]


def add(first: Any, second: Any) -> Any:
    """Tuples add place by place."""
    return tuple(map(add, first, second)) if type(first) is tuple else first + second


class Partitions(ABC, Generic[Piece]):
    """Functions go to the pieces, and only their small results come back.

    A function may run in another process, and more than once, so it must have no other effect.
    """

    @abstractmethod
    def expand(self, function: Callable[[Piece], Iterable[Made]]) -> "Partitions[Made]":
        """With each piece replaced by those, if any, that the function makes of it."""

    @abstractmethod
    def total(self, function: Callable[[Piece], Any], combine: Combine = add) -> Any:
        """One pass: the results for all pieces, combined in their order. None without a piece."""

    def ask(self, method: Callable[..., Any], coefficients: Array, *arguments: Any) -> Any:
        """The total of a method of the pieces. Where passes are dear, one may serve two calls."""
        return self.total(lambda piece: method(piece, coefficients, *arguments))


class InMemory(list[Piece], Partitions[Piece]):
    """The plain case, in which threads share the pieces."""

    def expand(self, function: Callable[[Piece], Iterable[Made]]) -> "InMemory[Made]":
        return InMemory(itertools.chain(*spread(function, self)))

    def total(self, function: Callable[[Piece], Any], combine: Combine = add) -> Any:
        return functools.reduce(combine, spread(function, self)) if self else None


class Source(ABC):
    """A table in partitions. Its class is called with the user's data: see `ogive_sources`."""

    keys: Sequence[str]
    """The names of its columns."""

    def __contains__(self, name: object) -> bool:
        return name in self.keys

    @abstractmethod
    def tables(self, columns: Sequence[str]) -> Partitions[pd.DataFrame]:
        """These columns, in pieces that each fit into memory."""

    @abstractmethod
    def apply(
        self, function: Callable[[pd.DataFrame], pd.DataFrame], columns: Sequence[str]
    ) -> Any:
        """The frames that a function makes of those pieces, as one table for the user."""


def needs_all_rows(reason: str) -> OgiveError:
    return OgiveError(
        f"{reason}, so it cannot work on data in partitions. Read the data or a sample of it into "
        "memory, as pd.read_parquet() or a Dask frame's compute() does."
    )


def check_no_unit(unit: str | None) -> None:
    if unit is not None:
        raise needs_all_rows(f"The family needs all rows of each {unit} together")
