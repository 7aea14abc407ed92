"""Turns the user's table into clean columns, and evaluates expressions on them."""

from ogive.data.excerpt import Excerpt, check_no_unit, in_one_partition
from ogive.data.folds import group_folds, make_folds, row_folds
from ogive.data.functions import FUNCTIONS, OFFERED
from ogive.data.labels import Labels, Levels, blurred, lookalikes
from ogive.data.partitions import Combine, InMemory, Partitions, Source, add, needs_all_rows
from ogive.data.responses import category_codes, is_interval, one_hot, open_ended, refuse
from ogive.data.rows import Rows, aligned, read_weights
from ogive.data.sample import Resolution, Sample
from ogive.data.scope import Profile, Scope
from ogive.data.shapes import is_shape, named_features, rings_of
from ogive.data.table import Table, as_dates, as_days, source_for

__all__ = [
    "FUNCTIONS",
    "OFFERED",
    "Combine",
    "Excerpt",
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
    "add",
    "aligned",
    "as_dates",
    "as_days",
    "blurred",
    "category_codes",
    "check_no_unit",
    "group_folds",
    "in_one_partition",
    "is_interval",
    "is_shape",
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
