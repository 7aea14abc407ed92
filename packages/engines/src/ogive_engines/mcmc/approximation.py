"""The Gaussian approximation that preconditions the default updates.

Around an anchor a, the log-likelihood is g'(β - a) - ½ (β - a)'H(β - a) plus a remainder. With the
penalties S, that quadratic gives a Gaussian of precision H + S and mean a + (H + S)⁻¹(g - Sa), for
any smoothing parameters and without touching the rows. Only the remainder, which is small, costs
passes over the data.
"""

import functools
import itertools
from dataclasses import dataclass

import numpy as np

from ogive.arrays import Array
from ogive.engines import Quadratic
from ogive.linalg import Factor


@dataclass(frozen=True, eq=False)
class GroupGaussian:
    """The Gaussian of one group of terms."""

    quadratic: Quadratic
    sp: Array
    factor: Factor
    mean: Array
    log_mass: float
    """The log of its integral over the coefficients, up to a constant."""

    @classmethod
    def of(cls, quadratic: Quadratic, sp: Array) -> "GroupGaussian":
        block, anchor = quadratic.block, quadratic.coefficients
        factor = quadratic.curvature.plus(block.penalties(sp)).factor(block.equalities)
        penalty_gradient = block.penalty_gradient(anchor, sp)
        white = factor.whiten_gradient(quadratic.gradient - penalty_gradient)
        log_mass = (white @ white - anchor @ penalty_gradient - factor.log_determinant()) / 2
        return cls(quadratic, sp, factor, anchor + factor.colour(white), float(log_mass))

    def at(self, sp: Array) -> "GroupGaussian":
        own = self.quadratic.block.sp_index
        return self if (self.sp[own] == sp[own]).all() else GroupGaussian.of(self.quadratic, sp)


class GaussianApproximation:
    """Independent pieces. A `position` is the coefficients in coordinates that make it standard."""

    def __init__(self, pieces: list[GroupGaussian]) -> None:
        self.pieces = pieces
        self.indices = [piece.quadratic.block.index for piece in pieces]
        ends = itertools.accumulate(map(len, self.indices), initial=0)
        self.parts = list(itertools.starmap(slice, itertools.pairwise(ends)))
        self.log_mass = sum(piece.log_mass for piece in pieces)

    @classmethod
    def of(cls, quadratics: list[Quadratic], sp: Array) -> "GaussianApproximation":
        return cls([GroupGaussian.of(quadratic, sp) for quadratic in quadratics])

    def at(self, sp: Array) -> "GaussianApproximation":
        pieces = [piece.at(sp) for piece in self.pieces]
        return self if pieces == self.pieces else GaussianApproximation(pieces)

    def position(self, coefficients: Array) -> Array:
        pairs = zip(self.pieces, self.indices, strict=True)
        return np.concatenate([p.factor.whiten(coefficients[own] - p.mean) for p, own in pairs])

    def coefficients(self, position: Array, others: Array) -> Array:
        """Those of terms outside the approximation are taken from `others`."""
        coefficients = others.copy()
        for piece, own, part in zip(self.pieces, self.indices, self.parts, strict=True):
            coefficients[own] = piece.mean + piece.factor.colour(position[part])
        return coefficients

    def noise(self, rng: np.random.Generator) -> Array:
        """A standard normal position that keeps the equalities."""
        noise = rng.normal(size=self.parts[-1].stop)
        for piece, part in zip(self.pieces, self.parts, strict=True):
            if piece.quadratic.block.equalities.size:
                noise[part] = piece.factor.whiten(piece.factor.colour(noise[part]))
        return noise

    def remainder(self, coefficients: Array, loglik: float) -> float:
        for piece, own in zip(self.pieces, self.indices, strict=True):
            quadratic = piece.quadratic
            change = coefficients[own] - quadratic.coefficients
            loglik -= float(change @ (quadratic.gradient - (quadratic.curvature @ change) / 2))
        return loglik

    def force(self, coefficients: Array, gradient: Array) -> Array:
        """The remainder's gradient by the position, given the log-likelihood's `gradient`."""
        forces = []
        for piece, own in zip(self.pieces, self.indices, strict=True):
            quadratic = piece.quadratic
            expected = quadratic.gradient - quadratic.curvature @ (
                coefficients[own] - quadratic.coefficients
            )
            forces.append(piece.factor.whiten_gradient(gradient[own] - expected))
        return np.concatenate(forces)

    @functools.cached_property
    def walls(self) -> tuple[Array, Array]:
        """F and c, for which the inequalities read F position + c >= 0."""
        normals, clearances = [np.zeros((0, self.parts[-1].stop))], [np.zeros(0)]
        for piece, part in zip(self.pieces, self.parts, strict=True):
            inequalities = piece.quadratic.block.inequalities
            if inequalities.size:
                normals.append(np.zeros((len(inequalities), self.parts[-1].stop)))
                normals[-1][:, part] = piece.factor.whiten_gradient(inequalities.T).T
                clearances.append(inequalities @ piece.mean)
        return np.vstack(normals), np.concatenate(clearances)
