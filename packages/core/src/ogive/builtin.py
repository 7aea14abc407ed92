"""Core's own parts, offered through the same hooks as any plugin's."""

from ogive.hooks import hookimpl

INSPECTIONS = [
    *("ale", "centiles", "densities", "interactions", "partial_dependence", "slices", "surface"),
    *("check_basis", "concurvity", "coverage", "diagnostics", "pit", "qq", "rootogram", "worm"),
]


@hookimpl
def ogive_engines() -> dict[str, str]:
    return {"newton": "ogive.engines:Newton", "backfit": "ogive.engines:Backfit"}


@hookimpl
def ogive_methods() -> dict[str, str]:
    return {name: f"ogive.inspection:{name}" for name in INSPECTIONS}


@hookimpl
def ogive_results() -> dict[str, str]:
    return {"mode": "ogive.results.kinds:MODE", "sampled": "ogive.results.kinds:SAMPLED"}


@hookimpl
def ogive_synonyms() -> dict[str, str]:
    return {
        "factor": "C",
        "as.factor": "C",
        "relevel": "C",
        "ns": "cr",
        "bfit": "backfit",
        "ifelse": "where",
        "pmin": "minimum",
        "pmax": "maximum",
        "plogis": "expit",
    }
