import numpy as np
import pandas as pd
import pytest
from scipy import stats

import ogive as og
from helpers import assert_same
from ogive.testing import Example


@pytest.fixture(scope="module")
def rates():
    return Example("poisson").fit(formula="y ~ x + g")


def test_summary_tables_follow_from_the_covariance(rates):
    table, errors = rates.summary().coefficients, np.sqrt(np.diag(rates.vcov()))
    assert_same(table.std_error, errors)
    assert_same(table.p_value, 2 * stats.norm.sf(np.abs(rates.coef() / errors)))
    assert_same(rates.confint(0.9).upper, rates.coef() + stats.norm.ppf(0.95) * errors)
    assert_same(rates.vcov(["g"]), rates.vcov().iloc[2:, 2:])
    assert_same([rates.aic(), rates.bic()], -2 * rates.loglik() + 4 * np.array([2, np.log(400)]))


def test_poisson_standard_errors_are_the_closed_form():
    data = Example("poisson").data()
    model = og.fit("y ~ 0 + g", data, "poisson")
    assert_same(model.coef(), np.log(data.groupby("g").y.mean()))
    assert_same(np.diag(model.vcov()), 1 / data.groupby("g").y.sum())


def test_coefficients_per_row_are_all_alike(rates):
    assert_same(rates.coef(Example().data()[:3]), [rates.coef()] * 3)


def test_log_likelihood_of_other_rows_uses_their_weights():
    train, test = (Example(seed=seed).data().assign(w=2.0) for seed in (0, 1))
    model = og.fit("y ~ s(x)", train, weights="w")
    theta = model.predict(test)
    plain = stats.norm.logpdf(test.y, theta.mu, theta.sigma).sum()
    assert_same([model.loglik(test), model.loglik(test[["x", "y"]])], [2 * plain, plain])
    assert_same(model.loglik(train), model.loglik())


def test_draws_spread_as_the_intervals_say():
    model, rows = Example("gamma").fit(), Example().data()[:5]
    draws, band = model.draws(rows, draws=20_000), model.predict(rows, interval=0.8)
    assert draws["sigma"].shape == (1, 20_000, 5)
    assert_same(
        np.quantile(draws["mu"][0], [0.1, 0.9], axis=0).T, band[["mu_lower", "mu_upper"]], 3e-3
    )


def test_a_ratio_of_means_is_the_exponentiated_coefficient(rates):
    rows = Example().data()[:4]
    ratio = rates.contrast(rows.assign(g="b"), rows.assign(g="a"), kind="ratio")
    expected = np.exp([rates.coef()["mu", "g[T.b]"], *rates.confint().loc[("mu", "g[T.b]")]])
    assert_same(ratio, [expected] * 4)


@pytest.mark.parametrize(
    ("of", "feature"),
    [
        (("quantile", 0.9), lambda at: at.ppf(0.9)),
        (0.9, lambda at: at.ppf(0.9)),
        (("survival", 1.0), lambda at: at.sf(1.0)),
        ("sigma", lambda at: at.std()),
    ],
)
def test_contrast_intervals_agree_with_draws(of, feature):
    model = Example(rows=3000).fit(formula=["y ~ s(x)", "sigma ~ x"])
    rows = pd.DataFrame({"x": [0.1, 0.5, 0.8]})
    draws = model.draws(rows, draws=20_000)
    values = feature(stats.norm(draws["mu"][0], draws["sigma"][0]))
    expected = np.quantile(values[:, 1:] - values[:, :1], [0.5, 0.025, 0.975], axis=0).T
    np.testing.assert_allclose(model.contrast(rows[1:], rows[:1], of), expected, atol=2e-3)


def test_residuals_of_the_right_model_are_standard_normal(any_family):
    assert stats.kstest(any_family.fit().residuals(), "norm").pvalue > 0.01


def test_an_effect_is_its_term_of_the_predictor():
    model = Example().fit(formula=["y ~ s(x, k=9, by=g)", "sigma ~ s(x, by=z)"])
    effect = model.effect("s(x)").reset_index()
    assert_same(effect.estimate, model.predict(effect, terms=[("mu", "s(x)")]).mu)
    varying = model.effect("s(x)", "sigma").reset_index().assign(z=1.0)
    assert_same(
        varying.estimate, model.predict(varying, terms=[("sigma", "s(x)")], scale="link").sigma
    )


def test_centiles_hold_the_other_columns():
    data = Example().data().assign(dose=np.tile([0.5, 2, 2, 8], 100))
    model = og.fit("y ~ z + s(x) + g + C(dose)", data)
    curves = model.centiles(levels=[0.1, 0.5], at={"g": "c"})
    rows = {"x": curves.index, "z": data.z.mean(), "g": "c", "dose": 2}
    assert_same(curves[0.1], model.distribution(rows, plug_in=True).ppf(0.1))


def test_distribution_arguments_broadcast():
    at = Example().fit().distribution(Example().data()[:4], plug_in=True)
    q = np.array([0, 0.1, 0.5, 1])[:, None]
    assert_same(at.ppf(q), stats.norm(*at.theta).ppf(q))
    assert at.rvs(7).shape == at.rvs((7, 4)).shape == (7, 4)
    assert at[0].cdf([1, 2, 3]).shape == (3,)
    with pytest.raises(og.OgiveError, match=r"\[:, None\]"):
        at.ppf([0.1, 0.9])
    with pytest.raises(og.OgiveError, match="97th centile"):
        at.ppf(97)
