"""Boosting against mboost, closed forms, the mode that it tends to, and simulated truths."""

import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from scipy import stats

import ogive as og
from helpers import assert_same
from ogive.families import Derivatives, Family
from ogive.testing import Example
from ogive_engines.boost.likelihood import RunningLikelihood
from ogive_engines.boost.predictors import Move

ANSWERS = json.loads(Path(__file__).with_name("test_boost_answers.json").read_text())
UNIT_NORMAL = og.family("gaussian").fixed(sigma=1.0)
BOTH = ["y ~ s(x) + s(v) + z + g", "sigma ~ s(x) + z"]


def boost(formula, data, family="gaussian", **options):
    return og.fit(formula, data, family, og.engine("boost", **options), seed=1)


def nll(model, data):
    return -model.loglik(data) / len(data)


def steps_chosen(model):
    return model.path("selections").diff()[1:].idxmax(axis=1).tolist()


@pytest.fixture(scope="module")
def fitted():
    return boost(BOTH, Example().data(), steps=40)


def test_every_step_is_that_of_mboost():
    bodyfat = og.datasets.load("bodyfat")
    model = boost("DEXfat ~ .", bodyfat, UNIT_NORMAL, steps=60, step_size=0.2)
    assert [term for _, term in steps_chosen(model)] == ANSWERS["chosen"]
    squares = -2 * model.path().loglik - len(bodyfat) * np.log(2 * np.pi)
    assert_same(squares, ANSWERS["squares"])


def test_one_term_follows_its_closed_form(data):
    model = boost("y ~ g", data, UNIT_NORMAL, steps=7)
    share = 1 - 0.9**7
    assert_same(model.coef()[1:], share * og.fit("y ~ g", data).coef()[1:3])
    assert_same(model.edf, 1 + 2 * share)
    assert_same(model.predict().mu.mean(), data.y.mean())


@pytest.mark.parametrize("family", ["gaussian", "gamma", "student_t"])
def test_many_steps_reach_maximum_likelihood(family):
    data, formulas = Example(family).data(), ["y ~ x + z + g", "sigma ~ z"]
    model = boost(formulas, data, family, steps=500, step_size=0.8)
    assert_same(model.coef(), og.fit(formulas, data, family).coef(), 2e-2)
    assert "no learner could raise" in model.summary().notes[0]


def test_a_spline_learner_has_the_df_that_it_is_given(data):
    model = boost("y ~ s(x)", data, UNIT_NORMAL, steps=1, df=6)
    assert (model.edf - 1) / model.estimate.lengths[0] == pytest.approx(6, rel=0.02)


def test_without_effects_no_parameter_or_large_term_is_favoured():
    """Unadjusted, the 12 levels of g would nearly always win, and so would mu in these units."""
    rng, winners = np.random.default_rng(0), []
    for _ in range(40):
        data = {
            "y": rng.normal(0, 1e-3, 200),
            "x": rng.uniform(size=200),
            "z": rng.normal(size=200),
        }
        data["g"] = rng.integers(12, size=200).astype(str)
        formulas = ["y ~ s(x) + z + C(g)", "sigma ~ s(x) + z + C(g)"]
        winners += steps_chosen(boost(formulas, data, steps=1))
    parameters, terms = (
        pd.Series(each).value_counts(normalize=True) for each in zip(*winners, strict=True)
    )
    assert parameters.between(0.3, 0.7).all()
    assert len(terms) == 3
    assert terms.between(0.15, 0.55).all()


def test_the_fused_gradient_is_the_likelihoods():
    """Three parameters share splines of two sizes, beside terms that take the general route."""
    formulas = [f"{p} ~ s(x) + s(v, k=8) + s(z, by=v) + g" for p in ("y", "sigma", "nu")]
    posterior = og.frame(formulas, Example().data(), "student_t").posterior()
    at, way = 0.02 * np.random.default_rng(0).normal(size=(2, posterior.model.size))
    likelihood = RunningLikelihood(posterior.model, posterior.rows, at)
    gradient, curvature = posterior.likelihood.quadratic(at, posterior.terms)
    assert_same(likelihood.expand(), gradient)
    assert_same(likelihood.curvature_times(Move(posterior.terms, way)), curvature @ way)


def test_columns_beyond_the_number_of_rows_can_be_chosen():
    rng = np.random.default_rng(0)
    data = pd.DataFrame(rng.normal(size=(40, 70))).add_prefix("x")
    data["y"] = 2 * data.x69 - 2 * data.x55 + rng.normal(size=40)
    for formula in ("y ~ .", "y ~ lasso(.)"):
        selection = boost(formula, data, steps=30).selection()
        assert set(selection.contribution.nlargest(2)["mu"].index) == {"x69", "x55"}


def test_a_factor_in_a_lasso_is_one_learner(data):
    model = boost(["y ~ lasso(z, g)", "sigma ~ lasso(z, g)"], data, steps=300, step_size=0.8)
    assert list(model.selection().loc["sigma"].index) == ["z", "g"]
    assert_same(model.loglik(), og.fit(["y ~ z + g", "sigma ~ z + g"], data).loglik())


@pytest.mark.parametrize(
    ("term", "words"),
    [
        ("lasso(x, z, sp=3)", "its sp="),
        ("lasso(x, z, df=1)", "its df="),
        ("lasso(x, z, alpha=0.5)", "its alpha="),
        ("lasso(x, z, adaptive=True)", "its adaptive"),
        ("lasso(g, fuse='nominal')", "its nominal fusion"),
    ],
)
def test_a_lasso_option_that_boosting_would_ignore_is_refused(term, words, data):
    with pytest.raises(og.OgiveError, match=words):
        boost(f"y ~ {term}", data)


def test_ordinal_levels_stay_fused_until_their_step_is_chosen():
    rng = np.random.default_rng(0)
    level = rng.integers(6, size=300)
    data = {"level": level, "y": rng.normal(2 * (level > 2))}
    model = boost("y ~ lasso(level, fuse='ordinal', adaptive=False)", data, UNIT_NORMAL, steps=10)
    assert (np.abs(np.diff(model.coef()[1:], prepend=0)) > 1e-9).tolist() == [0, 0, 1, 0, 0]


def test_many_observations_are_stopped_on_one_fold(data):
    engine, weights = og.engine("boost", step_size=1), np.full(len(data), 25)
    assert "held-out" in og.fit("y ~ z", data, engine=engine, weights=weights).estimate.method
    assert "5-fold" in og.fit("y ~ z", data, engine=engine, weights=weights - 1).estimate.method


def test_mandatory_terms_are_at_their_best_after_every_step(data):
    data["z"] += data.x
    model = boost("y ~ z + g + s(x)", data, UNIT_NORMAL, steps=5, mandatory=["z", "g"])
    assert list(model.selection().index) == [("mu", "s(x)")]
    for step in (0, 2, 5):
        scores = model.cut(step).scores().sum()["mu"]
        assert scores[["Intercept", "z", "g[T.b]"]].abs().max() < 1e-8


def test_shapes_are_kept_at_every_step(data):
    model = boost("y ~ s(x, shape='increasing') + z", data, steps=40, step_size=0.5)
    for step in (1, 10, 40):
        rises = model.cut(step).effect("s(x)").estimate.diff()[1:]
        assert rises.min() > -1e-12
    assert rises.sum() > 0.1


def test_many_groups_are_fitted_as_well_as_by_reml():
    rng = np.random.default_rng(0)
    data = pd.DataFrame({"g": rng.integers(150, size=900), "x": rng.uniform(size=900)})
    truth = rng.normal(size=150)[data.g]
    data["y"] = truth + rng.normal(size=900)
    model, mode = boost("y ~ s(x) + re(g)", data, step_size=0.3), og.fit("y ~ s(x) + re(g)", data)
    assert (model.predict().mu - truth).std() < 1.1 * (mode.predict().mu - truth).std()
    assert model.edf == pytest.approx(mode.edf, rel=0.25)


@pytest.mark.parametrize(
    ("family", "term"),
    [("gaussian", "mrf"), ("poisson", "te"), ("multinomial", "s"), ("cox", "s")],
)
def test_other_terms_and_families_predict_about_as_well_as_the_mode(family, term):
    example, test = Example(family, term, "boost"), Example(family, term, seed=5, rows=1500).data()
    inside = test[test.x.between(0.01, 0.99) & test.v.between(0.01, 0.99)]
    assert nll(example.fit(), inside) < nll(example.fit(engine="newton"), inside) + 0.015


@pytest.mark.parametrize(
    ("family", "formulas"),
    [
        ("weibull", ["Surv(time, cens) ~ horTh + pnodes", "sigma ~ horTh"]),
        ("cox", ["Surv(time, cens) ~ pnodes + horTh * log(time)"]),
    ],
)
def test_censored_times_tend_to_the_mode(family, formulas):
    cancer = og.datasets.load("gbsg2")
    model = boost(formulas, cancer, family, steps=60, step_size=0.9)
    assert_same(model.loglik(), og.fit(formulas, cancer, family).loglik())
    assert_same(model.loglik(), model.loglik(cancer))


def test_a_group_of_parameters_moves_together_or_singly():
    rng = np.random.default_rng(0)
    x, z = rng.normal(size=(2, 500))
    means = {"a": x + 0.5 * z, "b": x, "c": x}
    data = {name: rng.normal(mean) for name, mean in means.items()} | {"x": x, "z": z}
    model = boost("a + b + c ~ x + z", data, "multivariate_normal", steps=40)
    assert model.selection()["count"].nlargest(2).index.tolist() == [("mu", "x"), ("mu_a", "z")]
    assert_same(model.coef().xs("x", level="name"), [1, 1, 1], 0.25)
    assert len(model.stability(q=1, pairs=2).frequencies) == 2


class Walled(Family):
    """Normal, but undefined above a mean of one; its weights make every step overshoot."""

    parameters = {"mu": "identity"}

    def logpdf(self, y, mu):
        return np.where(mu < 1, -0.5 * (y - mu) ** 2, np.nan)

    def derivatives(self, y, mu):
        return Derivatives([y - mu], {(0, 0): 0.01})

    def start(self, y, weights):
        return [-5.0]


def test_a_step_into_a_non_finite_density_is_shortened(data):
    logliks = boost("y ~ z", data, Walled(), steps=20).path().loglik
    assert np.isfinite(logliks).all()
    assert logliks.diff().min() > -1e-9


def test_the_held_out_curve_is_that_of_separate_fits(data):
    model = boost("y ~ x + z + g", data, folds=2, step_size=0.5)
    posterior = og.frame("y ~ x + z + g", data).posterior()
    total = 0.0
    for fold in posterior.folds(2, np.random.default_rng([1, 0, 1])):
        rest = boost("y ~ x + z + g", data[fold == 0], steps=3, step_size=0.5)
        total += rest.loglik(data[fold > 0])
    path = model.path()
    assert_same(path.held_out[3], total, 1e-4)
    assert path.held_out[path.chosen].item() > path.held_out.max() - 0.05


@pytest.mark.parametrize("stop", ["aic", "bic"])
def test_a_criterion_stops_at_its_least(stop, data):
    model = boost(BOTH, data, stop=stop, step_size=0.5)
    assert getattr(model, stop)() == pytest.approx(model.path()[stop].min(), abs=0.1)
    assert 0 < model.estimate.position < len(model.path()) - 1


@pytest.mark.parametrize("stop", ["cv", "holdout"])
def test_the_scale_does_not_collapse_on_noise(stop):
    data = pd.DataFrame(np.random.default_rng(0).normal(size=(60, 6)), columns=list("yabcde"))
    smooths = " + ".join(f"s({name})" for name in "abcde")
    model = boost([f"y ~ {smooths}", f"sigma ~ {smooths}"], data, stop=stop)
    assert model.predict().sigma.min() > 0.5


def test_one_far_row_does_not_stop_the_fit_of_a_clear_signal():
    rng = np.random.default_rng(0)
    z = np.append(rng.uniform(-2, 2, 200), 3.5)
    data = {"z": z, "y": rng.normal(np.sin(2 * z), 0.003)}
    assert boost("y ~ s(z)", data, step_size=0.3).predict().sigma.max() < 0.005


def test_huge_counts_are_fitted_to_the_end():
    rng = np.random.default_rng(0)
    x, z = rng.normal(size=(2, 200))
    data = {"x": x, "z": z, "y": rng.poisson(np.exp(10 + x + z / 2))}
    model = boost("y ~ x + z", data, "poisson", step_size=0.3)
    assert model.loglik() > og.fit("y ~ x + z", data, "poisson").loglik() - 2


def test_a_cap_on_the_steps_is_visible(data):
    with pytest.warns(og.ConvergenceWarning, match="max_steps=3"):
        model = boost(BOTH, data, max_steps=3)
    assert not model.converged
    assert "NOT CONVERGED" in str(model.summary())


def test_a_loaded_run_is_cut_back_and_continued(fitted, data, tmp_path):
    fitted.save(tmp_path / "model")
    short, direct = og.load(tmp_path / "model").cut(13), boost(BOTH, data, steps=13)
    assert_same(short.coef(), direct.coef())
    assert_same([short.edf, short.loglik()], [direct.edf, direct.loglik(data)])
    continued = boost(BOTH, data, steps=27, resume=short)
    assert_same(continued.path("coefficients"), fitted.path("coefficients"))
    assert_same(continued.edf, fitted.edf)
    for formulas, rows in ((BOTH, data[1:]), (BOTH[:1], data)):
        with pytest.raises(og.OgiveError, match="another model, or to other rows"):
            boost(formulas, rows, steps=1, resume=short)


def test_the_selection_accounts_for_the_whole_fit(fitted):
    selection, start = fitted.selection(), fitted.cut(0)
    assert selection["count"].sum() == 40
    assert_same(selection.sum()[1:], [1, fitted.loglik() - start.loglik(), fitted.edf - 2])
    assert_same(fitted.path("contributions").iloc[-1], selection.contribution)
    assert_same(
        start.loglik(), stats.norm.logpdf(y := fitted.response(), y.mean(), y.std(ddof=0)).sum()
    )


def test_no_interval_is_pretended(fitted, data):
    for ask in (fitted.confint, fitted.vcov, fitted.draws, lambda: fitted.predict(interval=0.9)):
        with pytest.raises(og.OgiveError, match="bags=100"):
            ask()
    assert list(fitted.summary().coefficients) == ["estimate"]
    assert fitted.effect("z", "mu").lower.isna().all()
    contrast = fitted.contrast(data[:1].assign(z=1), data[:1].assign(z=0)).iloc[0]
    assert_same(contrast, [fitted.coef()["mu", "z"], np.nan, np.nan])


def test_boosting_starts_a_sampler(data):
    engines = [og.engine("boost", steps=30), og.engine("mcmc", chains=2, draws=300, warmup=60)]
    sampled = og.fit("y ~ x + z + g", data, engine=engines, seed=1)
    assert np.abs(sampled.coef() - og.fit("y ~ x + z + g", data).coef()).max() < 0.02


def test_the_path_plot_draws_the_path(fitted):
    first, mu, _ = fitted.cut(20).plot("path")
    assert_same(first.lines[0].get_ydata(), fitted.path().loglik)
    assert first.lines[-1].get_xdata()[0] == 20
    assert mu.get_legend().get_texts()[0].get_text() == "s(x)"
    assert len(fitted.plot("path", view="coefficients")) == 3


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ({"steps": -1}, "steps must be"),
        ({"steps": 5, "stop": "aic"}, "not both"),
        ({"stop": "aicc"}, "Did you mean 'aic'"),
        ({"step_size": 2}, "at most 1"),
        ({"df": 0}, "at least 1"),
        ({"folds": 1}, "at least 2"),
        ({"bags": 1}, "at least 2"),
        ({"resume": 3, "steps": 1}, "resume must be a fit"),
        ({"mandatory": "zz"}, "Did you mean 'z'"),
        ({"mandatory": ["re(area)"]}, "cannot be mandatory"),
    ],
)
def test_bad_options(options, words, data):
    with pytest.raises(og.OgiveError, match=words):
        boost("y ~ z + re(area)", data, **options)


def test_methods_say_what_they_need(fitted, data):
    mode = og.fit("y ~ z", data)
    for name in ("path", "selection", "stability", "cut"):
        with pytest.raises(og.OgiveError, match='engine="boost"'):
            getattr(mode, name)
    with pytest.raises(og.OgiveError, match="ends at step 40"):
        fitted.cut(41)
