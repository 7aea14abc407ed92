import itertools

import numpy as np
import pytest
from scipy import sparse

from helpers import assert_same
from ogive.arrays import dense
from ogive.designs import Dense, Entries, Indexed, Piecewise, Stencil, row_kronecker

ROWS = 300


def written_out(cell, local, table, multiplier):
    blocks = dense(table).reshape(-1, len(local), table.shape[1])
    return np.einsum("wr,rwc->rc", local, blocks[cell]) * multiplier[:, None]


def kinds(seed):
    """Each storage kind, and the matrix that it stands for."""
    rng = np.random.default_rng(seed)
    t, by, values, one = (
        rng.uniform(size=ROWS),
        rng.normal(size=ROWS),
        rng.normal(size=(2, ROWS)),
        np.ones(ROWS),
    )
    few, many = rng.integers(5, size=ROWS), rng.integers(400, size=ROWS)
    powers = np.vander(t, 4, increasing=True).T
    small, wide = (
        rng.normal(size=(20, 3)),
        sparse.random_array((1600, 30), density=0.1, rng=rng).tocsr(),
    )
    pair = Entries(few % 3, np.arange(2), values.T)
    product = row_kronecker(pair, pair._replace(start=many % 4), 5)
    left, right = np.zeros((ROWS, 4)), np.zeros((ROWS, 5))
    for matrix, start in ((left, few % 3), (right, many % 4)):
        np.put_along_axis(matrix, start[:, None] + [0, 1], values.T, axis=1)
    kronecker = np.einsum("ri,rj->rij", left, right).reshape(ROWS, -1)
    return {
        "dense": (Dense(values), values.T),
        "many columns": (Dense(np.vstack([values, powers])), np.vstack([values, powers]).T),
        "stencil": (Stencil(product, small, by), kronecker @ small * by[:, None]),
        "column": (Dense(by[None]), by[:, None]),
        "indexed": (Indexed(few, small[:5]), small[few]),
        "indexed by": (
            Indexed(few, small[:10], values, by),
            written_out(few, values, small[:10], by),
        ),
        "sparse": (Indexed(many, wide[:400]), dense(wide)[many]),
        "groups": (
            Indexed(many, sparse.eye_array(800, format="csr"), values, by),
            written_out(many, values, np.eye(800), by),
        ),
        "spline": (Piecewise(few, t, small), written_out(few, powers, small, one)),
        "spline by": (Piecewise(many, t, wide, by), written_out(many, powers, wide, by)),
    }


@pytest.mark.parametrize("kind", kinds(0))
def test_products_with_vectors(kind):
    (design, matrix), rng = kinds(0)[kind], np.random.default_rng(5)
    coefficients, weights = rng.normal(size=matrix.shape[1]), rng.normal(size=ROWS)
    predictor = weights.copy()
    design.add_to(predictor, coefficients)
    assert_same(predictor, weights + matrix @ coefficients, 1e-9)
    assert_same(design.gradient(weights), weights @ matrix, 1e-9)
    assert_same(dense(design.cross(design, weights)), matrix.T * weights @ matrix, 1e-9)
    assert_same(dense(design.matrix()), matrix, 1e-9)


@pytest.mark.parametrize(("first", "second"), list(itertools.product(kinds(0), repeat=2)))
@pytest.mark.parametrize("most_sums", [0, 10**6])
def test_products_of_any_two_kinds(first, second, most_sums, monkeypatch):
    monkeypatch.setattr("ogive.designs.local.MOST_SUMS_PER_ROW", most_sums)
    (left, x), (right, z) = kinds(0)[first], kinds(1)[second]
    weights = np.random.default_rng(5).normal(size=ROWS)
    assert_same(dense(left.cross(right, weights)), x.T * weights @ z, 1e-9)
