"""Surv and Interval responses."""

import numpy as np
import pandas as pd
import pytest
from scipy import stats

import ogive as og
from helpers import assert_same, inverse_information


@pytest.fixture
def lives():
    rng = np.random.default_rng(0)
    x, start = rng.uniform(size=800), rng.uniform(-0.5, 1, 800).clip(0)
    death, end = np.exp(x) * rng.weibull(1.5, 800), start + rng.exponential(2, 800)
    rows = pd.DataFrame(
        {"x": x, "start": start, "stop": np.minimum(death, end), "dead": death < end}
    )
    return rows[death > start]


def test_yearly_visits_agree_with_survreg():
    rows = og.datasets.load("gbsg2")
    year = rows.time // 365 * 365
    rows = rows.assign(
        a=year.where(rows.cens == 1, rows.time), b=(year + 365).where(rows.cens == 1)
    )
    model = og.fit("Interval(a, b) ~ age + pnodes", rows, "lognormal")
    assert_same(model.loglik(), -842.8492836)
    assert_same(model.coef(), [7.2593186, 0.00932478, -0.06479449, 0.07850576], 1e-3)
    errors = np.diag(inverse_information(model)) ** 0.5
    assert_same(errors, [0.2601197, 0.00477121, 0.00859241, 0.0519891], 1e-3)
    logged = og.fit("Interval(log(a), log(b)) ~ age + pnodes", rows.fillna({"b": np.inf}))
    assert_same(logged.coef(), model.coef(), 1e-3)
    assert stats.kstest(model.residuals(seed=0), "norm").pvalue > 0.01


def test_delayed_entry(lives, tmp_path):
    model = og.fit("Surv(start, stop, dead) ~ x", lives, "weibull", seed=0)
    at = stats.weibull_min(model.predict().sigma, scale=model.predict().mu)
    seen = np.where(lives.dead, at.logpdf(lives.stop), at.logsf(lives.stop))
    assert_same([model.loglik(), model.loglik(lives)], (seen - at.logsf(lives.start)).sum())
    assert (np.abs(model.coef() - [0, 1, np.log(1.5)]) < 3 * np.diag(model.vcov()) ** 0.5).all()
    assert np.abs(model.scores().sum()).max() < 0.05
    assert stats.kstest(model.residuals(), "norm").pvalue > 0.01
    assert_same(model.distribution(lives[["x"]], plug_in=True).sf(1.0), at.sf(1.0))
    model.save(tmp_path / "model")
    assert_same(og.load(tmp_path / "model").residuals(lives), model.residuals())
    as_interval = lives.assign(upper=lives.stop.where(lives.dead))
    same = og.fit("Interval(stop, upper, entry=start) ~ x", as_interval, "weibull")
    assert_same(same.coef(), model.coef())


@pytest.mark.parametrize("family", ["gamma", "gaussian"])
def test_entry_at_zero_and_split_rows_have_no_effect(family, lives):
    plain = og.fit("Surv(stop, dead) ~ x", lives, family)
    halves = [
        lives.assign(start=0, stop=lives.stop / 2, dead=False),
        lives.assign(start=lives.stop / 2),
    ]
    for rows in (lives.assign(start=0), pd.concat(halves)):
        assert_same(og.fit("Surv(start, stop, dead) ~ x", rows, family).loglik(), plain.loglik())


def test_rows_that_are_open_at_both_ends_have_no_effect(lives):
    rows = lives.assign(upper=lives.stop.where(lives.dead))
    blank = pd.DataFrame(
        {"x": 9.0, "stop": [np.nan, 0, -np.inf], "upper": [np.nan, np.inf, np.nan]}
    )
    padded = pd.concat([rows, blank])
    model, plain = (og.fit("Interval(stop, upper) ~ s(x)", d, "weibull") for d in (padded, rows))
    assert_same(model.coef(), plain.coef())
    assert "censored on both sides: 3 rows" in str(model.summary())
    assert_same(model.loglik(padded.assign(x=padded.x.clip(0, 1))), plain.loglik())


def test_censored_rows_are_marked_in_a_plot(lives):
    ax = og.fit("Surv(stop, dead) ~ x", lives, "weibull").plot("centiles")
    sizes = [len(points.get_offsets()) for points in ax.collections[:2]]
    assert sizes == [(~lives.dead).sum(), lives.dead.sum()]


def test_any_continuous_family_takes_a_censored_response(any_family):
    rows = any_family.data()
    limit = rows.y.quantile(0.75)
    rows = rows.assign(time=rows.y.clip(upper=limit), seen=rows.y <= limit)
    family = og.family(any_family.family)
    if family.support.discrete and not family.own_parts:
        with pytest.raises(og.OgiveError, match="needs a continuous family"):
            any_family.fit(rows, "Surv(time, seen) ~ x")
        return
    model = any_family.fit(rows, "Surv(time, seen) ~ x")
    at = model.distribution(plug_in=True)
    assert model.converged
    assert_same(model.loglik(), np.where(rows.seen, at.logpdf(rows.time), at.logsf(limit)).sum())


@pytest.mark.parametrize(
    ("left", "message"),
    [
        ("Surv(stop, status)", "holds 1, 2.*status == 2"),
        ("Surv(stop, text)", "text == 'dead'"),
        ("Surv(stop)", "Write Surv\\(time, event\\)"),
        ("Surv(stop, start, dead)", "stop must not come before start"),
        ("Surv(stop - 1, dead)", "needs numbers above 0"),
        ("Surv(stop, status == 3)", "Every row .* is censored"),
        ("Interval(stop, start)", "lower must not exceed upper"),
        ("Interval(log(start - 1), stop)", "must be a number or missing"),
    ],
)
def test_mistakes(left, message, lives):
    rows = lives.assign(status=1 + lives.dead, text=np.where(lives.dead, "dead", "alive"))
    with pytest.raises(og.OgiveError, match=message):
        og.fit(f"{left} ~ x", rows, "weibull")
