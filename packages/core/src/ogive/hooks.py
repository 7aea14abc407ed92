"""The hooks through which plugins offer their parts.

Each returns `{name: "module:attribute"}`. The module is imported when the name is first used, so
a plugin costs nothing until then. The object itself may stand in place of the string.
"""

from collections.abc import Mapping
from typing import Any

import pluggy

hookspec = pluggy.HookspecMarker("ogive")
hookimpl = pluggy.HookimplMarker("ogive")


@hookspec
def ogive_families() -> Mapping[str, Any] | None:
    """Subclasses of `ogive.families.Family`, by the name that `family=` takes."""


@hookspec
def ogive_terms() -> Mapping[str, Any] | None:
    """Subclasses of `ogive.terms.Term`, by the name that formulas call."""


@hookspec
def ogive_penalties() -> Mapping[str, Any] | None:
    """Subclasses of `ogive.terms.Penalty`, by the name under which `ogive.terms` has them."""


@hookspec
def ogive_engines() -> Mapping[str, Any] | None:
    """Subclasses of `ogive.engines.Engine`, by the name that `engine=` takes."""


@hookspec
def ogive_plots() -> Mapping[str, Any] | None:
    """Functions of a fit, by the name that `Fit.plot` takes."""


@hookspec
def ogive_methods() -> Mapping[str, Any] | None:
    """Functions of a fit, by the name under which a fit has them as methods: every fit, or those
    that meet the function's `ogive.results.Needs`."""


@hookspec
def ogive_functions() -> Mapping[str, Any] | None:
    """Functions, by the name under which the module `ogive` has them."""


@hookspec
def ogive_results() -> Mapping[str, Any] | None:
    """An `ogive.results.Kind` for each new class of estimate, by that class's `kind`."""


@hookspec
def ogive_sources() -> Mapping[str, Any] | None:
    """Subclasses of `ogive.data.Source`, by the package and class of the data that each opens,
    such as "dask.DataFrame"."""


@hookspec
def ogive_readers() -> Mapping[str, Any] | None:
    """Under the name "partitions", the function that turns any source into the rows to fit."""


@hookspec
def ogive_synonyms() -> Mapping[str, str] | None:
    """What other software calls a part, mapped to its name here, or to a sentence of advice.

    Errors point the way with it.
    """
