"""Families built from other families."""

FAMILIES: dict[str, str] = {}
SYNONYMS: dict[str, list[str]] = {}
