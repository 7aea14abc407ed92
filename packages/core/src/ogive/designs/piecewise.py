"""A design of cubic polynomial pieces, stored as each row's piece and its position in it.

The local values are the powers 1, t, t², t³ of the position, so X'WX and the block between two
splines are linear maps of small tables of weighted moments.
"""

import numpy as np

from ogive.arrays import Array, Matrix
from ogive.designs.cells import Cells
from ogive.designs.local import Local
from ogive.jit import kernel

POWERS = 4
POWER_OF_PRODUCT = np.add.outer(np.arange(POWERS), np.arange(POWERS))


class Piecewise(Cells):
    """`table[4 * piece + power]` holds the coefficient of t ** power in each basis function."""

    def __init__(
        self, piece: Array, position: Array, table: Matrix, multiplier: Array | None = None
    ) -> None:
        super().__init__(piece, POWERS, table, multiplier)
        self.position = np.ascontiguousarray(position, dtype=float)

    def local_values(self) -> list[Array | float]:
        square = self.position * self.position
        return [1.0, self.position, square, square * self.position]

    def add_raw(self, predictor: Array, raw: Array) -> None:
        add_cubics(self.cell, self.position, raw.reshape(-1, POWERS), predictor)

    def sums(self, group: Array, groups: int, weights: Array) -> Array:
        moments = np.zeros((groups, POWERS))
        add_moments(group, self.position, weights, moments)
        return moments

    def own_sums(self, weights: Array) -> Array:
        moments = np.zeros((self.count, 2 * POWERS - 1))
        add_own_moments(self.cell, self.position, weights, moments)
        return moments.take(POWER_OF_PRODUCT, axis=1)

    def raw_cross(self, other: Local, weights: Array) -> Array:
        if not isinstance(other, Piecewise):
            return super().raw_cross(other, weights)
        moments = np.zeros((self.count, POWERS, other.count, POWERS))
        add_pair_moments(self.cell, self.position, other.cell, other.position, weights, moments)
        return moments.reshape(self.count * POWERS, -1)


@kernel
def add_cubics(piece: Array, position: Array, cubics: Array, predictor: Array) -> None:
    for row in range(len(piece)):
        at, t = piece[row], position[row]
        predictor[row] += cubics[at, 0] + t * (
            cubics[at, 1] + t * (cubics[at, 2] + t * cubics[at, 3])
        )


@kernel
def add_moments(piece: Array, position: Array, weights: Array, moments: Array) -> None:
    for row in range(len(piece)):
        at, t, term = piece[row], position[row], weights[row]
        for power in range(POWERS):
            moments[at, power] += term
            term *= t


@kernel
def add_own_moments(piece: Array, position: Array, weights: Array, moments: Array) -> None:
    """`add_moments` up to t⁶. A constant loop length lets the compiler unroll it."""
    for row in range(len(piece)):
        at, t, term = piece[row], position[row], weights[row]
        for power in range(2 * POWERS - 1):
            moments[at, power] += term
            term *= t


@kernel
def add_pair_moments(
    piece: Array,
    position: Array,
    other_piece: Array,
    other_position: Array,
    weights: Array,
    moments: Array,
) -> None:
    for row in range(len(piece)):
        left, right = piece[row], other_piece[row]
        t, u, term = position[row], other_position[row], weights[row]
        other_powers = (1.0, u, u * u, u * u * u)
        for power in range(POWERS):
            for other_power in range(POWERS):
                moments[left, power, right, other_power] += term * other_powers[other_power]
            term *= t


@kernel
def pair_products(
    piece: Array, position: Array, other_piece: Array, other_position: Array, raw: Array
) -> Array:
    """Each row's bicubic, whose coefficients are the block of `raw` between its two pieces."""
    products = np.empty(len(piece))
    for row in range(len(piece)):
        top, at = np.uint64(POWERS * piece[row]), np.uint64(POWERS * other_piece[row])
        t, u, total = position[row], other_position[row], 0.0
        for power in range(POWERS - 1, -1, -1):
            line, inner = top + np.uint64(power), 0.0
            for other_power in range(POWERS - 1, -1, -1):
                inner = inner * u + raw[line, at + np.uint64(other_power)]
            total = total * t + inner
        products[row] = total
    return products
