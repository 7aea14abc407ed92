import numpy as np
import pandas as pd
import pytest
from scipy import optimize, special, stats

import ogive as og
from helpers import assert_same
from ogive.testing import Example

INVERSE_LINKS = {
    "logit": special.expit,
    "probit": special.ndtr,
    "cloglog": lambda eta: 1 - np.exp(-np.exp(eta)),
    "log": np.exp,
    "identity": lambda eta: eta,
    "sqrt": np.square,
    "inverse": np.reciprocal,
}


@pytest.fixture
def trials():
    rng = np.random.default_rng(0)
    x, total = rng.uniform(size=80), rng.integers(0, 30, 80)
    return pd.DataFrame({"x": x, "total": total, "hits": rng.binomial(total, 0.2 + 0.4 * x)})


@pytest.mark.parametrize("link", INVERSE_LINKS)
def test_every_link_maximises_the_likelihood(link, trials):
    model = og.fit("Trials(hits, total) ~ x", trials, og.family("binomial", links={"mu": link}))

    def loss(b):
        return -stats.binom.logpmf(
            trials.hits, trials.total, INVERSE_LINKS[link](b[0] + b[1] * trials.x)
        ).sum()

    best = optimize.minimize(loss, 0.95 * model.coef(), method="Nelder-Mead", tol=1e-9)
    assert_same(model.coef(), best.x, 1e-4)
    assert_same(model.loglik(), -best.fun)
    hessian = optimize.approx_fprime(best.x, lambda b: optimize.approx_fprime(b, loss, 1e-6), 1e-4)
    assert_same(model.vcov(), np.linalg.inv(hessian), 1e-2)


def test_the_total_is_needed_only_for_distributions(trials):
    model = og.fit("Trials(hits, total) ~ x", trials, "binomial")
    assert_same(
        model.distribution({"x": [0.5], "total": [10]}, plug_in=True).mean(),
        10 * model.predict({"x": [0.5]}).mu,
    )
    with pytest.raises(og.OgiveError, match="column 'total'"):
        model.distribution({"x": [0.5]}, plug_in=True)


def test_more_successes_than_trials(trials):
    with pytest.raises(og.OgiveError, match="whole number of trials"):
        og.fit("Trials(total, hits) ~ x", trials, "binomial")


def test_a_misfit_row_whose_probability_rounds_to_one():
    x = np.append(np.random.default_rng(0).normal(size=20_000), 60.0)
    y = np.append(np.random.default_rng(1).binomial(1, special.expit(x[:-1])), 0)
    model = og.fit("y ~ x", {"x": x, "y": y}, "binomial")
    assert model.predict(scale="link").mu.iloc[-1] > 50
    assert np.abs(model.scores().sum()).max() < 1e-4


def test_a_changed_link_on_a_scale():
    example = Example("gamma")
    relinked = og.family("gamma", links={"mu": "identity", "sigma": "identity"})
    default, other = (
        example.fit(formula=["y ~ g", "sigma ~ g"], family=f) for f in ("gamma", relinked)
    )
    assert_same(other.predict(), default.predict(), 1e-5)


def test_a_ratio_is_pointed_to_its_count():
    with pytest.raises(og.OgiveError, match=r"offset\(log\(exposure\)\).*Trials"):
        og.fit("y ~ 1", {"y": [0, 0.5, 0.25, 1]}, "binomial")
