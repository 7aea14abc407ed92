import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from scipy import integrate, stats

import ogive as og
from helpers import assert_same
from ogive.testing import Example

ANSWERS = json.loads(Path(__file__).with_name("test_composed_answers.json").read_text())
GAMLSS = {
    "ZIP": og.family("zero_inflated", base="poisson"),
    "ZINBI": og.family("zero_inflated", base="negbin"),
    "ZAP": og.family("hurdle", base="poisson"),
    "ZANBI": og.family("hurdle", base="negbin"),
    "ZAGA": og.family("hurdle", base="gamma"),
    "BEINF": og.family("inflated_beta"),
    "BEINF0": og.family("inflated_beta", one=False),
    "BEINF1": og.family("inflated_beta", zero=False),
}
OTHERS = {
    "cragg": og.family("hurdle", base=og.family("gaussian").truncated(lower=0)),
    "relinked": og.family("zero_inflated", links={"mu": "sqrt", "sigma": "probit"}),
    "mixed supports": og.family("mixture", components=["gaussian", "gamma", "student_t"]),
    "mixed counts": og.family("mixture", components=["poisson", "negbin"]),
}


@pytest.mark.parametrize("case", ANSWERS, ids=lambda case: case["name"])
def test_agrees_with_gamlss(case):
    family = GAMLSS[case["name"]]
    at = family.distribution(case["theta"])
    assert list(family.parameters) == ["mu", "sigma", "nu", "tau"][: len(case["theta"])]
    np.testing.assert_allclose(at.pdf(case["y"]), case["pdf"], 1e-8)
    np.testing.assert_allclose(at.cdf(case["y"]), case["cdf"], 1e-8)
    np.testing.assert_allclose(at.ppf(case["q"]), case["ppf"], 1e-7)


@pytest.mark.parametrize("name", GAMLSS | OTHERS)
@np.errstate(all="ignore")
def test_scores_weights_and_moments_against_simulation(name):
    example = Example((GAMLSS | OTHERS)[name])
    at = example.truth(example.covariates()[:1])
    family, y = at.family, at.rvs(40_000, random_state=1)
    links = family.links.values()
    eta = [np.full(len(y), link.predictor(v)) for link, v in zip(links, at.theta, strict=True)]
    derivatives = family.expand([y], eta)
    for k, score in enumerate(derivatives.score):
        up, down = (
            family.loglik([y[:200]], [e[:200] + h * (j == k) for j, e in enumerate(eta)])
            for h in (1e-5, -1e-5)
        )
        np.testing.assert_allclose(score[:200], (up - down) / 2e-5, 1e-4, 1e-5)
    covariance = np.cov(derivatives.score)
    for j, k in zip(*np.triu_indices(len(eta)), strict=True):
        scale = np.sqrt(covariance[j, j] * covariance[k, k])
        assert abs(np.mean(derivatives.weights.get((j, k), 0)) - covariance[j, k]) < 0.3 * scale
    assert_same([y.mean(), y.std()], [at.mean()[0], at.std()[0]], 0.03)
    assert_same(np.mean(np.abs(y - 0.5) - np.abs(y - y[::-1]) / 2), at.crps(0.5), 0.04)


def test_a_mixture_against_its_components():
    at = og.family("mixture").distribution([0.0, 1.0, 6.0, 0.2, 0.25])

    def cdf(y):
        return 0.8 * stats.norm.cdf(y) + 0.2 * stats.norm.cdf(y, 6, 0.2)

    q = np.array([1e-9, 0.3, 0.79, 0.81, 0.999])
    assert_same(cdf(at.ppf(q)), q)
    crps = integrate.quad(lambda y: (cdf(y) - (y > 2)) ** 2, -9, 9, points=[2, 6])[0]
    assert_same(at.crps(2), crps, 1e-4)
    assert_same(at.shares(), [0.8, 0.2])
    assert_same(at.memberships([0.0, 5.0])[:, 0], 0.8 * stats.norm.pdf([0, 5]) / at.pdf([0, 5]))


@pytest.mark.parametrize("seed", range(3))
def test_a_mixture_finds_lines_that_cross(seed):
    rng = np.random.default_rng(seed)
    x, z = rng.uniform(size=(2, 400))
    rising = rng.logistic(size=400) < 3 * z - 1
    rows = pd.DataFrame({"x": x, "z": z, "y": rng.normal(np.where(rising, 4 * x, 4 - 4 * x), 0.4)})
    coef = og.fit(["y ~ x", "odds ~ z"], rows, "mixture").coef()
    sign = np.sign(coef["mu2", "x"])
    assert_same([coef["mu1", "x"], coef["mu2", "x"]], [-4 * sign, 4 * sign], 0.1)
    assert_same(coef["odds2", "z"], 3 * sign, 0.5)


def test_a_base_with_trials_and_options_is_saved(tmp_path):
    rng = np.random.default_rng(0)
    n = rng.integers(5, 20, 2000)
    rows = {"k": rng.binomial(n, 0.4) * (rng.uniform(size=2000) > 0.3), "n": n}
    base = og.family("binomial", links={"mu": "probit"})
    model = og.fit("Trials(k, n) ~ 1", rows, og.family("zero_inflated", base=base))
    assert_same(model.predict().iloc[0], [0.4, 0.3], 0.1)
    model.save(tmp_path / "model")
    assert_same(og.load(tmp_path / "model").loglik(rows), model.loglik())


@pytest.mark.parametrize("family", ["zero_inflated", "hurdle"])
def test_counts_without_any_zero(family):
    y = np.random.default_rng(0).poisson(20, 200)
    model = og.fit("y ~ 1", {"y": y}, family)
    assert model.converged
    assert_same(model.loglik(), stats.poisson.logpmf(y, y.mean()).sum())


@pytest.mark.parametrize(
    ("name", "options", "message"),
    [
        ("zero_inflated", {"base": "gamma"}, "use og.family\\('hurdle'"),
        ("hurdle", {"base": "gaussian"}, "truncated\\(lower=0\\)"),
        ("hurdle", {"base": "dirichlet"}, "several columns"),
        ("inflated_beta", {"zero": False, "one": False}, "family='beta'"),
        ("mixture", {"components": "gaussian"}, "two or more"),
        ("mixture", {"components": ["gaussian", "poisson"]}, "Cannot mix"),
    ],
)
def test_unsuitable_ingredients(name, options, message):
    with pytest.raises(og.OgiveError, match=message):
        og.family(name, **options)
