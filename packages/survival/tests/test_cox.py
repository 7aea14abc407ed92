import numpy as np
import pandas as pd
import pytest
from scipy import integrate, special, stats

import ogive as og
from helpers import assert_same
from ogive_survival.distribution import Tabulated
from ogive_survival.grid import TimeGrid
from ogive_survival.quadrature import HazardQuadrature
from ogive_survival.simulation import simulate_cox

VARYING = ["Surv(start, time, event) ~ s(time, by=x, k=6) + g", "gamma ~ z + re(site)"]


def effect_of_x(time):
    return 0.8 * np.cos(1.5 * time)


def patients(count=300, seed=0):
    rng = np.random.default_rng(seed)
    x, z = rng.normal(size=(2, count))
    covariates = {"x": x, "z": z, "g": rng.choice(["a", "b"], count), "site": np.arange(count) % 9}
    data = simulate_cox(
        lambda t, d: -0.7 - 0.3 * np.log(t) + effect_of_x(t) * d.x + 0.5 * d.z,
        covariates,
        3,
        dropout=0.1,
        seed=rng,
    )
    start = rng.exponential(0.3, count) * (rng.uniform(size=count) < 0.3)
    return data.assign(start=start).query("start < time")


def weibull_rows(shape, count=1000):
    rng = np.random.default_rng(1)
    x = rng.normal(size=count)
    times = (rng.exponential(size=count) * np.exp(-0.7 * x)) ** (1 / shape)
    return pd.DataFrame({"x": x, "time": times, "event": 1})


@pytest.fixture(scope="module")
def varying():
    return og.fit(VARYING, patients(), "cox")


@pytest.mark.parametrize("shape", [0.25, 0.3, 0.5, 1, 4])
def test_quadrature_of_weibull_hazards(shape):
    stop = weibull_rows(shape).time.to_numpy()
    entry = np.where(np.arange(len(stop)) % 3, -np.inf, 0.4 * stop)
    grid = TimeGrid.learn(0, stop, np.quantile(stop, 0.05))
    for strata in (np.arange(len(stop)), np.arange(len(stop)) % 4):
        rule = HazardQuadrature.of(grid, entry, stop, strata)
        factor = 1.0 + strata % 4
        found = rule.pool @ (factor[rule.owner] * shape * rule.times ** (shape - 1))
        exact = stop**shape - entry.clip(0) ** shape
        np.testing.assert_allclose(found / factor, exact, rtol=1e-5, atol=1e-4)


def test_loglik_against_a_far_finer_rule(varying):
    rows, (shares, weights) = patients()[:30], special.roots_sh_legendre(300)
    lengths, nodes = rows.time - rows.start, rows.loc[rows.index.repeat(len(shares))]
    nodes = nodes.assign(time=nodes.start + np.outer(lengths, shares).ravel())
    hazards = np.exp(varying.predict(nodes).sum(axis=1).to_numpy()).reshape(len(rows), -1)
    exposure, at_stop = lengths * (hazards @ weights), varying.predict(rows).sum(axis=1)
    assert_same(varying.loglik(rows), (rows.event * at_stop - exposure).sum(), 1e-5)
    assert_same(varying.cox_snell_residuals(rows), exposure, 1e-3)


@pytest.mark.parametrize("baseline", ["1", "s(time)", "te(time, x, k=4)"])
def test_a_steep_early_hazard(baseline):
    data, formula = weibull_rows(0.3), [f"Surv(time, event) ~ {baseline}", "gamma ~ x"]
    model, finer = (og.fit(formula, data, og.family("cox", refine=r)) for r in (1, 3))
    assert abs(model.loglik() - finer.loglik()) < 0.02
    risks = model.cumulative_hazard({"x": [0, 1]}, 0.5).estimate
    assert abs(np.log(risks.iloc[1] / risks.iloc[0]) - 0.7) < 0.08
    times = np.geomspace(1e-5, 20, 8)
    found = model.survival({"x": [0]}, times).estimate
    np.testing.assert_allclose(found, np.exp(-(times**0.3)), atol=0.03)


def test_log_time_gives_the_weibull_model():
    data = patients()
    cox = og.fit("Surv(start, time, event) ~ log(time) + z", data, "cox")
    weibull = og.fit("Surv(start, time, event) ~ z", data, "weibull")
    assert_same([cox.loglik(), cox.edf], [weibull.loglik(), weibull.edf], 1e-5)
    assert_same(*(m.distribution(data[:5], plug_in=True).ppf(0.2) for m in (cox, weibull)), 1e-3)


def test_a_step_in_time_gives_events_over_exposure():
    data = patients()
    model = og.fit("Surv(time, event) ~ I(time > cut)", data, "cox", context={"cut": 0.77})
    early = data.event[data.time <= 0.77].sum() / data.time.clip(upper=0.77).sum()
    late = data.event[data.time > 0.77].sum() / (data.time - 0.77).clip(0).sum()
    assert_same(model.hazard(data[:1], [0.76, 0.78, 99]).estimate, [early, late, late], 1e-4)


def test_without_a_baseline_it_is_exponential():
    data = patients()
    at = og.fit("Surv(time, event) ~ 1", data, og.family("cox", baseline=False)).distribution(
        plug_in=True
    )[0]
    exact = stats.expon(scale=data.time.sum() / data.event.sum())
    levels = np.array([1e-9, 0.3, 0.9, 1 - 1e-9])
    assert_same(
        [at.mean(), at.std(), *at.ppf(levels)],
        [exact.mean(), exact.std(), *exact.ppf(levels)],
        1e-4,
    )


@pytest.mark.parametrize("record", [lambda time: time, np.ceil], ids=["exact", "grouped"])
def test_derivatives_against_differences(record):
    data = patients(80).assign(time=lambda d: record(d.time))
    weights = np.random.default_rng(0).uniform(0.5, 2, len(data))
    posterior = og.frame(VARYING, data, "cox", weights=weights).posterior()
    likelihood, block, size = posterior.likelihood, posterior.everything, posterior.model.size
    point, direction = np.random.default_rng(1).normal(0, 0.05, (2, size))
    up, down, along = point + 1e-5 * direction, point - 1e-5 * direction, direction[block.index]
    gradient, curvature = likelihood.quadratic(point, block.terms)
    assert_same(gradient @ along, (likelihood.value(up) - likelihood.value(down)) / 2e-5)
    change = likelihood.gradient(down, block.terms) - likelihood.gradient(up, block.terms)
    assert_same(curvature @ along, change / 2e-5, 1e-5)


def test_moments_and_crps_against_integrals(varying):
    at, times = varying.distribution(patients()[:3]), np.linspace(0, 6, 1501)[:, None] ** 3
    survival = at.sf(times)
    assert_same(at.mean(), integrate.simpson(survival, x=times, axis=0), 1e-4)
    assert_same(
        at.var() + at.mean() ** 2, integrate.simpson(2 * times * survival, x=times, axis=0), 1e-4
    )
    for cut in (0, 5, 300, 900):
        below = integrate.trapezoid((1 - survival[: cut + 1]) ** 2, times[: cut + 1], axis=0)
        above = integrate.simpson(survival[cut:] ** 2, x=times[cut:], axis=0)
        assert_same(at.crps(times[cut]), below + above, 1e-4)
    assert_same(at.crps(-1), at.crps(0) + 1)


@pytest.mark.parametrize("spread", [0.1, 3, 30])
def test_a_curve_falls_for_any_log_hazards(spread):
    grid = TimeGrid(np.array([0, 0.1, 1, 2, 5]))
    log_hazards = np.random.default_rng(0).normal(-2 * spread, spread, (len(grid.nodes), 50))
    at, times = Tabulated.at(grid, log_hazards), np.linspace(0, 6, 1201)[:, None]
    assert (np.diff(at.logsf(times), axis=0) <= 0).all()
    levels = at.cdf(5) * np.linspace(0.1, 0.9, 9)[:, None]
    before, after = (at.cdf(at.ppf(levels) * factor) for factor in (1 - 1e-9, 1 + 1e-9))
    assert ((before <= levels * (1 + 1e-9)) & (levels <= after * (1 + 1e-9))).all()


def test_each_row_has_its_own_score(varying):
    data = patients()[:20]
    alone = pd.concat(varying.scores(data[n : n + 1]) for n in range(3))
    assert_same(varying.scores(data)[:3], alone)
    assert_same(
        varying.scores(data)["gamma", "z"], varying.martingale_residuals(data) * data.z, 2e-3
    )
    assert varying.loglik(data[:0]) == 0


def test_cutting_spells_changes_nothing(varying):
    data = patients()
    middle = (data.start + data.time) / 2
    halves = pd.concat([data.assign(time=middle, event=0), data.assign(start=middle)])
    assert_same(varying.loglik(halves), varying.loglik(), 1e-5)


@pytest.mark.parametrize("unit", [1e-6, 1e6])
def test_units_of_time(unit, varying):
    data = patients()
    model = og.fit(VARYING, data.assign(time=unit * data.time, start=unit * data.start), "cox")
    assert_same(model.distribution().median(), unit * varying.distribution().median(), 1e-3)


def test_constant_terms_stay_off_the_nodes():
    data = patients(2000)
    frame = og.frame(["Surv(time, event) ~ s(time, by=g) + s(x)", "gamma ~ s(z)"], data, "cox")
    [part] = frame.model.parts(frame.rows)
    [nodes] = [predictor for predictor in part.predictors if predictor.at_nodes]
    assert len(nodes.designs) == 1
    assert nodes.rows < 4.2 * len(data)


def test_many_subjects_go_in_several_parts(varying):
    data = patients(1000, 1)
    assert_same(varying.loglik(data), sum(varying.loglik(data[n::4]) for n in range(4)))
    assert_same(varying.scores(data)[:5], varying.scores(data[:5]))


@pytest.mark.parametrize(
    "formula", [["Surv(time, event) ~ 1", "gamma ~ re(site)"], "Surv(time, event) ~ re(site)"]
)
def test_frailties(formula):
    rng, site = np.random.default_rng(0), np.arange(1500) % 150
    frailty = 0.7 * stats.zscore(rng.normal(size=150))
    data = simulate_cox(lambda t, d: frailty[d.site] + t / 2, {"site": site}, 2, seed=rng)
    model = og.fit(formula, data, "cox")
    [spread] = [
        s.variation["sd(Intercept)"] for s in model.estimate.smooths if s.label == "re(site)"
    ]
    assert abs(spread - 0.7) < 0.08
    seen, new = (model.survival({"site": [s]}, 0.5, interval=0.9).iloc[0] for s in (1, -1))
    assert new.upper - new.lower > 1.3 * (seen.upper - seen.lower)


def band_of_x(seed, count):
    formula = ["Surv(start, time, event) ~ s(time, by=x)", "gamma ~ z"]
    band = og.fit(formula, patients(count, seed), "cox").effect("s(time, by=x)", points=20)
    truth = effect_of_x(band.index.to_numpy())
    return np.sqrt(np.mean((band.estimate - truth) ** 2)), band.lower.lt(truth) & band.upper.gt(
        truth
    )


def test_a_time_varying_effect_is_recovered():
    error, covered = band_of_x(0, 2000)
    assert error < 0.12
    assert covered.mean() > 0.8


@pytest.mark.slow
def test_bands_of_a_time_varying_effect_cover():
    coverage = np.mean([band_of_x(seed, 1000)[1] for seed in range(100)])
    print(f"Coverage {coverage:.3f}")
    assert 0.92 < coverage < 0.99


ENGINES = {
    "backfit": {},
    "optimize": {},
    "mcmc": {"chains": 1, "draws": 150, "warmup": 50},
    "nuts": {"chains": 1, "draws": 60, "warmup": 40},
    "boost": {"steps": 150, "step_size": 0.5},
    "lasso": {},
}


@pytest.mark.filterwarnings("ignore:Not converged")
@pytest.mark.parametrize("name", ENGINES)
def test_every_engine(name):
    data = patients(200)
    formula = [
        "Surv(start, time, event) ~ s(time, k=6) + I(x * (time - 1))",
        "gamma ~ x + lasso(z, g)",
    ]
    mode = og.fit(formula, data, "cox")
    model = og.fit(formula, data, "cox", og.engine(name, **ENGINES[name]), seed=1)
    assert abs(model.loglik() - mode.loglik()) < 2
    found, expected = (fit.survival(data[:5], [0.5, 2]) for fit in (model, mode))
    np.testing.assert_allclose(found, expected, atol=0.05)
    if name == "mcmc":
        assert abs(model.dic().estimate - mode.aic()) < 6


@pytest.mark.parametrize(
    ("formula", "message"),
    [
        (["Surv(time, event) ~ 1", "gamma ~ x:time"], "gamma is constant over time.*x:time"),
        ("Surv(time - start, event) ~ s(time)", r"time is part of the time.*s\(time - start\)"),
        ("Surv(5, event) ~ x", "must come from a column"),
        ("Surv(sqrt(time), event) ~ s(time)", "time is part of the time"),
        (["Surv(time / 7, event) ~ 1", "gamma ~ log(time)"], "gamma is constant over time"),
        ("Surv(time - 1, event) ~ x", "needs numbers above 0"),
        ("Interval(start, time) ~ x", "takes Surv.*transformation"),
        ("Surv(time, event) ~ 0 + x", "needs its intercept"),
        ("Surv(time, 0 * event) ~ x", "Every row.*is censored"),
    ],
)
def test_refusals(formula, message):
    with pytest.raises(og.OgiveError, match=message):
        og.fit(formula, patients(50), "cox")


def test_modifiers_and_compositions_are_refused():
    with pytest.raises(og.OgiveError, match="takes no modifier"):
        og.family("cox").truncated(lower=1)
    with pytest.raises(og.OgiveError, match="cannot be composed"):
        og.family("zero_adjusted", base="cox")


def test_the_simulator_follows_its_hazard():
    data = simulate_cox(lambda t, d: d.x - 0.5 * np.log(t), {"x": np.zeros(5000)}, 30, seed=0)
    assert stats.kstest(2 * np.sqrt(data.time), "expon").pvalue > 0.01
