"""What makes two labels the same, and in which order levels stand, from any table to a prediction.

A label is text. It never passes through a float, so whole numbers of any length stay apart.
"""

import contextlib
import dataclasses
import functools
import graphlib
import itertools
import re
import unicodedata
from collections.abc import Container, Sequence
from dataclasses import dataclass
from decimal import Decimal
from typing import Any

import numpy as np
import pandas as pd

from ogive.arrays import Array
from ogive.errors import DataError

NUMERAL = re.compile(r"[-+]?(\d+\.?\d*|\.\d+)(e[-+]\d{1,3})?", re.ASCII)
MOMENT = re.compile(r"\d{4}-\d\d-\d\d( \d\d:\d\d:\d\d)?")
TRUTH = {"True": "1", "TRUE": "1", "true": "1", "False": "0", "FALSE": "0", "false": "0"}
INVISIBLE = "\u200b\ufeff"
"""The zero-width space and the byte order mark, which `str.strip` leaves."""
LONGEST_FLOAT32 = len("-1.23456789e-38")


def label(value: object) -> str:
    """The text of a level, the same for 1, 1.0 and "1"."""
    if isinstance(value, float | np.floating) and value.is_integer():
        return str(int(value))
    return str(value)


def tidy(text: str) -> str:
    """Without outer spaces, and in one Unicode form."""
    return unicodedata.normalize("NFC", text).strip().strip(INVISIBLE).strip()


def loose_key(text: str) -> object:
    """Lets a level survive a change of type, as when "01" or True comes back as 1."""
    text = tidy(text)
    if MOMENT.fullmatch(text):  # with or without its time of day, or as nanoseconds
        with contextlib.suppress(ValueError):
            return Decimal(int(np.datetime64(text, "s").astype(np.int64)) * 10**9)
    if not NUMERAL.fullmatch(text := TRUTH.get(text, text)):
        return text
    if len(text) > LONGEST_FLOAT32 and "." in text and abs(number := float(text)) < 2**24:
        # A float32 of 0.1 has become 0.10000000149011612 as a float64.
        text = str(np.float32(number)) if float(np.float32(number)) == number else text
    return Decimal(text)


def looks(text: str) -> str:
    """The same for labels that differ in case, inner spaces or a full stop, which may be meant.
    Several labels may be joined by NUL."""
    bare = "".join(unicodedata.normalize("NFKC", text).casefold().split())
    return bare.replace(".\0", "\0").removesuffix(".")


def lookalikes(levels: Sequence[str]) -> list[tuple[str, str]]:
    """Each level that looks like an earlier one, after that one."""
    if len(set(looks("\0".join(levels)).split("\0"))) == len(levels):  # at once, for many IDs
        return []
    firsts: dict[str, str] = {}
    pairs = ((firsts.setdefault(looks(level), level), level) for level in levels)
    return [(first, level) for first, level in pairs if first != level]


def blurred(values: Array) -> Array:
    """Which floats are too large to tell a whole number from the next."""
    return np.isfinite(values) & (np.abs(values) >= 2.0 ** (np.finfo(values.dtype).nmant + 1))


@dataclass(frozen=True, eq=False)
class Labels:
    """A categorical column. A code of -1 is missing. `declared` is false for mere text."""

    codes: Array
    levels: tuple[str, ...]
    declared: bool = True
    ordered: bool = False

    @staticmethod
    def of(values: Any, declared: bool = True) -> "Labels":
        """With the distinct values, sorted, as its levels."""
        if isinstance(values, Labels):
            return Labels(values.codes, values.levels, declared, values.ordered)
        codes, distinct = pd.factorize(values, sort=True)
        return Labels.coded(codes, texts_of(distinct), declared)

    @staticmethod
    def of_variable(values: Any, name: str) -> "Labels":
        """Like `of`, but floats must not have lost the digits of IDs."""
        floats = isinstance(values, np.ndarray) and values.dtype.kind == "f"
        if floats and (lost := blurred(values)).any():
            raise DataError(
                f"{name} holds floats such as {values[lost][0]:.17g}, which are too long to keep "
                "labels apart. Read the column as text, or as integers with dtype='Int64'."
            )
        return Labels.of(values)

    @staticmethod
    def of_categories(values: pd.Categorical) -> "Labels":
        return Labels.coded(values.codes, texts_of(values.categories), True, bool(values.ordered))

    @staticmethod
    def coded(
        codes: Array, names: Sequence[str | None], declared: bool, ordered: bool = False
    ) -> "Labels":
        """Codes with the same name become one level, and those named None become missing."""
        if len(distinct := set(names)) == len(names) and None not in distinct:
            return Labels(codes.astype(np.int32), tuple(map(str, names)), declared, ordered)
        merged: dict[str, int] = {}
        recode = [-1 if name is None else merged.setdefault(name, len(merged)) for name in names]
        return Labels(np.array([*recode, -1], np.int32)[codes], tuple(merged), declared, ordered)

    @staticmethod
    def joined(pieces: Sequence["Labels"]) -> "Labels":
        """End to end. The pieces that have an order of their own settle that of the levels. Others
        are sorted."""
        declared, ordered = max((piece.declared, piece.ordered) for piece in pieces)
        leading = [own.levels for own in pieces if own.declared and own.ordered == ordered]
        if not ordered and all(list(own) == sorted(own) for own in leading):
            leading = []
        names = dict.fromkeys(common_order(leading) if ordered else itertools.chain(*leading))
        others = set().union(*(piece.levels for piece in pieces)).difference(names)
        levels = Levels((*names, *sorted(others)))
        codes = np.concatenate([levels.positions(piece) for piece in pieces])
        return Labels(codes, tuple(levels.labels), declared, ordered)

    def __len__(self) -> int:
        return len(self.codes)

    def __getitem__(self, rows: slice | Array) -> Any:
        return Labels(self.codes[rows], self.levels, self.declared, self.ordered)

    def used(self) -> list[str]:
        """The levels that rows have, in the order of the rows."""
        return [self.levels[code] for code in pd.unique(self.codes).tolist() if code >= 0]

    def renamed(self, names: Sequence[str | None]) -> "Labels":
        if tuple(names) == self.levels:
            return self
        return Labels.coded(self.codes, names, self.declared, self.ordered)

    def tidied(self, kept: Container[str] = ()) -> "Labels":
        """With each level but those `kept` made `tidy`. A cell of only spaces is missing."""
        names = tuple(map(str.strip if "".join(self.levels).isascii() else tidy, self.levels))
        if names == self.levels:
            return self
        pairs = zip(self.levels, names, strict=True)
        own = self.renamed(
            [old if new == old or old in kept else new or None for old, new in pairs]
        )
        return own if own.declared else Labels.joined([own])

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

    def under_units(self) -> Array | None:
        """The numbers in text that is text only for rows left out, such as a row of units."""
        kept = np.bincount(self.codes + 1, minlength=len(self.levels) + 1)[1:] > 0
        if self.declared or kept.all() or not kept.any():
            return None
        levels = np.array(self.levels, object)
        try:
            numbers = pd.to_numeric(levels[kept])
        except ValueError:
            return None
        if numbers.dtype == object or pd.notna(pd.to_numeric(levels, errors="coerce")).all():
            return None
        numbers = numbers[(np.cumsum(kept) - 1)[self.codes]]
        return np.where(self.codes < 0, np.nan, numbers) if (self.codes < 0).any() else numbers


class LongIntegers(Labels):
    """Integers that floats would blur, and no array holds: they stand beside missing values, or
    exceed 64 bits. Rows that an array can hold are taken as one."""

    def __getitem__(self, rows: slice | Array) -> Any:
        codes = self.codes[rows]
        if (codes >= 0).all():
            for dtype in (np.int64, np.uint64):
                with contextlib.suppress(OverflowError):
                    return np.array(list(map(int, self.levels)), dtype)[codes]
        return dataclasses.replace(self, codes=codes)


def texts_of(distinct: Any) -> list[str]:
    if pd.api.types.infer_dtype(distinct) in ("string", "integer"):
        return list(map(str, distinct.tolist()))
    # As a Python float, a float32 of 0.1 would be 0.10000000149011612.
    narrow = distinct.dtype.kind == "f" and distinct.dtype.itemsize < 8
    return list(map(label, np.asarray(distinct) if narrow else distinct.tolist()))


def common_order(orders: Sequence[Sequence[str]]) -> list[str]:
    """The levels in an order that agrees with each of these."""
    sorter: graphlib.TopologicalSorter[str] = graphlib.TopologicalSorter()
    for order in dict.fromkeys(orders):
        for number, level in enumerate(order):
            sorter.add(level, *order[max(number - 1, 0) : number])
    try:
        return list(sorter.static_order())
    except graphlib.CycleError as error:
        raise DataError(
            f"The pieces of an ordered column disagree: {' < '.join(map(repr, error.args[1]))}. "
            "Give them all the same categories."
        ) from None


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

    @functools.cached_property
    def by_looks(self) -> dict[str, str]:
        return {looks(text): text for text in self.labels}

    def __contains__(self, text: object) -> bool:
        return text in self.exact

    def position(self, text: str) -> int:
        return self.exact[text] if text in self.exact else self.loose.get(loose_key(text), -1)

    def positions(self, column: Labels) -> Array:
        """Each row's level, or -1 where it is not among these."""
        if len(column) < len(column.levels):
            used, codes = np.unique(column.codes, return_inverse=True)
            found = [self.position(column.levels[c]) if c >= 0 else -1 for c in used.tolist()]
            return np.array(found, dtype=np.int32)[codes]
        if column.levels == tuple(self.labels):
            return column.codes
        return np.array([*map(self.position, column.levels), -1], dtype=np.int32)[column.codes]

    def respelt(self, column: Labels) -> Labels:
        """The column with the spelling of these levels, wherever it has one of them."""
        if self.exact.keys() >= set(column.levels):
            return column
        places = zip(column.levels, map(self.position, column.levels), strict=True)
        return column.renamed([self.labels[at] if at >= 0 else text for text, at in places])

    def mistyped(self, column: Labels) -> list[tuple[str, str]]:
        """Each label in use that is none of these levels and looks like one, after that one."""
        if self.exact.keys() >= set(column.levels):
            return []
        strangers = (text for text in column.used() if self.position(text) < 0)
        return [(self.by_looks[looks(t)], t) for t in strangers if looks(t) in self.by_looks]
