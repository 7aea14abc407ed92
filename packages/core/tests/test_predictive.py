"""The predictive distribution of a fit at the mode, against closed forms and Monte Carlo."""

import pickle
import warnings

import numpy as np
import pandas as pd
import pytest
from scipy import special, stats

import ogive as og
from helpers import assert_same
from ogive.results.prediction import distribution_at
from ogive.testing import Example

DRAWS = 4000


def by_monte_carlo(fit, rows):
    """Distributions of shape (draw, row)."""
    predictions, rng = fit.distribution_predictions(rows), np.random.default_rng(0)
    eta = predictions.predictor_draws(predictions.shared_draws(DRAWS, rng), rng)[:, 0]
    at = distribution_at(predictions.model, eta, predictions.known())
    if predictions.model.whole:  # sorting a transformation's raw draws would distort them
        return at
    centre = fit.distribution(rows, plug_in=True)
    return at.family.distribution(at.family.tempered(centre.theta, *at.theta))


def grouped(groups, size, spread, seed=0):
    rng = np.random.default_rng(seed)
    g = np.repeat(np.arange(groups), size)
    return rng, g, spread * rng.normal(size=groups)[g]


@pytest.mark.parametrize("count", [6, 20, 3000])
@pytest.mark.parametrize("precise", [False, True])
def test_a_linear_model_has_the_t_distribution(count, precise):
    rng = np.random.default_rng(count)
    x, w = rng.normal(size=count), rng.uniform(0.5, 2, count) ** precise
    data = pd.DataFrame({"x": x, "w": w, "y": 1 + x + rng.normal(size=count) / np.sqrt(w)})
    fit = og.fit("y ~ x", data, precision="w" if precise else None)
    new = pd.DataFrame({"x": [0, 2, 30], "w": [1, 4, 1] if precise else 1})
    design, there = (np.column_stack([np.ones(len(d)), d.x]) for d in (data, new))
    inverse = np.linalg.inv(design.T * w @ design)
    beta = inverse @ design.T @ (w * data.y)
    variance = w @ (data.y - design @ beta) ** 2 / (count - 2)
    scale = np.sqrt(variance * (1 / new.w + np.sum(there @ inverse * there, axis=1)))
    exact, at = stats.t(count - 2, there @ beta, scale), fit.distribution(new)
    levels = np.array([[0.001], [0.3], [0.975]])
    assert_same(at.ppf(levels), exact.ppf(levels), 1e-4)
    assert_same(at.logpdf(exact.ppf(levels)), exact.logpdf(exact.ppf(levels)), 1e-4)
    assert_same(at.mean(), exact.mean(), 1e-4)
    assert_same(at.std(), exact.std(), 0.01)


@pytest.mark.parametrize("family", ["gaussian", og.family("student_t").fixed(nu=1e6)])
def test_a_level_with_its_own_scale_has_about_its_own_t_interval(family):
    """A normal error in the log scale would cover 87% in the smaller level."""
    g = np.repeat(["a", "b"], [10, 20])
    y = np.random.default_rng(0).normal(0, np.where(g == "a", 1, 3))
    fit = og.fit(["y ~ g", "sigma ~ g"], {"g": g, "y": y}, family)
    for level in "ab":
        own = y[g == level]
        exact = stats.t(len(own) - 1, own.mean(), own.std(ddof=1) * np.sqrt(1 + 1 / len(own)))
        lower, upper = fit.distribution({"g": [level]}).interval(0.9)
        assert exact.cdf(upper) - exact.cdf(lower) == pytest.approx(0.905, abs=0.015)


def check_against_draws(example):
    fit, rows = example.fit(), example.data()[:4]
    at, draws, y = fit.distribution(rows), by_monte_carlo(fit, rows), fit.response(rows).to_numpy()
    densities = np.nan_to_num(draws.pdf(y))
    # Four Monte Carlo errors, and 2% for the rule and the scale's degrees of freedom.
    slack = 4 * densities.std(axis=0) / np.sqrt(DRAWS) + 0.02 * densities.mean(axis=0)
    assert (np.abs(at.pdf(y) - densities.mean(axis=0)) < slack).all()
    assert_same(fit.distribution(rows[2:3]).logpdf(y[2:3]), at.logpdf(y)[2:3], 1e-9)
    plug_in = fit.distribution(rows, plug_in=True)
    assert (np.abs(at.mean() - plug_in.mean()) < 0.25 * plug_in.std()).all()
    assert at.std() == pytest.approx(plug_in.std(), rel=0.5)
    return at, draws


def test_every_family_agrees_with_draws(any_family):
    at, draws = check_against_draws(any_family)
    centile = at.ppf(0.9)
    assert at.cdf(centile) == pytest.approx(draws.cdf(centile).mean(axis=0), abs=0.004)


def test_every_multivariate_family_agrees_with_draws(any_multivariate_family):
    at, draws = check_against_draws(any_multivariate_family)
    column = at.family.columns[1]
    means = draws.marginal(column).mean()
    errors = means.std(axis=0) / np.sqrt(DRAWS)
    assert (np.abs(at.marginal(column).mean() - means.mean(axis=0)) < 4 * errors).all()
    assert_same(np.einsum("rjj->rj", at.covariance()), at.var())


@pytest.mark.parametrize("modifier", ["censored", "truncated"])
def test_modified_families_agree_with_draws(modifier):
    check_against_draws(Example(getattr(og.family("gaussian"), modifier)(lower=0.2)))


@pytest.mark.parametrize(
    ("family", "ripple"), [("gaussian", 0.03), ("logistic", 0.03), ("normal_linear", 0.15)]
)
def test_a_new_group_that_dwarfs_the_noise_has_a_smooth_density(family, ripple):
    """Scattered points, as a transformation model has, leave more ripple than a product rule."""
    rng, g, effects = grouped(100, 8, 8)
    fit = og.fit("y ~ re(g)", {"g": g, "y": effects + rng.normal(size=800)}, family)
    at, y = fit.distribution({"g": [-1]}), np.linspace(-12, 12, 101)
    assert at.std() == pytest.approx(np.hypot(effects.std(), 1), rel=0.05)
    assert at.logpdf(y) == pytest.approx(stats.norm.logpdf(y, at.mean(), at.std()), abs=ripple)
    normal = og.family("gaussian").distribution([at.mean(), at.std()])
    assert_same(at.crps(y[::10]), normal.crps(y[::10]), 0.01)


def test_counts_in_a_new_group_are_poisson_lognormal():
    rng, g, effects = grouped(150, 4, 1.2)
    fit = og.fit("y ~ re(g)", {"g": g, "y": rng.poisson(np.exp(3 + effects))}, "poisson")
    new, y = {"g": [-1]}, np.array([0, 5, 20, 150])
    eta = fit.predict(new, scale="link", interval=0.9).iloc[0]
    spread = (eta.mu_upper - eta.mu) / special.ndtri(0.95)
    rates = np.exp(eta.mu + spread * special.ndtri((np.arange(20_000) + 0.5) / 20_000))
    at = fit.distribution(new)
    assert_same(at.pmf(y), stats.poisson.pmf(y, rates[:, None]).mean(axis=0), 0.01)
    assert_same(at.mean(), np.exp(eta.mu + spread**2 / 2), 0.01)
    counts = np.arange(20_000)
    squares = (at.cdf(counts) - (counts >= y[:, None])) ** 2
    assert_same(at.crps(y), squares.sum(axis=1), 0.005)


@pytest.mark.parametrize("name", ["student_t", "gev", "generalized_pareto", "bct", "lognormal"])
def test_a_vague_tail_leaves_the_moments_finite_and_sensible(name):
    rng = np.random.default_rng(3)
    fit = og.fit("y ~ 1", {"y": rng.gamma(3, size=40)}, name)
    at, plug_in = (fit.distribution(plug_in=known)[:1] for known in (False, True))
    assert at.mean() == pytest.approx(plug_in.mean(), rel=0.25)
    assert at.crps(2.0) == pytest.approx(plug_in.crps(2.0), rel=0.25)
    assert plug_in.std() <= at.std() <= 2.5 * plug_in.std()


@pytest.mark.parametrize("conditional", [False, True])
def test_a_vague_transformation_keeps_its_tails(conditional):
    fat = og.datasets.load("bodyfat")
    fit = og.fit("DEXfat ~ waistcirc", fat, og.family("transformation", conditional=conditional))
    at, plug_in = (fit.distribution(fat[:5], plug_in=known) for known in (False, True))
    assert (np.abs(at.mean() - plug_in.mean()) < 0.2 * plug_in.std()).all()
    assert (at.std() < 2 * plug_in.std()).all()


def test_a_level_without_events_keeps_a_small_mean():
    y = np.append(np.random.default_rng(0).poisson(3, 30), np.zeros(30))
    with warnings.catch_warnings(action="ignore"):
        fit = og.fit("y ~ g", {"g": np.repeat(["a", "b"], 30), "y": y}, "poisson")
    assert fit.distribution({"g": ["b"]}).mean() < 0.1


def test_another_link_keeps_every_component_valid():
    family = og.family("poisson", links={"mu": "identity"})
    at = og.fit("y ~ 1", {"y": [0, 0, 1, 0, 0, 1]}, family).distribution()[0]
    assert_same(at.pmf(np.arange(30)).sum(), 1)


@pytest.mark.parametrize("family", ["gaussian", "gumbel"])
def test_a_row_is_the_same_alone_and_among_many(family):
    example = Example(family, rows=2500)
    data = example.data()
    fit = example.fit(data[:300], ["y ~ z + g + s(x) + te(v, x)", "sigma ~ s(z)"])
    data.loc[1, "x"] = np.nan
    with warnings.catch_warnings(action="ignore"):
        whole = pickle.loads(pickle.dumps(fit.distribution(data))).ppf(0.99)
    assert np.isnan(whole[1])
    assert_same(fit.distribution(data[2:9]).ppf(0.99), whole[2:9], 1e-9)


def test_expect_takes_a_function_that_differs_by_row():
    fit = Example("gamma", rows=60).fit()
    at, factors = fit.distribution(), np.arange(60.0)
    assert_same(at.expect(lambda y: factors * y), factors * at.mean(), 1e-5)


def test_shares_and_memberships_are_those_of_the_joint_distribution():
    example = Example("mixture", rows=150)
    fit, rows = example.fit(), example.data()[:5]
    at, draws = fit.distribution(rows), by_monte_carlo(fit, rows)
    assert at.shares() == pytest.approx(draws.shares().mean(axis=0), abs=0.005)
    joint = np.mean(draws.pdf(rows.y)[..., None] * draws.memberships(rows.y), axis=0)
    assert at.memberships(rows.y) == pytest.approx(joint / joint.sum(1, keepdims=True), abs=0.02)


def test_scores_are_predictive_and_descriptions_plug_in():
    data = Example(rows=30).data()
    fit = og.fit("y ~ x", data)
    known = fit.distribution(plug_in=True)
    assert_same(fit.residuals(), known.zscore(data.y))
    assert_same(fit.feature("std").estimate, known.std())
    curves = fit.centiles("x", [0.9])
    assert_same(curves[0.9], fit.distribution({"x": curves.index}, plug_in=True).ppf(0.9))
    held_out = og.cross_validate("y ~ x", data, folds=30).pointwise.log_score
    assert_same(held_out[0], -og.fit("y ~ x", data[1:]).distribution(data[:1]).logpdf(data.y[0]))
