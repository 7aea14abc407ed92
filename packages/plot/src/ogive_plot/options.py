"""A plot has the options of the method that gives its numbers, with that method's defaults."""

import functools
import inspect
from collections.abc import Callable
from typing import Any

Plot = Callable[..., Any]


def with_options_of(method: Callable[..., Any], *only: str) -> Callable[[Plot], Plot]:
    """For a plot whose `**options` are the arguments of `method`, or `only` some. It gets them all.

    Its signature lists them before its own, for the manual and for the check of their names.
    """

    def decorate(plot: Plot) -> Plot:
        fit, *own, _ = inspect.signature(plot).parameters.values()
        _, *given = inspect.signature(method).parameters.values()
        names = {option.name for option in own}
        given = [p for p in given if p.name in only or not only]
        passed = [p.replace(kind=p.KEYWORD_ONLY) for p in given if p.name not in names]
        defaults = {p.name: p.default for p in passed if p.default is not p.empty}

        @functools.wraps(plot)
        def complete(fit: Any, **options: Any) -> Any:
            return plot(fit, **defaults | options)

        complete.__signature__ = inspect.Signature([fit, *passed, *own])  # type: ignore[attr-defined]
        return complete

    return decorate
