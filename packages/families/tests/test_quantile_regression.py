import numpy as np
import pytest
from scipy import integrate, stats
from sklearn.linear_model import QuantileRegressor

import ogive as og
from helpers import assert_same
from ogive.families import Distribution


@pytest.mark.parametrize("quantile", [0.01, 0.5, 0.9])
def test_mu_is_the_quantile_of_a_proper_distribution(quantile):
    at = Distribution(og.family("asymmetric_laplace", quantile=quantile), [2.0, 0.5])
    assert_same(at.ppf(quantile), 2.0)
    assert_same(integrate.quad(at.pdf, *at.ppf([1e-4, 0.999]), points=[2.0])[0], 0.9989)
    assert_same(at.sf(at.ppf(1 - 1e-7)) / 1e-7, 1)


def test_little_smoothing_leaves_the_asymmetric_laplace():
    family, y = og.family("asymmetric_laplace", quantile=0.8, smoothing=1e-5), np.arange(-5, 5.0)
    assert_same(Distribution(family, [0.5, 1]).pdf(y), stats.laplace_asymmetric.pdf(y, 2, 0.5, 2.5))


@pytest.mark.parametrize("noise", [stats.norm(), stats.lognorm(2)], ids=["normal", "lognormal"])
@pytest.mark.parametrize("quantile", [0.1, 0.5, 0.9])
def test_standard_errors_are_those_of_a_sample_quantile(quantile, noise):
    y, truth = noise.ppf((np.arange(5000) + 0.5) / 5000), noise.ppf(quantile)
    model = og.fit("y ~ 1", {"y": y}, og.family("asymmetric_laplace", quantile=quantile))
    error = np.sqrt(quantile * (1 - quantile) / len(y)) / noise.pdf(truth)
    assert abs(model.coef().iloc[0] - truth) < error
    assert_same(np.sqrt(model.vcov().iloc[0, 0]), error, 0.12)


X, NOISE = np.random.default_rng(0).uniform(size=500), np.random.default_rng(1).normal(size=500)
RESPONSES = {
    "skewed": np.exp(3 * X + 1.5 * NOISE),
    "outlier": X + NOISE + 1e6 * (np.arange(500) == 0),
    "little noise": 1e4 * X + NOISE,
    "far group": NOISE + 1e3 * (X > 0.95),
}


def fit(formula, y, quantile, **options):
    family = og.family("asymmetric_laplace", quantile=quantile)
    return og.fit(formula, {"x": X, "y": y}, family, **options)


@pytest.mark.parametrize("name", RESPONSES)
@pytest.mark.parametrize("quantile", [0.02, 0.5, 0.9])
def test_a_line_is_that_of_linear_programming(quantile, name):
    y = RESPONSES[name]
    model, exact = fit("y ~ x", y, quantile), QuantileRegressor(quantile=quantile, alpha=0)
    exact.fit(X[:, None], y)
    errors = np.sqrt(np.diag(model.vcov()))[:2]
    assert model.converged
    assert (abs(model.coef()["mu"] - [exact.intercept_, *exact.coef_]) < 0.6 * errors).all()
    assert np.mean(y < model.predict().mu) == pytest.approx(quantile, abs=0.02)
    assert_same(model.data().y, y)


@pytest.mark.parametrize("formula", [["y ~ x", "sigma ~ x"], ["y ~ s(x)", "sigma ~ s(x)"]])
def test_neither_units_nor_the_size_of_an_outlier_matter(formula):
    y, first = np.sin(6 * X) + (0.1 + X) * NOISE, np.arange(500) == 0
    near, far = (
        fit(formula, unit * (y + size * first), 0.75).predict(interval=0.9) / unit
        for unit, size in [(1, 1e2), (1e-6, 1e9)]
    )
    assert_same(near, far, 0.02)
    assert np.mean(y < far.mu) == pytest.approx(0.75, abs=0.02)


def test_the_likelihood_ratio_agrees_with_the_wald_test():
    small, large = (fit(f, np.exp(X + 2 * NOISE), 0.25) for f in ("y ~ 1", "y ~ x"))
    wald = large.coef().iloc[1] ** 2 / large.vcov().iloc[1, 1]
    assert og.anova(small, large).statistic.iloc[-1] == pytest.approx(wald, rel=0.4)


def test_a_saved_model_keeps_its_rounding(tmp_path):
    model = fit("y ~ x", RESPONSES["skewed"], 0.1)
    model.save(tmp_path / "model")
    loaded, rows = og.load(tmp_path / "model"), {"x": [0.5]}
    assert_same(loaded.distribution(rows).ppf(0.5), model.distribution(rows).ppf(0.5))


def test_a_smooth_centile():
    boys, family = og.datasets.load("dbbmi"), og.family("asymmetric_laplace", quantile=0.97)
    model = og.fit(["bmi ~ s(age)", "sigma ~ s(age)"], boys, family)
    assert np.mean(boys.bmi < model.predict().mu) == pytest.approx(0.97, abs=0.004)


@pytest.mark.parametrize("options", [{"quantile": 97}, {"quantile": [0.1, 0.9]}, {"smoothing": 0}])
def test_bad_options(options):
    with pytest.raises(og.OgiveError, match=f"{next(iter(options))} must be"):
        og.family("asymmetric_laplace", **options)
