"""Turns the user's table into clean columns, and evaluates expressions on them."""

from ogive.data.evaluate import FUNCTIONS
from ogive.data.folds import group_folds, make_folds, row_folds
from ogive.data.functions import OFFERED
from ogive.data.labels import Labels, Levels, blurred, lookalikes
from ogive.data.partitions import (
    Combine,
    InMemory,
    Partitions,
    Source,
    add,
    check_no_unit,
    needs_all_rows,
)
from ogive.data.responses import category_codes, is_interval, one_hot, open_ended, refuse
from ogive.data.rows import Extent, Rows, Weighted, aligned, read_weights
from ogive.data.sample import Resolution, Sample
from ogive.data.scope import Profile, Scope
from ogive.data.shapes import is_shape, named_features, rings_of
from ogive.data.states import learn_states
from ogive.data.table import Column, Table, as_dates, as_days, source_for

__all__ = [
    "FUNCTIONS",
    "OFFERED",
    "Column",
    "Combine",
    "Extent",
    "InMemory",
    "Labels",
    "Levels",
    "Partitions",
    "Profile",
    "Resolution",
    "Rows",
    "Sample",
    "Scope",
    "Source",
    "Table",
    "Weighted",
    "add",
    "aligned",
    "as_dates",
    "as_days",
    "blurred",
    "category_codes",
    "check_no_unit",
    "group_folds",
    "is_interval",
    "is_shape",
    "learn_states",
    "lookalikes",
    "make_folds",
    "named_features",
    "needs_all_rows",
    "one_hot",
    "open_ended",
    "read_weights",
    "refuse",
    "rings_of",
    "row_folds",
    "source_for",
]
