"""Checks, effects and averages of one fit, and comparisons of several, as tables."""

from ogive.hooks import hookimpl

METHODS = {
    "ale": ["ale", "interactions"],
    "basis_size": ["check_basis"],
    "calibration": ["coverage", "diagnostics", "pit", "qq", "worm"],
    "concurvity": ["concurvity"],
    "distributions": ["centiles", "densities"],
    "effects": ["effect"],
    "partial_dependence": ["partial_dependence", "slices", "surface"],
    "rootogram": ["rootogram"],
    "term_tests": ["anova"],
}
"""By the module that holds them."""


@hookimpl
def ogive_methods() -> dict[str, str]:
    return {
        name: f"ogive_inspection.{module}:{name}"
        for module, names in METHODS.items()
        for name in names
    }


@hookimpl
def ogive_functions() -> dict[str, str]:
    return {
        "anova": "ogive_inspection.selection.likelihood_ratio:anova",
        "compare": "ogive_inspection.selection.comparison:compare",
        "cross_validate": "ogive_inspection.selection.cross_validation:cross_validate",
    }
