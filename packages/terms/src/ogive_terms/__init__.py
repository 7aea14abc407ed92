"""Penalised terms."""

from ogive.hooks import hookimpl


@hookimpl
def ogive_terms() -> dict[str, str]:
    return {"s": "ogive_terms.pspline:PSpline"}


@hookimpl
def ogive_synonyms() -> dict[str, str]:
    return {"pb": "s", "ps": "s", "bbs": "s"}
