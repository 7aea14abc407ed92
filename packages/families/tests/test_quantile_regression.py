import numpy as np
import pytest
from scipy import integrate, stats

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


@pytest.mark.parametrize("noise", [stats.norm(), stats.gamma(2)], ids=["normal", "gamma"])
@pytest.mark.parametrize("quantile", [0.5, 0.9])
def test_standard_errors_are_those_of_a_sample_quantile(quantile, noise):
    y, truth = noise.ppf((np.arange(5000) + 0.5) / 5000), noise.ppf(quantile)
    model = og.fit("y ~ 1", {"y": y}, og.family("asymmetric_laplace", quantile=quantile))
    error = np.sqrt(quantile * (1 - quantile) / len(y)) / noise.pdf(truth)
    assert abs(model.coef().iloc[0] - truth) < error
    assert_same(np.sqrt(model.vcov().iloc[0, 0]), error, 0.12)


def test_a_smooth_centile():
    boys, family = og.datasets.load("dbbmi"), og.family("asymmetric_laplace", quantile=0.97)
    model = og.fit(["bmi ~ s(age)", "sigma ~ s(age)"], boys, family)
    assert np.mean(boys.bmi < model.predict().mu) == pytest.approx(0.97, abs=0.004)


@pytest.mark.parametrize("options", [{"quantile": 97}, {"quantile": [0.1, 0.9]}, {"smoothing": 0}])
def test_bad_options(options):
    with pytest.raises(og.OgiveError, match=f"{next(iter(options))} must be"):
        og.family("asymmetric_laplace", **options)
