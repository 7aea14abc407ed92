"""Transformation models, score tests, trees and forests."""

from ogive.hooks import hookimpl

FAMILIES = {
    "transformation": "family:Transformation",
    "box_cox_type": "classical:BoxCoxType",
    "continuous_logistic": "classical:ContinuousLogistic",
    "cox_type": "classical:CoxType",
    "lehmann": "classical:Lehmann",
    "normal_linear": "classical:NormalLinear",
    "proportional_odds": "classical:ProportionalOdds",
    "weibull_hazards": "classical:WeibullHazards",
}
SYNONYMS = {
    "transformation": ["tram", "mlt", "ctm", "cotram"],
    "box_cox_type": ["BoxCox"],
    "continuous_logistic": ["Colr"],
    "cox_type": ["Coxph"],
    "normal_linear": ["Lm"],
    "proportional_odds": ["Polr", "ordinal", "ocat"],
    "weibull_hazards": ["Survreg"],
}
METHODS = {
    "sandwich": "sandwich:sandwich",
    "score_residuals": "residuals:score_residuals",
    "score_test": "score_tests:score_test",
    "splits": "trees.rules:splits",
    "rules": "trees.rules:rules",
    "nodes": "trees.rules:nodes",
    "leaf_of": "trees.inspection:leaf_of",
    "node": "trees.inspection:node",
    "node_curves": "trees.node_curves:node_curves",
    "neighbours": "trees.out_of_bag:neighbours",
    "out_of_bag": "trees.out_of_bag:out_of_bag",
    "permutation_importance": "trees.out_of_bag:permutation_importance",
}


@hookimpl
def ogive_engines() -> dict[str, str]:
    return {
        "tree": "ogive_transformation.trees.tree:Tree",
        "forest": "ogive_transformation.trees.forest:Forest",
    }


@hookimpl
def ogive_results() -> dict[str, str]:
    return {
        "tree": "ogive_transformation.trees.summaries:TREE",
        "forest": "ogive_transformation.trees.summaries:FOREST",
    }


@hookimpl
def ogive_methods() -> dict[str, str]:
    return {name: f"ogive_transformation.{target}" for name, target in METHODS.items()}


@hookimpl
def ogive_families() -> dict[str, str]:
    return {name: f"ogive_transformation.{target}" for name, target in FAMILIES.items()}


@hookimpl
def ogive_terms() -> dict[str, str]:
    return {
        "baseline": "ogive_transformation.baseline:Baseline",
        "tree": "ogive_transformation.trees.learner:BoostedTrees",
    }


@hookimpl
def ogive_synonyms() -> dict[str, str]:
    return {synonym: name for name, synonyms in SYNONYMS.items() for synonym in synonyms}
