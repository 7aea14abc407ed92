import numpy as np
import pandas as pd
import pytest
from scipy import special
from scipy.interpolate import BSpline

import ogive as og
from helpers import assert_same
from ogive.designs import Indexed, Stencil
from ogive.testing import Example
from ogive_terms.bsplines import Margin, knots_of


def textbook(x, y, k, order, ratio, by=1.0):
    knots = x.min() + np.ptp(x) / (k - 3) * np.arange(-3, k + 1)
    basis = BSpline.design_matrix(x, knots, 3, extrapolate=True).toarray() * np.reshape(by, (-1, 1))
    differences = np.diff(np.eye(k), order, axis=0)
    return basis @ np.linalg.solve(
        basis.T @ basis + ratio * differences.T @ differences, basis.T @ y
    )


@pytest.mark.parametrize(("k", "order"), [(4, 2), (12, 1), (20, 2), (150, 3)])
def test_it_is_b_splines_with_a_difference_penalty(k, order, data):
    engine = og.engine("newton", tolerance=1e-12)
    fitted = og.fit(
        f"y ~ s(x, k={k}, order={order}, sp=30, spacing='equal')", data, engine=engine
    ).predict()
    x, y = data.x.to_numpy(), data.y.to_numpy()
    assert_same(fitted.mu, textbook(x, y, k, order, 30 * fitted.sigma[0] ** 2), 1e-5)


def test_a_numeric_by_multiplies_the_curve(data):
    data["by"] = 40 * data.z + 1
    fitted = og.fit("y ~ 0 + s(x, by=by, sp=3000, spacing='equal')", data).predict()
    x, y, by = data[["x", "y", "by"]].to_numpy().T
    assert_same(fitted.mu, textbook(x, y, 20, 2, 3000 * fitted.sigma[0] ** 2, by), 1e-5)


@pytest.mark.parametrize("levels", [3, 12])
def test_a_factor_by_fits_each_level_apart(levels):
    data = Example("poisson", rows=3000).data()
    data["g"] = [f"level {n % levels}" for n in data.index]
    data.loc[: 2 * levels - 1, "x"] = [0] * levels + [1] * levels
    data["y"] *= 1 + (data.g == "level 1")
    together = og.fit("y ~ s(x, by=g, spacing='equal')", data, "poisson").predict()
    for _, part in data.groupby("g"):
        apart = og.fit("y ~ s(x, spacing='equal')", part, "poisson").predict()
        assert_same(together.loc[part.index], apart, 1e-3)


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


def noisy(x, truth):
    noise = 0.3 * np.random.default_rng(2).normal(size=len(x))
    return pd.DataFrame({"x": x, "truth": truth(x), "y": truth(x) + noise})


UNIFORM = np.random.default_rng(1).uniform(size=600)
CROWDED = {
    "incomes": noisy(np.exp(1.5 * special.ndtri(UNIFORM)), np.log),
    "doses": noisy(np.repeat([0, 0.1, 0.3, 1, 3, 10, 30, 100], 20), lambda x: 3 * x / (x + 0.5)),
    "few doses": noisy(np.repeat([0, 1, 10, 100], 30), lambda x: 3 * x / (x + 0.5)),
    "outlier": noisy(np.append(UNIFORM, 9999), lambda x: np.sin(6 * np.minimum(x, 1))),
}


@pytest.mark.parametrize("name", ["incomes", "doses", "outlier"])
def test_the_default_follows_a_crowded_variable(name):
    data = CROWDED[name]
    uneven, equal = (og.fit(f"y ~ s(x{given})", data) for given in ("", ", spacing='equal'"))
    assert np.std(uneven.predict().mu - data.truth) < 0.09 < np.std(equal.predict().mu - data.truth)


@pytest.mark.parametrize("name", CROWDED)
def test_a_curve_does_not_swing_across_a_gap(name):
    data = CROWDED[name]
    mu = og.fit("y ~ s(x)", data).predict({"x": np.linspace(data.x.min(), data.x.max(), 500)}).mu
    assert mu.between(data.y.min() - 0.3, data.y.max() + 0.3).all()


@pytest.mark.parametrize(
    "x", [np.where(UNIFORM < 0.7, 0, UNIFORM), np.floor(3 * UNIFORM**4), 0 * UNIFORM]
)
def test_a_common_value_takes_no_more_knots(x):
    model = og.fit("y ~ s(x)", noisy(x, np.sin))
    assert model.converged
    assert np.std(model.predict().mu - np.sin(x)) < 0.04


@pytest.mark.filterwarnings("ignore::ogive.ExtrapolationWarning")
@pytest.mark.parametrize("term", ["s(x)", "te(x, v)", "tp(x, v)", "s(x, by=g)", "x + fs(x, g)"])
def test_under_a_log_link_a_curve_levels_off_and_its_band_widens(term):
    rng = np.random.default_rng(0)
    data = {"x": UNIFORM, "v": rng.uniform(size=600), "g": rng.choice(list("abc"), 600)}
    model = og.fit(f"y ~ {term}", data | {"y": rng.poisson(np.exp(3 * UNIFORM))}, "poisson")
    new = {"x": [0.99, 1.09, 1.5, 3, 1e9], "v": 0.5, "g": "a"}
    bands = model.predict(new, scale="link", interval=0.95, terms=[term.removeprefix("x + ")])
    assert (np.diff(bands.mu_upper - bands.mu_lower) > 0).all()
    assert bands.mu.abs().max() < 3
    if "fs" not in term:
        assert model.predict(new).mu[1] == pytest.approx(np.exp(3 * 1.09), rel=0.15)


@pytest.mark.filterwarnings("ignore::ogive.ExtrapolationWarning")
@pytest.mark.parametrize("term", ["s(x)", "te(x, v)", "tp(x, v)", "s(x, by=g)"])
def test_a_levelled_curve_allows_that_a_sure_trend_goes_on(term):
    rng = np.random.default_rng(0)
    data = {"x": UNIFORM, "v": rng.uniform(size=600), "g": rng.choice(list("abc"), 600)}
    model = og.fit(f"y ~ {term}", data | {"y": rng.poisson(np.exp(8 + 2 * UNIFORM))}, "poisson")
    new = {"x": np.array([-0.7, -0.3, 1.3, 1.7]), "v": 0.5, "g": "a"}
    truth, bands = np.exp(8 + 2 * new["x"]), model.predict(new, interval=0.95)
    for lower, upper in ((bands.mu_lower, bands.mu_upper), model.distribution(new).interval(0.9)):
        assert ((lower < truth) & (truth < upper)).all()
    assert model.distribution(new | {"x": [1e9]}).ppf(0.99) < 30 * np.exp(10)


def test_a_line_goes_on_in_a_plain_mean_or_on_request_and_warns_under_a_link():
    rng = np.random.default_rng(0)
    data = {"x": UNIFORM, "y": rng.poisson(np.exp(3 * UNIFORM))}
    both = og.fit(["y ~ s(x)", "sigma ~ s(x)"], data)
    line = og.fit("y ~ x", data, "poisson")
    stiff = og.fit("y ~ s(x, sp=1e12, extrapolate='linear')", data, "poisson")
    with pytest.warns(og.ExtrapolationWarning, match="3 rows of 3"):
        far, by_stiff = (m.predict({"x": [3, 5, 7]}) for m in (both, stiff))
    assert np.diff(far.mu, 2) == pytest.approx(0, abs=1e-6)
    assert far.sigma[2] < 1.1 * far.sigma[0]
    assert_same(np.log(by_stiff.mu), line.coef() @ np.array([[1, 1, 1], [3, 5, 7]]), 1e-4)
    with pytest.warns(og.ExtrapolationWarning, match="1 row of 2"):
        line.predict({"x": [1.9, 2.1]})


@pytest.mark.parametrize("term", ["s", "te"])
def test_unequal_intervals_leave_lines_free_and_continue_them(term):
    data, new = CROWDED["incomes"], {"x": [-3, 0.5, 1.1 * CROWDED["incomes"].x.max()]}
    stiff = og.fit(f"y ~ {term}(x, sp=1e12)", data)
    assert_same(stiff.predict(new).mu, og.fit("y ~ x", data).predict(new).mu, 1e-5)


def test_pieces_on_unequal_intervals_are_b_splines():
    margin, x = Margin(0, 4, 4, "linear", uneven=(0, 0.1, 0.5, 3, 4)), np.linspace(0, 4, 41)
    expected = BSpline.design_matrix(x, knots_of(margin.edges), 3).toarray()
    assert_same(Stencil(margin.entries(x), np.eye(7)).matrix(), expected)


def test_unequal_intervals_keep_a_shape():
    model = og.fit("y ~ s(x, shape='concave')", CROWDED["incomes"])
    x = np.geomspace(0.01, 50, 300)
    assert np.diff(np.diff(model.predict({"x": x}).mu) / np.diff(x)).max() < 1e-6
    assert np.std(model.predict().mu - CROWDED["incomes"].truth) < 0.09


def test_unequal_intervals_ignore_units_and_order_and_count_weights_as_repeats(tmp_path):
    data = CROWDED["incomes"].assign(w=np.arange(600) % 3).query("w > 0")
    og.fit("y ~ s(x)", data, weights="w").save(tmp_path / "model")
    moved = data.assign(x=1e3 * data.x + 1e6)
    repeated = og.fit("y ~ s(x)", moved.loc[moved.index.repeat(moved.w)[::-1]])
    assert_same(og.load(tmp_path / "model").predict(data), repeated.predict(moved), 1e-5)


def test_a_cycle_without_a_period_says_that_it_joins_the_ends(data):
    assert "as the same point" in str(og.fit("y ~ s(x, cyclic=True)", data).summary())
