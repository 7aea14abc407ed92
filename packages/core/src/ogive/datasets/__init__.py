"""Small public data sets, and simulated data whose truth is known."""

from ogive.datasets.public import catalog, load
from ogive.datasets.simulated import simulate

__all__ = ["catalog", "load", "simulate"]
