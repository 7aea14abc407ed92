"""Finds the installed plugins and looks their parts up by name."""

import functools
import itertools
import pkgutil
from collections.abc import Sequence
from dataclasses import dataclass
from importlib.metadata import entry_points
from typing import Any

import pandas as pd
import pluggy

from ogive import hooks
from ogive.errors import PluginError, PluginWarning, unknown, warn

HOOKS = {
    "family": "ogive_families",
    "term": "ogive_terms",
    "penalty": "ogive_penalties",
    "engine": "ogive_engines",
    "plot": "ogive_plots",
    "method": "ogive_methods",
    "function": "ogive_functions",
    "result": "ogive_results",
    "source": "ogive_sources",
    "reader": "ogive_readers",
}
FOLDERS = {
    "family": ["families", "transformation", "survival"],
    "term": ["terms"],
    "penalty": ["terms"],
    "engine": ["engines", "transformation", "bridges"],
    "plot": ["plot"],
    "method": ["inspection", "engines", "transformation", "survival"],
    "function": ["inspection"],
    "result": ["engines", "transformation"],
    "source": ["dask"],
    "reader": ["dask"],
}
"""The folders under packages/ that supply each kind of part."""


@dataclass(frozen=True)
class Offer:
    kind: str
    name: str
    plugin: str
    target: Any


class Registry:
    """What the plugins offer. One that fails is reported and left out."""

    def __init__(self) -> None:
        self.manager = pluggy.PluginManager("ogive")
        self.manager.add_hookspecs(hooks)
        self.offers: list[Offer] = []
        self.synonyms: dict[str, str] = {}
        self.broken: dict[str, str] = {}

    def discover(self) -> None:
        # The bundle and a member installed beside it declare the same entry point.
        points = {point.value: point for point in entry_points(group="ogive")}
        for point in sorted(points.values()):
            try:
                self.add(point.load(), point.name)
            except Exception as error:
                self.broken[point.name] = f"{type(error).__name__}: {error}"
                message = f"The plugin {point.name} failed to load and is left out: {error!r}"
                warn(message, PluginWarning)

    def add(self, plugin: object, name: str) -> None:
        others = self.manager.get_plugins()
        self.manager.register(plugin, name)

        def answer(hook: str) -> dict[str, Any]:
            return dict(*self.manager.subset_hook_caller(hook, others)())

        self.offers += [
            Offer(kind, part, name, target)
            for kind, hook in HOOKS.items()
            for part, target in answer(hook).items()
        ]
        self.synonyms |= answer("ogive_synonyms")

    def names(self, kind: str) -> list[str]:
        return sorted({offer.name for offer in self.offers if offer.kind == kind})

    def find(self, kind: str, name: str) -> Any:
        offers = [offer for offer in self.offers if offer.name == name and offer.kind == kind]
        if not offers:
            raise PluginError(self.explain_missing(kind, name))
        if len(offers) > 1:
            rivals = " and ".join(offer.plugin for offer in offers)
            raise PluginError(f"The plugins {rivals} both offer the {kind} {name!r}. Remove one.")
        target = offers[0].target
        try:
            return pkgutil.resolve_name(target) if isinstance(target, str) else target
        except (ImportError, AttributeError) as error:
            # A plugin may stand on another, which it cannot declare.
            ours = {f"ogive_{folder}": folder for folder in itertools.chain(*FOLDERS.values())}
            why = not_installed(ours[error.name]) if error.name in ours else error
            raise PluginError(
                f"The plugin {offers[0].plugin} cannot load its {kind} {name!r}: {why}"
            ) from error

    def explain_unknown(self, kind: str, name: str, known: Sequence[str]) -> str:
        return self.translation(kind, name, known) or unknown(kind, name, known)

    def translation(self, kind: str, name: str, known: Sequence[str]) -> str | None:
        ours = self.synonyms.get(name, "")
        if ours in known:
            return f"Unknown {kind} {name!r}. In ogive it is called {ours!r}."
        return f"Unknown {kind} {name!r}. {ours}" if " " in ours else None

    def explain_missing(self, kind: str, name: str, also: Sequence[str] = ()) -> str:
        known = list(dict.fromkeys([*self.names(kind), *also]))
        if translation := self.translation(kind, name, known):
            return translation
        parts = [unknown(kind, name, known)]
        parts += [
            not_installed(folder)
            for folder in FOLDERS[kind]
            if not self.manager.has_plugin(f"ogive-{folder}")
        ]
        parts += [f"The plugin {name} is broken: {why}" for name, why in self.broken.items()]
        return " ".join(parts)


def not_installed(folder: str) -> str:
    return (
        f"The package ogive-{folder} is not installed; add it with "
        f"`pip install ./packages/{folder}` in ogive's source folder."
    )


@functools.cache
def installed() -> Registry:
    registry = Registry()
    registry.discover()
    return registry


def plugins() -> pd.DataFrame:
    """List every family, term, engine, plot, method and function, with its plugin."""
    registry = installed()
    rows = [(offer.kind, offer.name, offer.plugin, str(offer.target)) for offer in registry.offers]
    rows += [("broken", name, name, why) for name, why in registry.broken.items()]
    return pd.DataFrame(sorted(rows), columns=["kind", "name", "plugin", "source"])
