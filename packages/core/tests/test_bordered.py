"""The sparse factor against the same algebra on dense matrices."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import linalg, sparse

from ogive.linalg import Bordered
from ogive.linalg.iterative_core import IterativeCore
from ogive.linalg.pattern import analyse
from ogive.linalg.sparse_cholesky import SparseCholesky
from ogive.parallel import serial_blas


@pytest.fixture(autouse=True, scope="module")
def as_in_a_fit():
    with serial_blas:
        yield


def check(ours, theirs):
    np.testing.assert_allclose(ours, theirs, atol=1e-9)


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


def indicators(*groupings):
    rows = np.arange(len(groupings[0]))
    return sparse.hstack(
        [sparse.csr_array((np.ones(len(g)), (rows, g))) for g in groupings]
    ).tocsr()


def crossed(rng, raters=400, items=150, rows=4000):
    return indicators(rng.integers(raters, size=rows), rng.integers(items, size=rows))


def slopes(rng, **sizes):
    z = crossed(rng, **sizes)
    by = sparse.diags_array(rng.normal(1, size=z.shape[0]))
    return (sparse.kron(z, [[1, 0]]) + sparse.kron(by @ z, [[0, 1]])).tocsr()


def unequal(rng, raters=400, items=300, rows=6000):
    shares = [1 / np.arange(5, 5 + levels) for levels in (raters, items)]
    return indicators(*(rng.choice(len(p), rows, p=p / p.sum()) for p in shares))


def schools(rng, count=12, rows=5000, away=0.03):
    """Pupils and teachers, of whom few meet outside their school."""
    school = rng.integers(count, size=rows)
    visited = np.where(rng.random(rows) < away, rng.integers(count, size=rows), school)
    return indicators(
        40 * school + rng.integers(40, size=rows), 20 * visited + rng.integers(20, size=rows)
    )


def departments(rng):
    rater, item = rng.integers(400, size=4000), rng.integers(150, size=4000)
    return indicators(rater, item, item % 7, rng.integers(5, size=4000))


def lattice(_, side=24):
    steps = sparse.eye_array(side - 1, side) - sparse.eye_array(side - 1, side, k=1)
    along = sparse.eye_array(side)
    return sparse.vstack([sparse.kron(steps, along), sparse.kron(along, steps)]).tocsr()


DESIGNS = [crossed, slopes, unequal, schools, departments, lattice]


def precision(z, ridge):
    return sparse.csr_array(z.T @ z + ridge * sparse.eye_array(z.shape[1]))


@pytest.mark.parametrize("design", DESIGNS)
def test_factors_that_fill_in(design):
    rng = np.random.default_rng(1)
    z = design(rng)
    matrix, size = precision(z, 0.01), z.shape[1]
    factor, whole, vectors = SparseCholesky(matrix), matrix.toarray(), rng.normal(size=(size, 3))
    covariance = np.linalg.inv(whole)
    assert factor.core or design in (schools, lattice)
    assert factor.log_determinant() == pytest.approx(np.linalg.slogdet(whole)[1], abs=1e-8)
    check(factor.colour(factor.whiten_gradient(vectors)), covariance @ vectors)
    check(factor.whiten(factor.colour(vectors[:, 0])), vectors[:, 0])
    check(factor.inverse_at(0, matrix), covariance[matrix.tocoo().coords])
    check(factor.inverse_at(5, sparse.eye_array(9).tocsr()), covariance.diagonal()[5:14])
    rows = sparse.vstack([z[:50], sparse.random_array((50, size), density=0.01, rng=rng)]).tocsr()
    check(factor.variances(rows), ((rows @ covariance) * rows).sum(axis=1))


def test_work_in_batches(monkeypatch):
    monkeypatch.setattr("ogive.linalg.pattern.WORK_AT_ONCE", 100)
    monkeypatch.setattr("ogive.linalg.sparse_cholesky.ENTRIES_AT_ONCE", 7)
    matrix = precision(lattice(None, 9), 0.1)
    factor, rows = SparseCholesky(matrix), np.random.default_rng(0).normal(size=(20, 81))
    rows[::2, 5:-2] = 0
    covariance = np.linalg.inv(matrix.toarray())
    assert len(factor.pattern.supernodes) > 5
    check(factor.inverse_at(0, matrix), covariance[matrix.tocoo().coords])
    check(factor.variances(rows), np.diag(rows @ covariance @ rows.T))


def test_an_indefinite_core_is_refused():
    with pytest.raises(np.linalg.LinAlgError):
        SparseCholesky(precision(crossed(np.random.default_rng(0)), -0.1))


@pytest.fixture
def iterative(monkeypatch):
    """Small matrices take the path of those whose core is too large to write out."""
    monkeypatch.setattr("ogive.linalg.pattern.LARGEST_DENSE_CORE", 0)
    monkeypatch.setattr("ogive.linalg.pattern.LAPACK_SPEEDUP", 0)
    monkeypatch.setattr("ogive.linalg.pattern.analyse", analyse.__wrapped__)


def many_schools(rng):
    return schools(rng, 20, 16_000, 0.05)


def everyone_meets(rng):
    """No column is short enough to lead."""
    return crossed(rng, 230, 220, 200_000)


@pytest.mark.usefixtures("iterative")
@pytest.mark.parametrize("ridge", [1e-3, 4])
@pytest.mark.parametrize(
    "design", [crossed, slopes, unequal, many_schools, departments, everyone_meets]
)
def test_the_iterative_core(design, ridge):
    rng = np.random.default_rng(2)
    z = design(rng)
    matrix, size = precision(z, ridge), z.shape[1]
    factor, whole, vectors = SparseCholesky(matrix), matrix.toarray(), rng.normal(size=(size, 2))
    assert isinstance(factor.core, IterativeCore)
    covariance, white = np.linalg.inv(whole), factor.whiten_gradient(vectors)
    np.testing.assert_allclose(white.T @ white, vectors.T @ covariance @ vectors, rtol=1e-7)
    np.testing.assert_allclose(matrix @ factor.colour(white), vectors, atol=1e-5)
    np.testing.assert_allclose(factor.whiten(factor.colour(white)), white, atol=1e-5)

    error = factor.log_determinant() - np.linalg.slogdet(whole)[1]
    assert abs(error) < 4 * np.sqrt(factor.core.remainder.variance) < 0.5

    (i, j), sd = matrix.tocoo().coords, np.sqrt(covariance.diagonal())
    errors = (factor.inverse_at(0, matrix) - covariance[i, j]) / sd[i] / sd[j]
    assert np.abs(errors).max() < 0.05
    # The error of the score of a log variance, beside the score's standard deviation.
    shares = ridge * sd**2
    assert abs(errors[i == j] @ shares) / 2 < 0.01 * np.sqrt(np.sum((1 - shares) ** 2) / 2)
    rows = sparse.vstack([z[:50], z[50:100] - z[100:150]]).tocsr()
    np.testing.assert_allclose(
        factor.variances(rows), ((rows @ covariance) * rows).sum(axis=1), rtol=0.05
    )


@pytest.mark.usefixtures("iterative")
@pytest.mark.parametrize("design", [crossed, unequal, many_schools])
def test_the_iterative_log_determinant_is_smooth_and_has_the_trace_for_its_slope(design):
    z, step, found = design(np.random.default_rng(3)), 1e-3, []
    for ridge in 4 * np.exp(step * np.arange(5)):
        factor = SparseCholesky(precision(z, ridge))
        trace = ridge * factor.inverse_at(0, sparse.eye_array(z.shape[1], format="csr")).sum()
        found.append((factor.log_determinant(), trace))
    slopes = np.diff(found, axis=0) / step
    assert slopes[1:3, 0].mean() == pytest.approx(found[2][1], abs=0.1)
    assert np.abs(np.diff(slopes, 2, axis=0)).max() < 0.02


@pytest.mark.usefixtures("iterative")
def test_the_iterative_core_beside_fixed_effects_and_an_equality(monkeypatch):
    monkeypatch.setattr("ogive.linalg.lanczos.MOST_ENTRIES_KEPT", 1000)
    rng = np.random.default_rng(4)
    z = crossed(rng)
    x, tail = np.vander(rng.normal(size=z.shape[0]), 2), precision(z, 0.01)
    whole = np.block([[x.T @ x, x.T @ z], [z.T @ x, tail.toarray()]])
    equality = 1.0 * (np.arange(len(whole)) >= len(whole) - 150)
    free = np.linalg.inv(whole)
    covariance = free - np.outer(free @ equality, free @ equality) / (equality @ free @ equality)
    factor = Bordered(x.T @ x, z.T @ x, tail).factor(equality[None, 2:])
    np.testing.assert_allclose(factor.covariance(slice(0, 2), None), covariance[:2, :2], rtol=1e-5)
    vectors = rng.normal(size=(len(whole), 3)) * [1, 0, np.nan]
    np.testing.assert_allclose(factor.solve(vectors), covariance @ vectors, atol=1e-6)


@pytest.mark.usefixtures("iterative")
def test_nearly_singular_penalties_on_slopes_need_no_more_iterations(monkeypatch):
    monkeypatch.setattr("ogive.linalg.lanczos.MOST_STEPS", 40)
    z = slopes(np.random.default_rng(5))
    penalty = sparse.kron(sparse.eye_array(z.shape[1] // 2), [[1e6, -1e6], [-1e6, 1e6]])
    matrix = sparse.csr_array(precision(z, 1) + penalty)
    exact = np.linalg.slogdet(matrix.toarray())[1]
    assert SparseCholesky(matrix).log_determinant() == pytest.approx(exact, abs=0.1)


@pytest.mark.usefixtures("iterative")
def test_an_indefinite_iterative_core_is_refused():
    test_an_indefinite_core_is_refused()
