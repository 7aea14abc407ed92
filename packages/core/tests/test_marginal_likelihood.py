"""The objective of the mode engines, against plain integration and differences."""

import numpy as np
import pandas as pd
import pytest
from scipy import linalg, optimize, special, stats

import ogive as og
from helpers import assert_same
from ogive.arrays import dense
from ogive.engines.integration import Integration
from ogive.engines.marginal import MarginalLikelihood
from ogive.engines.mode import begin
from ogive.testing import Example

GRID = np.linspace(-7, 7, 281)
MASSES = special.softmax(-(GRID**2) / 2)


def clustered(draw, groups, size, sd, seed=0):
    rng = np.random.default_rng(seed)
    g, x = np.repeat(np.arange(groups), size), rng.normal(size=groups * size)
    data = pd.DataFrame({"g": g, "h": rng.integers(12, size=len(g)), "x": x})
    return data.assign(y=draw(rng, x, sd * rng.normal(size=groups)[g]))


def binary(rng, x, effect):
    return rng.binomial(1, special.expit(x - 0.5 + effect))


def integrated(logliks, size):
    """Over standard normal effects, for the log-likelihoods of each row at each of the GRID."""
    return special.logsumexp(logliks.reshape(-1, size, len(GRID)).sum(axis=1), 1, MASSES).sum()


def best_and_errors(loglik, start):
    best = optimize.minimize(lambda at: -loglik(at), start, jac="3-point").x
    steps = 1e-3 * np.eye(len(best))
    ends = [optimize.approx_fprime(best + step, loglik, 1e-5) for step in (*-steps, *steps)]
    information = np.subtract(*np.split(np.array(ends), 2)) / 2e-3
    return best, np.sqrt(np.linalg.inv(information).diagonal())


def test_a_gaussian_smooth_has_the_restricted_likelihood_of_its_mixed_model():
    data = Example(rows=60).data()
    model = og.fit(["y ~ s(x, k=8)", "sigma ~ z"], data)
    term, sigma = model.model.summands[1].term, model.predict().sigma.to_numpy()
    x, penalty = dense(term.design(model.training.rows).matrix()), term.penalties()[0]
    precisions = penalty.matrix(model.estimate.sp).diagonal()
    fixed, random = np.c_[np.ones(60), x[:, precisions == 0]], x[:, precisions > 0]
    covariance = np.diag(sigma**2) + random / precisions[precisions > 0] @ random.T
    # The likelihood of the contrasts that are free of the fixed effects (Harville, 1974).
    contrasts = linalg.null_space(fixed.T)
    normal = stats.multivariate_normal(cov=contrasts.T @ covariance @ contrasts)
    exact = normal.logpdf(contrasts.T @ data.y) - np.linalg.slogdet(fixed.T @ fixed)[1] / 2
    assert model.estimate.marginal == pytest.approx(exact, abs=1e-3)


def test_a_poisson_smooth_is_near_its_integral():
    data = Example("poisson", rows=300).data()
    model = og.fit("y ~ s(x, k=5, sp=20)", data, "poisson")
    term, estimate = model.model.summands[1].term, model.estimate
    x = np.c_[np.ones(300), dense(term.design(model.training.rows).matrix())]
    precisions = np.append(0, term.penalties()[0].matrix(estimate.sp).diagonal())
    proposal = stats.multivariate_normal(estimate.coefficients, model.vcov(), seed=0)
    draws = proposal.rvs(4000)
    prior = stats.norm(0, precisions[precisions > 0] ** -0.5).logpdf(draws[:, precisions > 0])
    joint = stats.poisson.logpmf(data.y.to_numpy(), np.exp(draws @ x.T)).sum(axis=1) + prior.sum(1)
    exact = special.logsumexp(joint - proposal.logpdf(draws), b=1 / len(draws))
    # Laplace's approximation is off by about the squared number of coefficients over the counts.
    assert estimate.marginal == pytest.approx(exact, abs=len(precisions) ** 2 / data.y.sum())


@pytest.mark.parametrize(("size", "sd"), [(2, 2.0), (5, 4.0)])
def test_binary_groups_have_the_exact_maximum_and_its_errors(size, sd, any_mode_engine):
    data = clustered(binary, 200, size, sd)
    x, y = data.x.to_numpy()[:, None], data.y.to_numpy()[:, None]

    def loglik(at):
        eta = at[0] + at[1] * x + at[2] * GRID
        return integrated(y * eta - special.softplus(eta), size)

    (best, errors), model = (
        best_and_errors(loglik, [0, 1, sd]),
        any_mode_engine.fit(data, "y ~ x + re(g)", family="binomial"),
    )
    table, spread = model.summary().coefficients, model.summary().random_effects
    found = np.append(table.estimate, spread.estimate)
    assert (np.abs(found - best) < 0.05 * errors).all()
    assert_same(table.std_error, errors[:2], 0.02)
    assert model.marginal_loglik() == pytest.approx(loglik(found), abs=0.02)


def test_effects_in_a_scale_have_the_exact_maximum():
    data = clustered(lambda rng, x, effect: rng.normal(x, np.exp(effect)), 150, 3, 0.7)
    x, y = data.x.to_numpy()[:, None], data.y.to_numpy()[:, None]

    def loglik(at):
        return integrated(stats.norm.logpdf(y, at[0] + at[1] * x, np.exp(at[2] + at[3] * GRID)), 3)

    best, errors = best_and_errors(loglik, [0, 1, 0, 0.7])
    summary = og.fit(["y ~ x", "sigma ~ re(g)"], data).summary()
    found = np.append(summary.coefficients.estimate, summary.random_effects.estimate)
    assert (np.abs(found - best) < 0.05 * errors).all()
    assert_same(summary.coefficients.std_error, errors[:3], 0.02)


def test_a_frailty_in_pairs_has_the_exact_maximum():
    data = clustered(lambda rng, x, effect: rng.exponential(np.exp(-x - effect)), 200, 2, 1.0)
    data = data.assign(time=data.y.clip(upper=2), event=data.y < 2)
    x, time, event = (data[name].to_numpy()[:, None] for name in ("x", "time", "event"))

    def loglik(at):
        eta = at[0] + at[1] * x + at[2] * GRID
        return integrated(event * eta - time * np.exp(eta), 2)

    best, errors = best_and_errors(loglik, [0, 1, 1])
    summary = og.fit(
        "Surv(time, event) ~ x + re(g)", data, og.family("cox", baseline=False)
    ).summary()
    found = np.append(summary.coefficients.estimate, summary.random_effects.estimate)
    assert (np.abs(found - best) < 0.05 * errors).all()
    assert_same(summary.coefficients.std_error, errors[:2], 0.02)


def test_correlated_slopes_of_counts_have_their_integral():
    data = clustered(lambda rng, x, u: rng.poisson(np.exp(u + x * np.sin(9 * u) / 2)), 60, 4, 0.8)
    model = og.fit("y ~ x + re(g, 1 + x)", data, "poisson")
    first, second, correlation = model.summary().random_effects.estimate
    z, other = (grid.ravel() for grid in np.meshgrid(GRID[::4], GRID[::4]))
    slopes = second * (correlation * z + np.sqrt(1 - correlation**2) * other)
    level, slope = model.coef().iloc[:2]
    eta = level + first * z + data.x.to_numpy()[:, None] * (slope + slopes)
    each = stats.poisson.logpmf(data.y.to_numpy()[:, None], np.exp(eta)).reshape(60, 4, -1).sum(1)
    exact = special.logsumexp(each, 1, special.softmax(-(z**2 + other**2) / 2)).sum()
    assert model.marginal_loglik() == pytest.approx(exact, abs=0.02)


SURVIVAL = clustered(lambda rng, x, effect: rng.exponential(np.exp(-x - effect)), 40, 4, 1.0)
MODELS = {
    "location and scale": (["y ~ s(x) + g", "sigma ~ s(z)"], Example(rows=80).data(), "gaussian"),
    "dispersion": (["y ~ s(x)", "sigma ~ z"], Example("negbin", rows=150).data(), "negbin"),
    "shape": (["y ~ s(x)", "sigma ~ s(z)"], Example("gev", rows=200).data(), "gev"),
    "correlated": ("y ~ x + re(g, 1 + x) + re(h)", SURVIVAL, "lognormal"),
    "crossed": (
        "y ~ s(x) + re(g) + re(h)",
        clustered(binary, 60, 5, 1.5),
        og.family("binomial", links={"mu": "probit"}),
    ),
    "quadrature": ("y ~ s(x) + re(g)", clustered(binary, 100, 3, 1.5), "binomial"),
    "hazard": ("Surv(y, y < 3) ~ s(y, by=x, k=5) + re(g) + re(h)", SURVIVAL, "cox"),
}


@pytest.mark.parametrize("name", MODELS)
def test_the_gradient_is_that_of_the_value_and_vanishes_at_the_estimate(name):
    formula, data, family = MODELS[name]
    posterior = og.frame(formula, data, family).posterior()
    estimate = og.fit(formula, data, family, og.engine("newton", tolerance=1e-10)).estimate
    search = begin(posterior, estimate)
    plan = Integration.of(posterior, search.coefficients, "reml")
    marginal = MarginalLikelihood(posterior, plan)
    search.groups, search.priors = plan.groups, marginal.priors
    if marginal.quadrature:
        marginal.quadrature.rules = [33]

    def at(position):
        """With the inner coefficients at their mode."""
        coefficients, logs = np.split(position, [posterior.model.size])
        search.jump(coefficients, np.exp(logs))
        for group in plan.groups * 25:
            slope = search.quadratic(group).slope(search.sp)
            step = marginal.factor(search, group, plan.inner).solve(slope)
            search.jump(search.moved(group, step), search.sp)
        return search

    def gradient(position):
        return np.concatenate(marginal.gradient(at(position), range(len(posterior.penalties))))

    rng, best = np.random.default_rng(0), np.append(estimate.coefficients, np.log(estimate.sp))
    errors = np.append(estimate.standard_errors(np.eye(posterior.model.size)), estimate.sp**0)
    assert np.abs(gradient(best) * errors).max() < 0.05
    # Away from the optimum, and from the limit of a straight line.
    logs = np.minimum(np.log(estimate.sp), 4) + rng.normal(0, 0.3, len(estimate.sp))
    position = np.append(estimate.coefficients + 0.02 * ~plan.inner, logs)
    slopes = gradient(position)
    for part in (np.append(~plan.inner, 0 * logs), np.append(0 * plan.inner, logs**0)):
        step = 1e-4 * part * rng.normal(size=len(best))
        rise = marginal.value(at(position + step)) - marginal.value(at(position - step))
        assert rise / 2 == pytest.approx(slopes @ step, rel=2e-3, abs=1e-8)


@pytest.mark.parametrize("term", ["s(x)", "s(x, df=9)", "re(h) + x", "lasso(poly(x, 9))"])
def test_a_scale_allows_for_the_degrees_of_freedom_of_any_term(term):
    data = clustered(lambda rng, x, effect: np.sin(2 * x) + rng.normal(0, 0.3, len(x)), 50, 1, 0)
    model = og.fit(f"y ~ {term}", data.assign(y=data.y + (data.h % 3) * ("re" in term)))
    squares = np.sum((model.response() - model.predict().mu) ** 2)
    assert_same(model.predict().sigma[0] ** 2, squares / (50 - (model.edf - 1)), 2e-3)


def test_without_penalties_the_scale_is_the_maximum_likelihood_one():
    model = og.fit("y ~ x + g", Example(rows=20).data())
    assert_same(model.predict().sigma[0], np.std(model.response() - model.predict().mu), 1e-3)
    assert model.marginal_loglik() == model.loglik()


@pytest.mark.parametrize("family", ["gaussian", "poisson"])
def test_a_variance_at_zero_is_a_fit_with_a_note(family, any_mode_engine):
    data = pd.DataFrame({"g": np.arange(120) // 4, "y": np.tile([0, 1, 2, 5], 30)})
    summary = any_mode_engine.fit(data, "y ~ re(g)", family=family).summary()
    assert summary.random_effects.estimate.item() < 0.01
    assert summary.random_effects.lower.item() == 0 < summary.random_effects.upper.item() < 2
    assert summary.notes[0].startswith("sd(Intercept) of re(g) is estimated as zero")


@pytest.mark.parametrize("family", ["gaussian", "poisson"])
def test_a_correlation_at_one_is_a_fit_with_a_note(family, any_mode_engine):
    g, x = np.divmod(np.arange(150), 5)
    y = np.round(np.exp(1.5 + np.sin(g) * (1 + x / 4) / 2)) + np.tile([1, -2, 2, -2, 1], 30)
    data = pd.DataFrame({"g": g, "x": x, "y": y.clip(0)})
    summary = any_mode_engine.fit(data, "y ~ x + re(g, 1 + x)", family=family).summary()
    assert summary.random_effects.estimate.iloc[-1] == pytest.approx(1, abs=1e-3)
    assert np.isfinite(summary.random_effects).all(axis=None)
    assert "perfectly correlated" in summary.notes[0]


@pytest.mark.slow
def test_intervals_for_variances_cover():
    truth, covered = [1, 0.5, 0.6], []
    for seed in range(300):
        rng = np.random.default_rng(seed)
        g, x = np.divmod(np.arange(180), 6)
        effects = rng.multivariate_normal([0, 0], [[1, 0.3], [0.3, 0.25]], 30)[g]
        y = effects[:, 0] + effects[:, 1] * (x - 2) + rng.normal(size=180)
        table = (
            og.fit("y ~ x + re(g, 1 + x)", {"g": g, "x": x - 2, "y": y}).summary().random_effects
        )
        covered.append((table.lower < truth) & (truth < table.upper))
    assert (np.sum(covered, axis=0) >= stats.binom.ppf(0.001, 300, 0.95)).all()


@pytest.mark.parametrize("family", ["gaussian", "gamma", "student_t"])
@pytest.mark.parametrize("scale", ["1", "g"])
def test_rows_that_are_fitted_exactly_leave_a_finite_scale_and_a_note(family, scale, data):
    tied = data.g == "a" if scale == "g" else data.g != ""
    data["y"] = np.where(tied, 5.0 + (data.g == "b"), np.exp(data.y / 10))
    model = og.fit(["y ~ g + s(x, by=g)", f"sigma ~ {scale}"], data, family)
    assert 1e-9 < model.predict().sigma[tied].min() < 1e-3
    assert any(note.startswith("sigma is at a limit") for note in model.summary().notes)


def test_the_scale_of_a_level_with_one_row_does_not_collapse(data):
    data.loc[0, "g"] = "alone"
    sigma = og.fit(["y ~ s(x) + g", "sigma ~ g"], data).predict().sigma
    assert 0.1 < sigma[0] / sigma[1:].mean() < 10
