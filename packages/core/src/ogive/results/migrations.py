"""Brings the fields that an older file holds up to the present format.

A new field with a default needs no entry here. Any other change to what is saved needs one, as in

    1: {"term s": Change(supplied={"ends": lambda old: old["knots"][[0, -1]]}, dropped=("knots",))}

A class goes by its name in tests/saved/format_1/layout.json, and the model itself by "Model".
"""

from collections.abc import Callable, Mapping
from typing import Any, NamedTuple

import numpy as np

from ogive.formulas import quoted

FORMAT = 2

Fields = dict[str, Any]


class Change(NamedTuple):
    supplied: Mapping[str, Callable[[Fields], Any]] = {}
    """Fields that are new or have a new meaning, each computed from the old fields."""
    dropped: tuple[str, ...] = ()


def hazard_state(old: Fields) -> Fields:
    """Time was one column, and ties were intervals (start, end] with their events at the end."""
    learnt = dict(old["learnt"])
    time, (starts, ends) = learnt.pop("time"), learnt.pop("heaps", np.empty((2, 0)))
    knots = np.nextafter(starts, np.inf), np.nextafter(ends, 0), ends, np.nextafter(ends, np.inf)
    to_start, to_end = np.outer(ends - starts, [0, 1, 1, 0]), np.outer(ends - starts, [0, 1, 0, 0])
    shifts = np.array([np.column_stack(knots), to_start, to_end]).reshape(3, -1)
    return learnt | {"clock": (quoted(time), [time]), "shifts": shifts}


def dense_size(old: Fields) -> int:
    return len(old["precision"][0] if old["precision"] else old["index"])


OF_A_MODE = ("precision", "equalities")
"""Every estimate had these fields."""
OF_A_SAMPLER = ("sp_draws", "logliks", "diagnostics", "acceptance", "fallbacks", "checkpoint")

CHANGES: dict[int, dict[str, Change]] = {
    1: {
        "Model": Change(supplied={"null_spaces": lambda old: ()}),
        "result point": Change(dropped=OF_A_MODE),
        "result sampled": Change({"dense_size": dense_size}, dropped=OF_A_MODE),
        "result bagged": Change({"dense_size": dense_size}, dropped=OF_A_MODE + OF_A_SAMPLER),
        "result boosted": Change(dropped=OF_A_MODE),
        "result lasso": Change(dropped=OF_A_MODE),
        "result tree": Change(dropped=OF_A_MODE),
        "result forest": Change(dropped=OF_A_MODE),
        "family cox": Change(supplied={"learnt": hazard_state}),
        "family joint": Change(supplied={"learnt": hazard_state}),
    },
}
"""For each older format, what the next one changed in each class."""


def present_kind(kind: str, fields: Fields) -> str:
    """In format 1, a plugin's estimate without a spread was a mode with an empty precision."""
    return "point" if kind == "mode" and not fields["precision"] else kind


def changes_since(version: int, name: str) -> list[Change]:
    return [CHANGES[step].get(name, Change()) for step in range(version, FORMAT)]


def migrate(name: str, fields: Fields, version: int) -> Fields:
    for supplied, dropped in changes_since(version, name):
        kept = {field: value for field, value in fields.items() if field not in dropped}
        fields = kept | {field: supply(fields) for field, supply in supplied.items()}
    return fields
