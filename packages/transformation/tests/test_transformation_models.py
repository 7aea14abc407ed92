"""Strata, varying effects, tails, the conditional model, engines and results."""

import pickle
import runpy

import numpy as np
import pandas as pd
import pytest
from scipy import integrate, stats

import ogive as og
from helpers import ROOT, assert_same
from ogive.testing import Example

LEVELS = np.array([1e-9, 0.001, 0.1, 0.5, 0.9, 0.999, 1 - 1e-9])[:, None]


def family(**options):
    return og.family("transformation", **options)


def assert_proper(at):
    """The quantiles are finite and ordered, and the density adds up to the levels."""
    y = at.ppf(LEVELS)
    assert np.isfinite(y).all()
    assert (np.diff(y, axis=0) > 0).all()
    assert_same(at.cdf(y), np.broadcast_to(LEVELS, y.shape))
    grid = at[0].ppf(stats.norm.cdf(np.linspace(-6, 6, 40_001)))
    grid = np.union1d(grid, np.linspace(*at[0].ppf([0.001, 0.999]), 40_001))
    assert_same(integrate.trapezoid(at[0].pdf(grid), grid), 1, 5e-3)


@pytest.mark.parametrize("basis", ["bernstein", "log_bernstein"])
@pytest.mark.parametrize("link", ["probit", "logit", "cloglog", "loglog"])
def test_a_very_skewed_response(link, basis, data):
    data["y"] = np.exp(5 * data.y)
    data.loc[0, "y"] = 1e3 * data.y.max()
    model = og.fit("y ~ x", data, family(link=link, basis=basis))
    assert_proper(model.distribution(data[:3], plug_in=True))
    assert (np.diff(model.coef()["baseline"]) >= -1e-12).all()


@pytest.mark.parametrize("support", [None, (1, 2700), (0, 2700)])
def test_times_stay_positive_and_a_flat_end_leaves_nothing_at_infinity(support):
    d = og.datasets.load("gbsg2")
    d.loc[d.time > 1200, "cens"] = 0
    model = og.fit("Surv(time, cens) ~ pnodes", d, family(link="cloglog", support=support))
    at = model.distribution(d[:3], plug_in=True)
    assert_proper(at)
    assert (at.ppf(1e-9) > 0).all()
    assert np.isfinite(model.loglik(d.assign(time=d.time + 3000)))
    grid = np.linspace(100, 1000, 2001)[:, None]
    gained = np.diff(at.cumulative_hazard(grid[[0, -1]]), axis=0)[0]
    assert_same(integrate.trapezoid(at.hazard(grid), grid, axis=0), gained, 1e-4)


def test_strata_are_separate_fits(data):
    fixed = family(support=(0, 1.2), order=4)
    model = og.fit(["y ~ x:g", "baseline ~ g"], data, fixed)
    singles = [og.fit("y ~ x", rows, fixed) for _, rows in data.groupby("g")]
    assert_same(model.loglik(), sum(single.loglik() for single in singles))
    expected = np.concatenate([single.coef()["baseline"] for single in singles])
    assert_same(model.coef()["baseline"], expected, 1e-3)
    repeated = og.fit(["y ~ x + g", "baseline ~ g"], data, fixed)
    assert "g[T.b] in shift" in repeated.summary().notes[-1]


def test_a_varying_effect_is_reported_in_the_datas_units_and_always_monotone(data):
    data["x"] = 10 + 5 * data.x
    data["y"] = np.random.default_rng(0).normal(size=len(data)) * (data.x - 9.5)
    model = og.fit(["y ~ z", "baseline ~ x"], data, "normal_linear")
    b, new = model.coef()["baseline"], data[:5]
    h = b["Intercept"] + b["y"] * new.y + new.x * (b["x:Intercept"] + b["x:y"] * new.y)
    assert_same(
        model.distribution(new, plug_in=True).zscore(new.y), h + model.predict(new)["shift"]
    )
    assert_same(model.distribution(new, exclude=["z"], plug_in=True).zscore(new.y), h)
    with pytest.warns(og.ExtrapolationWarning, match="baseline"):
        assert_proper(model.distribution(new.assign(x=[-99, 0, 12, 30, 1e4]), plug_in=True))


def test_the_conditional_model_finds_location_spread_and_skewness():
    rng = np.random.default_rng(0)
    x = rng.uniform(-1, 1, 4000)
    truth = stats.skewnorm(4 * x, -x / 2, np.exp(0.3 * x))
    d = pd.DataFrame({"x": x, "y": truth.rvs(random_state=rng)})
    whole = og.fit("y ~ poly(x, 3)", d[:2000], family(conditional=True, order=4))
    scaled = og.fit(["y ~ poly(x, 3)", "scale ~ poly(x, 3)"], d[:2000], family(order=4))
    assert whole.loglik(d[2000:]) > scaled.loglik(d[2000:]) + 10
    assert whole.loglik(d[2000:]) > truth.logpdf(d.y)[2000:].sum() - 50
    assert_same(whole.distribution(d, plug_in=True).logpdf(d.y).sum(), whole.loglik(d))
    assert_proper(whole.distribution({"x": [0.0, -1.3, 1.3]}, plug_in=True))


@pytest.mark.parametrize("rows", [100, 2000])
def test_the_conditional_model_converges_where_a_rise_nearly_vanishes(rows):
    x, noise = np.random.default_rng(1).normal(size=(2, rows))
    model = og.fit("y ~ x", {"x": x, "y": x + noise}, family(conditional=True))
    assert model.estimate.iterations < 40
    assert np.abs(model.scores().sum()).max() < 0.01


@pytest.mark.parametrize("order", [3, 4, 6])
def test_the_conditional_model_with_smooths_settles_on_a_ridge(order):
    conditional = family(conditional=True, order=order)
    model = og.fit("accel ~ s(times)", og.datasets.load("mcycle"), conditional)
    assert model.converged
    assert model.loglik() > -545


@pytest.mark.parametrize("engine", ["backfit", "optimize", "mcmc", "nuts"])
def test_engines_agree_with_newton(engine):
    example = Example("continuous_logistic", engine=engine)
    data, formula = example.data(), "y ~ z + s(x, k=8)"
    model, mode = example.fit(data, formula), example.fit(data, formula, engine="newton")
    assert model.converged
    assert_same(model.confint().loc["shift", "z"], mode.confint().loc["shift", "z"], 0.25)
    assert (
        np.abs(model.distribution(data[:5]).cdf(0) - mode.distribution(data[:5]).cdf(0)).max()
        < 0.03
    )
    if engine in ("mcmc", "nuts"):
        assert (np.diff(model.estimate.draws[..., -7:]) >= 0).all()


@pytest.mark.parametrize("change", [lambda y: y * 1e6, lambda y: y * 1e-6, lambda y: y + 1e9])
@pytest.mark.parametrize("conditional", [False, True])
def test_units_of_the_response(change, conditional, data):
    changed, made = data.assign(y=change(data.y)), family(conditional=conditional, order=3)
    fits = [og.fit(["y ~ x", "scale ~ z"], rows, made) for rows in (data, changed)]
    assert_same(fits[0].residuals(), fits[1].residuals(), 1e-4)


def test_an_offset_moves_only_the_baseline(data):
    plain = og.fit("y ~ x", data, "lehmann")
    moved = og.fit("y ~ x + offset(o)", data.assign(o=1000 + 2 * data.x), "lehmann")
    assert_same(moved.coef() + np.repeat([2, 1000], [1, 7]), plain.coef(), 1e-3)


def test_few_distinct_values_lower_the_order(data):
    model = og.fit("y ~ x", data.assign(y=np.round(2 * data.y)), family(counts=False))
    assert model.converged
    assert len(model.coef()["baseline"]) < 7


def test_whole_numbers_keep_their_values_as_categories(data):
    data["y"] = np.array([1, 2, 5])[np.digitize(data.y, [0.4, 0.8])]
    at = og.fit("y ~ 1", data, "proportional_odds").distribution(data[:1], plug_in=True)
    assert_same([at.mean()[0], at.std()[0]], [data.y.mean(), data.y.std(ddof=0)])
    assert at.pmf(3) == 0


def test_two_categories_are_logistic_regression(data):
    data["high"] = np.where(data.y > 0.6, "yes", "no")
    model = og.fit("high ~ x", data, "continuous_logistic")
    assert_same(og.fit("y > 0.6 ~ x", data, "continuous_logistic").coef(), model.coef())
    assert_same(
        -model.coef().iloc[::-1], og.fit("high == 'yes' ~ x", data, "binomial").coef(), 1e-4
    )


def test_a_group_without_events_is_noted():
    d = og.datasets.load("gbsg2")
    d.loc[d.tgrade == "III", "cens"] = 0
    notes = og.fit("Surv(time, cens) ~ tgrade", d, "cox_type").summary().notes
    assert "shift is at a limit" in notes[0]
    assert "log hazard ratio. A positive one means smaller responses, or earlier" in notes[1]


@pytest.mark.parametrize(
    ("formulas", "made"),
    [
        (["y ~ x", "baseline ~ g + z", "scale ~ v"], family().censored(lower=0)),
        (["y ~ x"], family(conditional=True, order=3).truncated(lower=-3)),
        (["grade ~ x", "scale ~ z"], family(link="cloglog")),
    ],
)
def test_results_and_saving(formulas, made, data, tmp_path):
    data["grade"] = pd.cut(data.y, [-9, 0.3, 0.6, 0.9, 9], labels=list("dcba"))
    model, new = og.fit(formulas, data, made), data[:4]
    model.save(tmp_path / "model")
    for copy in (og.load(tmp_path / "model"), pickle.loads(pickle.dumps(model))):
        assert copy.centiles("x").equals(model.centiles("x"))
        assert str(copy.summary()) == str(model.summary())
        assert_same(copy.sandwich(data=data), model.sandwich())
    a, b = new.assign(x=0.9), new.assign(x=0.1)
    contrast = model.contrast(a, b, ("survival", 0.5))
    assert_same(
        contrast.estimate,
        model.distribution(a, plug_in=True).sf(0.5) - model.distribution(b, plug_in=True).sf(0.5),
    )
    assert (contrast.lower < contrast.estimate).all()
    assert stats.kstest(model.residuals(seed=1), "norm").pvalue > 0.01


def test_the_baseline_is_drawn_as_an_effect(data):
    model = og.fit(["y ~ 1", "baseline ~ g"], data, "box_cox_type")
    effect = model.effect("baseline(g)").reset_index()
    assert_same(effect.estimate, model.distribution(effect, plug_in=True).zscore(effect.y))
    assert len(model.plot()[0].lines) >= 3


def test_compare_ranks_it_among_ordinary_families(data):
    data["y"] = np.exp(3 * data.y)
    assert og.compare("y ~ x", data, ["gaussian", "box_cox_type"]).index[0] == "box_cox_type"


@pytest.mark.parametrize(
    ("formulas", "options", "message"),
    [
        ("y ~ x", {"link": "probti"}, "probit"),
        ("y ~ x", {"basis": "bernstien"}, "bernstein"),
        ("y ~ x", {"order": 10**6}, "at most 20"),
        ("y ~ x", {"support": (2, 1)}, "two finite, rising"),
        ("y ~ x", {"support": (0, 1), "basis": "log"}, "above 0"),
        ("y ~ x", {"support": (100, 200)}, "No response lies within"),
        ("y ~ x", {"counts": True}, "whole numbers from 0"),
        ("g ~ x", {}, "no order.*ordered=True"),
        ("g ~ x", {"levels": ["a", "b"]}, "'c', which levels= does not list"),
        ("g ~ x", {"basis": "log"}, "Leave out basis="),
        ("I(0 * y) ~ x", {}, "constant"),
        ("y > 0.5 ~ x", {"basis": "thresholds", "conditional": True}, "two categories"),
        ("Surv(y, z > 0.2) ~ x:y", {}, "cannot be a covariate"),
        (["y ~ x", "scael ~ x"], {}, "Did you mean 'scale'"),
        ("y ~ baseline(x)", {}, "made by its family"),
        (["y ~ x", "scale ~ 1"], {}, "needs a covariate"),
        (["y ~ x", "baseline ~ s(z)"], {}, "conditional=True"),
        (["y ~ x", "baseline ~ g + C(area)"], {}, "write g:C"),
        (["y ~ x", "baseline ~ g:z"], {}, "no interaction with a number"),
        (["y ~ x", "baseline ~ C(x < 0.005)"], {}, "stratum .* too few distinct"),
    ],
)
def test_bad_input(formulas, options, message, data):
    with pytest.raises(og.OgiveError, match=message):
        og.fit(formulas, data, family(**options))


@pytest.mark.parametrize("how", ["censored", "truncated"])
def test_categories_take_no_constant_bound(how, data):
    with pytest.raises(og.OgiveError, match="such as 3. .*merging the categories"):
        getattr(og.family("proportional_odds"), how)(upper=3)
    with pytest.raises(og.OgiveError, match="merging the categories"):
        og.fit("y ~ x", data.assign(y=pd.qcut(data.y, 5)), getattr(family(), how)(upper=3))


def test_the_body_fat_example(capsys):
    names = runpy.run_path(ROOT / "examples/body_fat.py")
    assert "2. hipcirc" in capsys.readouterr().out
    scores = {name: table["log_score", "mean"] for name, table in names["held_out"].items()}
    marginal = og.cross_validate("DEXfat ~ 1", names["women"])["log_score"]
    assert scores["Box-Cox type"] < scores["linear"] < marginal
    assert scores["conditional"] < marginal


@pytest.mark.parametrize(
    "levels", [[5, 4, 3, 2, 1], [2, 0, 1, 4, 3], [0.5, 1, 1.5, 2, 3], list("edcba")]
)
@pytest.mark.parametrize("counts", [[40, 30, 0, 20, 10], [0, 50, 30, 20, 0]])
def test_categories_are_asked_for_by_label_even_without_rows(levels, counts):
    data = pd.DataFrame({"y": pd.Categorical(np.repeat(levels, counts), levels, ordered=True)})
    model, shares = og.fit("y ~ 1", data, "proportional_odds"), np.divide(counts, 100)
    at = model.distribution(data[:1], plug_in=True)
    assert_same([at.pmf(level)[0] for level in levels], shares, 1e-4)
    assert_same(at.cdf(pd.Series(levels)), shares.cumsum(), 1e-4)
    assert_same(at.cdf(at.ppf(0.6)), shares.cumsum()[shares.cumsum() > 0.6][0], 1e-4)
    assert_same(model.distribution(plug_in=True).logpdf(model.response()).sum(), model.loglik())
