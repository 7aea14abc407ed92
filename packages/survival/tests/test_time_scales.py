"""Times as expressions, as dates and from zero, against the same times in a plain column."""

import numpy as np
import pandas as pd
import pytest

import ogive as og
from helpers import assert_same
from ogive_survival.joint.simulation import simulate_joint

NEW = pd.DataFrame({"x": [0, 1], "entry": 18700.0})
JOINT = og.family("joint", subject="id", time="year", marker="marker")


def registry(count=400):
    """With a mean wait of 200 days for x = 0, and entries in days since 1970."""
    rng = np.random.default_rng(1)
    x, entry = rng.integers(0, 2, count), 18628 + rng.uniform(0, 700, count)
    wait = rng.exponential(200 * np.exp(-0.7 * x))
    data = pd.DataFrame({"x": x, "entry": entry, "days": wait.clip(max=400), "e": wait < 400})
    return data.assign(exit=data.entry + data.days, years=data.days / 365, zero=0)


DATA = registry()


@pytest.mark.parametrize(
    ("formula", "plain"),
    [
        ("Surv(days / 365, e) ~ x", "x"),
        ("Surv(zero / 365, I(days / 365), e) ~ x + s(days)", "x + s(years)"),
        ("Surv(days / 365, e) ~ x + x:I(days > 73)", "x + x:I(years > 0.2)"),
        ("Surv(abs(days / 365), e) ~ x + x:I(abs(days / 365))", "x + x:years"),
        ("Surv((exit - entry) / 365, e) ~ x + entry", "x + entry"),
        ("Surv((exit - entry) / 365, e) ~ te((exit - entry) / 365, entry)", "te(years, entry)"),
    ],
)
def test_an_expression_is_as_good_as_a_column(formula, plain, tmp_path):
    model, expected = (og.fit(f, DATA, "cox") for f in (formula, f"Surv(years, e) ~ {plain}"))
    model.save(tmp_path / "model")
    for fit in (model, og.load(tmp_path / "model")):
        assert_same(fit.survival(NEW, [0.1, 0.5]), expected.survival(NEW, [0.1, 0.5]), 1e-4)
        assert_same(fit.predict(DATA), expected.predict(DATA), 1e-4)
    assert_same(model.integrated_brier(), expected.integrated_brier(), 1e-4)


@pytest.mark.parametrize("first", ["2021-01-01", "1969-01-01", "1950-01-01"])
def test_dates_are_times_since_the_earliest_entry(first):
    origin, day = pd.Timestamp(first), pd.Timedelta(days=1)
    start, stop = DATA.entry - DATA.entry.min(), DATA.exit - DATA.entry.min()
    plain = og.fit(
        "Surv(start, stop, e) ~ x + x:I(stop > 400)", DATA.assign(start=start, stop=stop), "cox"
    )
    dated = DATA.assign(start=origin + start * day, stop=origin + stop * day)
    change, shift = (origin + 400 * day).date(), (origin - pd.Timestamp(0)) / day
    model = og.fit(f"Surv(start, stop, e) ~ x + x:I(stop > '{change}')", dated, "cox")
    assert_same(model.survival(NEW, origin + 100 * day), plain.survival(NEW, 100), 1e-4)
    assert_same(model.restricted_mean(NEW), plain.restricted_mean(NEW), 1e-4)
    found, expected = model.distribution(NEW), plain.distribution(NEW)
    assert_same([found.mean() - shift, found.std()], [expected.mean(), expected.std()], 1e-4)
    assert_same(found.crps(shift + 50), expected.crps(50), 1e-4)
    for given in (str(change), dated.start[:2]):
        waits = plain.quantiles(NEW, given=(pd.to_datetime(given) - origin) / day)
        assert_same(model.quantiles(NEW, given=given) - shift, waits, 1e-4)


@pytest.mark.parametrize("family", ["cox", "weibull", "transformation"])
def test_the_median_wait_on_a_calendar_scale(family):
    model, given = og.fit("Surv(entry, exit, e) ~ x", registry(1500), family), [18800, 19000]
    waits = model.quantiles(NEW, given=given).estimate.to_numpy() - given
    assert_same(waits, 200 * np.log(2) * np.exp([0, -0.7]), 0.15)


def test_new_rows_may_end_at_zero_or_before_the_first_entry():
    for left, early in (("days", {"days": 0}), ("entry, exit", {"entry": 18000, "exit": 18001})):
        model, rows = og.fit(f"Surv({left}, e) ~ x", DATA, "cox"), DATA[:1].assign(e=True, **early)
        assert -7 < model.loglik(rows) < -3
        assert np.isfinite(model.residuals(rows)).all()


def test_held_out_events_at_zero_have_a_finite_score():
    scores = og.cross_validate("Surv(floor(days / 30), e) ~ x", DATA, "cox", folds=2)
    assert "inf" not in str(scores)


@pytest.mark.parametrize("family", ["weibull", "lognormal", "gamma"])
def test_a_density_without_events_at_zero_says_so(family):
    with pytest.raises(og.errors.DataError, match=r"floor.* an event at time 0 in .*Interval"):
        og.fit("Surv(floor(days / 30), e) ~ x", DATA, family)


def test_a_transformation_model_takes_events_at_zero():
    family = og.family("transformation", link="cloglog")
    fits = (og.fit(f"Surv({t}, e) ~ x", DATA, family) for t in ("floor(days / 10)", "days"))
    assert_same(*(fit.coef()["shift", "x"] for fit in fits), 0.05)


def test_joint_models_take_expressions_zeros_and_rounding_error():
    def fitted(time, data):
        model = og.fit([f"Surv({time}, event) ~ 1", "mu ~ year + re(id)"], data, JOINT, seed=1)
        ahead = model.forecast(data[["id", "year", "marker"]][:1], [3], draws=50).survival.item()
        return model.coef()["alpha", "Intercept"], model.loglik(), ahead

    visits = simulate_joint(80, seed=1).assign(years=lambda d: np.floor(d.years), since=7.0)
    visits = visits.query("year <= years")
    assert (visits.event * (visits.years == 0)).any()
    noise = 1e-13 * np.sin(pd.factorize(visits.id)[0])
    plain = fitted("years", visits)
    shaken = fitted("end - since", visits.assign(end=visits.years + 7 + noise))
    assert_same(shaken[:2], plain[:2], 1e-4)
    assert abs(shaken[2] - plain[2]) < 0.02
    assert abs(plain[0] - fitted("years", simulate_joint(80, seed=1))[0]) < 0.2
