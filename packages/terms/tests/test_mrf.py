import types

import numpy as np
import pandas as pd
import pytest
from scipy import linalg, sparse

import ogive as og
from helpers import assert_same

SIDE = 6
CELLS = {SIDE * row + column: (row, column) for row in range(SIDE) for column in range(SIDE)}
TOUCHING = {
    r: [s for s, there in CELLS.items() if s != r and np.abs(np.subtract(here, there)).max() == 1]
    for r, here in CELLS.items()
}
ADJACENCY = np.array([[s in TOUCHING[r] for s in CELLS] for r in CELLS], dtype=float)


def square(row, column):
    corners = [(0, 0), (0, 1), (1, 1), (1, 0), (0, 0)]
    return {
        "type": "Polygon",
        "coordinates": [[(0.1 * row + 0.1 * a, column + b) for a, b in corners]],
    }


SHAPES = {r: types.SimpleNamespace(__geo_interface__=square(*cell)) for r, cell in CELLS.items()}
FEATURES = [
    {"type": "Feature", "id": "no", "properties": {"region": r}, "geometry": square(*c)}
    for r, c in CELLS.items()
]


@pytest.fixture
def regions():
    """Region 14 has no rows."""
    rng = np.random.default_rng(0)
    region = rng.choice([r for r in CELLS if r != 14], 500)
    return pd.DataFrame({"region": region, "y": np.sin(region // SIDE) + rng.normal(size=500)})


def fit(data, neighbors, options="", **arguments):
    formula = f"y ~ mrf(region, neighbors=nb{options})"
    return og.fit(formula, data, context={"nb": neighbors}, **arguments)


def test_it_is_the_dense_solution_that_sums_to_zero(regions):
    family, engine = og.family("gaussian").fixed(sigma=0.7), og.engine("newton", tolerance=1e-12)
    model = fit(regions, TOUCHING, ", sp=3", family=family, engine=engine)
    indicators = np.eye(len(CELLS))[regions.region]
    allowed = linalg.null_space(indicators.sum(axis=0)[None])
    x = np.column_stack([np.ones(500), indicators @ allowed]) / 0.7
    penalty = np.pad(3 * allowed.T @ (np.diag(ADJACENCY.sum(axis=0)) - ADJACENCY) @ allowed, (1, 0))
    covariance, back = np.linalg.inv(x.T @ x + penalty), linalg.block_diag(1, allowed)
    assert_same(model.coef()["mu"], back @ covariance @ x.T @ regions.y / 0.7, 1e-4)
    assert_same(model.edf, np.trace(covariance @ x.T @ x), 1e-4)
    assert_same(model.vcov(), back @ covariance @ back.T, 1e-4)


@pytest.mark.parametrize(
    "neighbors",
    [
        {str(r): [str(s) for s in others if s > r] for r, others in TOUCHING.items()},
        pd.Series(TOUCHING),
        sparse.csr_array(ADJACENCY),
        np.diag(ADJACENCY.sum(axis=0)) - ADJACENCY,
        pd.DataFrame(ADJACENCY).iloc[::-1, ::-1],
        pd.DataFrame(ADJACENCY).rename(columns=str).sort_index(axis=1),
        SHAPES,
        types.SimpleNamespace(
            __geo_interface__={"type": "FeatureCollection", "features": FEATURES}
        ),
    ],
    ids=[
        "one-sided text",
        "series",
        "sparse",
        "penalty",
        "frame",
        "reordered",
        "shapes",
        "features",
    ],
)
def test_every_form_of_graph_gives_the_same_fit(neighbors, regions):
    assert_same(fit(regions, neighbors).predict(), fit(regions, TOUCHING).predict(), 1e-5)


def test_a_region_without_rows_takes_after_its_neighbours(regions):
    mu = fit(regions, TOUCHING).predict({"region": [14, *TOUCHING[14]]}).mu
    assert_same(mu[0], mu[1:].mean())


def test_islands_with_and_without_rows(regions):
    regions.loc[:99, "region"] = np.repeat([100, 101, 102, 102], 25)
    regions.loc[:49, "y"] += 3
    model = fit(regions, TOUCHING | {100: [101], 102: [], 103: [], 104: [105]})
    mu = model.predict({"region": [100, 102, 103, 104]}, interval=0.9)
    assert np.isfinite(mu).all(axis=None)
    assert_same(mu.mu[0], regions.y[:50].mean(), 0.15)
    assert_same(mu.mu[2:], model.coef()["mu", "Intercept"])
    assert "cut off" in model.summary().notes[0]


@pytest.mark.parametrize(
    ("neighbors", "message"),
    [
        ({0: [1]}, "regions that neighbors does not: 2, 3"),
        (np.ones((2, 3)), "square"),
        (SHAPES | {3: None}, "None for 3"),
        ("map.shp", "not a str"),
        (None, "context"),
    ],
)
def test_wrong_graphs(neighbors, message, regions):
    with pytest.raises(og.OgiveError, match=message):
        fit(regions, neighbors)
