"""The term lasso(), under the engines that approximate it."""

import numpy as np
import pandas as pd
import pytest

import ogive as og
from ogive.errors import OgiveError
from ogive.testing import Example


def test_soft_thresholding_in_the_units_of_the_data(any_mode_engine):
    rng = np.random.default_rng(0)
    noise = rng.normal(size=(50, 4))
    standard = np.linalg.qr(noise - noise.mean(axis=0))[0] * np.sqrt(50)
    effects, scales = np.array([1, -0.5, 0.1, 0]), np.array([1, 1e3, 1e-3, 1])
    data = pd.DataFrame((standard + 7) * scales, columns=list("abcd")).assign(y=standard @ effects)
    family = og.family("gaussian").fixed(sigma=1.0)
    fit = og.fit("y ~ lasso(., sp=10)", data, family, any_mode_engine.engine)
    shrunk = np.array([0.8, -0.3, 0, 0])
    assert list(fit.coef()["mu"].index) == ["Intercept", *"abcd"]
    np.testing.assert_allclose(fit.coef()["mu"][1:] * scales, shrunk, atol=1e-3)
    assert fit.coef()["mu", "Intercept"] == pytest.approx(-7 * shrunk.sum(), abs=1e-2)


@pytest.mark.parametrize(
    "term",
    [
        "lasso(x, z, v, g",
        "lasso(poly(x, 3), z, g, group=False",
        "lasso(poly(x, 3) + z + g, alpha=0.3",
        "lasso(x, z, v, g, adaptive=True",
        "lasso(area, g, fuse='nominal', adaptive=False",
        "lasso(area, fuse='ordinal', alpha=0.5, adaptive=False",
    ],
)
def test_the_approximation_is_near_the_exact_solution(term, data):
    amount = 1 if "adaptive" in term else 30
    formula, family = f"y ~ {term}, sp={amount})", og.family("gaussian").fixed(sigma=1.2)
    near, exact = (og.fit(formula, data, family, engine) for engine in ("newton", "lasso"))
    np.testing.assert_allclose(near.coef(), exact.coef(), atol=5e-3)
    assert near.coef().all()


@pytest.mark.parametrize("formula", ["y ~ lasso(x, z, g)", "y ~ 0 + lasso(x, z, g)"])
def test_coefficients_give_the_prediction(formula, data):
    fit = og.fit(formula, data)
    columns = {"Intercept": 1, "g[T.b]": data.g == "b", "g[T.c]": data.g == "c"}
    coefficients = fit.coef()["mu"]
    expected = data.assign(**columns)[coefficients.index].astype(float) @ coefficients
    np.testing.assert_allclose(fit.predict().mu, expected)


def test_a_group_does_not_depend_on_its_reference_level(data):
    renamed = data.assign(g=data.g.map({"a": "z", "b": "b", "c": "c"}))
    first, second = (og.fit("y ~ lasso(x, g)", rows).predict() for rows in (data, renamed))
    np.testing.assert_allclose(first, second, atol=1e-4)


def test_the_chosen_amount_removes_most_noise():
    rng = np.random.default_rng(0)
    x = pd.DataFrame(rng.normal(size=(200, 40))).add_prefix("x")
    fit = og.fit("y ~ lasso(.)", x.assign(y=x.x0 - x.x1 + rng.normal(size=200)))
    found = fit.coef()["mu"][1:]
    np.testing.assert_allclose(found[:2], [1, -1], atol=0.3)
    assert (found[2:].abs() < 1e-3).mean() > 0.6


def test_df_sets_the_amount(data):
    assert og.fit("y ~ lasso(x, z, v, g, df=1.5)", data).edf == pytest.approx(3.5, abs=0.02)


def test_a_dot_leaves_out_what_the_formula_names(data):
    names = og.frame("y ~ s(x) + g + lasso(., alpha=0.5)", data.assign(alpha=data.z**2)).terms()
    assert names.index[-2] == ("mu", "lasso(z, v, area, alpha, alpha=0.5)")


@pytest.mark.parametrize("engine", ["newton", "lasso"])
def test_constant_and_repeated_columns(engine, data):
    more = data.assign(one=1.0, twin=data.z, only="a")
    fit = og.fit("y ~ lasso(z, one, twin, only, sp=20)", more, engine=engine)
    plain = og.fit("y ~ lasso(z, sp=20)", data, engine=engine)
    np.testing.assert_allclose(fit.predict(), plain.predict(), atol=1e-3)


def test_effects_and_the_summary_name_the_coefficients(data):
    fit = og.fit("y ~ lasso(x, z) + lasso(g)", data)
    np.testing.assert_allclose(fit.effect("lasso(x, z)").estimate, fit.coef()["mu"][["x", "z"]])
    assert list(fit.effect("lasso(g)").index) == ["a", "b", "c"]
    assert fit.summary().coefficients.loc["mu", "z"].estimate == fit.coef()["mu", "z"]


@pytest.mark.parametrize(
    ("term", "message"),
    [
        ("lasso()", "no column"),
        ("lasso(x, alpha=0)", "alpha of .* above 0"),
        ("lasso(x, sp=0)", "sp of .* above zero"),
        ("lasso(g, fuse='nominl')", "Did you mean 'nominal'"),
        ("lasso(g, fuse='ordinal')", "needs the order of g"),
        ("lasso(x, fuse='nominal')", "400 levels"),
        ("x + lasso(x, z)", "Keep it in one"),
    ],
)
def test_refusals(term, message):
    with pytest.raises(OgiveError, match=message):
        og.fit(f"y ~ {term}", Example().data())


@pytest.mark.slow
def test_intervals_allow_for_the_shrinkage():
    truth, rng, covered = np.array([1, -0.5, 0.2, 0.1] + [0] * 16), np.random.default_rng(0), []
    for _ in range(100):
        x = pd.DataFrame(rng.normal(size=(200, 20))).add_prefix("x")
        ends = og.fit("y ~ lasso(.)", x.assign(y=x @ truth + rng.normal(size=200))).confint()
        covered.append((ends.lower["mu"][1:] < truth) & (truth < ends.upper["mu"][1:]))
    coverage = np.mean(covered, axis=0)
    assert np.delete(coverage, 2).min() > 0.88
    assert coverage[2] > 0.75  # under three standard errors, so it is often dropped
