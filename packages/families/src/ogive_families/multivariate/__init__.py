"""Families whose response has several columns or categories."""

FAMILIES: dict[str, str] = {}
