"""Errors and warnings, and help with misspelt names."""

import difflib
import inspect
import sys
import warnings
from collections.abc import Callable, Collection, Iterable
from typing import Any


class OgiveError(ValueError):
    """Something in the call cannot work; the message says what to change."""


class FormulaError(OgiveError):
    """A formula or one of its terms is wrong."""


class DataError(OgiveError):
    """The data does not suit the model."""


class PluginError(OgiveError):
    """A plugin is missing, broken, or clashes with another."""


class FileError(OgiveError):
    """A model cannot be saved, or a file is not a model that this version can read."""


class NotApplicableError(OgiveError, AttributeError):
    """A fit lacks a method that another engine or family offers. `hasattr` is false for it."""


class ConvergenceWarning(UserWarning):
    """An engine stopped before it reached its answer."""


class ExtrapolationWarning(UserWarning):
    """New rows lie far outside the training data."""


class DataWarning(UserWarning):
    """The data may not say what was meant, as when two labels differ only in case."""


class PluginWarning(UserWarning):
    """A plugin failed to load and was left out."""


def warn(message: str, category: type[Warning]) -> None:
    """Warn at the line of the user's code that called into ogive."""
    frame, level = sys._getframe(), 1
    while frame.f_back and frame.f_globals.get("__name__", "").startswith(("ogive.", "ogive_")):
        frame, level = frame.f_back, level + 1
    warnings.warn(message, category, stacklevel=level)


def unknown(kind: str, name: object, known: Iterable[object]) -> str:
    """The message for a name that is not among `known`, with the nearest ones."""
    names = [str(candidate) for candidate in known]
    folded = {candidate.lower(): candidate for candidate in names}
    nearest = [folded[key] for key in difflib.get_close_matches(str(name).lower(), folded)]
    if nearest:
        return f"Unknown {kind} {name!r}. Did you mean {' or '.join(map(repr, nearest))}?"
    return f"Unknown {kind} {name!r}. Choose from: {listing(names, 30) or 'none'}."


def listing(names: Iterable[object], most: int = 8) -> str:
    shown = [str(name) for name in names]
    rest = f" and {len(shown) - most:,} more" if len(shown) > most else ""
    return ", ".join(shown[:most]) + rest


def counted(count: int, noun: str = "row") -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def check_choice(kind: str, name: object, known: Iterable[object]) -> None:
    choices = list(known)
    if name not in choices:
        raise OgiveError(unknown(kind, name, choices))


def check_count(name: str, value: object, least: int = 1) -> None:
    if isinstance(value, bool) or not hasattr(value, "__index__") or value.__index__() < least:
        raise OgiveError(f"{name} must be a whole number of at least {least}, not {value!r}.")


def check_options(owner: str, function: Callable[..., Any], options: Collection[str]) -> None:
    """Refuse options that are not keyword-only arguments of `function`, naming the nearest."""
    if not options:
        return
    parameters = inspect.signature(function).parameters.values()
    if any(parameter.kind is parameter.VAR_KEYWORD for parameter in parameters):
        return
    known = [p.name for p in parameters if p.kind is p.KEYWORD_ONLY]
    for option in options:
        check_choice(f"option of {owner}", option, known)
