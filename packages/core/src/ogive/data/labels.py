"""Categorical values, and their matching to the levels that a term has learnt."""

import functools
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from ogive.arrays import Array
from ogive.errors import DataError


def label(value: object) -> str:
    """The text of a level, the same for 1, 1.0 and "1"."""
    if isinstance(value, float | np.floating) and value.is_integer():
        return str(int(value))
    return str(value)


def loose_key(text: str) -> object:
    """Lets a level survive a change of type, as when "01" or True comes back as 1."""
    text = {"True": "1", "False": "0"}.get(text, text)
    for number in (int, float):
        try:
            return number(text)
        except ValueError:
            continue
    return text


@dataclass(frozen=True, eq=False)
class Labels:
    """A categorical column. A code of -1 is missing. `declared` is false for mere text."""

    codes: Array
    levels: tuple[str, ...]
    declared: bool = True
    ordered: bool = False

    @classmethod
    def of(cls, values: Any, declared: bool = True) -> "Labels":
        if isinstance(values, Labels):
            return cls(values.codes, values.levels, declared, values.ordered)
        codes, distinct = pd.factorize(values, sort=True)
        merged: dict[str, int] = {}
        recode = [merged.setdefault(label(value), len(merged)) for value in distinct.tolist()]
        return cls(np.array([*recode, -1], dtype=np.int32)[codes], tuple(merged), declared)

    def __len__(self) -> int:
        return len(self.codes)

    def __getitem__(self, rows: slice | Array) -> "Labels":
        return Labels(self.codes[rows], self.levels, self.declared, self.ordered)

    def renamed(self, levels: Sequence[str]) -> "Labels":
        """With another name for each level. Those that get the same name become one."""
        if tuple(levels) == self.levels:
            return self
        merged: dict[str, int] = {}
        recode = [merged.setdefault(level, len(merged)) for level in levels]
        codes = np.array([*recode, -1], dtype=np.int32)[self.codes]
        return Labels(codes, tuple(merged), self.declared, self.ordered)

    def equals(self, other: object) -> Array:
        if isinstance(other, Labels):
            return Levels(self.levels).positions(other) == self.codes
        return self.codes == Levels(self.levels).position(label(other))

    def numbers(self, name: str) -> Array:
        """The values as numbers, if they all spell one."""
        values = pd.to_numeric(np.array([*self.levels, "0"], object), errors="coerce").astype(float)
        values = values[self.codes]
        if np.isnan(values).any():
            first = self.levels[self.codes[np.isnan(values).argmax()]]
            raise DataError(
                f"{name} must hold numbers, but {first!r} is not one. Convert the column, with "
                "pd.to_numeric or pd.to_datetime, or with read_csv's decimal= and na_values=. "
                f"For a yes-or-no variable, write {name} == {first!r}."
            )
        return values


@dataclass(frozen=True)
class Levels:
    """The levels that a term knows."""

    labels: Sequence[str]

    @functools.cached_property
    def exact(self) -> dict[str, int]:
        return {text: position for position, text in enumerate(self.labels)}

    @functools.cached_property
    def loose(self) -> dict[object, int]:
        positions: dict[object, int] = {}
        for position, key in enumerate(map(loose_key, self.labels)):
            positions[key] = -1 if key in positions else position
        return positions

    def position(self, text: str) -> int:
        return self.exact[text] if text in self.exact else self.loose.get(loose_key(text), -1)

    def respelt(self, column: Labels) -> Labels:
        """The column with the spelling of these levels, wherever it has one of them."""
        places = zip(column.levels, map(self.position, column.levels), strict=True)
        return column.renamed([self.labels[at] if at >= 0 else text for text, at in places])

    def positions(self, column: Labels) -> Array:
        """Each row's level, or -1 where it is not among these."""
        if len(column) < len(column.levels):
            used, codes = np.unique(column.codes, return_inverse=True)
            found = [self.position(column.levels[c]) if c >= 0 else -1 for c in used.tolist()]
            return np.array(found, dtype=np.int32)[codes]
        if column.levels == tuple(self.labels):
            return column.codes
        return np.array([*map(self.position, column.levels), -1], dtype=np.int32)[column.codes]
