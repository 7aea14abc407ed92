"""Curves, scores and plots, which serve every model of an event time."""

import numpy as np
import pytest
from scipy import integrate, special, stats

import ogive as og
from helpers import ROOT, assert_same, run_python
from ogive_survival.areas import restricted_mean

GBSG2 = og.datasets.load("gbsg2")
FORMULA, NEW = "Surv(time, cens) ~ horTh + pnodes", GBSG2[:2].set_axis(["Ann", "Bo"])


@pytest.fixture(scope="module")
def weibull():
    return og.fit(FORMULA, GBSG2, "weibull", seed=1)


@pytest.mark.parametrize("given", [None, 400])
def test_curves_against_closed_forms(given, weibull):
    theta, start, times = weibull.predict(NEW).loc["Bo"], given or 0, np.array([500, 3000, 1e5])
    exact = stats.weibull_min(theta.sigma, scale=theta.mu)

    def alive(time):
        return exact.sf(time) / exact.sf(start)

    def ask(method, values):
        return method(NEW, values, given=given).estimate["Bo"]

    assert_same(ask(weibull.survival, times), alive(times))
    assert_same(ask(weibull.cumulative_hazard, times), -np.log(alive(times)))
    assert_same(alive(ask(weibull.quantiles, [0.1, 0.5])), [0.9, 0.5])
    areas = [integrate.quad(alive, start, end)[0] for end in times]
    assert_same(ask(weibull.restricted_mean, times), areas, 1e-4)
    assert_same(weibull.hazard(NEW, times).estimate["Bo"], exact.pdf(times) / exact.sf(times))


@pytest.mark.filterwarnings("ignore:Not converged")
@pytest.mark.parametrize(
    ("family", "engine"),
    [
        ("cox", None),
        ("lognormal", og.engine("mcmc", chains=1, draws=50, warmup=20)),
        ("transformation", None),
        ("weibull", og.engine("boost", steps=20)),
        ("weibull", og.engine("forest", partition="age", trees=3)),
    ],
    ids=["cox", "mcmc", "transformation", "boost", "forest"],
)
def test_each_row_has_its_own_given(family, engine, monkeypatch):
    monkeypatch.setattr("ogive.results.feature_table.ENTRIES_AT_ONCE", 1000)
    model = og.fit(FORMULA, GBSG2[::3], family, engine, seed=1)
    rows = GBSG2[:4].assign(pnodes=[1, np.nan, 5, 9], seen=[900, 5, 0, 300]).set_axis([*"dcba"])
    band = 0.9 if family == "transformation" else None
    for method in (model.survival, model.cumulative_hazard, model.restricted_mean, model.quantiles):
        at = [0.2, 0.5] if method == model.quantiles else [500, 1500]
        alone = [method(rows.loc[[r]], at, given=s, interval=band) for r, s in rows.seen.items()]
        for given in ("seen", rows.seen.tolist(), rows.seen[::-1]):
            assert_same(method(rows, at, given=given, interval=band), np.vstack(alone))


def test_a_missing_given_gives_no_curve(weibull):
    for method in (weibull.survival, weibull.restricted_mean, weibull.quantiles):
        found = method(NEW, 0.5, given=[np.nan, 0.1])
        assert list(found.estimate.isna()) == [True, False]


def test_given_names_a_column_of_the_fitted_rows(weibull):
    assert_same(weibull.quantiles(given="time"), weibull.quantiles(GBSG2, given=GBSG2.time))


def test_quantiles_given_a_time_that_hardly_anybody_reaches(weibull):
    theta, given = weibull.predict(NEW), np.array([1e5, 1e7])
    exact = theta.mu * ((given / theta.mu) ** theta.sigma + np.log(2)) ** (1 / theta.sigma)
    assert_same(weibull.quantiles(NEW, given=given).estimate - given, (exact - given).to_numpy())


@pytest.mark.parametrize("shape", [0.2, 1, 50])
def test_areas_of_any_shape_and_scale(shape):
    scales, times = np.geomspace(1e-6, 1e6, 8).reshape(2, 4), np.array([3.0, 0, 1e9, 0.5])
    at = og.family("weibull").distribution([scales, shape])
    with np.errstate(over="ignore"):
        reached = special.gammainc(1 / shape, (times[:, None, None] / scales) ** shape)
    exact = scales * special.gamma(1 + 1 / shape) * reached
    known = reached > 1e-5
    np.testing.assert_allclose(restricted_mean(at, times)[known], exact[known], rtol=2e-5)


def test_a_difference_in_restricted_means(weibull):
    found = weibull.contrast(NEW[1:], NEW[:1], lambda at: restricted_mean(at, 1e6))
    assert_same(found, weibull.contrast(NEW[1:], NEW[:1], "mean"), 1e-4)


def test_the_brier_score_in_pieces(weibull, monkeypatch):
    whole = weibull.brier(times=[500, 900])
    monkeypatch.setattr("ogive_survival.scoring.ENTRIES_AT_ONCE", 500)
    assert_same(weibull.brier(times=[500, 900]), whole)


def test_bands_agree_with_the_interval_of_the_parameter():
    model = og.fit(FORMULA, GBSG2, "lognormal", seed=1)
    found, expected = model.quantiles(NEW, interval=0.9), np.exp(model.predict(NEW, interval=0.9))
    assert_same(found, expected[["mu", "mu_lower", "mu_upper"]], 0.02)


@pytest.mark.parametrize(
    ("formula", "family", "engine"),
    [
        (FORMULA, "cox", None),
        (FORMULA, og.family("transformation", link="cloglog"), None),
        (
            "Surv(time, cens) ~ 1",
            "weibull",
            ("forest", {"partition": "horTh + pnodes", "trees": 10}),
        ),
    ],
    ids=["cox", "transformation", "forest"],
)
def test_other_models_give_like_answers(formula, family, engine, weibull):
    model = og.fit(formula, GBSG2, family, engine and og.engine(engine[0], **engine[1]), seed=1)
    assert abs(model.integrated_brier() - weibull.integrated_brier()) < 0.015
    assert abs(model.concordance() - weibull.concordance()) < 0.04
    assert np.corrcoef(model.martingale_residuals(), weibull.martingale_residuals())[0, 1] > 0.9
    assert_same(model.restricted_mean(NEW), weibull.restricted_mean(NEW), 0.25)
    assert len(model.plot("survival", data=NEW, times=[0, 500, 900]).lines) == 2


def test_the_integral_of_the_brier_score(weibull):
    times = np.linspace(0, 1500, 601)
    expected = integrate.trapezoid(weibull.brier(times=times), times) / 1500
    assert_same(weibull.integrated_brier(horizon=1500), expected, 2e-3)


def test_weights_repeat_rows():
    data = GBSG2.assign(w=np.arange(len(GBSG2)) % 3)
    model, repeated = (
        og.fit(FORMULA, data, "cox", weights="w"),
        GBSG2.loc[data.index.repeat(data.w)],
    )
    for score in (model.integrated_brier, model.concordance):
        assert_same([score(), score(data)], 2 * [score(repeated)])


def test_incomplete_rows(weibull):
    data = GBSG2.assign(pnodes=GBSG2.pnodes.mask(GBSG2.index == 1))
    data = data.assign(time=data.time.mask(data.index == 2))
    assert list(weibull.martingale_residuals(data).isna()[:4]) == [False, True, True, False]
    curves = weibull.survival(data[:3], [9, 99], interval=0.9)
    assert list(curves.isna().all(axis=1)) == [False, False, True, True, False, False]
    assert_same(curves.loc[2], weibull.survival(data[2:3], [9, 99], interval=0.9))
    for score in (weibull.integrated_brier, weibull.concordance):
        assert_same(score(data), score(data.dropna()))


def test_a_loaded_model(tmp_path):
    model = og.fit(FORMULA, GBSG2, "cox", seed=1)
    model.save(tmp_path / "model")
    loaded = og.load(tmp_path / "model")
    assert_same(*(fit.survival(NEW, 365, interval=0.9) for fit in (loaded, model)), 1e-12)
    assert_same(loaded.concordance(GBSG2), model.concordance())
    with pytest.raises(og.OgiveError, match="Pass times"):
        loaded.survival(NEW)


def test_the_plot_draws_the_numbers(weibull):
    axes = weibull.plot("survival", data=NEW, of="hazard")
    assert [text.get_text() for text in axes.get_legend().get_texts()] == ["Ann", "Bo"]
    assert_same(axes.lines[1].get_xydata(), weibull.hazard(NEW).estimate["Bo"].reset_index())


@pytest.mark.parametrize(
    ("ask", "message"),
    [
        (lambda m: m.brier(times=3000), "Follow-up ends at 2659"),
        (lambda m: m.brier(GBSG2[:0]), "needs a complete row"),
        (lambda m: m.integrated_brier(horizon=0), "horizon must be a time after 0"),
        (lambda m: m.concordance(GBSG2.assign(cens=0)), "needs an event"),
        (lambda m: m.survival(NEW, "a year"), "times must be a finite number"),
        (lambda m: m.survival(NEW, 5, given=[1, 2, 3]), "one number for each of the 2 rows"),
        (lambda m: m.survival(NEW, 5, given=[1, np.inf]), "must hold finite times, not inf"),
        (lambda m: m.survival(NEW, 5, given="horTh"), "'horTh' of given= must hold finite times"),
        (lambda m: m.survival(NEW, np.datetime64("2020-01-01")), "times must be a finite number"),
        (lambda m: m.survival(NEW, 5, given="tme"), "'tme'.*time"),
        (lambda m: m.quantiles(NEW, 50, given=1), "between 0 and 1"),
        (lambda m: m.plot("survival"), "686 rows. Pass a few"),
        (lambda m: og.fit("pnodes ~ 1", GBSG2, "poisson").survival(), "one continuous time"),
        (
            lambda m: og.fit("Surv(time / 2, time, cens) ~ 1", GBSG2, "weibull").brier(),
            "later start",
        ),
        (lambda m: og.fit("Interval(time, time + 9) ~ 1", GBSG2).concordance(), "in an interval"),
    ],
)
def test_refusals(ask, message, weibull):
    with pytest.raises(og.OgiveError, match=message):
        ask(weibull)


@pytest.mark.slow
def test_the_leukemia_example(tmp_path):
    launch = "import runpy, sys; sys.argv.pop(0); runpy.run_path(sys.argv[0])"
    options = "--nodes", 10, "--hold-outs", 2
    output = run_python(launch, ROOT / "examples/leukemia.py", *options, cwd=tmp_path).stdout
    assert "Mean over 2 hold-outs" in output
    assert len(list(tmp_path.glob("leukemia/*.png"))) == 5
