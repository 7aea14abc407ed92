"""Writes the pages that list what is installed, from its signatures and docstrings."""

import inspect
from pathlib import Path

import ogive as og
from ogive.families import Distribution
from ogive.registry import installed

FOLDER = Path(__file__).with_name("generated")
LEARNT = {"learnt", "learnt_marker", "bounds", "scaled"}
"""Options by which a family passes on, and saves, what it has learnt."""


def offered(kind):
    offers = sorted((o for o in installed().offers if o.kind == kind), key=lambda offer: offer.name)
    return [(offer.name, installed().find(kind, offer.name), offer.plugin) for offer in offers]


def arguments(function, skip=0):
    """Its signature as a user would write it."""
    signature = inspect.signature(function)
    kept = [p.replace(annotation=p.empty) for p in signature.parameters.values()][skip:]
    return str(signature.replace(parameters=kept, return_annotation=signature.empty))


def options(kind):
    """Those of a class, and of the bases to which it passes the rest."""
    found = {}
    for base in kind.__mro__:
        if "__init__" in vars(base):
            own = inspect.signature(base.__init__).parameters.values()
            found |= {p.name: p.default for p in own if p.kind is p.KEYWORD_ONLY} | found
            if all(p.kind is not p.VAR_KEYWORD for p in own):
                break
    return ", ".join(
        f"`{name}`" if default is inspect.Parameter.empty else f"`{name}={default!r}`"
        for name, default in found.items()
        if name not in LEARNT
    )


def parameters(name):
    family = og.family(name)
    shown = {p: link for p, link in family.links.items() if p not in family.hidden}
    return ", ".join(f"`{p}` ({link.name})" for p, link in shown.items()), str(family.support)


def table(title, header, rows):
    lines = [header, ["---"] * len(header), *rows]
    return f"## {title}\n\n" + "".join(f"| {' | '.join(line)} |\n" for line in lines)


def parts():
    families = [
        [f"`{name}`", *(("", "") if needs_options(kind) else parameters(name)), options(kind), by]
        for name, kind, by in offered("family")
    ]
    terms = [
        [f"`{n}{arguments(kind.learn, 2)}`", by]
        for n, kind, by in offered("term")
        if not kind.supplied
    ]
    engines = [
        [f"`{name}`", options(kind), "yes" if kind.intervals else "no", by]
        for name, kind, by in offered("engine")
    ]
    return [
        "# Families, terms and engines\n",
        table("Families", ["Name", "Parameters", "Support", "Options", "Package"], families),
        table("Terms", ["Call", "Package"], terms),
        table("Engines", ["Name", "Options", "Intervals", "Package"], engines),
    ]


def needs_options(kind):
    try:
        kind()
    except (og.OgiveError, TypeError):
        return True
    return False


def entry(name, member, skip=0):
    call = arguments(member, skip) if inspect.isfunction(member) else ""
    text = "\n\n".join(filter(None, [name + call, inspect.getdoc(member)]))
    return f"### {name}\n\n```text\n{text}\n```\n"


def members(kind, prefix):
    public = [(name, member) for name, member in vars(kind).items() if name[0] != "_"]
    kinds = (property, type(members))
    return [entry(f"{prefix}.{n}", member, 1) for n, member in public if isinstance(member, kinds)]


def api():
    functions = [(name, getattr(og, name)) for name in og.__all__]
    return [
        "# API\n",
        "## Functions\n",
        *(entry(f"og.{name}", member) for name, member in functions if inspect.isfunction(member)),
        "## Every fit\n",
        *members(og.Fit, "fit"),
        "## Methods from plugins\n",
        *(entry(f"fit.{name}", method, 1) for name, method, _ in offered("method")),
        "## Plots\n",
        *(entry(f"fit.plot: {name}", plot, 1) for name, plot, _ in offered("plot")),
        "## Distributions\n",
        *members(Distribution, "distribution"),
    ]


FOLDER.mkdir(exist_ok=True)
for page in (parts, api):
    (FOLDER / f"{page.__name__}.md").write_text("\n".join(page()), "utf-8")
