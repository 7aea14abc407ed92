import dataclasses
import os
import signal
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest

import ogive as og
from helpers import ROOT, assert_same, run_python
from ogive.families import Derivatives, Distribution, Family
from ogive.testing import Example


def test_units_of_a_covariate(any_part):
    data, formula, level = any_part.data(), any_part.formula + " + z:g", any_part.level
    plain = any_part.fit(data, formula)
    for change in (lambda v: v * 1e6, lambda v: v * 1e-6, lambda v: v + 1e9):
        model = any_part.fit(data.assign(x=change(data.x), z=change(data.z)), formula)
        if model.model.family.shares_level:
            # A predictor without an intercept is zero at the origin of its covariates.
            assert_same(model.distribution().cdf(data.y), plain.distribution().cdf(data.y), 1e-3)
        else:
            assert_same(model.predict(interval=level), plain.predict(interval=level), 1e-3)
        assert_same(model.loglik(), plain.loglik(), 1e-5)


@pytest.mark.parametrize(
    "family",
    ["gaussian", "gamma"]
    + [pytest.param(name, marks=pytest.mark.slow) for name in ("bccg", "student_t", "bct")],
)
def test_units_of_the_response(family, any_term_or_engine):
    example = dataclasses.replace(any_term_or_engine, family=family)
    data, formulas = example.data(), [example.formula, "sigma ~ s(z)"]
    plain = example.fit(data, formulas)
    centiles = plain.distribution(data[:50]).ppf(0.9)
    for factor in (1e6, 1e-6):
        model = example.fit(data.assign(y=data.y * factor), formulas)
        assert_same(model.distribution(data[:50]).ppf(0.9) / factor, centiles, 1e-4)
        assert_same(model.edf, plain.edf, 1e-3)


def test_a_response_far_from_zero(any_engine, data):
    model = any_engine.fit(data.assign(y=data.y + 1e9))
    assert_same(model.predict().mu - 1e9, any_engine.fit(data).predict().mu, 1e-3)


def test_weights_repeat_and_delete_rows(any_part):
    data = any_part.data()
    weights = np.random.default_rng(3).integers(3, size=len(data))
    data.loc[weights.argmin(), ["x", "g"]] = 50.0, "only in a deleted row"
    weighted, repeated = (
        any_part.fit(data, weights=weights),
        any_part.fit(data.loc[data.index.repeat(weights)]),
    )
    ask = og.Fit.confint if any_part.level else lambda fit: fit.coef(data[weights > 0])
    assert_same(ask(weighted), ask(repeated), 1e-4)
    assert_same(*([fit.nobs, fit.loglik(), fit.edf] for fit in (weighted, repeated)), 1e-5)


def test_order_of_the_rows(any_part):
    data = any_part.data()
    shuffled = any_part.fit(data.sample(frac=1, random_state=1))
    assert_same(shuffled.predict(data), any_part.fit(data).predict(data))


def test_number_of_threads():
    code = """if True:
        import dataclasses
        from every_part import ENGINES
        for entry in ENGINES:
            [example] = getattr(entry, "values", [entry])
            fit = dataclasses.replace(example, rows=30_000).fit()
            print(fit.coef().to_numpy().tobytes().hex())
    """
    settings = [os.environ | {"NUMBA_NUM_THREADS": count} for count in "12"]
    one, two = (run_python(code, env=own, cwd=ROOT / "tests").stdout for own in settings)
    assert one == two != ""


def test_the_same_seed_gives_the_same_draws(any_engine):
    example = dataclasses.replace(any_engine, family="poisson")
    first, second, other = (example.fit(seed=seed) for seed in (1, 1, 2))
    if example.level:
        np.testing.assert_array_equal(first.draws(draws=5)["mu"], second.draws(draws=5)["mu"])
    np.testing.assert_array_equal(first.residuals(), second.residuals())
    assert not np.allclose(first.residuals(), other.residuals())


def test_an_iteration_cap_is_visible(any_mode_engine):
    with pytest.warns(og.ConvergenceWarning, match="max_iterations=1") as caught:
        model = any_mode_engine.fit(engine=og.engine(any_mode_engine.engine, max_iterations=1))
    assert caught[0].filename == __file__
    assert not model.converged
    assert "Not converged" in str(model.summary())


def thin_tails(rng, x):
    return x + rng.uniform(size=len(x))


@pytest.mark.parametrize(
    ("family", "draw", "parameter", "simpler"),
    [
        ("student_t", thin_tails, "nu", "gaussian"),
        ("bct", lambda rng, x: 5 + thin_tails(rng, x), "tau", "bccg"),
        ("negbin", lambda rng, x: rng.binomial(8, 0.2 + 0.3 * x), "sigma", "poisson"),
        ("negbin", lambda rng, x: 1 * (rng.uniform(size=len(x)) < 0.02), "sigma", "poisson"),
        ("binomial", lambda rng, x: 1 * (x > 0.5), "mu", None),
    ],
)
@pytest.mark.parametrize("formula", ["y ~ x", "y ~ s(x)"])
def test_a_parameter_at_its_limit(family, draw, parameter, simpler, formula, any_mode_engine, data):
    data["y"] = draw(np.random.default_rng(1), data.x.to_numpy())
    model = any_mode_engine.fit(data, formula, family=family)
    assert np.isfinite(model.confint()).all(axis=None)
    assert np.isfinite(model.predict()).all(axis=None)
    assert any(note.startswith(f"{parameter} is at a limit") for note in model.summary().notes)
    if simpler:
        assert model.loglik() == pytest.approx(og.fit(formula, data, simpler).loglik(), abs=0.1)
    else:
        assert np.mean(np.abs(model.predict().mu - data.y) < 0.1) > 0.9


@pytest.mark.parametrize(("family", "source"), [("student_t", "gaussian"), ("negbin", "poisson")])
def test_a_richer_family_fits_at_least_as_well(family, source):
    for seed in range(8):
        data = Example(source, seed=seed).data()
        rich, plain = (og.fit("y ~ x + z", data, name) for name in (family, source))
        assert rich.loglik() > plain.loglik() - 1e-4


def test_one_level_without_events(any_mode_engine):
    data = Example("poisson").data()
    data.loc[data.g == "b", "y"] = 0
    model = any_mode_engine.fit(data, "y ~ x + g", family="poisson")
    assert "g[T.b]" in model.summary().notes[0]
    rest = og.fit("y ~ x + g", data[data.g != "b"], "poisson")
    assert_same(model.coef()["mu", "x"], rest.coef()["mu", "x"], 1e-3)


def test_ordinary_fits_carry_no_notes(any_part):
    assert not any("limit" in note for note in any_part.fit().summary().notes)


@pytest.mark.parametrize(("name", "shape"), [("bccg", []), ("bct", [4.0])])
def test_a_box_cox_power_passes_smoothly_through_zero(name, shape):
    at = Distribution(og.family(name), [2.0, 0.3, [0, 1e-12, -1e-12, 1e-7, -1e-7], *shape])
    for values in (at.logpdf(3.0), at.cdf(3.0), at.ppf(0.9)):
        assert_same(values, values[0])


def test_forty_rows(any_family):
    for seed in range(4):
        model = dataclasses.replace(any_family, rows=40, seed=seed).fit(formula="y ~ x")
        assert model.converged
        assert np.isfinite(model.loglik())


def test_a_scale_that_would_collapse_is_smoothed_more():
    model = og.fit(
        [f"{p} ~ s(times)" for p in ("accel", "sigma", "nu")],
        og.datasets.load("mcycle"),
        "student_t",
    )
    assert model.converged
    assert model.predict().sigma.min() > 0.1


def test_a_level_that_is_fitted_exactly_has_a_finite_scale_and_a_note(data):
    data["y"] = data.y.where(data.g != "a", 0.0)
    model = og.fit(["y ~ g", "sigma ~ g"], data)
    assert model.summary().notes[0].startswith("sigma is at a limit")
    assert "Weak prior" in str(model.summary())
    sigma = model.predict().sigma.groupby(data.g).first()
    assert 0 < sigma["a"] < 1e-3 * sigma["b"]
    # The wall moves with the mean of log sigma, so the rows against it push every row equally.
    variances = data.y.groupby(data.g).var(ddof=0) / (
        1 + np.mean(data.g == "a") / np.mean(data.g != "a")
    )
    assert_same(sigma.drop("a") ** 2, variances.drop("a"), 0.1)


class Walled(Family):
    """Normal, but undefined above a mean of one; its weights make Newton's step overshoot."""

    parameters = {"mu": "identity"}

    def logpdf(self, y, mu):
        return np.where(mu < 1, -0.5 * (y - mu) ** 2, np.nan)

    def derivatives(self, y, mu):
        return Derivatives([y - mu], {(0, 0): 0.01})

    def start(self, y, weights):
        return [-5.0]


def test_a_step_into_a_non_finite_density_is_shortened(any_mode_engine):
    y = np.random.default_rng(0).normal(0.5, 1, 200)
    model = any_mode_engine.fit({"y": y}, "y ~ 1", family=Walled())
    assert_same(model.coef().iloc[0], y.mean(), 1e-3)


def test_an_identity_link_keeps_a_mean_positive(any_mode_engine):
    x = np.linspace(0, 1, 300)
    data = pd.DataFrame({"x": x, "y": np.random.default_rng(0).poisson(0.3 + 20 * x**1.2)})
    model = any_mode_engine.fit(
        data, "y ~ x", family=og.family("poisson", links={"mu": "identity"})
    )
    assert (model.predict().mu > 0).all()
    assert np.abs(model.scores().sum()).max() < 1e-2


def test_ctrl_c_stops_a_fit():
    code = """if True:
        import itertools, signal
        from ogive.engines import Newton
        from ogive.testing import Example

        signal.signal(signal.SIGINT, signal.default_int_handler)  # a background job ignores it

        class Endless(Newton):
            def update(self, search, block):
                print("running", flush=True)
                for step in itertools.count():
                    search.posterior.likelihood.value(search.coefficients + 1 / (1 + step))

        try:
            Example(rows=200_000).fit(engine=Endless())
        except KeyboardInterrupt:
            print("stopped")
    """
    with subprocess.Popen(
        [sys.executable, "-c", code], stdout=subprocess.PIPE, text=True
    ) as process:
        assert process.stdout.readline() == "running\n"
        process.send_signal(signal.SIGINT)
        assert process.communicate(timeout=60)[0] == "stopped\n"
