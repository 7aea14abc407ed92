"""Score tests against the classical tests that they contain, and robust covariances."""

import numpy as np
import pandas as pd
import pytest
from scipy import special, stats

import ogive as og
from helpers import assert_same
from ogive.testing import Example

LIMIT = {"method": "permutation", "permutations": None}


def two_groups(rows, seed=0):
    rng = np.random.default_rng(seed)
    treated = np.arange(rows) % 2
    y = rng.gamma(3, size=rows) * np.exp(treated * 2 / np.sqrt(rows))
    return pd.DataFrame({"treated": treated, "y": y, "rank": stats.rankdata(y).astype(int)})


@pytest.mark.parametrize("left", ["rank", "tied"])
def test_the_logit_score_test_on_ranks_is_wilcoxons(left):
    d = two_groups(40).assign(tied=lambda d: d["rank"] // 6)
    residuals = og.fit(f"{left} ~ 1", d, "proportional_odds").score_residuals()
    assert_same(residuals, (41 - 2 * stats.rankdata(d[left])) / 40)
    test = og.fit(f"{left} ~ treated", d, "proportional_odds").score_test("treated", **LIMIT)
    wilcoxon = stats.mannwhitneyu(d[left][::2], d[left][1::2], False, method="asymptotic")
    assert_same(test.p_value, wilcoxon.pvalue)


def test_permutations_give_wilcoxons_exact_p_value_in_any_row_order():
    d = two_groups(14)
    exact = stats.mannwhitneyu(d.y[::2], d.y[1::2], method="exact").pvalue
    found = [
        og.fit("rank ~ treated", rows, "proportional_odds", seed=1).score_test(
            "treated", method="permutation", permutations=40_000
        )
        for rows in (d, d[::-1])
    ]
    assert abs(found[0].p_value.item() - exact) < 4 * np.sqrt(exact / 40_000)
    assert_same(*found, 1e-4)


def test_cloglog_scores_are_log_rank_scores():
    d = two_groups(2000)
    null = og.fit("y ~ 1", d, "cox_type")
    assert_same(null.score_residuals(), 1 + null.distribution(plug_in=True).logsf(d.y))
    from_ranks = 1 + np.log(1 - d["rank"] / 2001)
    assert np.mean(np.abs(null.score_residuals() - from_ranks)) < 0.02


def test_the_cloglog_test_approaches_the_log_rank_test():
    gaps = []
    for rows in (50, 5000):
        d = two_groups(rows).assign(event=lambda d: d.y < 5, y=lambda d: d.y.clip(upper=5))
        test = og.fit("Surv(y, event) ~ treated", d, "cox_type").score_test("treated", level=None)
        groups = [stats.CensoredData.right_censored(g.y, ~g.event) for _, g in d.groupby("treated")]
        gaps.append(abs(test.statistic.item() / stats.logrank(*groups).statistic ** 2 - 1))
    assert gaps[1] < min(gaps[0], 0.01)


def test_a_proportion_gets_wilsons_interval_and_a_table_pearsons_test(data):
    data["high"] = data.y > 0.9
    test = og.fit("high ~ 1", data, "binomial").score_test("Intercept")
    wilson = stats.binomtest(data.high.sum(), len(data)).proportion_ci(method="wilson")
    assert_same(special.expit(test[["lower", "upper"]]).iloc[0], wilson)
    test = og.fit("high ~ g", data, "binomial").score_test("g").iloc[0]
    pearson = stats.chi2_contingency(pd.crosstab(data.high, data.g))
    assert_same(test[["statistic", "df", "p_value"]], [pearson.statistic, 2, pearson.pvalue])


@pytest.mark.parametrize("options", [{}, LIMIT])
def test_the_ends_of_the_interval_are_just_rejected(options):
    d = og.datasets.load("gbsg2")
    formulas = ["Surv(time, cens) ~ horTh + s(pnodes, k=8) + age", "baseline ~ menostat"]
    model = og.fit(formulas, d, "cox_type")
    test = model.score_test("horTh", level=0.9, **options).iloc[0]
    at = [model.score_test("horTh", v, level=None, **options).p_value.item() for v in test[:3]]
    assert_same(at, [1, 0.1, 0.1], 0.02 if options else 1e-3)
    assert_same(test[1:3], model.confint(0.9).loc["shift", "horTh[T.yes]"], 0.05)


@pytest.mark.parametrize("options", [{}, LIMIT])
def test_a_hazard_model_gives_the_log_rank_test(options):
    d = og.datasets.load("gbsg2")
    test = og.fit("Surv(time, cens) ~ horTh", d, "cox").score_test("horTh", **options).iloc[0]
    groups = [stats.CensoredData.right_censored(g.time, g.cens == 0) for _, g in d.groupby("horTh")]
    assert_same(test.statistic, stats.logrank(*groups).statistic ** 2, 0.06)
    assert test.lower < test.estimate < test.upper < 0


def test_a_group_without_events_gets_a_finite_upper_end():
    d = two_groups(60).assign(event=lambda d: d.treated == 0)
    test = og.fit("Surv(y, event) ~ treated", d, "weibull_hazards").score_test("treated").iloc[0]
    assert test.lower == -np.inf
    assert -4 < test.upper < -1
    assert test.p_value < 1e-4


def test_random_effects_leave_the_estimate_inside(data):
    data["high"] = data.y > 0.6
    model = og.fit("high ~ z + re(area)", data, "binomial")
    test = model.score_test("z", model.coef()["mu", "z"]).iloc[0]
    assert test.statistic < 1e-6
    assert_same(test[1:3], model.confint().loc["mu", "z"], 0.03)


def test_weights_are_repeats_and_blocks_remove_their_effect(data):
    data["w"] = np.arange(len(data)) % 3
    repeated = data.loc[data.index.repeat(data.w)]
    fits = (
        og.fit("y ~ v", data, "lehmann", weights="w", seed=1),
        og.fit("y ~ v", repeated, "lehmann", seed=1),
    )
    for ask in (
        lambda m, d: m.sandwich(),
        lambda m, d: m.sandwich(cluster=d.area),
        lambda m, d: m.sandwich(cluster="area", data=d),
        lambda m, d: m.score_test("v", method="permutation", permutations=199, blocks=d.g),
    ):
        assert_same(ask(fits[0], data), ask(fits[1], repeated), 1e-3)
    with pytest.raises(og.OgiveError, match="do not vary within the blocks"):
        fits[0].score_test("v", method="permutation", blocks="v")


def test_the_sandwich_of_least_squares_is_whites(data):
    x = np.column_stack([np.ones(len(data)), data.x])
    influence = np.linalg.pinv(x) * (data.y - x @ np.linalg.lstsq(x, data.y)[0]).to_numpy()
    white = influence @ influence.T
    assert_same(og.fit("y ~ x", data).sandwich().iloc[:2, :2], white, 1e-4)
    assert_same(og.fit("y ~ x", data.assign(x=data.x + 1e9)).sandwich(["x"]), white[1, 1], 1e-4)


@pytest.mark.parametrize("left", ["time, cens", "time / 2, time, cens"])
def test_the_sandwich_is_that_of_clusters_of_one_row(left):
    d = og.datasets.load("gbsg2")
    model = og.fit([f"Surv({left}) ~ age", "scale ~ horTh"], d, "cox_type")
    alone = model.sandwich([("scale", "horTh")], cluster=d.index)
    assert_same(model.sandwich([("scale", "horTh")]), alone * (1 - 1 / len(d)))


def test_the_sandwich_of_a_true_model_is_near_its_covariance(data):
    model = og.fit("y ~ z + g + s(x) + re(area)", data, "box_cox_type")
    ratios = np.diag(model.sandwich(["z", "s(x)"])) / np.diag(model.vcov(["z", "s(x)"]))
    assert np.abs(ratios - 1).max() < 0.25


def test_the_residual_of_a_scale(data):
    model = og.fit(["y ~ x", "scale ~ z"], data, "normal_linear")
    assert_same(model.score_residuals(parameter="scale"), model.residuals() ** 2 - 1)


@pytest.fixture(scope="module")
def interacting():
    data = Example().data()
    return og.fit("y ~ z * g + s(x, k=6)", data, "box_cox_type"), data


@pytest.mark.parametrize(
    ("ask", "message"),
    [
        (lambda m, d: m.score_test("s(x)"), "penalised"),
        (lambda m, d: m.score_test("theta_1"), "constrained"),
        (lambda m, d: m.score_test("zz"), "Did you mean"),
        (lambda m, d: m.score_test("g"), "depends on the origin"),
        (lambda m, d: m.score_test("z:g", np.nan), "finite number"),
        (lambda m, d: m.score_test("z:g", blocks="g"), "permutation"),
        (lambda m, d: m.score_test("z:g", data=d[:50]), "rows and the weights that were fitted"),
        (lambda m, d: m.sandwich(cluster="area"), "no column of the model"),
        (lambda m, d: m.sandwich(cluster=np.ones(400)), "at least two"),
        (lambda m, d: m.sandwich(cluster=d.area[1:]), "missing in 1 row"),
        (lambda m, d: m.score_residuals(parameter="baseline"), "Unknown parameter"),
    ],
)
def test_bad_input(ask, message, interacting):
    with pytest.raises(og.OgiveError, match=message):
        ask(*interacting)


@pytest.mark.slow
@pytest.mark.parametrize("options", [{}, LIMIT])
def test_a_true_hypothesis_is_rejected_at_the_nominal_rate(options):
    rng, p_values = np.random.default_rng(0), []
    for _ in range(1000):
        x = rng.normal(size=120)
        treated = rng.uniform(size=120) < special.expit(x)
        time, end = rng.weibull(1.5, 120) * np.exp(-x / 2), rng.exponential(2, 120)
        d = {"x": x, "treated": 1.0 * treated, "time": np.minimum(time, end), "event": time < end}
        model = og.fit("Surv(time, event) ~ x + treated", d, "cox_type")
        p_values.append(model.score_test("treated", level=None, **options).p_value.item())
    assert 0.03 < np.mean(np.less(p_values, 0.05)) < 0.075
