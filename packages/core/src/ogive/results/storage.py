"""Saves and loads fits, as plain state that names each class."""

import dataclasses
import os
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from ogive.data import FUNCTIONS, Profile, Scope
from ogive.engines import Smooth
from ogive.errors import FileError, OgiveError, listing
from ogive.formulas import as_call, functions_in
from ogive.models import Model, NullSpace, Summand
from ogive.registry import installed
from ogive.results.archive import read, write
from ogive.results.family_state import follow, recipe
from ogive.results.fitted import Fitted
from ogive.results.migrations import migrate, present_kind
from ogive.results.record import Record
from ogive.terms import Linear, Term


def fields_of(record: Any) -> dict[str, Any]:
    return {field.name: getattr(record, field.name) for field in dataclasses.fields(record)}


def save(fit: Fitted, path: str | os.PathLike[str]) -> None:
    state = {
        "model": describe(fit.model),
        "kind": fit.estimate.kind,
        "estimate": fields_of(fit.estimate)
        | {"smooths": list(map(fields_of, fit.estimate.smooths)), "terms": ()},
        "record": fields_of(fit.record),
    }
    write(state, Path(path).expanduser())


def describe(model: Model) -> dict[str, Any]:
    scope, terms = model.scope, list(dict.fromkeys(summand.term for summand in model.summands))
    return {
        "formulas": model.formulas,
        "family": recipe(model.family),
        "precision": model.precision,
        "partition": model.partition,
        "null_spaces": model.null_spaces,
        "response": model.response,
        "terms": list(map(term_state, terms)),
        "summands": [(summand.parameter, terms.index(summand.term)) for summand in model.summands],
        "offsets": model.offsets,
        "kinds": scope.kinds,
        "constants": {name: v for name, v in scope.context.items() if name not in scope.functions},
        "functions": list(scope.functions),
        "states": scope.states,
        "profiles": {variable: fields_of(profile) for variable, profile in scope.profiles.items()},
    }


def term_state(value: Any) -> Any:
    """A term as plain state, and likewise any terms among its fields."""
    if isinstance(value, Term):
        fields = {name: term_state(field) for name, field in fields_of(value).items()}
        return {"term": kind_of(value), "fields": fields}
    return tuple(map(term_state, value)) if isinstance(value, tuple) else value


def term_from(state: Any, version: int) -> Any:
    match state:
        case {"term": kind, "fields": dict(saved)}:
            make = installed().find("term", kind) if kind else Linear
            fields = {name: term_from(field, version) for name, field in saved.items()}
            return make(**migrate(f"term {kind}" if kind else "Linear", fields, version))
        case tuple():
            return tuple(term_from(item, version) for item in state)
    return state


def kind_of(term: Term) -> str | None:
    """The registered name of the term's class, or None for a linear term."""
    call = None if isinstance(term, Linear) else as_call(term.label)
    if call is None:
        return None
    # The call may have chosen another class, as s(x, z) chooses a thin-plate spline.
    names = [call.function, *installed().names("term")]
    return next(name for name in names if installed().find("term", name) is type(term))


def restore(path: str | os.PathLike[str], context: Mapping[str, Any]) -> Fitted:
    """The inverse of `save`."""
    with Path(path).expanduser().open("rb") as file:
        try:
            state, version = read(file)
            fields = state["estimate"]
            smooths = tuple(Smooth(**migrate("Smooth", s, version)) for s in fields["smooths"])
            kind = present_kind(state["kind"], fields)
            fields = migrate(f"result {kind}", fields | {"smooths": smooths}, version)
            return Fitted(
                rebuild(migrate("Model", state["model"], version), context, version),
                installed().find("result", kind).estimate(**fields),
                Record(**migrate("Record", state["record"], version)),
            )
        except (OgiveError, MemoryError):
            raise
        # The readers of zip, NumPy and JSON raise errors of a dozen classes on damaged bytes.
        except Exception as error:
            raise FileError(
                f"{path} is damaged, cut short, or not a model saved by ogive."
            ) from error


def rebuild(state: dict[str, Any], context: Mapping[str, Any], version: int) -> Model:
    family = follow(state["family"], context, version)
    terms = [term_from(term, version) for term in state["terms"]]
    summands = Summand.arrange(
        (parameter, terms[number]) for parameter, number in state["summands"]
    )
    functions = {name: context[name] for name in state["functions"] if callable(context.get(name))}
    profiles = {
        variable: Profile(**migrate("Profile", fields, version))
        for variable, fields in state["profiles"].items()
    }
    scope = Scope(state["kinds"], state["constants"] | functions, state["states"], profiles)
    size = summands[-1].columns.stop
    model = Model(
        state["formulas"],
        family,
        state["response"],
        summands,
        state["offsets"],
        scope,
        size,
        state["precision"],
        state["partition"],
        tuple(NullSpace(*space) for space in state["null_spaces"]),
    )

    variables = [*model.covariates, *model.response, *model.partition]
    called = set(state["functions"]).union(*map(functions_in, variables))
    if absent := called - (FUNCTIONS - set(state["functions"])) - set(functions):
        raise FileError(
            f"The saved formulas call {listing(sorted(absent))}, which ogive does not provide. "
            "If you trust the file, pass each in context=, as you did to fit."
        )
    return model
