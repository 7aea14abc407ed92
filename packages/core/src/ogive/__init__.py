"""Distributional regression: every parameter of the response's distribution has its own formula."""

import importlib
import importlib.util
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
    from ogive_inspection.selection.comparison import compare
    from ogive_inspection.selection.cross_validation import cross_validate
    from ogive_inspection.selection.likelihood_ratio import anova

    # For type checkers. At run time `__getattr__` gives it, with what the installed plugins offer.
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

__version__ = "0.1.0"

# Names load on first use, so that a plugin can import `hookimpl` without importing numba.
_HOMES = {
    "api": ["engine", "family", "fit", "frame"],
    "errors": [
        *("ConvergenceWarning", "DataWarning", "ExtrapolationWarning"),
        *("DataError", "FileError", "FormulaError", "OgiveError"),
    ],
    "executors": ["using"],
    "families": ["Family"],
    "hooks": ["hookimpl"],
    "registry": ["plugins"],
    "results": ["Fit", "load"],
}


def __getattr__(name: str) -> Any:
    for home, names in _HOMES.items():
        if name in names:
            return getattr(importlib.import_module(f"ogive.{home}"), name)
    if name == "datasets":
        return importlib.import_module("ogive.datasets")
    if name == "__all__":
        return __dir__()
    # `from ogive import hooks` asks here before it imports, and must load no plugin.
    if name.startswith("_") or not name.isidentifier() or importlib.util.find_spec(f"ogive.{name}"):
        raise AttributeError(f"module 'ogive' has no attribute {name!r}")
    registry = importlib.import_module("ogive.registry").installed()
    if name not in registry.names("function"):
        raise AttributeError(registry.explain_missing("function", name, also=__dir__()))
    return registry.find("function", name)


def __dir__() -> list[str]:
    offered = importlib.import_module("ogive.registry").installed().names("function")
    return sorted({"datasets", *offered}.union(*_HOMES.values()))
