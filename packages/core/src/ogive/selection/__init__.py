"""Choosing among models: folds, scores on held-out rows, and the comparison of families."""

from ogive.selection.comparison import compare

__all__ = ["compare"]
