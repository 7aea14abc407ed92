"""Coarsely recorded times, against the likelihood of grouped times in other families."""

import numpy as np
import pandas as pd
import pytest

import ogive as og
from helpers import assert_same

FORMULA, EFFECT = "Surv(time, event) ~ x", ("lambda", "x")


def recorded(count, per_unit=1, shape=1.0):
    """With one interval per unit, over half the events lie in the first."""
    rng = np.random.default_rng(1)
    x = rng.normal(size=count)
    times = (rng.exponential(size=count) * np.exp(-0.7 * x)) ** (1 / shape)
    time = np.ceil(per_unit * times.clip(max=4))
    return pd.DataFrame({"x": x, "time": time, "event": times < 4})


@pytest.fixture(scope="module")
def grouped():
    return og.fit(FORMULA, recorded(4000), "cox")


@pytest.mark.parametrize("per_unit", [1, 4, 12, 50])
def test_ties_make_no_spikes_and_no_bias(per_unit):
    data, times = recorded(4000, per_unit), np.arange(1, 3 * per_unit)
    model = og.fit(FORMULA, data, "cox")
    assert abs(model.coef()[EFFECT] - 0.7) < 0.05
    found = model.survival({"x": [0]}, times).estimate
    np.testing.assert_allclose(found, np.exp(-times / per_unit), atol=0.025)
    assert_same(model.scores().sum()[EFFECT] + 1, 1, 0.05)
    if per_unit > 1:
        ignored = og.fit(FORMULA, data, og.family("cox", ties="ignored"))
        assert abs(ignored.coef()[EFFECT] - 0.7) < 0.05


def test_against_a_binary_model_for_each_interval(grouped):
    data = recorded(4000)
    periods = pd.concat(data[data.time >= k].assign(period=k) for k in range(1, 5))
    periods["dies"] = periods.event & (periods.time == periods.period)
    binary = og.fit("dies ~ C(period) + x", periods, og.family("binomial", links={"mu": "cloglog"}))
    assert_same(grouped.confint().loc[EFFECT], binary.confint().loc["mu", "x"], 2e-3)
    assert abs(grouped.loglik() - binary.loglik()) < 2


def test_log_time_gives_the_weibull_model_of_the_intervals():
    data = recorded(500, shape=0.7)
    cox = og.fit(f"{FORMULA} + log(time)", data, "cox")
    ends = data.assign(lower=data.time - data.event, upper=data.time.where(data.event, np.inf))
    weibull = og.fit("Interval(lower, upper) ~ x", ends, "weibull")
    assert_same(cox.loglik(), weibull.loglik(), 1e-5)
    shapes = cox.confint().loc["lambda", "log(time)"] + 1, weibull.confint().loc["sigma"].iloc[0]
    assert_same(shapes[0].diff().upper, shapes[0].mean() * shapes[1].diff().upper, 1e-3)


def test_the_loglik_is_a_density_in_the_units_of_time(grouped):
    data = recorded(4000)
    model = og.fit(FORMULA, data.assign(time=30 * data.time), "cox")
    assert_same(model.loglik() + np.log(30) * data.event.sum(), grouped.loglik())


def test_time_at_risk_counts_by_whole_intervals(grouped):
    data = recorded(4000).assign(start=0.0)
    model = og.fit("Surv(start, time, event) ~ x", data, "cox")
    cut = data.time - 0.3
    halves = pd.concat([data.assign(time=cut, event=False), data.assign(start=cut)])
    assert_same(model.loglik(halves), grouped.loglik())


def test_martingale_residuals_are_the_scores(grouped):
    residuals = grouped.martingale_residuals()
    assert abs(residuals.sum()) < 0.05
    assert_same(grouped.scores()["lambda", "Intercept"], residuals, 1e-3)


def test_a_sampler_agrees_with_the_mode():
    data, engine = recorded(200), og.engine("mcmc", chains=1, draws=100, warmup=30)
    with pytest.warns(og.errors.ConvergenceWarning):
        sampled = og.fit(FORMULA, data, "cox", engine, seed=1)
    mode = og.fit(FORMULA, data, "cox")
    assert abs(sampled.coef()[EFFECT] - mode.coef()[EFFECT]) < 0.04
    assert abs(sampled.waic().estimate - mode.aic()) < 4
