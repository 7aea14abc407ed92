"""Help with testing families, terms and engines. It needs no test framework."""

from ogive.testing.conformance import check_engine, check_family, check_term
from ogive.testing.examples import Example, registered

__all__ = ["Example", "check_engine", "check_family", "check_term", "registered"]
