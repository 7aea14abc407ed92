"""Help with testing families, terms and engines."""

from ogive.testing.examples import Example, registered

__all__ = ["Example", "registered"]
