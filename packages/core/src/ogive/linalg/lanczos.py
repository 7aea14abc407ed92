"""Functions of a positive definite matrix that is known only by its products with vectors."""

import itertools
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import TypeAlias

import numpy as np
from scipy.linalg import eigh_tridiagonal

from ogive.arrays import Array
from ogive.parallel import spread

Function: TypeAlias = Callable[[Array], Array]

LANE = "algebra"
"""The threads that work on rows may be waiting for a cached result that is computed here."""
COLUMNS_AT_ONCE = 8
MOST_STEPS = 3000
MOST_ENTRIES_KEPT = 10_000_000


def apply_functions(
    product: Function, functions: Sequence[Function], vectors: Array, tolerance: float
) -> Array:
    """f(S)v ≈ |v| Q f(T) e₁ for each function f and each column v, where T = Q'SQ is tridiagonal
    (Lanczos, 1950; Druskin and Knizhnerman, 1989).

    The basis Q grows until conjugate gradients would have cut the residual of Sx = v to the share
    `tolerance`. Raises `LinAlgError` on meeting a direction in which S is not positive.
    """
    result = np.zeros((len(functions), *vectors.shape))

    def fill(first: int) -> None:
        some = slice(first, first + COLUMNS_AT_ONCE)
        lengths = np.sqrt(column_products(vectors[:, some], vectors[:, some]))
        # A column that is not finite gives NaN, as it would in a direct solve.
        start = np.where((lengths > 0) & (lengths < np.inf), vectors[:, some] / lengths, 0)
        diagonals, off_diagonals, basis = tridiagonalise(product, start, tolerance)
        weights = np.empty((len(diagonals), len(functions), 1, len(lengths)))
        for k, length in enumerate(lengths):
            nodes, axes = eigh_tridiagonal(diagonals[:, k], off_diagonals[:-1, k])
            values = np.column_stack([function(nodes) for function in functions])
            weights[:, :, 0, k] = (axes * (length * axes[0])) @ values
        result[:, :, some] = sum(weight * own for weight, own in zip(weights, basis, strict=False))

    list(spread(fill, range(0, vectors.shape[1], COLUMNS_AT_ONCE), lane=LANE))
    return result


def tridiagonalise(
    product: Function, start: Array, tolerance: float
) -> tuple[Array, Array, Iterable[Array]]:
    """The entries of T, and Q, which is computed afresh if it is too large to keep."""
    diagonals, off_diagonals, basis = [], [], []
    residual, shift = np.ones(start.shape[1]), 0.0
    for vector, diagonal, off_diagonal in itertools.islice(recurrence(product, start), MOST_STEPS):
        diagonals.append(diagonal)
        off_diagonals.append(off_diagonal)
        if fits := len(diagonals) * start.size <= MOST_ENTRIES_KEPT:
            basis.append(vector)
        pivot = diagonal - shift
        if not (pivot > 0).all():
            raise np.linalg.LinAlgError("The matrix is not positive definite.")
        residual, shift = residual * off_diagonal / pivot, off_diagonal**2 / pivot
        if residual.max() < tolerance:
            again = (step[0] for step in recurrence(product, start))
            return np.array(diagonals), np.array(off_diagonals), basis if fits else again
    raise np.linalg.LinAlgError("The matrix is too nearly singular for an iterative solve.")


def recurrence(product: Function, vector: Array) -> Iterator[tuple[Array, Array, Array]]:
    """Each column of Q in turn, with the entries of T on the diagonal and below it."""
    previous, off_diagonal = vector, np.zeros(vector.shape[1])
    ended = ~vector.any(axis=0)
    while True:
        following = product(vector)
        following -= previous * off_diagonal
        diagonal = column_products(following, vector)
        following -= vector * diagonal
        off_diagonal = np.sqrt(column_products(following, following))
        # A column whose basis is complete goes on as the identity.
        yield vector, diagonal + ended, off_diagonal
        ended = off_diagonal == 0
        previous, vector = vector, following / (off_diagonal + ended)


def column_products(left: Array, right: Array) -> Array:
    return np.einsum("ij,ij->j", left, right)
