import numpy as np
import pandas as pd
import pytest
from scipy import stats

import ogive as og
from helpers import assert_same


def grouped(groups, size, seed=0, sd=1.0):
    rng = np.random.default_rng(seed)
    g = np.repeat(np.arange(groups), size)
    x, effects = rng.normal(size=len(g)), rng.normal(0, sd, groups)
    return pd.DataFrame(
        {"g": g, "x": x, "arm": g % 2, "y": x + effects[g] + rng.normal(size=len(g))}
    )


def test_two_rows_per_group_give_the_analysis_of_variance(any_mode_engine):
    data = grouped(2000, 2)
    model = any_mode_engine.fit(data, "y ~ re(g)")
    within, between = data.groupby("g").y.var().mean(), data.groupby("g").y.mean().var()
    assert_same(model.predict().sigma, np.sqrt(within), 1e-3)
    assert_same(model.summary().random_effects.estimate, np.sqrt(between - within / 2), 1e-3)


def test_a_fixed_effect_between_groups_has_the_standard_error_of_a_t_test():
    data = grouped(100, 8)
    means = data.groupby(["arm", "g"]).y.mean()
    test = stats.ttest_ind(means[1], means[0])
    assert_same(
        og.fit("y ~ arm + re(g)", data).summary().coefficients.z["mu", "arm"], test.statistic, 3e-3
    )


def test_a_new_group_has_no_effect_and_a_wider_interval():
    model = og.fit("y ~ x + re(g, 1 + x)", grouped(60, 10))
    new = pd.DataFrame({"g": ["new", "new", "other", 3], "x": [2.0, 2.0, 2.0, 2.0]})
    level, band = 2 * stats.norm.cdf(1) - 1, {}
    band["with"] = model.predict(new, interval=level)
    band["without"] = model.predict(new[["x"]], exclude="re(g)", interval=level)
    assert_same(band["with"].mu[:3], band["without"].mu[:3])
    first, second, correlation = model.summary().random_effects.estimate
    added = first**2 + 4 * second**2 + 4 * correlation * first * second
    with_group, without = (
        model.parameter_predictions(new, exclude=exclude).standard_errors()[0, :3] ** 2
        for exclude in ((), "re(g)")
    )
    assert_same(with_group, without + added)
    reach = band["with"].mu_upper - band["with"].mu
    assert_same(reach[:3], stats.t.ppf(stats.norm.cdf(1), 59) * np.sqrt(with_group), 1e-3)
    draws = model.draws(new, draws=20_000)["mu"][0]
    assert_same(np.quantile(abs(draws - band["with"].mu.to_numpy()), level, axis=0), reach, 0.025)
    assert_same(draws[:, 0], draws[:, 1])


@pytest.mark.parametrize("change", [lambda x: 1e6 * x, lambda x: x + 1e9])
def test_correlated_slopes_do_not_depend_on_units(change):
    data = grouped(50, 10)
    data["y"] += np.sin(data.g) * data.x
    plain, changed = (
        og.fit("y ~ x + re(g, 1 + x)", d) for d in (data, data.assign(x=change(data.x)))
    )
    assert_same(changed.predict(), plain.predict(), 1e-4)


def test_reported_coefficients_are_each_groups_line():
    data = grouped(20, 10).assign(x=lambda d: 5 + 3 * d.x)
    data["y"] += np.sin(data.g) * data.x
    model = og.fit("y ~ x + re(g, 1 + x)", data)
    b = model.coef()["mu"]
    line = b["Intercept"] + b["re(g, 1 + x)[7].Intercept"] + 4 * (b["x"] + b["re(g, 1 + x)[7].x"])
    assert_same(model.predict({"g": [7], "x": [4]}).mu, line)


def test_nested_labels_may_repeat_or_hold_a_slash():
    data = grouped(40, 6)
    data = data.assign(
        outer=np.array(["a", "a/b"])[data.arm], inner=np.array(["b/c", "c"])[data.g // 2 % 2]
    )
    nested = og.fit("y ~ re(outer/inner)", data)
    assert_same(
        nested.predict(),
        og.fit("y ~ re(outer) + re(cell)", data.assign(cell=data.g % 4)).predict(),
        1e-4,
    )


def test_crossed_effects_in_mean_and_scale():
    rng = np.random.default_rng(0)
    a, b = rng.integers(300, size=(2, 20_000))
    u, v, w = rng.normal(size=(3, 300))
    data = {"a": a, "b": b, "y": rng.normal(u[a] + 0.5 * v[b], np.exp(0.3 * w[a]))}
    summary = og.fit(["y ~ re(a) + re(b)", "sigma ~ re(a)"], data).summary()
    assert_same(summary.random_effects.estimate, [u.std(), 0.5 * v.std(), 0.3 * w.std()], 0.05)


@pytest.mark.parametrize(
    "term", ["re(g, x - 1)", "re(g, -1 + x)", "re(g, x * arm)", "lasso(x * g)"]
)
def test_signs_of_a_formula_are_not_taken_as_arithmetic(term):
    with pytest.raises(og.OgiveError, match="ambiguous"):
        og.fit(f"y ~ {term}", grouped(5, 4))


def test_a_fixed_spread_or_df():
    summary = og.fit("y ~ re(g, by=x, sd=0.3) + re(g, df=12)", grouped(30, 5)).summary()
    assert_same(
        [summary.random_effects.estimate.iloc[0], summary.smooths.edf.iloc[1]], [0.3, 12], 1e-3
    )


@pytest.mark.slow
def test_the_test_of_no_variation_has_its_level():
    p_values = [
        og.fit("y ~ x + re(g)", grouped(25, 6, seed, sd=0)).summary().smooths.p_value.iloc[0]
        for seed in range(150)
    ]
    assert stats.kstest(p_values, "uniform").pvalue > 0.01


def test_more_groups_than_a_dense_model_may_have():
    model = og.fit("y ~ x + re(g)", grouped(12_000, 3))
    assert_same(model.summary().random_effects.estimate, 1, 0.03)
    assert model.summary().smooths.p_value.iloc[0] < 1e-10
    assert len(model.confint()) == 12_003
    for covariance in (model.vcov, model.sandwich):
        with pytest.raises(og.OgiveError, match="too large"):
            covariance()


@pytest.mark.parametrize("fixed", ["C(g)", "C(g) * x"])
def test_correlated_effects_that_fixed_ones_repeat(fixed):
    data = grouped(5, 30)
    model = og.fit(f"y ~ {fixed} + re(g, 1 + x)", data)
    mixed, plain = (fit.predict().mu - data.y for fit in (model, og.fit(f"y ~ {fixed}", data)))
    assert mixed @ mixed <= plain @ plain + 1e-6


@pytest.mark.parametrize("effects", ["1 + C(c)", "0 + C(c)", "1 + f", "1 + C(c, contr.sum)"])
def test_a_factor_as_a_slope_has_the_standard_error_of_a_paired_t_test(effects):
    data = grouped(30, 12).assign(c=np.tile([1, 2, 4], 120))
    data["y"] += 2 * np.random.default_rng(1).normal(size=(30, 5))[data.g, data.c] - data.x
    model = og.fit(f"y ~ C(c) + re(g, {effects})", data.assign(f=data.c.astype("category")))
    means = data.groupby(["c", "g"]).y.mean()
    z = model.summary().coefficients.z["mu", "C(c)[T.2]"]
    assert_same(z, stats.ttest_rel(means[2], means[1]).statistic, 3e-3)


@pytest.mark.parametrize(
    ("written", "meant"),
    [
        ("re(a:b)", "re(cell)"),
        ("re(a*b)", "re(a) + re(b) + re(cell)"),
        ("re(a + b)", "re(a) + re(b)"),
        ("re(arm/a:b)", "re(arm) + re(cell)"),
        ("re(a, x*I(b > 2))", "re(a, x + I(b > 2) + I(x * (b > 2)))"),
        ("fs(x, a:b)", "fs(x, cell)"),
    ],
)
def test_groups_combine_by_their_labels(written, meant):
    data = grouped(36, 6).assign(a=lambda d: d.g // 6, b=lambda d: d.g % 6, cell=lambda d: d.g)
    first, second = (og.fit(f"y ~ {terms}", data).predict() for terms in (written, meant))
    assert_same(first, second, 1e-3)


def test_a_count_model_with_few_groups_has_their_degrees_of_freedom():
    """Counts this large show each group's level exactly. The variance is then that of eight normal
    values, which maximum likelihood credits with eight degrees of freedom."""
    rng, g = np.random.default_rng(0), np.repeat(np.arange(8), 5)
    y = rng.poisson(np.exp(9 + rng.normal(size=8))[g])
    model = og.fit("y ~ arm + re(g)", {"y": y, "g": g, "arm": g % 2}, "poisson")
    assert_same(model.summary().coefficients.df["mu", "arm"], 8, 0.02)
