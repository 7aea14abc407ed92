"""A family as plain state: its name and options, among which may be other families."""

import inspect
from collections.abc import Mapping
from typing import Any

from ogive.families import MODIFIERS, Family
from ogive.registry import installed


def recipe(value: Any) -> Any:
    if isinstance(value, list | tuple):
        return type(value)(map(recipe, value))
    if not isinstance(value, Family):
        return value
    options = {option: recipe(given) for option, given in all_options(value).items()}
    if type(value) in MODIFIERS.values():
        return {"modifier": type(value).__name__, "options": options}
    return {"family": value.name, "options": options}


def all_options(family: Family) -> dict[str, Any]:
    """With the defaults written out, which a later version may change."""
    parameters = inspect.signature(type(family).__init__).parameters.values()
    return {p.name: p.default for p in parameters if p.default is not p.empty} | family.options


def follow(state: Any, context: Mapping[str, Any]) -> Any:
    """The inverse of `recipe`. `context` holds the classes of unregistered families."""
    match state:
        case list() | tuple():
            return type(state)(follow(item, context) for item in state)
        case {"modifier": name, "options": options}:
            return MODIFIERS[name](**{k: follow(given, context) for k, given in options.items()})
        case {"family": name, "options": options}:
            make = context.get(name) or installed().find("family", name)
            family = make(**{option: follow(given, context) for option, given in options.items()})
            family.name = name
            return family
    return state
