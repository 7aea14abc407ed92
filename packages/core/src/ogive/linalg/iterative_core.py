"""The last columns of a sparse Cholesky factor, where they would fill in too large a block.

The leading columns leave the Schur complement S = C - K'K, which is never written out. A block
diagonal T scales it to B = TST', whose own diagonal blocks are the identity. For crossed groupings
B is close to the identity, but for a few small eigenvalues.

The root is T'B^(-1/2), by Lanczos's method. The log-determinant and the inverse are power series in
M = I - B. Their first terms are exact, and probes estimate the remainder.
"""

import functools
import math

import numpy as np
from scipy import sparse

from ogive.arrays import Array, Matrix
from ogive.linalg.cholesky import row_squares
from ogive.linalg.hutchinson import PROBE_TOLERANCE, Remainder, estimate_remainder, signs
from ogive.linalg.lanczos import LANE, apply_functions
from ogive.linalg.sampled_products import add_outer, sample_gram, stored
from ogive.linalg.supernodal import Layout
from ogive.parallel import chunks, spread

SOLVE_TOLERANCE = 1e-10
WIDEST_BLOCK = 30
SKETCH_WIDTH = 128


class IterativeCore:
    """Takes K and the upper triangle of C from the core's rows of `values`."""

    def __init__(self, layout: Layout, values: Array) -> None:
        starts, rows, self.lead = layout
        self.places = np.flatnonzero(rows >= self.lead)
        self.size = len(starts) - 1 - self.lead
        columns = rows[self.places].astype(np.int32) - self.lead
        ends = np.searchsorted(self.places, starts).astype(np.int32)
        by_rows = values[self.places], columns, ends
        self.entries = sparse.csr_array(by_rows, shape=(len(starts) - 1, self.size))
        self.coupling, upper = self.entries[: self.lead], self.entries[self.lead :]
        self.own = upper + sparse.triu(upper, 1, "csr").T
        self.scale, self.unscale = block_scales(self.own, self.coupling)
        # A random vector has a share of every eigenvector, so it meets any negative eigenvalue.
        self.power(-1, signs(self.size, 0, 1), PROBE_TOLERANCE)

    def product(self, vectors: Array) -> Array:
        """Bv."""
        scaled = self.scale.T @ vectors
        return self.scale @ (self.own @ scaled - self.coupling.T @ (self.coupling @ scaled))

    def power(self, exponent: float, vectors: Array, tolerance: float = SOLVE_TOLERANCE) -> Array:
        columns, functions = vectors.reshape(self.size, -1), [lambda nodes: nodes**exponent]
        return apply_functions(self.product, functions, columns, tolerance).reshape(vectors.shape)

    def colour(self, vectors: Array) -> Array:
        return self.scale.T @ self.power(-0.5, vectors)

    def whiten(self, vectors: Array) -> Array:
        return self.power(0.5, self.unscale.T @ vectors)

    def whiten_gradient(self, vectors: Array) -> Array:
        return self.power(-0.5, self.scale @ vectors)

    @functools.cached_property
    def remainder(self) -> Remainder:
        return estimate_remainder(self.product, self.size)

    @functools.cached_property
    def first_order(self) -> Array:
        """KN and N on the patterns of K and C, for N = T'(I + M)T = P(2I - CP + K'KP), P = T'T."""
        blocks, identity = self.scale.T @ self.scale, sparse.eye_array(self.size, format="csr")
        left = sparse.vstack([self.coupling @ blocks, 2 * identity - self.own @ blocks], "csr")
        right = sparse.vstack([self.coupling @ self.scale.T, self.scale.T.tocsr()], "csr")
        values = np.empty(self.entries.nnz)
        numbered = np.arange(len(values)), self.entries.indices, self.entries.indptr
        wanted = sparse.csr_array(numbered, shape=self.entries.shape)
        matrices = stored(left.T), stored(right), stored(wanted.T)
        batches = np.array_split(np.arange(self.size), len(chunks(len(values))))
        list(
            spread(
                lambda lines: sample_gram(*matrices, self.size, lines, values), batches, lane=LANE
            )
        )
        return values

    def log_determinant(self) -> float:
        """tr M is zero, and tr M² = size - tr(NS)."""
        products, starts = self.first_order * self.entries.data, self.entries.indptr[self.lead : -1]
        of_coupling, of_upper = map(np.sum, np.split(products, starts[:1]))
        trace = 2 * of_upper - products[starts].sum() - of_coupling
        scaling = 2 * np.log(self.unscale.diagonal()).sum()
        return float(scaling - (self.size - trace) / 2 + self.remainder.logarithm)

    def invert(self, inverse: Array) -> None:
        """Writes S⁻¹ in the core's columns, and KS⁻¹ in the core's rows of the leading columns."""
        root, values = self.scale.T @ self.remainder.root, self.first_order.copy()
        add_outer(*stored(self.entries)[:2], np.vstack([self.coupling @ root, root]), root, values)
        inverse[self.places] = values

    @functools.cached_property
    def sketches(self) -> list[Array]:
        """W and MW for probes W, in single precision, which is ample for an estimate."""
        probes = signs(self.size, 0, SKETCH_WIDTH) / math.sqrt(SKETCH_WIDTH)
        return [part.astype(np.float32) for part in (probes, probes - self.product(probes))]

    def quadratic_forms(
        self, inverse: Array, starts: Array, columns: Array, values: Array
    ) -> Array:
        """x'S⁻¹x. Probes estimate the term in M too, which would be slow to compute for each x."""
        rows = sparse.csr_array((values, columns - self.lead, starts), (len(starts) - 1, self.size))
        scaled = rows @ self.scale.T
        left, right = (scaled.astype(np.float32) @ sketch for sketch in self.sketches)
        squares = scaled.power(2).sum(axis=1)
        leading = squares + np.einsum("ij,ij->i", left, right)
        return leading + row_squares(scaled @ self.remainder.root)


def block_scales(own: Matrix, coupling: Matrix) -> tuple[Matrix, Matrix]:
    """T and its inverse, the Cholesky factor of the diagonal blocks of S.

    A block is a run of neighbours that C links, as it does a group's intercept and slopes.
    """
    size = own.shape[0]
    positions = np.arange(size)
    run_starts = np.maximum.accumulate(positions * np.append(True, own.diagonal(1) == 0))
    firsts = np.flatnonzero((positions - run_starts) % WIDEST_BLOCK == 0)
    widths = np.diff(firsts, append=size)
    bands = np.zeros((widths.max(), size))
    bands[0] = own.diagonal() - np.bincount(coupling.indices, coupling.data**2, size)
    for lag in range(1, len(bands)):
        bands[lag, :-lag] = own.diagonal(lag) - (coupling[:, lag:] * coupling[:, :-lag]).sum(axis=0)
    entries = []
    for width in np.unique(widths):
        corners, (i, j) = firsts[widths == width, None], np.tril_indices(width)
        blocks = np.zeros((len(corners), width, width))
        blocks[:, i, j] = bands[i - j, corners + j]
        lower = np.linalg.cholesky(blocks)
        parts = np.linalg.inv(lower)[:, i, j], lower[:, i, j], corners + i, corners + j
        entries.append([part.ravel() for part in parts])
    scale, unscale, rows, columns = map(np.concatenate, zip(*entries, strict=True))
    return sparse.csr_array((scale, (rows, columns))), sparse.csr_array((unscale, (rows, columns)))
