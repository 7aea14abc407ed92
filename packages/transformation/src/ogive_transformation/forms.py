"""How covariates enter P(Y <= y) = F((a(y)'θ + shift) / scale), where θ is a term of its own."""

import dataclasses
from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import TypeAlias

import numpy as np

from ogive.arrays import Array
from ogive.data import Rows
from ogive.families import Data, Derivatives, Part, Predictor
from ogive_transformation.baseline import FUNCTIONS_OF_Y
from ogive_transformation.bases import Basis, Window
from ogive_transformation.chain_rule import chained
from ogive_transformation.latent import Latent

Build: TypeAlias = Callable[[str, Rows], Predictor]


@dataclass(frozen=True, eq=False)
class Form(ABC):
    basis: Basis

    @property
    @abstractmethod
    def parameters(self) -> Mapping[str, str]: ...

    @property
    def arguments(self) -> list[str]:
        return list(self.parameters)

    def argument_predictors(self, rows: Rows, build: Build) -> list[Predictor]:
        return [build(parameter, rows) for parameter in self.parameters]

    @abstractmethod
    def coefficients(self, arguments: Sequence[Array]) -> Array:
        """Each row's θ with its shift and scale in it, with shape (coefficient, row)."""

    def tempered(self, centre: Sequence[Array], arguments: Sequence[Array]) -> Sequence[Array]:
        """As `Family.tempered`. A baseline's coefficients are sorted, so that it rises."""
        end = 1 + self.arguments.count("baseline")
        return arguments[0], *np.sort(arguments[1:end], axis=0), *arguments[end:]

    @abstractmethod
    def part(self, latent: Latent, window: Window, rows: Rows, build: Build) -> Part: ...


@dataclass(frozen=True, eq=False)
class Shifted(Form):
    """With `learnt` false, the family has not met data, and θ stays at the basis's start."""

    learnt: bool
    scaled: bool

    @property
    def parameters(self) -> Mapping[str, str]:
        linear = ["shift", "baseline"] if self.learnt else ["shift"]
        return dict.fromkeys(linear, "identity") | ({"scale": "log"} if self.scaled else {})

    @property
    def arguments(self) -> list[str]:
        return ["shift", *["baseline"] * self.basis.width * self.learnt, *["scale"] * self.scaled]

    def argument_predictors(self, rows: Rows, build: Build) -> list[Predictor]:
        basis_vectors = np.eye(self.basis.width)[:, :, None]
        theta = [
            baseline(rows, build, basis_vector.repeat(rows.count, axis=1))
            for basis_vector in basis_vectors
        ]
        return [build("shift", rows), *theta, *([build("scale", rows)] if self.scaled else [])]

    def coefficients(self, arguments: Sequence[Array]) -> Array:
        shift, width = arguments[0], self.basis.width
        theta = np.array(arguments[1 : width + 1]) if self.learnt else self.basis.start[:, None]
        return (theta + shift) / arguments[-1] if self.scaled else theta + shift

    def part(self, latent: Latent, window: Window, rows: Rows, build: Build) -> Part:
        data = [window.kind, window.log_jacobian]
        z = build("shift", rows) + baseline(rows, build, window.values)
        predictors = [z, baseline(rows, build, window.gaps)]
        if not self.scaled:
            return Part(latent, data, predictors, rows.weights)
        # The size of h already is an overall scale, so the intercept stays out, and is aliased.
        scale = build("scale", rows)
        scale = dataclasses.replace(scale, designs=dict(list(scale.designs.items())[1:]))
        return Part(Scaled(latent), data, [*predictors, scale], rows.weights)


def baseline(rows: Rows, build: Build, functions: Array) -> Predictor:
    columns = rows.columns | {FUNCTIONS_OF_Y: functions.T}
    return build("baseline", dataclasses.replace(rows, columns=columns))


@dataclass(frozen=True)
class Scaled:
    """The predictors are z and the gap before scaling, and the log of the scale."""

    latent: Latent

    def loglik(self, data: Data, predictors: Sequence[Array]) -> Array:
        factor = np.exp(-predictors[2])
        return self.latent.loglik(data, [predictors[0] * factor, predictors[1] * factor])

    def expand(self, data: Data, predictors: Sequence[Array]) -> Derivatives:
        factor = np.exp(-predictors[2])
        z, gap, zero = predictors[0] * factor, predictors[1] * factor, np.zeros_like(factor)
        by_z, by_gap = np.array([[factor, zero, -z], [zero, factor, -gap]])
        return chained(self.latent, data, [z, gap], by_z, by_gap)
