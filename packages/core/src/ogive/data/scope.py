"""What the names in a model's formulas stand for."""

import functools
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from ogive.data.functions import BUILT_IN
from ogive.data.labels import Levels
from ogive.errors import FormulaError, unknown
from ogive.formulas import names_in, quoted


@dataclass
class Profile:
    """A variable's range or levels in training, and a typical value to hold it at in plots."""

    typical: float | str
    lower: float = 0.0
    upper: float = 0.0
    levels: tuple[str, ...] = ()

    @functools.cached_property
    def known(self) -> Levels:
        return Levels(self.levels)


@dataclass
class Scope:
    """Everything but the columns themselves that is needed to evaluate a model's expressions."""

    kinds: dict[str, str] = field(default_factory=dict)
    """"number", "boolean", "date" or "factor" for each column in use."""
    context: dict[str, Any] = field(default_factory=dict)
    """The user's constants and functions."""
    states: dict[str, dict[str, Any]] = field(default_factory=dict)
    """What calls such as `center(x)` learnt in training."""
    profiles: dict[str, Profile] = field(default_factory=dict)

    def columns(self, *expressions: str) -> list[str]:
        names = (name for expression in expressions for name in names_in(expression))
        return list(dict.fromkeys(name for name in names if name in self.kinds))

    def levels(self, column: str) -> Levels:
        """Those that a column had in training."""
        profile = self.profiles.get(quoted(column)) if self.kinds.get(column) == "factor" else None
        return Levels(()) if profile is None else profile.known

    def knows(self, name: str) -> bool:
        return name in self.context or name in BUILT_IN

    def constant(self, name: str) -> Any:
        if not self.knows(name):
            raise FormulaError(unknown("name", name, [*self.context, *BUILT_IN]))
        value = self.context[name] if name in self.context else BUILT_IN[name]
        return value.item() if isinstance(value, np.generic) else value

    @property
    def functions(self) -> Mapping[str, Callable[..., Any]]:
        return {name: value for name, value in self.context.items() if callable(value)}
