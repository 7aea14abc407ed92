"""Choosing among models: likelihood-ratio tests, held-out scores, and ranking families."""
