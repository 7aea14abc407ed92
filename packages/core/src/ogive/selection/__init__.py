"""Choosing among models: likelihood-ratio tests, held-out scores, and ranking families."""

from ogive.selection.comparison import compare
from ogive.selection.likelihood_ratio import anova
from ogive.selection.validation import Validation, cross_validate

__all__ = ["Validation", "anova", "compare", "cross_validate"]
