"""How a network's effect changes with its inner weights."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from ogive.arrays import Array, Matrix
from ogive.data import Rows
from ogive.designs import Dense, Design
from ogive.terms import Term
from ogive_terms.neural.nodes import activate


@dataclass(frozen=True, eq=False, kw_only=True)
class Tangent(Term):
    inputs: Callable[[Rows], Array]
    nodes: dict[str, int]
    weights: Array
    output: Array
    """The network's coefficients."""

    @property
    def size(self) -> int:
        return self.weights.size

    def design(self, rows: Rows) -> Design:
        inputs = self.inputs(rows)
        slopes = activate(self.nodes, self.weights @ inputs, slopes=True)
        slopes *= self.output[:, None]
        return Backpropagation(slopes, inputs)


class Backpropagation(Design):
    """The product of each node's slope with each input, which is never written out in a fit."""

    def __init__(self, slopes: Array, inputs: Array) -> None:
        self.slopes, self.inputs = slopes, inputs

    def add_to(self, predictor: Array, coefficients: Array) -> None:
        changes = coefficients.reshape(len(self.slopes), -1).T @ self.slopes
        predictor += (changes * self.inputs).sum(axis=0)

    def gradient(self, score: Array) -> Array:
        return (self.slopes @ (self.inputs * score).T).ravel()

    def cross(self, other: Design, weights: Array) -> Matrix:
        return Dense(self.matrix().T).cross(other, weights)

    def matrix(self) -> Array:
        return np.einsum("nr,ir->rni", self.slopes, self.inputs).reshape(self.inputs.shape[1], -1)
