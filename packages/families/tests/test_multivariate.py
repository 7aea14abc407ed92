import dataclasses

import numpy as np
import pandas as pd
import pytest
from scipy import stats

import ogive as og
from helpers import assert_same
from ogive.testing import Example
from ogive.testing.likelihood_checks import arguments, slope

COLUMNS = ["a", "b", "c"]


def test_densities_against_scipy():
    y = np.array([[0.2, 0.3, 0.5], [0.9, 0.099, 0.001]])
    dirichlet = og.family("dirichlet", columns=COLUMNS).distribution([0.5, 2, 7])
    assert_same(dirichlet.logpdf(y), stats.dirichlet([0.5, 2, 7]).logpdf(y.T))
    assert_same(dirichlet.marginal("b").ppf(0.9), stats.beta(2, 7.5).ppf(0.9))
    assert dirichlet.pdf([0.5, 0.5, 0.5]) == 0
    multinomial = og.family("multinomial", columns=COLUMNS).distribution([1.5, 2.5, 1])
    assert_same(multinomial.pmf([[3, 0, 4]]), stats.multinomial(7, y[0]).pmf([3, 0, 4]))
    assert_same(multinomial.pmf(["c", "a"]), [0.5, 0.2])
    theta = [1, 2, 3, 1, 0.5, 2, 0.3, -1, 0.7]
    normal = og.family("multivariate_normal", columns=COLUMNS).distribution(theta)
    assert_same(
        normal.logpdf(y), stats.multivariate_normal([1, 2, 3], normal.covariance()).logpdf(y)
    )


def test_moments_scores_and_weights_against_simulation(any_multivariate_family):
    at = any_multivariate_family.truth(any_multivariate_family.covariates()[:1])
    family, y = at.family, at.rvs(50_000, random_state=1)
    assert (np.abs(y.mean(axis=0) - at.mean()) < 4 * at.std() / len(y) ** 0.5).all()
    assert_same(np.cov(y.T), at.covariance()[0], 0.15)
    assert_same(at.marginal("y3").std(), at.std()[:, 2])
    data, eta = arguments(at, y)
    derivatives = family.expand(data, eta)
    for k, score in enumerate(derivatives.score):
        differences = slope(lambda moved: family.loglik(data, moved), eta, k, 1e-5)
        np.testing.assert_allclose(score, differences, 1e-5, 1e-6)
    covariance = np.cov(derivatives.score)
    for j, k in zip(*np.triu_indices(len(eta)), strict=True):
        scale = np.sqrt(covariance[j, j] * covariance[k, k])
        assert abs(np.mean(derivatives.weights.get((j, k), 0)) - covariance[j, k]) < 0.05 * scale


def test_residuals_are_independent_and_normal(any_multivariate_family):
    residuals = any_multivariate_family.fit().residuals()
    assert all(stats.kstest(residuals[column], "norm").pvalue > 0.01 for column in residuals)
    assert np.abs(residuals.corr() - np.eye(residuals.shape[1])).max(axis=None) < 0.15


def test_forty_rows(any_multivariate_family):
    for seed in range(4):
        example = dataclasses.replace(any_multivariate_family, rows=40, seed=seed)
        assert example.fit(formula="y ~ x").converged


def test_what_needs_an_order_points_to_the_marginals(any_multivariate_family):
    model, rows = any_multivariate_family.fit(), any_multivariate_family.data()[:2]
    assert model.plot() is not None
    assert_same(model.distribution(rows, plug_in=True).logpdf(rows).sum(), model.loglik(rows))
    for ask in (
        model.centiles,
        model.distribution(plug_in=True).median,
        lambda: model.contrast(rows, rows),
    ):
        with pytest.raises(og.OgiveError, match="marginal"):
            ask()


def test_housing_agrees_with_mgcv(tmp_path):
    rows = og.datasets.load("housing")
    rows["Sat"] = pd.Categorical(rows.Sat, ["Low", "Medium", "Unused", "High"])
    model = og.fit("Sat ~ Infl + Cont", rows, "multinomial", weights="Freq")
    assert_same(model.loglik(), -1766.155394)
    assert_same(model.coef()["odds_High"][1:3], [-1.5979695, -0.8502594], 1e-4)
    assert_same(np.diag(model.vcov())[-3:] ** 0.5, [0.1639945, 0.1611417, 0.1202665], 1e-4)
    model.save(tmp_path / "model")
    assert_same(
        rows.Freq @ og.load(tmp_path / "model").distribution(rows, plug_in=True).logpmf(rows.Sat),
        model.loglik(),
    )
    with pytest.raises(og.OgiveError, match="category 'Great'"):
        model.loglik(rows.assign(Sat="Great"))

    wide = rows.pivot(index=["Infl", "Type", "Cont"], columns="Sat", values="Freq")
    wide = wide.assign(n=wide.sum(axis=1)).reset_index()
    counts = og.fit("Low + Medium + High ~ Infl + Cont", wide, og.family("multinomial", total="n"))
    assert_same(counts.coef(), model.coef(), 1e-4)
    assert_same(
        counts.distribution(plug_in=True).mean().sum(axis=0),
        wide[["Low", "Medium", "High"]].sum(),
        1e-4,
    )


def test_a_constant_normal_has_the_sample_moments():
    rows = Example("multivariate_normal").data()
    at = og.fit("y + y2 + y3 + x ~ 1", rows, "multivariate_normal").distribution(plug_in=True)[0]
    assert_same(at.covariance(), rows[["y", "y2", "y3", "x"]].cov(ddof=0), 1e-4)


def test_formulas_for_groups_and_for_single_parameters():
    rng = np.random.default_rng(0)
    x, a, noise = rng.normal(size=(3, 2000))
    rows = {"x": x, "a": a + x, "b": 0.8 * x * a + noise}
    coef = og.fit(["a + b ~ x", "mu_b ~ 1", "phi ~ x"], rows, "multivariate_normal").coef()
    assert [p for p, name in coef.index if name == "x"] == ["mu_a", "phi_b_a"]
    assert_same(coef[:, "x"], [1, 0.8], 0.1)
    independent = og.fit("a + b ~ x", rows, og.family("multivariate_normal").fixed(phi=0))
    assert_same(independent.loglik(), sum(og.fit(f"{y} ~ x", rows).loglik() for y in "ab"))


@pytest.mark.parametrize(
    ("formula", "family", "message"),
    [
        ("y ~ x", "dirichlet", "several columns"),
        ("x + z ~ 1", "dirichlet", "add up to 1"),
        ("x + z ~ 1", "multinomial", "whole numbers"),
        ("x ~ 1", "multinomial", "400 columns or categories"),
        ("x + I(2 * x) ~ 1", "multivariate_normal", "linear function"),
        ("x + x ~ 1", "multivariate_normal", "distinct names"),
        ("x + z + v + y ~ 1", "gaussian", "takes one response"),
    ],
)
def test_mistakes(formula, family, message, data):
    with pytest.raises(og.OgiveError, match=message):
        og.fit(formula, data, family)
