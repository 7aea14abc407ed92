"""Links between a parameter and its predictor."""

from abc import ABC, abstractmethod

import numpy as np
from scipy import special

from ogive.arrays import Array
from ogive.errors import check_choice


class Link(ABC):
    name: str
    unit_free = False
    """Whether a step of one in the predictor means the same in any units of the response."""

    @abstractmethod
    def predictor(self, parameter: Array) -> Array: ...

    @abstractmethod
    def parameter(self, predictor: Array) -> Array: ...

    @abstractmethod
    def slope(self, predictor: Array) -> Array:
        """The derivative of the parameter by the predictor."""


class Identity(Link):
    name = "identity"

    def predictor(self, parameter: Array) -> Array:
        return parameter

    def parameter(self, predictor: Array) -> Array:
        return predictor

    def slope(self, predictor: Array) -> Array:
        return np.ones_like(predictor)


class Log(Link):
    name = "log"
    unit_free = True

    def predictor(self, parameter: Array) -> Array:
        return np.log(parameter)

    def parameter(self, predictor: Array) -> Array:
        return np.exp(predictor)

    slope = parameter


class Inverse(Link):
    name = "inverse"

    def predictor(self, parameter: Array) -> Array:
        return 1 / parameter

    def parameter(self, predictor: Array) -> Array:
        return 1 / predictor

    def slope(self, predictor: Array) -> Array:
        return -1 / predictor**2


class SquareRoot(Link):
    name = "sqrt"

    def predictor(self, parameter: Array) -> Array:
        return np.sqrt(parameter)

    def parameter(self, predictor: Array) -> Array:
        return predictor**2

    def slope(self, predictor: Array) -> Array:
        return 2 * predictor


class ProbabilityLink(Link):
    """A distribution function. Its logarithms stay exact where the probability rounds to 0 or 1."""

    unit_free = True

    @abstractmethod
    def log_tails(self, predictor: Array) -> tuple[Array, Array]:
        """log p and log(1 - p)."""

    @abstractmethod
    def log_slope(self, predictor: Array) -> Array: ...

    def slope(self, predictor: Array) -> Array:
        return np.exp(self.log_slope(predictor))


class Logit(ProbabilityLink):
    name = "logit"
    predictor = staticmethod(special.logit)
    parameter = staticmethod(special.expit)

    def log_tails(self, predictor: Array) -> tuple[Array, Array]:
        shared = np.log1p(np.exp(-np.abs(predictor)))
        return np.minimum(predictor, 0) - shared, -np.maximum(predictor, 0) - shared

    def log_slope(self, predictor: Array) -> Array:
        return np.add(*self.log_tails(predictor))


class Probit(ProbabilityLink):
    name = "probit"
    predictor = staticmethod(special.ndtri)
    parameter = staticmethod(special.ndtr)

    def log_tails(self, predictor: Array) -> tuple[Array, Array]:
        return special.log_ndtr(predictor), special.log_ndtr(-predictor)

    def log_slope(self, predictor: Array) -> Array:
        return -0.5 * (predictor**2 + np.log(2 * np.pi))


class ComplementaryLogLog(ProbabilityLink):
    name = "cloglog"

    def predictor(self, parameter: Array) -> Array:
        return np.log(-np.log1p(-parameter))

    def parameter(self, predictor: Array) -> Array:
        return -np.expm1(-np.exp(predictor))

    def log_tails(self, predictor: Array) -> tuple[Array, Array]:
        underflows = predictor < -700
        return np.where(underflows, predictor, np.log(self.parameter(predictor))), -np.exp(
            predictor
        )

    def log_slope(self, predictor: Array) -> Array:
        return predictor - np.exp(predictor)


LINKS: dict[str, Link] = {
    link.name: link
    for link in (
        Identity(),
        Log(),
        Inverse(),
        SquareRoot(),
        Logit(),
        Probit(),
        ComplementaryLogLog(),
    )
}


def find_link(name: str) -> Link:
    check_choice("link", name, LINKS)
    return LINKS[name]
