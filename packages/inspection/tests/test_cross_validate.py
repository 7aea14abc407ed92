"""Cross-validation, against closed forms and folds that are refitted by hand."""

import numpy as np
import pandas as pd
import pytest
from scipy import stats

import ogive as og
from helpers import assert_same
from ogive.testing import Example


def test_leaving_one_out_equals_the_closed_form():
    y = np.random.default_rng(0).normal(size=12)
    others = [np.delete(y, row) for row in range(12)]
    mu, sigma = np.mean(others, axis=1), np.std(others, axis=1, ddof=1) * np.sqrt(1 + 1 / 11)
    crps = og.family("student_t").distribution([mu, sigma, 10]).crps(y)
    result = og.cross_validate("y ~ 1", {"y": y}, folds=12)
    log_scores = -stats.t.logpdf(y, 10, mu, sigma)
    np.testing.assert_allclose(result.pointwise["log_score"], log_scores, rtol=1e-4)
    assert result["crps"] == pytest.approx(crps.mean(), rel=1e-4)
    assert result.summary.loc["crps", "se"] == pytest.approx(stats.sem(crps), rel=1e-3)


def test_each_fold_is_a_fresh_fit(data):
    data.index = [f"row {number}" for number in data.index]
    data.loc["row 3", "x"] = np.nan
    result = og.cross_validate("y ~ s(x)", data, folds=3)
    assert list(result.pointwise.index) == list(data.dropna().index)
    held_out = result.pointwise.index[result.pointwise["fold"] == 2]
    fit = og.fit("y ~ s(x)", data.drop(held_out))
    expected = -fit.distribution(data.loc[held_out]).logpdf(data.y[held_out]).mean()
    assert result.folds.loc[2, "log_score"] == pytest.approx(expected)


def test_models_share_their_folds_with_each_other_and_with_compare(data):
    weights = np.resize([1, 2, 0], len(data))
    whole = og.cross_validate("y ~ x", data, weights=weights)
    assert whole.folds["held_out"].sum() == weights.sum()
    data.loc[0, "z"] = np.nan
    fewer = og.cross_validate("y ~ z", data, weights=weights)
    assert fewer.pointwise["fold"].equals(whole.pointwise["fold"].drop(0))
    compared = og.compare("y ~ x", data, ["gaussian"], criterion="crps")
    assert og.cross_validate("y ~ x", data)["crps"] == pytest.approx(compared["crps"].item())


def test_groups_stay_whole_and_are_new_to_a_random_effect(data):
    result = og.cross_validate("y ~ re(area)", data, groups="area")
    assert len(result.pointwise) == len(data)
    assert (result.pointwise["fold"].groupby(data["area"]).nunique() == 1).all()
    assert result["log_score"] > og.cross_validate("y ~ re(area)", data)["log_score"]
    scores = result.pointwise["crps"]
    sums = (scores - scores.mean()).groupby(data["area"]).sum()
    assert result.summary.loc["crps", "se"] == pytest.approx(sums.std() * 10**0.5 / len(data))


@pytest.mark.parametrize("folds", [{}, {"groups": "area"}, {"time": "v", "gap": 0.1}])
def test_compare_has_the_paired_scores_of_two_validations(folds, data):
    data.loc[0, "x"], families = np.nan, ["gaussian", "logistic"]
    table = og.compare("y ~ x", data, families, criterion="log_score", folds=2, **folds)
    best, other = (
        og.cross_validate("y ~ x", data, name, folds=2, scores="log_score", **folds).pointwise
        for name in table.index
    )
    differences = other["log_score"] - best["log_score"]
    sums = (differences - differences.mean()).groupby(data.get(folds.get("groups"), data.y)).sum()
    assert table["difference"].iloc[1] == pytest.approx(differences.mean())
    assert table["se"].iloc[1] == pytest.approx(sums.std() * len(sums) ** 0.5 / len(differences))


def test_time_ordered_folds_see_only_the_past(data):
    day = np.random.default_rng(0).permutation(len(data)) // 4
    data["date"] = pd.Timestamp("2020-01-01") + pd.to_timedelta(day, "D")
    result = og.cross_validate("y ~ x", data, time="date", gap=5, folds=4)
    assert list(result.folds["training"]) == [60, 140, 220, 300]
    fit = og.fit("y ~ x", data[day < 75])
    expected = -fit.distribution(data).logpdf(data.y)[day >= 80].mean()
    assert result.folds.loc[4, "log_score"] == pytest.approx(expected)


def test_a_level_that_training_lacks_is_not_scored(data):
    data.loc[7, "g"] = "rare"
    assert set(data.index) - set(og.cross_validate("y ~ g", data).pointwise.index) == {7}


def test_a_censored_response_has_a_log_score_alone():
    cancer = og.datasets.load("gbsg2")
    result = og.cross_validate("Surv(time, cens) ~ pnodes", cancer, "weibull")
    first = result.pointwise.query("fold == 1")["log_score"]
    fit = og.fit("Surv(time, cens) ~ pnodes", cancer.drop(first.index), "weibull")
    assert list(result.summary.index) == ["log_score"]
    at = fit.distribution(cancer)
    assert_same(
        first, -np.where(cancer.cens, at.logpdf(cancer.time), at.logsf(cancer.time))[first.index]
    )


@pytest.mark.filterwarnings("ignore::ogive.ConvergenceWarning")
def test_every_engine(any_engine):
    data = any_engine.data()
    result = og.cross_validate("y ~ x + z", data, engine=any_engine.made_engine, folds=2)
    truth = -any_engine.truth(data).logpdf(data["y"]).mean()
    assert truth - 0.05 < result["log_score"] < truth + 0.25


def test_a_fold_that_does_not_converge_warns(data):
    with pytest.warns(og.ConvergenceWarning, match="5 folds"):
        og.cross_validate("y ~ s(x)", data, engine=og.engine("newton", max_iterations=1))


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"groups": "g"}, "only 3 groups for 5 folds"),
        ({"groups": "aera"}, "area"),
        ({"groups": "area", "time": "v"}, "not both"),
        ({"time": "g"}, "numbers or dates"),
        ({"time": np.resize([1, np.nan], Example.rows)}, "missing in 200 rows"),
        ({"time": "v", "gap": 9}, "Without fold 1"),
        ({"gap": 1}, "needs time"),
        ({"scores": "crsp"}, "crps"),
        ({"folds": 1}, "at least 2"),
    ],
)
def test_bad_options(data, options, message):
    with pytest.raises(og.OgiveError, match=message):
        og.cross_validate("y ~ x", data, **options)
