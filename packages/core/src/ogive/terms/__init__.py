"""The term contract, and the linear terms that formulaic's grammar describes."""

from ogive.terms.growing import Growing
from ogive.terms.lasso import Contrasts, Lasso
from ogive.terms.learning import Adaptive, Tunable, adapts
from ogive.terms.linear import INTERCEPT, Linear
from ogive.terms.linear_coding import learn_linear_terms, number_names
from ogive.terms.mixed import MixedForm, mixed_form
from ogive.terms.penalty import Component, Penalty
from ogive.terms.standardise import centre_and_scale
from ogive.terms.term import FAR, Term, check_size, is_far

__all__ = [
    "FAR",
    "INTERCEPT",
    "Adaptive",
    "Component",
    "Contrasts",
    "Growing",
    "Lasso",
    "Linear",
    "MixedForm",
    "Penalty",
    "Term",
    "Tunable",
    "adapts",
    "centre_and_scale",
    "check_size",
    "is_far",
    "learn_linear_terms",
    "mixed_form",
    "number_names",
]
