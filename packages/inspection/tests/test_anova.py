"""Tests of terms and of nested fits: what they refuse, what cannot move them, and their levels."""

import numpy as np
import pandas as pd
import pytest
from scipy import stats

import ogive as og
from helpers import assert_same
from ogive.engines import t_multiple


def simulate(seed, rows=60):
    rng = np.random.default_rng(seed)
    data = pd.DataFrame(rng.uniform(size=(rows, 3)), columns=["x", "z", "w"])
    data["g"], data["id"] = rng.choice(list("abc"), rows), rng.integers(10, size=rows)
    return data.assign(noise=rng.normal(size=rows), effect=rng.normal(size=10)[data.id])


@pytest.fixture(scope="module")
def data():
    data = simulate(0, 90)
    y = np.sin(4 * data.x) + data.effect + data.noise
    return data.assign(y=y, count=np.round(np.exp(y / 2)), time=np.exp(y), event=data.w < 0.8)


def test_the_multiple_of_many_degrees_of_freedom_is_that_of_t():
    df = np.array([1, 2.5, 999, 1000, 1e5, np.inf])
    assert_same(t_multiple(0.999, df), stats.t.ppf(0.9995, df), 1e-7)


def test_a_statistic_is_headed_by_its_distribution(data):
    def headings(*model):
        tables = og.fit(model[0], data, *model[1:]).summary().tables()
        return {name for table in tables.values() for name in table}

    assert headings("y ~ s(x)") ^ headings("count ~ s(x)", "poisson") == {
        *("t", "F", "denominator_df"),
        *("z", "statistic"),
    }


@pytest.mark.parametrize("rest", ["", "+ re(id)"])
def test_the_coding_of_terms_changes_no_test(data, rest):
    usual = og.fit(f"y ~ x * g {rest}", data).anova()
    other = data.assign(x=1e6 - 3 * data.x, g=data.g.map({"a": "z", "b": "b", "c": "a"}))
    assert_same(og.fit(f"y ~ x * g {rest}", other).anova(), usual, 1e-3)
    assert_same(og.fit(f"y ~ x * C(g, contr.sum) {rest}", data).anova(), usual, 1e-3)


def test_aliased_columns_count_for_nothing(data):
    table = og.fit("y ~ x + twice + g", data.assign(twice=2 * data.x)).anova().loc["mu"]
    assert table.df["twice"] == 0
    assert np.isnan(table.p_value["twice"])
    assert_same(table.drop("twice"), og.fit("y ~ x + g", data).anova())


def test_a_known_scale_gives_the_wald_chi_square(data):
    model = og.fit("count ~ x + g", data, "poisson")
    own = model.coef().iloc[2:]
    wald = own @ np.linalg.solve(model.vcov("g"), own)
    assert_same(model.anova().loc["mu", "g"], [wald, 2, np.inf, stats.chi2.sf(wald, 2)])


def test_an_unpenalised_smooth_has_the_f_test_of_its_columns(data):
    model = og.fit("y ~ z + s(x, k=6, sp=0)", data, engine=og.engine("newton", tolerance=1e-12))
    exact = og.anova(og.fit("y ~ z", data), model).p_value.iloc[-1]
    assert_same(model.anova().p_value.iloc[-1], exact, 1e-5)


def test_a_new_group_has_the_prediction_interval_of_the_group_means():
    rng = np.random.default_rng(0)
    y = 30 * rng.normal(size=(6, 1)) + rng.normal(size=(6, 4))
    model, means = og.fit("y ~ re(g)", {"y": y.ravel(), "g": np.arange(24) // 4}), y.mean(axis=1)
    ends = stats.t.interval(0.95, 5, means.mean(), means.std(ddof=1) * np.sqrt(1 + 1 / 6))
    assert_same(model.predict({"g": [9]}, interval=0.95).iloc[0, 1:3], ends, 3e-3)


def test_a_small_variance_leaves_a_group_no_wider_than_its_own_rows():
    y = np.random.default_rng(0).normal(size=(30, 4))
    y -= y.mean(axis=1, keepdims=True)
    error = np.sqrt(y.var(axis=1, ddof=1).mean() / 4)
    y += 1.05 * error * stats.zscore(np.arange(30), ddof=1)[:, None]
    model = og.fit("y ~ re(g)", {"y": y.ravel(), "g": np.arange(120) // 4})
    band = model.predict(interval=0.95)
    assert (band.mu_upper - band.mu < 2 * error).all()


@pytest.mark.parametrize(
    ("small", "large", "family", "df"),
    [
        ("y ~ x", "y ~ poly(x, 3)", "gaussian", 2),
        ("y ~ offset(x)", "y ~ x", "gaussian", 1),
        ("y ~ x", ["y ~ x", "sigma ~ g"], "gaussian", 2),
        ("y ~ x", "y ~ s(x)", "gaussian", 1),
        ("y ~ 1", "y ~ s(x)", "gaussian", 2),
        ("y ~ re(id) + re(id, by=x)", "y ~ re(id, 1 + x)", "gaussian", 1),
        ("count ~ x", "count ~ x + re(id)", "poisson", 1),
        ("y ~ x", "y ~ poly(x, 2)", "box_cox_type", 1),
        ("Surv(time, event) ~ x", "Surv(time, event) ~ poly(x, 2) + g", "cox", 3),
    ],
)
def test_nested_fits_count_what_the_larger_adds(data, small, large, family, df):
    table = og.anova(og.fit(small, data, family), og.fit(large, data, family))
    last = table.iloc[-1]
    assert last.df == df
    assert_same(last.statistic, max(2 * table.loglik.diff().iloc[-1], 0))
    assert 0 < last.p_value <= 1


@pytest.mark.parametrize(
    ("other", "message"),
    [
        (lambda d: og.fit("y ~ x + z + re(id)", d[1:]), "same rows and weights"),
        (lambda d: og.fit("y ~ x + z + re(id)", d.assign(y=d.y + d.w)), "differ in y"),
        (lambda d: og.fit("y ~ x + z + re(id)", d, weights=d.w / d.w.mean()), "their weights"),
        (lambda d: og.fit("time ~ x + z + re(id)", d), "one response"),
        (lambda d: og.fit("y ~ x + z + re(id)", d, "logistic"), "one family"),
        (lambda d: og.fit("y ~ x + z + re(id)", d, precision="w"), "one response|one family"),
        (lambda d: og.fit("y ~ z + g + re(id)", d), "differ by x in mu"),
        (lambda d: og.fit("y ~ x + z + re(g)", d), r"lacks re\(id\)"),
        (lambda d: og.fit("y ~ I(2 * x) + re(id)", d), "adds no parameter"),
        (lambda d: og.fit("y ~ x + s(z, df=3) + re(id)", d), "did not choose the penalty"),
        (lambda d: og.fit("y ~ x + z", d, engine="lasso"), "needs a maximum"),
        (lambda d: d, "two or more fits"),
    ],
)
def test_fits_that_cannot_be_compared_are_refused(data, other, message):
    with pytest.raises(og.OgiveError, match=message):
        og.anova(og.fit("y ~ x + re(id)", data), other(data))


@pytest.mark.parametrize(
    "engine",
    [og.engine("boost", steps=5), "lasso", og.engine("tree", partition="z")],
    ids=["boost", "lasso", "tree"],
)
def test_other_estimates_have_none_of_a_modes_inference(data, engine):
    model = og.fit("y ~ x", data, engine=["newton", engine])
    for name in "anova", "marginal_loglik":
        with pytest.raises(og.OgiveError, match="needs a maximum of the likelihood"):
            getattr(model, name)()


def idle_smooths(seed):
    data = simulate(seed, 30).assign(y=lambda d: np.sin(6 * d.x) + 0.3 * d.noise)
    return og.fit("y ~ s(x) + s(z) + s(w)", data).anova().p_value.iloc[1:]


def idle_outer_groups(seed):
    rng, row = np.random.default_rng(seed), np.arange(54)
    y = rng.normal(0, 3.7, 18).repeat(3) + rng.normal(size=54)
    model = og.fit("y ~ C(b) + re(a/b)", {"y": y, "a": row // 9, "b": row // 3 % 3})
    return model.anova().p_value.iloc[:2]


def idle_correlated_effects(seed):
    return og.fit("noise ~ x + re(id, 1 + x)", simulate(seed)).anova().p_value.iloc[1:]


def idle_added_smooth(seed):
    data = simulate(seed, 30)
    return og.anova(og.fit("noise ~ x", data), og.fit("noise ~ x + s(z)", data)).p_value.iloc[1:]


@pytest.mark.parametrize(
    ("study", "seeds"),
    [
        (idle_smooths, 100),
        pytest.param(idle_smooths, 1000, marks=pytest.mark.slow),
        pytest.param(idle_outer_groups, 500, marks=pytest.mark.slow),
        pytest.param(idle_correlated_effects, 500, marks=pytest.mark.slow),
        pytest.param(idle_added_smooth, 500, marks=pytest.mark.slow),
    ],
)
def test_idle_terms_are_rejected_at_about_the_nominal_rate(study, seeds):
    """Sharing the level among ranks, and a mixture of equal parts, make a test a little strict."""
    rejected = np.concatenate([study(seed) for seed in range(seeds)]) < 0.05
    least, most = stats.binom.ppf([0.001, 0.999], len(rejected), [0.035, 0.05])
    assert least <= rejected.sum() <= most
