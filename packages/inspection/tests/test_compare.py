import numpy as np
import pandas as pd
import polars as pl
import pytest

import ogive as og
from helpers import assert_same
from ogive.data import make_folds
from ogive.families import Family
from ogive.testing import Example

FAMILIES = ["gaussian", "gamma"]


@pytest.fixture
def skewed():
    rng = np.random.default_rng(1)
    x = rng.uniform(size=300)
    return pd.DataFrame({"x": x, "z": rng.uniform(size=300), "y": rng.gamma(2, np.exp(2 * x))})


@pytest.mark.parametrize("criterion", ["aic", "bic"])
def test_a_criterion_is_that_of_the_separate_fits(skewed, criterion):
    table = og.compare(
        "y ~ s(x)", skewed, FAMILIES, **({} if criterion == "aic" else {"criterion": criterion})
    )
    assert list(table.index) == ["gamma", "gaussian"]
    fits = [og.fit("y ~ s(x)", skewed, family) for family in table.index]
    assert_same(table[criterion], [getattr(fit, criterion)() for fit in fits])
    assert_same(table.difference, table[criterion] - table[criterion].min())
    assert_same(table[["edf", "loglik"]], [(fit.edf, fit.loglik()) for fit in fits])
    assert_same(table.fit["gamma"].coef(), fits[0].coef())


@pytest.mark.parametrize("criterion", ["log_score", "crps"])
def test_leaving_one_out_equals_a_loop(skewed, criterion):
    data, scores = skewed[:12], {family: [] for family in FAMILIES}
    for family, own in scores.items():
        for row, y in data.y.items():
            held_out = og.fit("y ~ x", data.drop(row), family).distribution(data.loc[[row]])
            own.extend(held_out.crps(y) if criterion == "crps" else -held_out.logpdf(y))
    table = og.compare("y ~ x", data, FAMILIES, criterion=criterion, folds=len(data))
    expected = pd.DataFrame(scores)[table.index]
    assert table[criterion].is_monotonic_increasing
    assert_same(table[criterion], expected.mean())
    assert_same(table.se, expected.sub(expected.iloc[:, 0], axis=0).sem())


def test_the_seed_fixes_folds_that_all_families_share(skewed):
    twins = {"a": "gamma", "b": "gamma"}
    first, again, other = (
        og.compare("y ~ x", skewed, twins, criterion="log_score", seed=seed) for seed in (0, 0, 1)
    )
    assert first.log_score.tolist() == again.log_score.tolist() != other.log_score.tolist()
    assert first.se.tolist() == [0, 0]


def test_folds_divide_whole_weights_and_keep_other_rows_whole():
    rng = np.random.default_rng(0)
    counts = make_folds(np.array([60.0, 1, 39]), 5, rng)
    assert counts.sum(axis=0).tolist() == [60, 1, 39]
    assert counts.sum(axis=1).tolist() == [20] * 5
    weights = rng.uniform(1, 2, 10)
    shares = make_folds(weights, 5, rng)
    assert shares.max(axis=0).tolist() == shares.sum(axis=0).tolist() == weights.tolist()


@pytest.mark.parametrize("criterion", ["bic", "log_score"])
def test_weights_are_repeated_rows(skewed, criterion):
    data = skewed[:8].assign(w=[2, 0, 1, 3, 1, 2, 1, 2])
    repeated = data.loc[data.index.repeat(data.w)]
    expected = og.compare("y ~ x", repeated, FAMILIES, criterion=criterion, folds=12).select_dtypes(
        "number"
    )
    for weights in ("w", data.w.to_numpy()):
        table = og.compare("y ~ x", data, FAMILIES, criterion=criterion, folds=12, weights=weights)
        assert_same(table.select_dtypes("number"), expected, 1e-3)


@pytest.mark.parametrize("convert", [pd.DataFrame, pl.from_pandas, lambda d: d.to_dict("list")])
def test_a_formula_for_one_family_sets_the_rows_of_all(skewed, convert):
    skewed.loc[:9, "z"] = np.nan
    skewed.index = skewed.index // 2
    formulas = ["y ~ x", "nu ~ z"]
    table = og.compare(formulas, convert(skewed), ["gamma", "bccg"], criterion="log_score", folds=2)
    assert table.nobs.tolist() == table.scored.tolist() == [290, 290]
    assert table.fit["gamma"].model.formulas == ("y ~ x",)
    assert ("nu", "z") in table.fit["bccg"].coef()


class Broken(Family):
    parameters = {"mu": "identity"}

    def logpdf(self, y, mu):
        raise FloatingPointError("out of order")


@pytest.mark.parametrize("criterion", ["aic", "crps"])
def test_families_that_fail_come_last_with_the_reason(skewed, criterion):
    families = ["gamma", Broken(), "poisson", "gaussian"]
    table = og.compare("I(y - 3) ~ x", skewed, families, criterion=criterion)
    assert list(table.index) == ["gaussian", "gamma", "Broken", "poisson"]
    assert table[criterion].isna().tolist() == [False, True, True, True]
    assert table.problem["gaussian"] == ""
    assert "numbers above 0" in table.problem["gamma"]
    assert "out of order" in table.problem["Broken"]


@pytest.mark.parametrize("criterion", ["aic", "crps"])
def test_a_fit_that_does_not_converge_is_kept_but_not_ranked(skewed, criterion):
    hasty = og.engine("newton", max_iterations=1)
    row = og.compare("y ~ s(x)", skewed, ["gamma"], hasty, criterion=criterion).loc["gamma"]
    assert np.isnan(row[criterion])
    assert not row.fit.converged
    assert row.problem == row.fit.estimate.notes[0]


def test_a_fold_that_fails_is_named():
    table = og.compare("y ~ 1", {"y": [0] * 9 + [4]}, ["poisson"], criterion="log_score")
    assert "Without fold" in table.problem["poisson"]


def test_probabilities_are_compared_with_densities_only_by_crps():
    counts, families = Example("poisson").data(), ["poisson", "negbin", "gaussian"]
    for criterion in ("aic", "bic", "log_score"):
        with pytest.raises(og.OgiveError, match="poisson, negbin; gaussian.*crps"):
            og.compare("y ~ x", counts, families, criterion=criterion)
    assert og.compare("y ~ x", counts, ["poisson", "gaussian"], criterion="crps").crps.notna().all()


@pytest.mark.parametrize("terms", ["g", "C(code)", "s(x, k=5, by=g)", "re(code)"])
def test_a_level_that_one_fold_holds_alone_is_scored_only_as_a_random_effect(skewed, terms):
    data = skewed.assign(g=["rare"] + ["usual"] * 299, code=[7] + [1] * 299)
    table = og.compare(f"y ~ {terms}", data, FAMILIES, criterion="log_score", folds=2)
    assert table.scored.tolist() == [299 + terms.startswith("re(")] * 2


def test_a_factor_with_a_level_for_each_row_leaves_nothing_to_score():
    with pytest.raises(og.OgiveError, match="No row can be held out"):
        og.compare(
            "y ~ g", {"y": [3, 1, 4, 2, 5], "g": list("abcde")}, ["poisson"], criterion="crps"
        )


def test_a_point_mass_is_a_probability_where_the_data_has_it(skewed):
    families = {"plain": "gaussian", "censored": og.family("gaussian").censored(lower=0)}
    assert og.compare("y ~ x", skewed, families).aic.notna().all()
    with pytest.raises(og.OgiveError, match="plain; censored"):
        og.compare("y ~ x", skewed.assign(y=np.maximum(skewed.y - 3, 0)), families)


def test_intervals_have_a_log_score_and_no_crps(skewed):
    data = skewed[:12].assign(upper=lambda d: (d.y + 1).where(d.z < 0.7))
    formula = "Interval(y, upper) ~ 1"
    table = og.compare(formula, data, ["gaussian"], criterion="log_score", folds=12)
    shares = [
        np.diff(og.fit(formula, data.drop(row)).distribution()[0].cdf([lower, upper]))
        for row, lower, upper in zip(data.index, data.y, data.upper.fillna(np.inf), strict=True)
    ]
    assert_same(table.log_score, -np.log(shares).mean())
    with pytest.raises(og.OgiveError, match="CRPS needs one known number"):
        og.compare(formula, data, ["gaussian"], criterion="crps")


def test_held_out_rows_keep_their_precision(skewed):
    data = skewed[:8].assign(n=np.arange(1.0, 9))
    fits = {row: og.fit("y ~ 1", data.drop(row), precision="n") for row in data.index}
    expected = -np.mean(
        [fit.distribution(data)[row].logpdf(data.y[row]) for row, fit in fits.items()]
    )
    for n in ("n", data.n):
        table = og.compare("y ~ 1", data, ["gaussian"], criterion="log_score", folds=8, precision=n)
        assert_same(table.log_score, expected)


def test_a_multivariate_family_takes_formulas_for_the_parameters_that_it_learns():
    data, families = Example("multivariate_normal").data(), ["multivariate_normal", "gaussian"]
    formulas = ["y + y2 ~ x", "sigma ~ z", "mu_y2 ~ v"]
    table = og.compare(formulas, data, families, criterion="log_score", folds=2)
    best = table.iloc[0]
    assert_same(best.fit.coef(), og.fit(formulas, data, families[0]).coef())
    assert best.log_score == pytest.approx(-best.loglik / 400, abs=0.1)
    assert "takes one response" in table.problem["gaussian"]


def test_a_category_that_one_fold_holds_alone_is_not_scored():
    data = {"y": ["rare"] + ["a", "b"] * 20}
    assert og.compare("y ~ 1", data, ["multinomial"], criterion="log_score").scored.tolist() == [40]


def test_a_held_out_outlier_gives_no_warning(skewed):
    skewed.loc[0, "x"] = 2
    assert og.compare("y ~ s(x)", skewed, ["gamma"], criterion="log_score").problem.tolist() == [""]


def test_families_of_one_name_are_told_apart_by_their_links(skewed):
    table = og.compare("y ~ x", skewed, ["gaussian", og.family("gaussian", links={"mu": "log"})])
    assert set(table.index) == {"gaussian", "gaussian (mu: log, sigma: log)"}


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"formula": ["y ~ x", "sigam ~ x"]}, "'sigam'. Did you mean 'sigma'"),
        ({"formula": "y ~ absent"}, "Unknown column 'absent'"),
        ({"families": "gamma"}, "must be a list"),
        ({"families": []}, "must be a list"),
        ({"families": ["gama"]}, "Did you mean 'gamma'"),
        ({"families": ["gamma", "gamma"]}, "pass a dict"),
        ({"engine": "newtn"}, "Did you mean 'newton'"),
        ({"criterion": "AIC"}, "Did you mean 'aic'"),
        ({"folds": 1}, "folds must be a whole number of at least 2"),
        ({"folds": 21, "criterion": "crps"}, "only 20 observations"),
    ],
)
def test_a_wrong_call_names_its_cause(skewed, change, message):
    arguments = {"formula": "y ~ x", "data": skewed[:20], "families": FAMILIES} | change
    with pytest.raises(og.OgiveError, match=message):
        og.compare(**arguments)
