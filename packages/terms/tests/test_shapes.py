"""Cyclic, constrained and shrinking smooths."""

import numpy as np
import pandas as pd
import pytest
from scipy import optimize
from scipy.interpolate import BSpline

import ogive as og
from helpers import assert_same
from ogive.testing import Example

GRID = {"x": np.linspace(-0.15, 1.15, 400)}


def test_a_cyclic_smooth_wraps_smoothly(data):
    model = og.fit("y ~ s(x, cyclic=(0, 1))", data)
    assert_same(model.predict({"x": data.x + np.arange(400) - 200}), model.predict())
    bends = np.diff(model.predict({"x": 1 + 1e-4 * np.arange(-3, 4)}).mu, 2)
    assert_same(bends, bends[0], 0.05)
    assert_same(
        og.fit("y ~ s(x, bs='cc')", data).loglik(), og.fit("y ~ s(x, cyclic=True)", data).loglik()
    )


def test_a_tensor_may_be_cyclic_in_one_variable(data):
    model = og.fit("y ~ te(x, z, cyclic=[(0, 1), False], k=[6, 5])", data)
    assert_same(model.predict(data.assign(x=data.x - 3)), model.predict())


@pytest.mark.parametrize(
    "term", ["s(x, v)", "s(x, bs='gp')", "re(g/area, 1 + z)", "te(x, v, by=g)"]
)
def test_a_term_that_its_call_chose_is_saved(term, data, tmp_path):
    model = og.fit(f"y ~ {term}", data)
    model.save(tmp_path / "model")
    assert_same(
        og.load(tmp_path / "model").predict(data, interval=0.9), model.predict(interval=0.9)
    )


def test_a_tensor_has_a_smoothness_for_each_variable():
    across, along = Example(rows=2000).fit(formula="y ~ g + te(x, z)").summary().smooths.sp.iloc[0]
    assert along > 100 * across


@pytest.mark.parametrize(
    ("shape", "slope", "bend"),
    [
        ("increasing", 1, 0),
        ("decreasing", -1, 0),
        ("convex", 0, 1),
        ("concave", 0, -1),
        (["increasing", "concave"], 1, -1),
        (["decreasing", "convex"], -1, 1),
        (["decreasing", "concave"], -1, -1),
    ],
)
@pytest.mark.parametrize("family", ["gaussian", "poisson"])
def test_a_shape_holds_everywhere_even_against_the_data(shape, slope, bend, family, any_engine):
    data, formula = Example(family).data(), f"y ~ s(x, shape={shape!r})"
    engine = any_engine.made_engine
    if "partition" in engine.example:
        with pytest.raises(og.OgiveError, match="cannot keep its shape across a split on x"):
            any_engine.fit(data, formula, family=family)
        engine = og.engine(engine.name, **engine.example | {"partition": "z"})
    model = any_engine.fit(data, formula, family=family, engine=engine)
    curve = model.predict(pd.DataFrame(GRID).assign(z=0.5), scale="link").mu
    assert (slope * np.diff(curve) > -1e-12).all()
    assert (bend * np.diff(curve, 2) > -1e-12).all()


def test_a_monotone_fit_is_bounded_least_squares(data):
    fitted = og.fit("y ~ s(x, k=12, spacing='equal', shape='increasing', sp=5)", data).predict()
    knots = data.x.min() + np.ptp(data.x) / 9 * np.arange(-3, 13)
    basis, sums = BSpline.design_matrix(data.x, knots, 3, extrapolate=True).toarray(), np.tri(12)
    stacked = (
        np.vstack([basis, np.sqrt(5) * fitted.sigma[0] * np.diff(np.eye(12), 2, axis=0)]) @ sums
    )
    best = optimize.lsq_linear(
        stacked, np.pad(data.y, (0, 10)), ([-np.inf] + [0] * 11, np.inf), "bvls"
    )
    assert_same(fitted.mu, basis @ sums @ best.x, 1e-5)


def test_a_shape_that_the_data_has_changes_nothing(data):
    data["y"] += 5 * data.x
    assert_same(
        og.fit("y ~ s(x, shape='increasing')", data).predict(),
        og.fit("y ~ s(x)", data).predict(),
        1e-5,
    )


@pytest.mark.parametrize(
    ("right", "message"),
    [
        ("s(x, shape='increasnig')", "Did you mean 'increasing'"),
        ("s(x, shape=['convex', 'concave'])", "straight line"),
        ("x + s(x, shape='increasing')", "repeats another term"),
        ("s(x, 10)", "k=10"),
        ("s(x, cyclic=24)", r"\(0, 24\)"),
        ("s(g, bs='re')", r"re\(g\)"),
        ("te(x, z, k=[5, 5, 5])", "one for each"),
        ("te(x, z, k=100)", "limit"),
        ("s(x, z, k=10**6)", "limit"),
    ],
)
def test_impossible_smooths(right, message, data):
    with pytest.raises(og.OgiveError, match=message):
        og.fit(f"y ~ {right}", data)


@pytest.mark.parametrize(
    "noise", ["s(v, shrink=True)", "te(v, z, shrink=True)", "s(v, z, shrink=True)"]
)
def test_shrinkage_lets_noise_vanish_and_keeps_signal(noise):
    edf = np.array(
        [
            Example(seed=seed)
            .fit(formula=f"y ~ z + s(x, shrink=True) + {noise}")
            .summary()
            .smooths.edf
            for seed in range(9)
        ]
    )
    assert edf[:, 0].min() > 2
    assert edf[:, 1].min() < 0.01
    assert np.median(edf[:, 1]) < 1.5
