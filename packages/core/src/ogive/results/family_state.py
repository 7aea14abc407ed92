"""A family as plain state: its name and options, among which may be other families."""

import inspect
from collections.abc import Mapping
from typing import Any

from ogive.errors import FileError, PluginError
from ogive.families import MODIFIERS, Family
from ogive.registry import installed
from ogive.results.migrations import migrate


def recipe(value: Any) -> Any:
    if isinstance(value, list | tuple):
        return type(value)(map(recipe, value))
    if not isinstance(value, Family):
        return value
    options = {option: recipe(given) for option, given in all_options(value).items()}
    if type(value) in MODIFIERS.values():
        return {"modifier": type(value).__name__, "options": options}
    name = value.name
    if name in installed().names("family") and installed().find("family", name) is type(value):
        return {"family": name, "options": options}
    return {"family": name, "options": options, "unregistered": True}


def all_options(family: Family) -> dict[str, Any]:
    """With the defaults written out, which a later version may change."""
    parameters = inspect.signature(type(family).__init__).parameters.values()
    return {p.name: p.default for p in parameters if p.default is not p.empty} | family.options


def follow(state: Any, context: Mapping[str, Any], version: int) -> Any:
    """The inverse of `recipe`. `context` holds the classes of unregistered families."""

    def options_of(name: str) -> dict[str, Any]:
        saved = {key: follow(given, context, version) for key, given in state["options"].items()}
        return migrate(name, saved, version)

    match state:
        case list() | tuple():
            return type(state)(follow(item, context, version) for item in state)
        case {"modifier": name, "options": _}:
            return MODIFIERS[name](**options_of(name))
        case {"family": name, "options": _}:
            make = family_class(name, "unregistered" in state, context)
            family = make(**options_of(f"family {name}"))
            family.name = name
            return family
    return state


def family_class(name: str, unregistered: bool, context: Mapping[str, Any]) -> type[Family]:
    """The context holds the formulas' functions and constants too, under any names."""
    if not unregistered and name in installed().names("family"):
        return installed().find("family", name)
    given = context.get(name)
    if isinstance(given, type) and issubclass(given, Family):
        return given
    advice = f"Pass the class of a family of your own in context={{{name!r}: ...}}."
    if unregistered:
        raise FileError(f"No plugin offered the saved family {name!r}. {advice}")
    raise PluginError(f"{installed().explain_missing('family', name)} {advice}")
