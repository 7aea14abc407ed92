"""Penalised terms."""

from ogive.hooks import hookimpl

TERMS = {
    "fs": "group_curves:GroupCurves",
    "gp": "radial:Kriging",
    "lasso": "lasso.term:LassoTerm",
    "mrf": "mrf:MarkovRandomField",
    "nn": "neural.network:Network",
    "re": "random_effect:RandomEffect",
    "s": "pspline:PSpline",
    "te": "tensor:Tensor",
    "ti": "tensor:TensorInteraction",
    "tp": "radial:ThinPlate",
}
SYNONYMS = {
    "s": ["pb", "pbc", "pbm", "pbz", "pvc", "ps", "bbs", "bmono"],
    "nn": ["n"],
    "re": ["random", "brandom"],
    "mrf": ["gmrf", "bmrf"],
    "te": ["t2", "bspatial"],
    "lasso": ["la", "ri", "gnet", "pcat"],
}


@hookimpl
def ogive_terms() -> dict[str, str]:
    return {name: f"ogive_terms.{target}" for name, target in TERMS.items()}


@hookimpl
def ogive_penalties() -> dict[str, str]:
    return {"Lasso": "ogive_terms.lasso.penalty:Lasso"}


@hookimpl
def ogive_synonyms() -> dict[str, str]:
    return {synonym: name for name, synonyms in SYNONYMS.items() for synonym in synonyms}
