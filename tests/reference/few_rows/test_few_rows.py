"""Intervals and tests against those of lm, lme4 and lmerTest, which record.R has recorded."""

import pickle
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from scipy import stats

import ogive as og
from helpers import assert_same

HERE = Path(__file__).parent
R = pd.read_csv(HERE / "answers.csv", index_col="name").value
STACKLOSS, ORTHODONT, MACHINES = (
    pd.read_csv(HERE / f"{name}.csv") for name in ("stackloss", "orthodont", "machines")
)
# The engine stops within 0.001 standard errors, and Satterthwaite's df come from steps of 0.001.
EXACT, DIFFERENCED = 1e-4, 1e-2


def gaps(data):
    return data[~np.isin(data.index % 7, [0, 3])]


def by_column(table):
    return table.to_numpy().T.ravel()


@pytest.mark.parametrize("name", ["plain", "weights", "precision"])
def test_a_linear_model_has_the_inference_of_lm(name):
    data = STACKLOSS.assign(w=1 + STACKLOSS.index % 3)
    options = {} if name == "plain" else {name: "w"}
    model = og.fit("loss ~ air + water + acid", data, **options)
    table = model.summary().coefficients.loc["mu"].drop(columns="df")
    assert_same(by_column(table), R[f"{name} table"], EXACT)
    assert_same(model.anova().p_value, table.p_value[1:])
    assert_same(by_column(model.confint(0.9).loc["mu"]), R[f"{name} confint"], EXACT)
    band = model.predict(data[:3], interval=0.95)
    assert_same(by_column(band.iloc[:, :3]), R[f"{name} predict"], EXACT)
    assert_same(band.iloc[0, 4:], R[f"{name} sigma"], EXACT)
    assert_same(np.exp(model.confint().iloc[-1]), R[f"{name} sigma"], EXACT)
    ratio = og.anova(og.fit("loss ~ air", data, **options), model)
    assert_same(ratio.p_value.iloc[-1], R[f"{name} F test"], EXACT)


def test_contrasts_effects_and_draws_follow_the_same_t():
    model, rows = og.fit("loss ~ air + water + acid", STACKLOSS, seed=1), STACKLOSS[:3]
    ends = R["plain confint"].to_numpy().reshape(2, -1)[:, 2]
    step = model.contrast(rows.assign(water=rows.water + 1), rows, level=0.9)
    assert_same(step[["lower", "upper"]], [ends] * 3, EXACT)
    band = model.effect("water", level=0.9).iloc[-1]
    assert_same(band[["lower", "upper"]] / band.estimate, ends / ends.mean(), EXACT)

    draws, error = model.draws(rows[:1], draws=40_000), 4 * np.sqrt(0.025 / 40_000)
    for name, ends in ("mu", R["plain predict"].iloc[3::3]), ("sigma", R["plain sigma"]):
        below = (draws[name].reshape(-1, 1) < ends.to_numpy()).mean(axis=0)
        assert below == pytest.approx([0.025, 0.975], abs=error)


def test_a_quantile_has_the_tolerance_limits_of_a_normal_sample():
    y, count = STACKLOSS.loss[:8], 40_000
    ends = og.fit("y ~ 1", {"y": y}, seed=1).feature(0.9, interval=0.9, draws=count).iloc[0, 1:]
    law = stats.nct(7, stats.norm.ppf(0.9) * np.sqrt(8), y.mean(), y.sem())
    assert law.cdf(ends) == pytest.approx([0.05, 0.95], abs=4 * np.sqrt(0.05 / count))


def test_main_effects_are_tested_without_their_interaction():
    table = og.fit("distance ~ C(age) * Sex", gaps(ORTHODONT)).anova()
    assert_same(table.statistic, R["type II"], EXACT)
    assert list(table.df) == [3, 1, 3]


@pytest.mark.parametrize(
    ("name", "formula", "data"),
    [
        ("visits", "distance ~ C(age) * Sex + re(Subject)", gaps(ORTHODONT)),
        ("slopes", "distance ~ age + Sex + re(Subject, 1 + age)", ORTHODONT),
        ("machines", "score ~ Machine + re(Worker/Machine)", gaps(MACHINES)),
    ],
    ids=["visits", "slopes", "machines"],
)
def test_a_mixed_model_has_the_inference_of_lmertest(name, formula, data):
    model = og.fit(formula, data)
    summary, table = model.summary(), model.anova()
    fixed = summary.coefficients.loc["mu"]
    assert_same(fixed.df, R[f"{name} df"], DIFFERENCED)
    assert_same(fixed.std_error, R[f"{name} errors"], 1e-3)
    reach = stats.t.ppf(0.975, fixed.df) * fixed.std_error
    assert_same(model.confint().upper[: len(fixed)], fixed.estimate + reach, 1e-3)
    terms = table.drop(summary.smooths.index).drop(columns="p_value")
    assert_same(by_column(terms), R[f"{name} anova"], DIFFERENCED)
    assert_same(table.loc[summary.smooths.index], summary.smooths[table.columns])

    # The weak prior on sigma costs less than 0.01.
    assert model.marginal_loglik() == pytest.approx(R[f"{name} REML"], abs=0.01)
    assert f"REML            {model.marginal_loglik():.2f}" in str(summary)
    by_ml = og.fit(formula, data, engine=og.engine("newton", criterion="ml"))
    assert by_ml.marginal_loglik() == pytest.approx(R[f"{name} ML"], abs=0.01)
    assert "ML" in by_ml.summary().overview.index
    spread = summary.random_effects
    assert ((spread.lower < spread.estimate) & (spread.estimate < spread.upper)).all()


def test_a_balanced_design_has_the_f_tests_of_its_mean_squares():
    y = MACHINES.sort_values(["Worker", "Machine"]).score.to_numpy().reshape(6, 3, 3)
    cells = y.mean(axis=2) - y.mean(axis=(0, 2))
    workers = 9 * cells.mean(axis=1).var(ddof=1)
    interaction = 3 * cells.var(axis=1, ddof=1).sum() / 5
    table = og.fit("score ~ Machine + re(Worker/Machine)", MACHINES).anova()
    assert_same(table.loc["mu", "re(Worker)"][:3], [workers / interaction, 5, 10], 2e-3)
    assert table.p_value.iloc[-1] < 1e-15


def test_likelihood_ratios_are_those_of_lme4():
    line, small, fixed, slopes = (
        og.fit(f"distance ~ age {terms}", ORTHODONT)
        for terms in ("", "+ re(Subject)", "+ Sex + re(Subject)", "+ re(Subject, 1 + age)")
    )
    table = og.anova(line, small, fixed)
    assert list(table.criterion) == ["ML"] * 3
    assert_same(table.iloc[-1, 2:].astype(float), R["fixed ratio"], 1e-3)
    first = R["first ratio"]
    assert_same(table.iloc[1, 2:].astype(float), [first, 1, stats.chi2.sf(first, 1) / 2], 5e-3)

    last, ratio = og.anova(slopes, small).iloc[-1], R["slope ratio"]
    assert last.criterion == "REML"
    assert_same(last[2:].astype(float), [ratio, 2, stats.chi2.sf(ratio, [1, 2]).mean()], 2e-3)


def test_saved_and_pickled_fits_keep_their_inference(tmp_path):
    small, large = (og.fit(f"distance ~ {x} + re(Subject)", ORTHODONT) for x in ("1", "age"))
    rows = ORTHODONT[:2].assign(Subject=["M01", "new"])
    large.save(tmp_path / "fit.ogive")
    loaded = og.load(tmp_path / "fit.ogive")
    for copy in loaded, pickle.loads(pickle.dumps(large)):
        assert str(copy.summary()) == str(large.summary())
        assert copy.anova().equals(large.anova())
        assert copy.predict(rows, interval=0.9).equals(large.predict(rows, interval=0.9))
    ratios = og.anova(small, loaded, data=ORTHODONT), og.anova(small, large)
    assert_same(*(table.statistic for table in ratios))
    with pytest.raises(og.OgiveError, match="to refit .* by ML.*data="):
        og.anova(small, loaded)
    with pytest.raises(og.DataError, match="data has others"):
        og.anova(small, loaded, data=ORTHODONT[1:])
