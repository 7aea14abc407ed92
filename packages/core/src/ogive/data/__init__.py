"""Turns the user's table into clean columns, and evaluates expressions on them."""

from ogive.data.functions import FUNCTIONS
from ogive.data.labels import Labels, Levels
from ogive.data.rows import Rows
from ogive.data.sample import Sample
from ogive.data.scope import Profile, Scope
from ogive.data.table import Table, as_dates

__all__ = [
    "FUNCTIONS",
    "Labels",
    "Levels",
    "Profile",
    "Rows",
    "Sample",
    "Scope",
    "Table",
    "as_dates",
]
