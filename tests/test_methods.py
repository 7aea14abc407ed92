"""A fit lists the methods that apply to it, and says where the others are to be had."""

import functools
import sys

import pytest

import ogive as og
from helpers import ROOT

ONLY = {
    "additive": "anova marginal_loglik sandwich score_test to_arviz",
    "sampled": "autocorrelation dic loo to_arviz trace waic",
    "lasso": "cut path",
    "boosted": "cut path selection stability",
    "bagged": "selection to_arviz",
    "tree": "leaf_of node node_curves nodes rules splits",
    "forest": "neighbours out_of_bag permutation_importance",
    "joint": "anova forecast marginal_loglik sandwich score_test to_arviz",
}
SPECIAL = {"program", *" ".join(ONLY.values()).split()}


@functools.cache
def saved(name):
    return og.load(ROOT / "tests" / "saved" / "format_1" / f"{name}.ogive")


@pytest.mark.parametrize("name", ONLY)
def test_a_fit_lists_what_applies_to_it(name):
    fit, own = saved(name), set(ONLY[name].split())
    assert set(dir(fit)) & SPECIAL == own
    assert {method for method in SPECIAL if hasattr(fit, method)} == own
    assert {"predict", "summary", "centiles"} <= set(dir(fit))


@pytest.mark.parametrize(
    ("method", "advice"),
    [("loo", '"mcmc"'), ("cut", '"lasso"'), ("leaf_of", "'tree'"), ("forecast", "joint family")],
)
def test_another_method_names_what_offers_it(method, advice):
    with pytest.raises(og.OgiveError, match=rf"{method}\(\) needs .* by newton.*{advice}"):
        getattr(saved("additive"), method)()


def test_the_list_leaves_out_a_method_that_cannot_be_loaded(monkeypatch):
    monkeypatch.setitem(sys.modules, "ogive_transformation.trees.node_curves", None)
    assert set(dir(saved("tree"))) & {"nodes", "node_curves"} == {"nodes"}
