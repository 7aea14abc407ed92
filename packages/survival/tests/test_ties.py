"""Coarsely recorded times, against the likelihood of grouped times in other families."""

import numpy as np
import pandas as pd
import pytest

import ogive as og
from helpers import assert_same, inverse_information
from ogive.families import Intervals
from ogive.results.migrations import migrate
from ogive_survival.ties import GroupedTimes

FORMULA, EFFECT = "Surv(time, event) ~ x", ("lambda", "x")


def recorded(count, per_unit=1, shape=1.0):
    """With one interval per unit, over half the events lie in the first."""
    rng = np.random.default_rng(1)
    x = rng.normal(size=count)
    times = (rng.exponential(size=count) * np.exp(-0.7 * x)) ** (1 / shape)
    time = np.ceil(per_unit * times.clip(max=4))
    return pd.DataFrame({"x": x, "time": time, "event": times < 4})


def noise(data):
    return np.random.default_rng(2).uniform(-1, 1, len(data))


def effect_and_curve(model, times=(1.2, 2.2, 3.2)):
    return np.array([model.coef()[EFFECT], *model.survival({"x": [0]}, times).estimate])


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
    slope, log_shape = ("lambda", "log(time)"), ("sigma", "Intercept")
    by_delta = (cox.coef()[slope] + 1) ** 2 * inverse_information(weibull).loc[log_shape, log_shape]
    assert_same(cox.vcov().loc[slope, slope], by_delta, 2e-3)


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


@pytest.mark.parametrize("count", [40, 1000])
@pytest.mark.parametrize("down", [0, 1])
@pytest.mark.parametrize("jitter", [1e-15, 1e-9, 1e-4])
def test_rounding_error_changes_nothing(count, down, jitter):
    data = recorded(count).assign(time=lambda d: d.time - down)
    shaken = data.assign(time=data.time + jitter * noise(data))
    clean, found = (effect_and_curve(og.fit(FORMULA, d, "cox")) for d in (data, shaken))
    np.testing.assert_allclose(found, clean, atol=2e-3)


@pytest.mark.parametrize("family", [og.family("cox"), og.family("cox", ties="ignored")])
@pytest.mark.parametrize("more", ["+ s(time, by=g)", "+ x:log(time)", "+ te(time, x, k=4)"])
def test_rounding_error_with_entries_weights_and_terms_in_time(family, more):
    data, row = recorded(600, 2), np.arange(600)
    data = data.assign(g=np.where(row % 2, "a", "b"), w=1 + row % 3, start=(row % 5 == 0) * 2.0)
    data = data.query("start < time")
    shaken = data.assign(
        time=data.time + 1e-12 * noise(data), start=data.start * (1 - 1e-12 * noise(data)[::-1])
    )
    formula = f"Surv(start, time, event) ~ x {more}"
    clean, found = (og.fit(formula, d, family, weights="w") for d in (data, shaken))
    np.testing.assert_allclose(
        *(m.survival(data[:5], [1, 3, 6]) for m in (found, clean)), atol=1e-3
    )


@pytest.mark.slow
def test_growing_jitter_moves_the_effect_by_small_steps():
    """From that of grouped times to that of the ranks, which is 3 standard errors lower."""
    data = recorded(1000)
    shaken = (data.assign(time=data.time + j * noise(data)) for j in np.geomspace(0.01, 0.1, 60))
    effects = [og.fit(FORMULA, d, "cox").coef()[EFFECT] for d in shaken]
    assert abs(effects[0] - 0.7) < 0.05 < abs(effects[-1] - 0.7)
    assert np.abs(np.diff(effects)).max() < 0.03


@pytest.mark.parametrize("share", [0.002, 0.02, 0.2])
def test_coarse_times_beside_exact_ones(share):
    rng = np.random.default_rng(2)
    x = rng.integers(0, 2, 4000)
    true = rng.exponential(np.exp(-0.7 * x) / 0.3)
    time = np.where(rng.random(4000) < share, true, np.ceil(true)).clip(max=5)
    model = og.fit(FORMULA, {"x": x, "time": time, "event": true < 5}, "cox")
    times = np.linspace(0, 5, 201)
    effect, *curve = effect_and_curve(model, times)
    assert abs(effect - 0.7) < 0.08
    np.testing.assert_allclose(curve, np.exp(-0.3 * times), atol=0.025)
    assert (np.diff(model.survival({"x": [0]}, times, interval=0.9), axis=0) <= 0).all()


@pytest.mark.parametrize(
    "record",
    [
        lambda time: np.where(time < 1, time, np.ceil(time)),
        lambda time: np.where(time < 1, np.ceil(12 * time) / 12, np.ceil(time)),
        lambda time: np.where(time < 1, 1, time),
    ],
    ids=["exact, then years", "months, then years", "a year, then exact"],
)
def test_a_recording_that_changes_with_time(record):
    data, times = recorded(3000, 1e9), np.array([0.5, 1, 1.5, 2, 3])
    model = og.fit(FORMULA, data.assign(time=record(data.time / 1e9)), "cox")
    np.testing.assert_allclose(effect_and_curve(model, times), [0.7, *np.exp(-times)], atol=0.035)


def test_times_rounded_down_give_the_effect_and_the_steps_of_those_rounded_up(grouped):
    model = og.fit(FORMULA, recorded(4000).assign(time=lambda d: d.time - 1), "cox")
    found, expected = effect_and_curve(model, [1, 2]), effect_and_curve(grouped, [2, 3])
    np.testing.assert_allclose(found, expected, atol=0.005)
    assert abs(model.martingale_residuals().sum()) < 0.05
    assert np.isfinite(model.residuals()).all()


@pytest.mark.filterwarnings("ignore:Not converged")
@pytest.mark.parametrize(
    "engine",
    [
        "backfit",
        "optimize",
        "lasso",
        og.engine("mcmc", chains=1, draws=100, warmup=30),
        og.engine("boost", steps=100, step_size=0.5),
    ],
    ids=["backfit", "optimize", "lasso", "mcmc", "boost"],
)
def test_every_engine_on_noisy_times_from_zero(engine):
    data = recorded(300, 2).assign(days=lambda d: 365 * (d.time - 1) + 1e-9 * noise(d))
    formula = "Surv(days / 365, event) ~ x" + " + lasso(z)" * (engine == "lasso")
    data["z"], new = noise(data), {"x": [-1, 1], "z": 0}
    mode, model = (og.fit(formula, data, "cox", own, seed=1) for own in ("newton", engine))
    found, expected = (m.survival(new, [1, 2, 4], given=[0, 1]) for m in (model, mode))
    np.testing.assert_allclose(found, expected, atol=0.04)


def test_partitions_give_the_fit_in_memory(tmp_path):
    data = recorded(600).assign(days=lambda d: 365 * (d.time - 1) + 1e-9 * noise(d))
    for number in range(3):
        data[number::3].to_parquet(tmp_path / f"{number}.parquet")
    fits = (og.fit("Surv(days / 365, event) ~ x", d, "cox") for d in (data, tmp_path))
    assert_same(*map(effect_and_curve, fits), 1e-4)


def test_a_saved_model_groups_as_before(grouped, tmp_path):
    grouped.save(tmp_path / "model")
    assert_same(og.load(tmp_path / "model").loglik(recorded(4000)), grouped.loglik())


def test_the_intervals_of_an_old_file():
    old = {"learnt": {"time": "time", "heaps": np.array([[0.0, 1], [1, 2]])}}
    times, events = np.array([1, 1.5, 2, 2, 3]), np.array([1, 0, 0, 1, 1], bool)
    spells = Intervals(times, np.where(events, times, np.inf), 0 * times)
    _, stop, end = GroupedTimes.of(spells, migrate("family cox", old, 1)["learnt"]["shifts"])
    assert_same([stop, end], [[0, 1, 2, 1, 3], [1, 1, 2, 2, 3]])
