"""The data's names and values as text that fits."""

import textwrap
from collections.abc import Iterable
from typing import Any

import pandas as pd

CHARACTERS_PER_INCH = 13
"""In matplotlib's medium size."""
LONGEST_NAME = 32
MOST_LINES = 3


def plain(text: object) -> str:
    """Keep matplotlib from reading a name with $ in it as mathematics."""
    return str(text).replace("$", r"\$")


def wrapped(text: object, inches: float) -> str:
    width = max(round(inches * CHARACTERS_PER_INCH), 8)
    lines = textwrap.wrap(
        str(text), width, break_long_words=False, break_on_hyphens=False, max_lines=MOST_LINES
    )
    return plain("\n".join(lines))


def text_of(value: Any) -> str:
    if isinstance(value, tuple):
        return ", ".join(map(text_of, value))
    if isinstance(value, pd.Timestamp):
        return str(value.date())
    if isinstance(value, float):
        return f"{value:.0f}" if 1000 <= abs(value) < 1e9 else f"{value:.3g}"
    return str(value)


def shortened(text: str) -> str:
    """Names often differ at either end, so the middle goes."""
    half = LONGEST_NAME // 2
    return "\n".join(
        line if len(line) <= LONGEST_NAME else f"{line[:half]}…{line[1 - half :]}"
        for line in text.split("\n")
    )


def names_of(values: Iterable[Any]) -> list[str]:
    """For ticks and legends: the shortest texts that tell the values apart."""
    values = list(values)
    texts = list(map(text_of, values))
    for names in (list(map(shortened, texts)), texts, list(map(str, values))):
        if len(set(names)) == len(names):
            break
    return list(map(plain, names))
