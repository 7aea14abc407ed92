"""Terms that learn from first fits, before any engine runs."""

from abc import abstractmethod
from dataclasses import dataclass
from typing import Self, TypeGuard

from ogive.arrays import Array
from ogive.data import Sample
from ogive.terms.term import Term


@dataclass(frozen=True, eq=False, kw_only=True)
class Adaptive(Term):
    """Its penalty can learn from one fit, as the adaptive lasso's does. Its design stays."""

    adaptive: float
    """The power of its weights, or zero if it is not to learn any."""

    @abstractmethod
    def unadapted(self) -> Self:
        """The term for that fit."""

    @abstractmethod
    def adapted(self, coefficients: Array) -> Self:
        """Given its coefficients there, in units of the predictor."""


def adapts(term: Term) -> TypeGuard[Adaptive]:
    return isinstance(term, Adaptive) and term.adaptive > 0


@dataclass(frozen=True, eq=False, kw_only=True)
class Tunable(Term):
    """Its design has inner weights, such as a network's, which gradient steps can improve."""

    tune: bool

    @abstractmethod
    def tangent(self, coefficients: Array) -> Term:
        """The term whose design is the derivative of the effect by the inner weights."""

    @abstractmethod
    def moved(self, change: Array) -> Self:
        """With `change` added to its inner weights."""

    @abstractmethod
    def settled(self, sample: Sample) -> Self:
        """Centred anew, once they have moved."""
