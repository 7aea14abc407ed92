"""The functions that users call."""

import dataclasses
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from ogive.data import needs_all_rows, source_for
from ogive.engines import Engine, Run, adapted, best_start, head_start, tuned
from ogive.errors import ConvergenceWarning, OgiveError, check_count, check_options, warn
from ogive.families import Family
from ogive.models import Frame, Posterior, build_frame
from ogive.parallel import serial_blas
from ogive.progress import Progress
from ogive.registry import installed
from ogive.results import Fit, Record, Request
from ogive.terms import Growing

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


def check_engines(built: Frame, engines: list[Engine]) -> None:
    for early in engines[:-1]:
        if type(early).partition is not Engine.partition:
            raise OgiveError(
                f"The coefficients of {early.name} differ by row, so no other engine can start "
                "from them. Put it last in the list."
            )
    growing = [s.term.label for s in built.model.summands if isinstance(s.term, Growing)]
    if growing and not (len(engines) == 1 and engines[0].grows):
        raise OgiveError(f'{growing[0]} grows step by step. Fit it with engine="boost" alone.')


def check_integration(posterior: Posterior, engines: Sequence[Engine]) -> None:
    unable = [engine.name for engine in engines if not engine.integrates]
    if unable and posterior.likelihood.is_latent:
        raise OgiveError(
            f"The {posterior.model.family.name} family is biased unless its random effects are "
            f'integrated out, which the {unable[0]} engine does not do. Use "newton" or "mcmc"; '
            "both take lasso() terms and shrink=True, to select effects."
        )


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
    if seed is not None:
        check_count("seed", seed, 0)
    with serial_blas:
        return build_frame(
            formula, data, as_family(family), weights, context or {}, precision, seed or 0
        )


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
    if seed is not None:
        check_count("seed", seed, 0)
    source = source_for(data)
    if source and (unable := [step.name for step in engines if not step.out_of_core]):
        raise needs_all_rows(f"The engine {unable[0]} works on the rows themselves")
    with serial_blas, np.errstate(all="ignore"):
        given = as_family(family), weights, context or {}, precision
        built = build_frame(formula, source or data, *given, seed or 0, engines[-1].partition)
        check_engines(built, engines)
        seed = int(np.random.default_rng().integers(2**63) if seed is None else seed)
        run = Run(np.random.default_rng([seed, 0, 1]), progress)
        built = tuned(built, run)
        constants, start = best_start(built)
        posterior = adapted(built.posterior(constants))
        built = dataclasses.replace(built, model=posterior.model)
        check_integration(posterior, engines)
        start = head_start(built, posterior, start)
        for step in engines:
            if posterior.model is not built.model:
                posterior = built.posterior(constants)
            start = estimate = step.estimate(posterior, start, run)
            if estimate.terms:
                built = dataclasses.replace(built, model=built.model.with_terms(estimate.terms))
    if not estimate.converged:
        warn(f"{estimate.notes[0]} Do not rely on this fit.", ConvergenceWarning)
    named_weights = weights if isinstance(weights, str) else None
    record = Record(posterior.nobs, built.incomplete, named_weights, seed, built.notes)
    training = Request(built.rows, built.index, np.ones(built.rows.count, dtype=bool))
    return Fit(built.model, estimate, record, None if source else training)
