import numpy as np
import pytest
from scipy.interpolate import BSpline

import ogive as og
from helpers import assert_same
from ogive.designs import Indexed
from ogive.testing import Example


def textbook(x, y, k, order, ratio, by=1.0):
    knots = x.min() + np.ptp(x) / (k - 3) * np.arange(-3, k + 1)
    basis = BSpline.design_matrix(x, knots, 3, extrapolate=True).toarray() * np.reshape(by, (-1, 1))
    differences = np.diff(np.eye(k), order, axis=0)
    return basis @ np.linalg.solve(
        basis.T @ basis + ratio * differences.T @ differences, basis.T @ y
    )


@pytest.mark.parametrize(("k", "order"), [(4, 2), (12, 1), (20, 2), (150, 3)])
def test_it_is_b_splines_with_a_difference_penalty(k, order, data):
    fitted = og.fit(f"y ~ s(x, k={k}, order={order}, sp=30)", data).predict()
    x, y = data.x.to_numpy(), data.y.to_numpy()
    assert_same(fitted.mu, textbook(x, y, k, order, 30 * fitted.sigma[0] ** 2), 1e-5)


def test_a_numeric_by_multiplies_the_curve(data):
    data["by"] = 40 * data.z + 1
    fitted = og.fit("y ~ 0 + s(x, by=by, sp=3000)", data).predict()
    x, y, by = data[["x", "y", "by"]].to_numpy().T
    assert_same(fitted.mu, textbook(x, y, 20, 2, 3000 * fitted.sigma[0] ** 2, by), 1e-5)


@pytest.mark.parametrize("levels", [3, 12])
def test_a_factor_by_fits_each_level_apart(levels):
    data = Example("poisson", rows=3000).data()
    data["g"] = [f"level {n % levels}" for n in data.index]
    data.loc[: 2 * levels - 1, "x"] = [0] * levels + [1] * levels
    data["y"] *= 1 + (data.g == "level 1")
    together = og.fit("y ~ s(x, by=g)", data, "poisson").predict()
    for _, part in data.groupby("g"):
        assert_same(together.loc[part.index], og.fit("y ~ s(x)", part, "poisson").predict(), 1e-3)


def test_it_sums_to_zero_over_the_weighted_rows(data):
    model = og.fit("y ~ s(x)", data, weights="z")
    assert abs(data.z @ model.predict(terms="s(x)").mu) < 1e-10


def test_repeated_values_are_indexed_and_give_the_same_fit(monkeypatch):
    data = Example(rows=6000).data().round({"x": 1})
    frame = og.frame("y ~ s(x)", data)
    assert isinstance(frame.model.summands[1].term.design(frame.rows), Indexed)
    formula = "y ~ s(x) + s(z) + s(x, by=z)"
    indexed = og.fit(formula, data)
    monkeypatch.setattr("ogive_terms.pspline.MOST_INDEXED_VALUES", 0)
    assert_same(indexed.predict(), og.fit(formula, data).predict())


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ("k=3", "at least 4"),
        ("df=30", "between 1 and 19"),
        ("sp=-1", "zero or more"),
        ("sp=1, df=2", "both"),
    ],
)
def test_impossible_options(options, message, data):
    with pytest.raises(og.OgiveError, match=message):
        og.fit(f"y ~ s(x, {options})", data)
