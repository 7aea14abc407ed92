"""A design of cubic polynomial pieces, stored as each row's piece and its position in it.

The local values are the powers 1, t, t², t³ of the position, so X'WX and the block between two
splines are linear maps of small tables of weighted moments.
"""

from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.extending import intrinsic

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
        moments = np.zeros((self.count, 2 * POWERS))
        add_own_moments(self.cell, self.position, weights, moments)
        return moments.take(POWER_OF_PRODUCT, axis=1)

    def raw_cross(self, other: Local, weights: Array) -> Array:
        if not isinstance(other, Piecewise):
            return super().raw_cross(other, weights)
        moments = np.zeros((self.count, other.count, POWERS, POWERS))
        add_pair_moments(self.cell, self.position, other.cell, other.position, weights, moments)
        return moments.swapaxes(1, 2).reshape(self.count * POWERS, -1)


@kernel
def add_cubics(piece: Array, position: Array, cubics: Array, predictor: Array) -> None:
    for row in range(len(piece)):
        at, t = piece[row], position[row]
        predictor[row] += cubics[at, 0] + t * (
            cubics[at, 1] + t * (cubics[at, 2] + t * cubics[at, 3])
        )


@intrinsic  # type: ignore[untyped-decorator]
def add_four(_: Any, sums: Any, first: Any, factor: Any, values: Any) -> Any:
    """`sums.flat[first : first + 4] += factor * values` as one vector operation, which is twice
    as fast. numba vectorises only long loops by itself."""

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        sums, first, factor, values = arguments
        vector = ir.VectorType(ir.DoubleType(), POWERS)
        left = right = vector(ir.Undefined)
        for lane in range(POWERS):
            index = ir.IntType(32)(lane)
            left = builder.insert_element(left, factor, index)
            right = builder.insert_element(right, builder.extract_value(values, lane), index)
        data = context.make_array(signature.args[0])(context, builder, sums).data
        place = builder.bitcast(builder.gep(data, [first]), vector.as_pointer())
        total = builder.fadd(builder.load(place, align=8), builder.fmul(left, right))
        builder.store(total, place, align=8)

    return types.void(sums, types.intp, factor, values), emit


@kernel
def powers(t: float) -> tuple[float, float, float, float]:
    return 1.0, t, t * t, t * t * t


@kernel
def add_moments(piece: Array, position: Array, weights: Array, moments: Array) -> None:
    for row in range(len(piece)):
        add_four(moments, POWERS * piece[row], weights[row], powers(position[row]))


@kernel
def add_own_moments(piece: Array, position: Array, weights: Array, moments: Array) -> None:
    """`add_moments` up to t⁷."""
    for row in range(len(piece)):
        first, t, own = 2 * POWERS * piece[row], position[row], powers(position[row])
        add_four(moments, first, weights[row], own)
        add_four(moments, first + POWERS, weights[row] * own[3] * t, own)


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
        first = POWERS**2 * (piece[row] * moments.shape[1] + other_piece[row])
        t, own, term = position[row], powers(other_position[row]), weights[row]
        for power in range(POWERS):
            add_four(moments, first + power * POWERS, term, own)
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
