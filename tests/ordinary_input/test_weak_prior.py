"""A scale or shape cannot collapse on a few rows, and well-determined estimates stay put."""

import numpy as np
import pytest
from scipy import optimize, stats

import ogive as og
from helpers import assert_same

FAMILIES = ["gaussian", "student_t", "gamma", "lognormal", "logistic"]


def rows(seed=0, count=500):
    rng = np.random.default_rng(seed)
    x, g = rng.normal(size=count), rng.choice(["a", "b", "c"], count).astype(object)
    return {"x": x, "g": g, "y": rng.gamma(25, 1 / 25, count)}


@pytest.mark.parametrize("family", FAMILIES)
@pytest.mark.parametrize("mean", ["x", "s(x)"])
@pytest.mark.parametrize("level", ["0 first", "last"])
def test_a_level_with_one_row(family, mean, level):
    data = rows()
    data["g"][0] = level
    model = og.fit([f"y ~ {mean} + g", "sigma ~ g"], data, family)
    sigma = model.predict().sigma
    assert sigma[0] > 0.01 * sigma[1:].min()
    others = {name: values[1:] for name, values in data.items()}
    without = og.fit([f"y ~ {mean} + g", "sigma ~ g"], others, family)
    assert_same(sigma[1:], without.predict().sigma, 0.01)


@pytest.mark.parametrize("family", FAMILIES)
@pytest.mark.parametrize("far", [30, 1e3, 1e6])
def test_a_leverage_point(family, far):
    data = rows()
    data["x"][0] = far
    model = og.fit(["y ~ x", "sigma ~ x"], data, family)
    constant = og.fit("y ~ 1", data, family).predict().sigma[0]
    assert model.predict({"x": [0]}).sigma.item() == pytest.approx(constant, rel=0.05)
    assert model.predict().sigma[0] > 0.005 * constant


@pytest.mark.parametrize("seed", range(4))
@pytest.mark.parametrize("kind", ["hurdle", "zero_inflated"])
@pytest.mark.parametrize("mean", ["x", "s(x)"])
def test_a_handful_of_positive_counts(kind, mean, seed):
    rng = np.random.default_rng(seed)
    data = {"x": rng.uniform(size=400), "f": rng.choice(list("abc"), 400)}
    data["k"] = (rng.random(400) < 0.03) * (1 + rng.negative_binomial(1, 0.4, 400))
    model = og.fit(f"k ~ {mean} + f", data, og.family(kind, base="negbin"))
    assert model.distribution(plug_in=True).mean().mean() < 20 * data["k"].mean()


def test_usual_scales_keep_their_maximum_likelihood():
    rng = np.random.default_rng(1)
    x = rng.uniform(-2, 2, 200)
    y = rng.normal(x, np.exp(1.2 * x))

    def deviance(b):
        return -stats.norm.logpdf(y, b[0] + b[1] * x, np.exp(b[2] + b[3] * x)).sum()

    model = og.fit(["y ~ x", "sigma ~ x"], {"x": x, "y": y})
    assert_same(model.loglik(), -optimize.minimize(deviance, [0, 1, 0, 1]).fun, 1e-8)
    assert "Weak prior" not in str(model.summary())


@pytest.mark.parametrize("ratio", [1e2, 1e6])
def test_scales_far_apart_are_within_a_fifth_of_a_standard_error(ratio):
    rng = np.random.default_rng(2)
    g = np.arange(1000) % 2 == 0
    y = rng.normal(size=1000) * np.where(g, ratio, 1)
    sigma = og.fit(["y ~ g", "sigma ~ g"], {"g": g, "y": y}).predict().sigma[:2]
    np.testing.assert_allclose(np.log(sigma), np.log([y[g].std(), y[~g].std()]), 0, 0.2 / 1000**0.5)
