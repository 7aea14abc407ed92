"""The last columns of a sparse Cholesky factor, which have filled in and so go to LAPACK."""

import contextlib

import numpy as np
from scipy.linalg import lapack

from ogive.arrays import Array
from ogive.linalg.cholesky import Cholesky
from ogive.linalg.supernodal import Layout, quadratic_forms
from ogive.parallel import serial_blas

FEWEST_FOR_THREADS = 1500


class DenseCore(Cholesky):
    """Factorises in place the Schur complement that the leading columns left in `values`."""

    def __init__(self, layout: Layout, values: Array) -> None:
        self.layout, self.size = layout, len(layout.starts) - 1 - layout.lead
        with self.threads():
            self.lower, failed = lapack.dpotrf(self.square(values), 1, clean=0, overwrite_a=1)
        self.check(failed)

    def square(self, values: Array) -> Array:
        return values[len(self.layout.rows) :].reshape(self.size, self.size).T

    def threads(self) -> contextlib.AbstractContextManager[None]:
        return serial_blas.lifted() if self.size >= FEWEST_FOR_THREADS else contextlib.nullcontext()

    def invert(self, inverse: Array) -> None:
        """Writes the core's share of the selected inverse."""
        np.copyto(self.square(inverse), self.lower)
        with self.threads():
            lapack.dpotri(self.square(inverse), 1, overwrite_c=1)

    def quadratic_forms(self, inverse: Array, *rows: Array) -> Array:
        """x'S⁻¹x for sparse rows x, where S is the Schur complement."""
        return quadratic_forms(*self.layout[:2], inverse, *rows)
