"""The sparse factor against the same algebra on dense matrices."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import linalg, sparse

from ogive.linalg import Bordered


def random_matrix(rng, first, size, density):
    x = np.hstack(
        [
            rng.normal(size=(3 * size, first)),
            sparse.random_array((3 * size, size), density=density, rng=rng).toarray(),
        ]
    )
    whole = x.T @ x + np.eye(first + size)
    return whole, Bordered(
        whole[:first, :first], whole[first:, :first], sparse.csr_array(whole[first:, first:])
    )


@settings(max_examples=30, derandomize=True, deadline=None, database=None)
@given(
    st.integers(0, 4), st.integers(3, 60), st.floats(0, 0.2), st.integers(0, 2), st.integers(0, 99)
)
def test_solves_and_covariances(first, size, density, constraints, seed):
    rng = np.random.default_rng(seed)
    (whole, matrix), equalities = (
        random_matrix(rng, first, size, density),
        rng.normal(size=(constraints, size)),
    )
    allowed = linalg.null_space(np.vstack([np.pad(equalities, [(0, 0), (first, 0)]), 0 * whole[0]]))
    covariance = allowed @ np.linalg.solve(allowed.T @ whole @ allowed, allowed.T)
    factor, vector = matrix.factor(equalities), rng.normal(size=first + size)

    def check(ours, theirs):
        np.testing.assert_allclose(ours, theirs, atol=1e-9)

    check(matrix @ vector, whole @ vector)
    check(factor.solve(vector), covariance @ vector)
    root = factor.colour(np.eye(first + size))
    check(root @ root.T, covariance)
    check(factor.colour(factor.whiten(allowed)), allowed)
    rows = sparse.random_array((20, first + size), density=0.2, rng=rng).tocsr()
    check(factor.variances(rows), np.diag(rows @ covariance @ rows.T))
    selected = factor.covariance(slice(first, first + size), matrix.sparse).toarray()
    check(selected, covariance[first:, first:] * (matrix.sparse.toarray() != 0))

    held = rng.random(first) < 0.5
    allowed = allowed @ linalg.null_space(np.vstack([allowed[:first][held], 0 * allowed[0]]))
    covariance = allowed @ np.linalg.solve(allowed.T @ whole @ allowed, allowed.T)
    check(factor.given(held).solve(vector), covariance @ vector)
    head, border, tail = factor.given(held).selected(matrix.sparse)
    check(np.vstack([head, border]), covariance[:, :first])
    check(tail.toarray(), covariance[first:, first:] * (matrix.sparse.toarray() != 0))


def test_a_long_chain_whose_fill_in_is_tiny():
    size = 5000
    ring = sparse.diags_array(
        [-1.0, -1, 1e3, -1, -1], offsets=[1 - size, -1, 0, 1, size - 1], shape=(size, size)
    )
    factor = Bordered(np.zeros((0, 0)), np.zeros((size, 0)), ring.tocsr()).factor(
        np.zeros((0, size))
    )
    variances = factor.covariance(slice(0, size), sparse.eye_array(size)).diagonal()
    np.testing.assert_allclose(variances, 1 / np.sqrt(1e6 - 4))


def test_an_indefinite_matrix_is_refused():
    matrix = Bordered(np.eye(1), np.zeros((2, 1)), sparse.csr_array([[1.0, 2], [2, 1]]))
    with pytest.raises(np.linalg.LinAlgError):
        matrix.factor(np.zeros((0, 2)))
