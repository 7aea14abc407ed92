"""The term contract, and the linear terms that formulaic's grammar describes."""

from typing import Any

from ogive.registry import installed
from ogive.terms.growing import Growing
from ogive.terms.linear import INTERCEPT, Linear
from ogive.terms.linear_coding import learn_linear_terms, number_names
from ogive.terms.mixed import MixedForm, mixed_form
from ogive.terms.penalty import Component, Penalty, Profiled, sparse_prior, within
from ogive.terms.standardise import centre_and_scale
from ogive.terms.term import FAR, Term, check_size, is_far

__all__ = [
    "FAR",
    "INTERCEPT",
    "Component",
    "Growing",
    "Linear",
    "MixedForm",
    "Penalty",
    "Profiled",
    "Term",
    "centre_and_scale",
    "check_size",
    "is_far",
    "learn_linear_terms",
    "mixed_form",
    "number_names",
    "sparse_prior",
    "within",
]


def __getattr__(name: str) -> Any:
    """The penalties that plugins offer to each other's terms, such as `Lasso`."""
    if not name[0].isupper():
        raise AttributeError(f"module 'ogive.terms' has no attribute {name!r}")
    if name not in installed().names("penalty"):
        raise AttributeError(installed().explain_missing("penalty", name, also=__all__))
    return installed().find("penalty", name)
