"""Distributional regression: every parameter of the response's distribution has its own formula."""

import importlib
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from ogive import datasets
    from ogive.api import engine, family, fit, frame
    from ogive.errors import (
        ConvergenceWarning,
        DataError,
        DataWarning,
        ExtrapolationWarning,
        FileError,
        FormulaError,
        OgiveError,
    )
    from ogive.executors import using
    from ogive.families import Family
    from ogive.hooks import hookimpl
    from ogive.registry import plugins
    from ogive.results import Fit, load
    from ogive.selection import anova, compare, cross_validate

__version__ = "0.1.0"
__all__ = [
    "ConvergenceWarning",
    "DataError",
    "DataWarning",
    "ExtrapolationWarning",
    "Family",
    "FileError",
    "Fit",
    "FormulaError",
    "OgiveError",
    "anova",
    "compare",
    "cross_validate",
    "datasets",
    "engine",
    "family",
    "fit",
    "frame",
    "hookimpl",
    "load",
    "plugins",
    "using",
]

# Names load on first use, so that a plugin can import `hookimpl` without importing numba.
_HOMES = {
    "api": ["engine", "family", "fit", "frame"],
    "errors": [name for name in __all__ if name.endswith(("Error", "Warning"))],
    "executors": ["using"],
    "families": ["Family"],
    "hooks": ["hookimpl"],
    "registry": ["plugins"],
    "results": ["Fit", "load"],
    "selection": ["anova", "compare", "cross_validate"],
}


def __getattr__(name: str) -> Any:
    if name not in __all__:
        raise AttributeError(f"module 'ogive' has no attribute {name!r}")
    for home, names in _HOMES.items():
        if name in names:
            return getattr(importlib.import_module(f"ogive.{home}"), name)
    return importlib.import_module(f"ogive.{name}")


def __dir__() -> list[str]:
    return list(__all__)
