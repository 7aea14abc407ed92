"""The functions that users call."""

import dataclasses
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from ogive.data import needs_all_rows, source_for
from ogive.engines import Engine, Run, run_engines
from ogive.errors import ConvergenceWarning, OgiveError, check_options, warn
from ogive.families import Family
from ogive.models import Frame, build_frame, null_spaces
from ogive.parallel import serial_blas
from ogive.progress import Progress
from ogive.registry import installed
from ogive.results import Fit, Record, Request
from ogive.results.extrapolation import with_limits

DEFAULT_ENGINE = "newton"


def family(name: str, **options: Any) -> Family:
    """A family by name. `links={"mu": "identity"}` changes a link."""
    made = create("family", name, options)
    made.name = name
    return made


def engine(name: str, **options: Any) -> Engine:
    """An engine by name, with its options."""
    return create("engine", name, options)


def create(kind: str, name: str, options: dict[str, Any]) -> Any:
    if not isinstance(name, str):
        raise OgiveError(f"The {kind} must be a name, or made by og.{kind}(), not {name!r}.")
    make = installed().find(kind, name)
    check_options(f"the {kind} {name}", make.__init__, options)
    return make(**options)


def as_family(given: str | Family) -> Family:
    return given if isinstance(given, Family) else family(given)


def as_engines(given: Any) -> list[Engine]:
    items = given if isinstance(given, list | tuple) and given else [given or DEFAULT_ENGINE]
    return [item if isinstance(item, Engine) else engine(item) for item in items]


def frame(
    formula: str | Sequence[str],
    data: Any,
    family: str | Family = "gaussian",
    *,
    weights: Any = None,
    precision: Any = None,
    context: Mapping[str, Any] | None = None,
    seed: int | None = None,
) -> Frame:
    """The parsed model and its rows, without fitting. The arguments are those of `fit`."""
    return build_frame(formula, data, as_family(family), weights, context, precision, seed)


def fit(
    formula: str | Sequence[str],
    data: Any,
    family: str | Family = "gaussian",
    engine: str | Engine | Sequence[str | Engine] | None = None,
    *,
    weights: Any = None,
    precision: Any = None,
    context: Mapping[str, Any] | None = None,
    seed: int | None = None,
    progress: Progress = "auto",
) -> Fit:
    """Fit a model in which every parameter of the response's distribution has a formula.

    formula: One, or a list. The first names the response and models the family's first parameter;
        the others name their parameter. A parameter without a formula gets an intercept.
    data: A pandas or polars frame, an Arrow table, or a dict of columns. Or data in partitions:
        the path of a Parquet file or folder, a pyarrow dataset, or a Dask frame.
    family: A name, or `og.family(name, **options)`.
    engine: A name, or `og.engine(name, **options)`; "newton" by default. Those in a list run in
        turn, each starting from the last.
    weights: A column name or an array of frequency weights.
    precision: A column name or an array that divides each row's variance, as the number of values
        behind an average does. New rows without the column have a precision of one.
    context: Constants and functions that the formulas name.
    seed: Fixes everything random in the fit and in its result.
    progress: Whether to show a bar; by default, for long work in a terminal or notebook.
    """
    engines = as_engines(engine)
    source = source_for(data)
    if source and (unable := [step.name for step in engines if not step.out_of_core]):
        raise needs_all_rows(f"The engine {unable[0]} works on the rows themselves")
    given = as_family(family), weights, context, precision, seed
    built = build_frame(formula, source or data, *given, engines[-1].partition)
    seed = int(np.random.default_rng().integers(2**63) if seed is None else seed)
    with serial_blas, np.errstate(all="ignore"):
        run = Run(np.random.default_rng([seed, 0, 1]), progress)
        built, estimate = run_engines(built, engines, run)
        spaces = null_spaces(built.model, built.rows, estimate.free, engines[-1].grows)
        model = with_limits(built.model, built.rows, estimate.coefficients)
    if not estimate.converged:
        warn(f"{estimate.notes[0]} Do not rely on this fit.", ConvergenceWarning)
    named_weights = weights if isinstance(weights, str) else None
    record = Record(built.rows.size[1], built.incomplete, named_weights, seed, built.notes)
    training = Request(built.rows, built.index, np.ones(built.rows.count, dtype=bool))
    model = dataclasses.replace(model, null_spaces=spaces)
    return Fit(model, estimate, record, None if source else training)
