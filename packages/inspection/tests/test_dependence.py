"""Accumulated local effects, partial dependence and surfaces, against closed forms."""

import numpy as np
import pandas as pd
import pytest
from scipy import stats

import ogive as og
from helpers import assert_same


@pytest.fixture(scope="module")
def correlated():
    rng = np.random.default_rng(1)
    x, z = rng.multivariate_normal([0, 0], [[1, 0.8], [0.8, 1]], 4000).T
    g = rng.choice(["a", "b", "c"], len(x), p=[0.6, 0.3, 0.1])
    y = x + 2 * x * z + (g == "b") + np.exp(0.3 * z) * rng.normal(size=len(x))
    return pd.DataFrame({"x": x, "z": z, "g": g, "y": y})


@pytest.fixture(scope="module")
def model(correlated):
    return og.fit(["y ~ x * z + g", "sigma ~ z"], correlated)


def test_the_local_effect_follows_the_correlated_column_and_partial_dependence_does_not(model):
    local, partial = (
        t.loc[-2:2, "estimate"] for t in (model.ale("x"), model.partial_dependence("x"))
    )
    # The slope 1 + 2z has the mean 1 + 1.6x given x, and 1 over all rows.
    assert np.polyfit(local.index, local, 2)[:2] == pytest.approx([0.8, 1], abs=0.08)
    assert np.polyfit(partial.index, partial, 2)[:2] == pytest.approx([0, 1], abs=0.2)


def test_a_linear_effect_has_the_interval_of_its_coefficient(model, correlated):
    table = model.ale("z", ("link", "sigma"), rows=200)
    distance = table.index - correlated.z.mean()
    assert_same(table.estimate, model.coef()["sigma", "z"] * distance)
    ends = np.outer(distance, model.confint().loc["sigma", "z"])
    assert_same(table[["lower", "upper"]], np.sort(ends, axis=1))
    assert_same(table.weight.sum(), len(correlated))


def test_a_factor_s_local_effect_is_its_centred_coefficients(model, correlated):
    effects = np.array([0, *model.coef()["mu"][["g[T.b]", "g[T.c]"]]])
    shares = correlated.g.value_counts(normalize=True).sort_index()
    assert_same(model.ale("g").estimate, effects - effects @ shares)


def test_an_interaction_is_what_the_main_effects_leave(model):
    pure, whole = (model.ale(["x", "z"], main_effects=m).estimate.unstack() for m in (False, True))
    bend = np.diff(np.diff(pure, axis=0), axis=1) / np.outer(*map(np.diff, pure.axes))
    assert_same(bend, np.full(bend.shape, model.coef()["mu", "x:z"]))
    surface = model.surface({"x": pure.index, "z": pure.columns}).estimate.unstack()
    assert (whole - surface).loc[-1.5:1.5, -1.5:1.5].stack().std() < 0.06
    assert np.abs(model.ale(["x", "g"]).estimate).max() < 1e-10


def test_interactions_single_out_the_pair(model):
    table = model.interactions()
    # Less its main effects, 2xz is 2xz - 0.8x² - 0.8z², whose variance is 0.72².
    assert table.loc["x", "z"] == pytest.approx(0.72, rel=0.1)
    assert table.loc["g", ["x", "z"]].max() < 1e-10


def test_partial_dependence_is_the_mean_prediction(model, correlated):
    rows = correlated[:300]
    table = model.partial_dependence({"x": [0, 1]}, ("quantile", 0.9), data=rows, at={"g": "c"})
    by_hand = [
        model.distribution(rows.assign(x=x, g="c"), plug_in=True).ppf(0.9).mean() for x in (0, 1)
    ]
    assert_same(table.estimate, by_hand)


def test_a_sample_of_rows_stands_for_unequal_weights(correlated):
    weighted = correlated.assign(w=np.where(correlated.z > 1, 50, 1))
    model = og.fit("y ~ x + z", weighted, weights="w")
    few, all_rows = (model.partial_dependence({"x": [0]}, rows=n).estimate[0] for n in (500, 4000))
    unweighted = model.predict(correlated.assign(x=0)).mu.mean()
    assert abs(few - all_rows) < 0.06 * abs(unweighted - all_rows)


def test_a_surface_has_the_intervals_of_predict(model, correlated):
    table = model.slices("x", "g", "mu", points=5)
    rows = table.index.to_frame().assign(z=correlated.z.mean())
    assert_same(table, model.predict(rows, interval=0.95)[["mu", "mu_lower", "mu_upper"]])
    tail = model.surface("x", ("survival", 1), points=5, at={"g": "a", "z": 0})
    at = model.predict({"x": tail.index, "g": "a", "z": 0})
    assert_same(tail.estimate, stats.norm.sf(1, at.mu, at.sigma))
    assert tail.min(axis=None) >= 0
    assert tail.max(axis=None) <= 1


def test_a_bounded_mean_has_the_interval_of_its_link(data):
    for formula, family in [("round(exp(y - 1)) ~ x", "poisson"), ("y > 1.5 ~ x", "binomial")]:
        model = og.fit(formula, data, family)
        table = model.surface("x", points=4)
        assert_same(table, model.predict({"x": table.index}, interval=0.95), 3e-3)


@pytest.mark.parametrize("sign", [1, -1])
def test_a_grid_resolves_the_crowded_end_of_a_skewed_column(sign, data):
    data["dose"] = sign * np.exp(10 * data.x)
    grid = og.fit("y ~ dose", data).surface("dose").index
    assert [grid[0], grid[-1]] == [data.dose.min(), data.dose.max()]
    assert np.mean(abs(grid) < abs(data.dose.mean())) == pytest.approx(0.3, abs=0.02)


def test_the_probability_of_a_class(data):
    model = og.fit("g ~ x", data, "multinomial")
    table = model.surface("x", ("mean", "b"), points=3)
    assert_same(table.estimate, model.distribution({"x": table.index}, plug_in=True).mean()[:, 1])


def test_a_few_rows_that_span_the_predictions_stand_for_all(model, correlated):
    few = model.partial_dependence("x", "sigma", rows=100).estimate
    assert_same(few, np.full(40, model.predict().sigma.mean()), 0.01)


@pytest.mark.parametrize("family", ["weibull", "transformation"])
def test_survival_is_judged_at_the_mean_time_by_default(family):
    trial = og.datasets.load("gbsg2")
    model = og.fit("Surv(time / 365, cens) ~ horTh", trial, family)
    assert_same(
        model.surface("horTh").estimate,
        model.distribution({"horTh": ["no", "yes"]}, plug_in=True).sf(3.1),
    )


@pytest.mark.parametrize("method", ["ale", "partial_dependence"])
def test_weights_are_repeats_in_any_order(method, data):
    data["w"] = np.arange(len(data)) % 3
    repeated = data.loc[data.index.repeat(data.w)].sample(frac=1, random_state=0)
    fits = og.fit("y ~ x * z", data, weights="w"), og.fit("y ~ x * z", repeated)
    first, second = (getattr(fit, method)("x", rows=100).reset_index() for fit in fits)
    assert_same(first, second)


def test_a_loaded_model_needs_rows_only_to_average_over(data, tmp_path):
    data["day"] = pd.Timestamp("2020-01-01") + pd.to_timedelta(np.round(700 * data.x), "D")
    model = og.fit("y ~ s(day) + C(area) + z", data)
    model.save(tmp_path / "model")
    loaded = og.load(tmp_path / "model")
    pd.testing.assert_frame_equal(loaded.ale("day", data=data), model.ale("day"))
    assert loaded.ale("day", data=data).index[0] == data.day.min()
    assert list(loaded.surface("area").index) == list(range(10))
    assert len(loaded.slices("day", "z")) == 600
    with pytest.raises(og.OgiveError, match="Pass data"):
        loaded.partial_dependence("day")


def test_every_engine_agrees_with_its_own_predictions(any_engine):
    model, rows = any_engine.fit(), any_engine.data()[:50]
    table = model.partial_dependence({"x": [0.2, 0.7]}, "mu", data=rows)
    assert_same(table.estimate, [model.predict(rows.assign(x=x)).mu.mean() for x in (0.2, 0.7)])
    local = model.ale("x", points=5, rows=100)
    assert local.estimate.notna().all()
    assert local.lower.notna().all() == (any_engine.level is not None)


def test_a_hazard_s_band_from_fewer_rows_is_that_of_a_contrast():
    trial = og.datasets.load("gbsg2")
    model = og.fit("Surv(time, cens) ~ horTh + age", trial, "cox")
    table = model.ale("horTh", ("survival", 1500), rows=200)
    arms = ({"horTh": arm, "age": trial.age.mean()} for arm in ("yes", "no"))
    contrast = model.contrast(*arms, of=("survival", 1500)).iloc[0]
    assert table.estimate.diff().iloc[1] == pytest.approx(contrast.estimate, rel=0.01)
    width = (table.upper - table.lower).sum()
    assert width == pytest.approx(contrast.upper - contrast.lower, rel=0.02)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda m: m.ale("X"), "Did you mean 'x'"),
        (lambda m: m.ale(["x", "x"]), "two different"),
        (lambda m: m.ale("x", "sigm"), "Did you mean 'sigma'"),
        (lambda m: m.ale("x", ("link", "nu")), "Unknown parameter"),
        (lambda m: m.ale("x", data={"x": [1, 1], "z": [0, 1], "g": "a"}), "only one value"),
        (lambda m: m.ale(["x", "z"], points=200), "limit is 3,000"),
        (lambda m: m.surface("x", at={"z": [1, 2]}), "at one value"),
        (lambda m: m.surface("x", level=95), "between 0 and 1"),
        (lambda m: m.partial_dependence("x", rows=0), "rows must be"),
    ],
)
def test_mistakes_are_named(call, message, model):
    with pytest.raises(og.OgiveError, match=message):
        call(model)
