import sys
import types
from importlib.metadata import EntryPoint

import pytest

import ogive as og
from helpers import run_python
from ogive import registry
from ogive.errors import PluginError, PluginWarning


def plugin_with(**families):
    plugin = types.ModuleType("plugin")
    plugin.ogive_families = og.hookimpl(lambda: families)
    return plugin


def test_listing_imports_no_numba():
    code = "import sys, ogive as og; print(len(og.plugins()), 'numba' in sys.modules)"
    assert run_python(code).stdout.split() == [str(len(og.plugins())), "False"]


def test_the_list_says_where_each_part_comes_from():
    origins = og.plugins().set_index(["kind", "name"]).plugin
    assert origins["engine", "newton"] == "ogive-core"
    assert origins["family", "bct"] == "ogive-families"


def test_a_clash_names_both_plugins_and_spares_other_names():
    fresh = registry.Registry()
    fresh.add(plugin_with(wobbly=int, steady=float), "first")
    fresh.add(plugin_with(wobbly=str), "second")
    with pytest.raises(PluginError, match="first and second"):
        fresh.find("family", "wobbly")
    assert fresh.find("family", "steady") is float


def test_a_broken_plugin_is_reported_and_the_others_load(monkeypatch):
    points = [EntryPoint("bad", "no_such_module", "ogive")]
    points += [EntryPoint("ogive-terms", "ogive_terms", "ogive")] * 2
    monkeypatch.setattr(registry, "entry_points", lambda group: points)
    fresh = registry.Registry()
    with pytest.warns(PluginWarning, match="bad.*no_such_module"):
        fresh.discover()
    assert fresh.find("term", "s").__name__ == "PSpline"
    with pytest.raises(PluginError, match=r"pip install \./packages/plot.*bad is broken"):
        fresh.find("plot", "effects")


def test_a_part_that_cannot_be_imported_names_its_plugin():
    fresh = registry.Registry()
    fresh.add(plugin_with(lost="no_such_module:Family"), "careless")
    with pytest.raises(PluginError, match="careless cannot load"):
        fresh.find("family", "lost")


def test_a_synonym_may_be_a_call():
    with pytest.raises(og.OgiveError, match=r"it is og.family\('weibull'\).fixed\(sigma=1\)"):
        og.family("exponential")


def test_a_function_of_a_plugin_is_one_of_the_module(monkeypatch):
    fresh, plugin = registry.Registry(), types.ModuleType("plugin")
    plugin.ogive_functions = og.hookimpl(lambda: {"root": "math:sqrt"})
    fresh.add(plugin, "first")
    assert {"anova", "compare", "cross_validate", "fit"} <= set(dir(og))
    monkeypatch.setattr(registry, "installed", lambda: fresh)
    assert og.root(4) == 2
    assert {"root", "compare"} & set(og.__all__) == {"root"}
    with pytest.raises(AttributeError, match=r"pip install \./packages/inspection"):
        _ = og.compare


def test_a_part_names_the_missing_package_that_it_stands_on(monkeypatch):
    monkeypatch.setitem(sys.modules, "ogive_inspection", None)
    fresh = registry.Registry()
    fresh.add(plugin_with(lost="ogive_inspection:Family"), "dependent")
    with pytest.raises(PluginError, match=r"pip install \./packages/inspection"):
        fresh.find("family", "lost")
