"""The scale that the default basis chooses, and the moments on each scale."""

import numpy as np
import pandas as pd
import pytest
from scipy import integrate, stats

import ogive as og
from helpers import assert_same

X, NOISE = np.random.default_rng(0).normal(size=(2, 3000))
TRUTHS = {
    "lognormal": (X, stats.lognorm(2, scale=np.exp(X))),
    "shifted": (X, stats.lognorm(1.5, -3, np.exp(X / 2))),
    "skewed covariate": (np.exp(X), stats.norm(4 + 3 * np.exp(X))),
    "heavy-tailed covariate": (np.sinh(2 * X), stats.norm(np.sinh(2 * X))),
    "heavy tails": (X, stats.johnsonsu(-X, 0.7)),
}


def sample(name):
    x, truth = TRUTHS[name]
    return pd.DataFrame({"x": x, "y": truth.ppf(stats.norm.cdf(NOISE))})


def family(**options):
    return og.family("transformation", **options)


@pytest.mark.parametrize("name", TRUTHS)
def test_the_default_is_near_the_truth(name):
    d = sample(name)
    at = og.fit("y ~ x", d[:1000], family()).distribution(d[1000:1100])
    assert at.logpdf(d.y[1000:1100]).mean() > TRUTHS[name][1].logpdf(d.y)[1000:1100].mean() - 0.03
    assert (at.ppf(1e-9) > 0).all() == (name in ("lognormal", "skewed covariate"))
    levels = np.array([1e-9, 0.01, 0.5, 0.99, 1 - 1e-9])[:, None]
    assert_same(at.cdf(at.ppf(levels)), levels.repeat(100, axis=1))


def test_rain_with_dry_days():
    latent = X - 0.3 + NOISE
    d = pd.DataFrame({"x": X, "y": latent.clip(0) ** 3})
    at = og.fit("y ~ x", d, family().censored(lower=0)).distribution({"x": [0.0, 1.5]})
    truth = stats.norm([-0.3, 1.2])
    assert_same(at.cdf(0), truth.cdf(0), 0.1)
    assert_same(np.cbrt(at.ppf(0.95)), truth.ppf(0.95), 0.05)


@pytest.mark.parametrize(("name", "added"), [("lognormal", 0), ("shifted", 1e3)])
@pytest.mark.parametrize("factor", [1e-6, 1e6])
def test_units_and_weights(name, added, factor):
    d = sample(name)[:300].assign(w=np.arange(300) % 3)
    repeated = d.loc[d.index.repeat(d.w)].assign(y=lambda d: (d.y + added) * factor)
    fits = og.fit("y ~ x", d, family(), weights="w"), og.fit("y ~ x", repeated, family())
    first, second = (fit.distribution(d[:5]) for fit in fits)
    assert_same(first.ppf(0.9), second.ppf(0.9) / factor - added, 1e-4)
    assert_same(first.std(), second.std() / factor, 1e-4)


@pytest.mark.parametrize("how", ["censored", "truncated"])
def test_a_bound_at_zero_suits_positive_data(how):
    model = og.fit("y ~ x", sample("lognormal")[:300], getattr(family(), how)(lower=0))
    assert model.distribution().ppf(1e-6).min() >= 0


@pytest.mark.parametrize("support", [None, (0, 60)])
def test_events_at_time_zero_get_a_mass_there(support, tmp_path):
    d = sample("lognormal")[:500].assign(t=lambda d: np.floor(5 * d.y).clip(upper=300))
    og.fit("Surv(t, t < 300) ~ x", d, family(support=support)).save(tmp_path / "model")
    at = og.load(tmp_path / "model").distribution(d, plug_in=True)
    assert at.ppf(1e-6).min() == 0
    assert_same(at.cdf(0).mean(), np.mean(d.t == 0), 0.1)


@pytest.mark.parametrize(
    ("name", "options"),
    [
        ("lognormal", {}),
        ("shifted", {"link": "cloglog"}),
        ("skewed covariate", {"link": "logit"}),
        ("skewed covariate", {"link": "loglog", "support": (5, 15)}),
        ("shifted", {"conditional": True}),
        ("heavy tails", {"link": "logit"}),
    ],
)
def test_moments_are_integrals_of_the_density(name, options):
    d = sample(name)
    model = og.fit("y ~ x", d[:500], family(**options))
    at, basis = model.distribution(d, plug_in=True), model.model.family.basis
    edges = np.union1d(
        at[0].ppf(stats.logistic.cdf(np.arange(-34, 35))), [*basis.ends, *basis.extremes]
    )

    def expected(function):
        pieces = integrate.tanhsinh(lambda y: function(y) * at[0].pdf(y), edges[:-1], edges[1:])
        return pieces.integral.sum()

    mean, variance = at.mean(), at.var()
    assert_same(
        [mean[0], variance[0]], [expected(np.array), expected(lambda y: (y - mean[0]) ** 2)], 1e-4
    )
    assert_same([mean[:9], variance[:9]], [at[:9].mean(), at[:9].var()])


def test_moments_of_a_power_tail_are_those_of_the_log_logistic():
    d = sample("lognormal")
    for power in (0.2, 0.4, 0.7, 1.0):
        model = og.fit("y ~ x", d.assign(y=d.y**power), family(link="logit", basis="log"))
        at, shape = model.distribution(plug_in=True), model.coef()["baseline", "log(y)"]
        truth = stats.fisk(shape, scale=at.median())
        assert_same(at.mean(), truth.mean() if shape > 1 else np.inf)
        assert_same(at.var(), truth.var() if shape > 2 else np.inf)
