"""The joint model against direct integration, and against simulations from a known truth."""

import itertools
import warnings

import numpy as np
import pandas as pd
import pytest
from scipy import integrate, optimize, special, stats

import ogive as og
from ogive.errors import ConvergenceWarning
from ogive_survival.joint.simulation import simulate_joint

JOINT = og.family("joint", subject="id", time="year", marker="marker")
FORMULAS = ["Surv(years, event) ~ years", "gamma ~ treated", "mu ~ year + x + re(id, 1 + year)"]
SMOOTH = ["Surv(years, event) ~ 1", *FORMULAS[1:]]
ALPHA = ("alpha", "Intercept")


@pytest.fixture(scope="module")
def visits():
    return simulate_joint(400, seed=0)


@pytest.fixture(scope="module")
def mode(visits):
    return og.fit(FORMULAS, visits, JOINT, seed=0)


@pytest.fixture(scope="module")
def large():
    """Many subjects, each with few and noisy measurements."""
    return og.fit(FORMULAS, simulate_joint(3000, sigma=0.8, interval=3, seed=1), JOINT, seed=0)


@pytest.fixture(scope="module")
def sampled(visits):
    engine = og.engine("mcmc", chains=1, draws=200, warmup=40)
    with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
        return og.fit(FORMULAS, visits[visits.id < 80], JOINT, engine, seed=0)


def test_the_likelihood_is_the_stated_one():
    """With delayed entry, missing markers, a changing covariate and a changing association."""
    data = simulate_joint(40, seed=1)
    data = data.assign(
        start=data.years / 3 * (data.id % 2),
        dose=np.random.default_rng(0).integers(3, size=len(data)),
        marker=data.marker.mask(data.index % 7 == 0),
    )
    formulas = ["Surv(start, years, event) ~ years", "gamma ~ dose", "mu ~ year + dose + re(id)"]
    fit = og.fit([*formulas, "sigma ~ x", "alpha ~ years + treated"], data, JOINT)
    b, at_visits, centre = fit.coef().to_dict(), fit.predict(data), data.marker.mean()
    total = np.nansum(stats.norm.logpdf(data.marker, at_visits.mu, at_visits.sigma))
    for subject, own in data.groupby("id"):
        columns = own.to_dict("list")

        def log_hazard(t, subject=subject, own=columns):
            dose = own["dose"][np.searchsorted(own["year"], t) - 1]
            mu = b["mu", "Intercept"] + b["mu", "year"] * t + b["mu", "dose"] * dose
            mu += b["mu", f"re(id)[{subject}]"] - centre
            alpha = b[ALPHA] + b["alpha", "years"] * t + b["alpha", "treated"] * own["treated"][0]
            level = b["lambda", "Intercept"] + b["lambda", "years"] * t + b["gamma", "dose"] * dose
            return level + alpha * mu

        start, stop, event = own[["start", "years", "event"]].iloc[0]
        edges = np.unique([start, stop, *own.year[own.year > start]])
        for ends in itertools.pairwise(edges):
            total -= integrate.quad(lambda t: np.exp(log_hazard(t)), *ends)[0]
        total += event * log_hazard(stop)
    assert fit.loglik() == pytest.approx(total, abs=1e-3)
    assert fit.loglik(data.sample(frac=1, random_state=0)) == pytest.approx(fit.loglik())


def test_the_gradient_is_that_of_the_value(visits):
    posterior = og.frame([*SMOOTH, "alpha ~ years"], visits[:200], JOINT).posterior()
    rng, block = np.random.default_rng(0), posterior.everything
    at, direction = rng.normal(size=(2, posterior.model.size)) * [[0.05], [1e-6]]
    at += posterior.start()
    likelihood = posterior.likelihood
    slope = likelihood.gradient(at, block.terms) @ direction[block.index]
    change = likelihood.value(at + direction) - likelihood.value(at - direction)
    assert change / 2 == pytest.approx(slope, rel=1e-5)
    ends = [likelihood.gradient(at + sign * direction, block.terms) for sign in (-1, 1)]
    bend = likelihood.information(at, block.terms) @ direction[block.index]
    np.testing.assert_allclose((ends[0] - ends[1]) / 2, bend, atol=1e-3 * np.abs(bend).max())


def test_the_truth_is_recovered(mode):
    truth = {ALPHA: 1, ("gamma", "treated"): -0.5, ("mu", "year"): 0.1, ("mu", "x"): 0.3}
    truth["sigma", "Intercept"] = np.log(0.4)
    ends = mode.confint(0.99).loc[list(truth)]
    assert pd.Series(truth).between(ends.lower, ends.upper).all()
    spreads = list(mode.estimate.smooths[0].variation.values())
    assert spreads[:2] == pytest.approx([0.8, 0.15], rel=0.12)


def test_few_noisy_measurements_do_not_bias_the_mode(large):
    assert large.coef()[ALPHA] == pytest.approx(1, abs=0.1)
    assert np.exp(large.coef()["sigma", "Intercept"]) == pytest.approx(0.8, rel=0.04)


def strong_association(subjects):
    """Random intercepts and a constant hazard, for which the exact likelihood is a single integral.
    Gives the visits, and the mode and the standard error of alpha."""
    rng = np.random.default_rng(0)
    mu = 0.8 * rng.normal(size=subjects)
    marker = mu + 0.8 * rng.normal(size=(2, subjects))
    death = rng.exponential(np.exp(1 - 4 * mu))
    years, event = death.clip(max=10), death < 10
    scores = np.linspace(-6, 6, 81)[:, None]

    def loss(parameters):
        alpha, level, mean, log_sigma, log_sd = parameters
        mu = mean + np.exp(log_sd) * scores
        squares = (marker.mean(axis=0) - mu) ** 2 + marker.var(axis=0)
        loglik = event * (level + alpha * mu) - years * np.exp(level + alpha * mu)
        loglik -= squares * np.exp(-2 * log_sigma) + 2 * log_sigma + scores**2 / 2
        return -special.logsumexp(loglik, axis=0).sum()

    best, steps = optimize.minimize(loss, [4, -1, 0, -0.2, -0.2]).x, 1e-3 * np.eye(5)
    slopes = [optimize.approx_fprime(best + step, loss, 1e-5) for step in (*steps, *-steps)]
    curvature = np.subtract(slopes[:5], slopes[5:]) / 2e-3
    once = pd.DataFrame({"id": range(subjects), "year": 0, "years": years, "event": event})
    visits = pd.concat([once, once]).assign(marker=marker.ravel())
    return visits, best[0], np.sqrt(np.linalg.inv(curvature)[0, 0])


@pytest.mark.filterwarnings("ignore:Not converged")
@pytest.mark.parametrize(
    ("engine", "slack"),
    [
        ("newton", 0.1),
        pytest.param(og.engine("mcmc", chains=1, draws=1500), 0.5, marks=pytest.mark.slow),
    ],
    ids=["newton", "mcmc"],
)
def test_a_strong_association_against_the_exact_likelihood(engine, slack):
    visits, alpha, error = strong_association(300)
    family = og.family("joint", subject="id", time="year", marker="marker", baseline=False)
    fit = og.fit(["Surv(years, event) ~ 1", "mu ~ re(id)"], visits, family, engine, seed=0)
    found = fit.coef()[ALPHA], np.sqrt(fit.vcov(["Intercept"]).loc[ALPHA, ALPHA])
    print(f"alpha {found[0]:.3f} ± {found[1]:.3f}; exactly {alpha:.3f} ± {error:.3f}")
    assert found[0] == pytest.approx(alpha, abs=slack * error)
    assert found[1] == pytest.approx(error, rel=0.15)


def test_the_sampler_agrees_with_the_mode(visits, sampled):
    mode = og.fit(FORMULAS, visits[visits.id < 80], JOINT)
    width = mode.confint().loc[ALPHA].diff().upper
    assert sampled.coef()[ALPHA] == pytest.approx(mode.coef()[ALPHA], abs=width / 8)
    assert sampled.confint().loc[ALPHA].diff().upper == pytest.approx(width, rel=0.25)


def test_a_changing_association_is_recovered_beside_curves():
    data = simulate_joint(500, alpha=lambda t: 1.5 - 0.03 * (t - 4) ** 2, bend=0.4, seed=0)
    formulas = [*SMOOTH[:2], "mu ~ year + x + fs(year, id)", "alpha ~ s(years, k=8)"]
    times = np.linspace(0.5, 9.5, 19)
    band = og.fit(formulas, data, JOINT).predict(
        data.iloc[[0] * 19].assign(years=times), interval=0.95
    )
    truth = 1.5 - 0.03 * (times - 4) ** 2
    assert ((band.alpha_lower < truth) & (truth < band.alpha_upper)).mean() > 0.85
    assert band.alpha_lower.max() > band.alpha.iloc[-1]


def on_a_grid(fit, own):
    """A subject's marker likelihood, mean and hazard on a grid of its two random effects."""
    b = fit.coef()
    sd, slope_sd, correlation = fit.estimate.smooths[0].variation.values()
    first, second = np.stack(np.meshgrid(*[np.linspace(-6, 6, 161)] * 2)).reshape(2, -1, 1)
    slope = b["mu", "year"] + slope_sd * (
        correlation * first + np.sqrt(1 - correlation**2) * second
    )
    level = b["mu", "Intercept"] + b["mu", "x"] * own.x.iloc[0] + sd * first
    errors = stats.norm(level + slope * own.year.to_numpy(), np.exp(b["sigma", "Intercept"]))
    loglik = errors.logpdf(own.marker).sum(axis=1, keepdims=True)
    loglik += special.log_softmax(-(first**2 + second**2) / 2)
    start = b["lambda", "Intercept"] + b["gamma", "treated"] * own.treated.iloc[0]
    start = start + b[ALPHA] * (level - fit.model.family.centre)
    growth = b["lambda", "years"] + b[ALPHA] * slope
    return (
        loglik,
        lambda t: level + slope * t,
        lambda t: start + growth * t,
        lambda t: np.exp(start) * t * special.exprel(growth * t),
    )


def test_a_forecast_is_the_integral_over_the_random_effects(large):
    """With many subjects, the parameters are as good as known."""
    history = pd.DataFrame({"year": [0, 1, 2], "marker": [0.5, 1.0, 0.8], "x": 1, "treated": 0})
    times = np.array([1.0, 5, 6, 8])
    found = large.forecast(history.assign(id=0), times, landmark=4)
    loglik, mu, _, cumulative = on_a_grid(large, history)
    weights = special.softmax(loglik - cumulative(4))[:, 0]
    survival = np.exp(cumulative(4) - cumulative(np.maximum(times, 4)))
    for name, values, slack in [("survival", survival, 0.015), ("marker", mu(times), 0.06)]:
        ends = np.quantile(values, [0.025, 0.975], 0, weights=weights, method="inverted_cdf")
        expected = np.vstack([weights @ values, ends]).T
        np.testing.assert_allclose(found.filter(like=name), expected, atol=slack)


def test_a_subject_is_scored_as_if_it_were_new(visits, mode):
    few = visits[visits.id < 8]
    expected = []
    for _, own in few.groupby("id"):
        loglik, _, log_hazard, cumulative = on_a_grid(mode, own)
        stop, event = own.years.iloc[0], own.event.iloc[0]
        expected.append(special.logsumexp(loglik + event * log_hazard(stop) - cumulative(stop)))
    smooth, rows = mode.estimate.smooths[0], mode.training.rows.take(slice(len(few)))
    sp = {(smooth.parameter, smooth.label): np.array([smooth.sp])}
    found = mode.model.family.unit_logliks(
        mode.model, rows, mode.estimate.coefficients[:, None], sp
    )
    np.testing.assert_allclose(found[:, 0], expected, atol=0.03)


def test_criteria_count_subjects_and_no_random_effects(visits, sampled):
    loo = sampled.loo()
    assert list(loo.pointwise.index) == list(range(80))
    # Eight coefficients, and three numbers for the covariance of the random effects.
    assert loo.effective_parameters == pytest.approx(11, abs=3)
    few = visits[visits.id < 5]
    np.testing.assert_allclose(sampled.dic(few).pointwise, loo.pointwise[:5], atol=0.5)


def test_forecasts_are_calibrated_for_new_subjects(mode):
    new = simulate_joint(250, seed=9).query("years > 3 and (event or years > 6)")
    subjects = new.groupby("id").last()
    found = mode.forecast(new, [6], landmark=3, draws=16).droplevel("time")
    survived, ahead = (
        subjects.years > 6,
        new[new.year > 5.5].groupby("id").first().query("year < 6.5"),
    )
    assert found.survival.mean() == pytest.approx(survived.mean(), abs=0.07)
    assert np.mean((found.survival - survived) ** 2) < 0.85 * survived.var()
    band = found.loc[ahead.index]
    assert ahead.true_mu.between(band.marker_lower, band.marker_upper).mean() > 0.88


@pytest.mark.parametrize("name", ["mode", "sampled"])
def test_a_loaded_model_forecasts_alike(name, request, visits, tmp_path):
    fit, few = request.getfixturevalue(name), visits[visits.id < 3]
    fit.save(tmp_path / "joint.ogive")
    loaded, history = og.load(tmp_path / "joint.ogive"), few.drop(columns=["years", "event"])
    expected = fit.forecast(few, [5, 9], draws=20)
    pd.testing.assert_frame_equal(loaded.forecast(history, [5, 9], draws=20), expected)
    assert loaded.loglik(few) == pytest.approx(fit.loglik(few))
    np.testing.assert_allclose(loaded.distribution(history).sf(4), fit.distribution(few).sf(4))


def test_a_sampled_model_predicts_a_new_subject(sampled):
    row = {"id": ["new"], "x": 0.0, "treated": 0}
    expected = sampled.forecast(row | {"year": 0.0, "marker": np.nan}, 6, draws=20).survival
    assert sampled.distribution(row, draws=20).sf(6) == pytest.approx(expected.item(), abs=0.06)
    assert sampled.survival(row, 6).estimate.item() == pytest.approx(expected.item(), abs=0.06)


def test_the_distribution_follows_the_fitted_trajectory(visits, mode):
    row, times = visits[:1], np.linspace(0, 8, 401)
    at = mode.predict(row.iloc[[0] * 401].assign(year=times, years=times))
    hazard = np.exp(at["lambda"] + at.gamma + at.alpha * (at.mu - visits.marker.mean()))
    expected = np.exp(-integrate.simpson(hazard, x=times))
    assert mode.distribution(row, plug_in=True).sf(8) == pytest.approx(expected, rel=1e-4)


@pytest.mark.slow
@pytest.mark.parametrize("design", [{}, {"sigma": 0.8, "interval": 3}], ids=["yearly", "sparse"])
def test_the_mode_has_little_bias_and_its_intervals_cover(design):
    fits = [og.fit(SMOOTH, simulate_joint(seed=seed, **design), JOINT) for seed in range(100)]
    estimates = np.array([[fit.coef()[ALPHA], *fit.confint().loc[ALPHA]] for fit in fits])
    alpha, lower, upper = estimates.T
    cover = np.mean((lower < 1) & (upper > 1))
    print(f"mean {alpha.mean():.3f}, sd {alpha.std():.3f}, coverage {cover:.2f}")
    assert alpha.mean() == pytest.approx(1, abs=0.04)
    assert cover > 0.88


@pytest.mark.slow
def test_a_strong_association_beside_random_slopes():
    frames = (simulate_joint(alpha=4, sigma=0.8, seed=seed) for seed in range(20))
    fits = [og.fit(SMOOTH, data, JOINT) for data in frames]
    alpha, lower, upper = np.array([[f.coef()[ALPHA], *f.confint().loc[ALPHA]] for f in fits]).T
    cover = np.mean((lower < 4) & (upper > 4))
    print(f"mean {alpha.mean():.3f}, sd {alpha.std():.3f}, coverage {cover:.2f}")
    assert alpha.mean() == pytest.approx(4, rel=0.1)
    assert cover > 0.8


@pytest.mark.slow
@pytest.mark.parametrize(
    ("engine", "count"),
    [("newton", 60), (og.engine("mcmc", chains=1, draws=300, warmup=60), 12)],
    ids=["newton", "mcmc"],
)
@pytest.mark.filterwarnings("ignore:Not converged")
def test_bands_cover_a_changing_association(engine, count):
    def alpha(time):
        return 1 + 0.5 * np.sin(time / 1.5)

    times, covered = np.linspace(0.5, 9.5, 19), []
    for seed in range(count):
        data = simulate_joint(400, alpha=alpha, seed=seed)
        fit = og.fit([*SMOOTH, "alpha ~ s(years)"], data, JOINT, engine, seed=seed)
        band = fit.predict(data.iloc[[0] * 19].assign(years=times), interval=0.95)
        covered.append((band.alpha_lower < alpha(times)) & (alpha(times) < band.alpha_upper))
    print(f"coverage {np.mean(covered):.2f}")
    assert np.mean(covered) > 0.85
