"""Differences from exact answers are measured in Monte Carlo standard errors."""

import os

import numpy as np
import pandas as pd
import pytest
from arviz_stats.base import array_stats
from scipy import special, stats

import ogive as og
from helpers import run_python
from ogive.testing import Example

pytestmark = pytest.mark.filterwarnings("ignore::ogive.ConvergenceWarning")

UPDATES = [("mcmc", name) for name in (None, "iwls", "slice", "random_walk")] + [("nuts", None)]


def assert_mean(draws, expected):
    """`draws` has the shape (chain, draw)."""
    error = draws.std() / np.sqrt(array_stats.ess(draws.astype(float), method="mean"))
    assert abs(draws.mean() - expected) < 4 * error


def assert_moments(draws, values, weights):
    mean = np.average(values, weights=weights)
    assert_mean(draws, mean)
    assert_mean((draws - mean) ** 2, np.average((values - mean) ** 2, weights=weights))


def sample(
    formula, data, family="gaussian", name="mcmc", seed=1, context=None, weights=None, **options
):
    engine = og.engine(name, **{"chains": 1, "draws": 1500} | options)
    return og.fit(formula, data, family, engine, seed=seed, context=context, weights=weights)


@pytest.mark.parametrize(("name", "updates"), UPDATES)
def test_a_skewed_posterior_by_quadrature(name, updates):
    y = np.array([0.3, 1.1, 0.2, 4.0, 0.9, 0.05])
    draws = sample("y ~ 1", {"y": y}, "gamma", name, updates=updates, linear_sd=1.0).estimate.draws
    log_mu, log_sigma = np.meshgrid(np.linspace(-4, 5, 300), np.linspace(-2, 3, 300))
    shape = np.exp(-2 * log_sigma)[..., None]
    loglik = stats.gamma.logpdf(y, shape, scale=np.exp(log_mu)[..., None] / shape).sum(axis=2)
    weights = np.exp(loglik - (log_mu**2 + log_sigma**2) / 2)
    assert_moments(draws[:, :, 0], log_mu, weights)
    assert_moments(draws[:, :, 1], log_sigma, weights)


PRIOR_DENSITIES = {
    ("half_normal", 0.7): stats.halfnorm(0, 0.7).pdf,
    ("half_cauchy", 0.7): stats.halfcauchy(0, 0.7).pdf,
    ("scale_dependent", 0.7): stats.expon(0, 0.7).pdf,
    ("inverse_gamma", 2.0, 0.5): lambda sd: 2 * sd * stats.invgamma(2, 0, 0.5).pdf(sd**2),
}


@pytest.mark.parametrize(
    ("prior", "updates"),
    [(prior, None) for prior in PRIOR_DENSITIES]
    + [(("inverse_gamma", 2.0, 0.5), "gibbs"), (("half_normal", 0.7), {"Intercept": "slice"})],
)
@pytest.mark.slow
def test_the_variance_of_a_random_effect_by_quadrature(prior, updates):
    rng = np.random.default_rng(0)
    data = pd.DataFrame(
        {"g": np.repeat(range(6), 4), "y": rng.normal(np.repeat(rng.normal(size=6), 4))}
    )
    drawn = sample(["y ~ re(g)", "sigma ~ 0"], data, updates=updates, variance_prior=prior).estimate
    log_sd, means = np.linspace(-12, 5, 3000), data.groupby("g").y.mean()
    variance = np.exp(2 * log_sd) + 1 / 4
    marginal = variance**-2.5 * np.exp(-2.5 * means.var() / variance)
    weights = marginal * PRIOR_DENSITIES[prior](np.exp(log_sd)) * np.exp(log_sd)
    assert_moments(-np.log(drawn.sp_draws[:, :, 0]) / 2, log_sd, weights)


def without_data(term):
    """Weights so small that the posterior is the prior."""
    data = Example(rows=100).data()
    context = {"neighbors": {area: [area + 1] for area in range(9)}}
    options = {
        "variance_prior": ("half_normal", 1.0),
        "linear_sd": 1.0,
        "weights": np.full(100, 1e-9),
    }
    return sample([f"y ~ {term}", "sigma ~ 0"], data, context=context, draws=1000, **options)


@pytest.mark.parametrize(
    "term", ["re(area)", "mrf(area, neighbors=neighbors)", "s(x, k=6, cyclic=True)"]
)
def test_the_prior_is_on_the_size_of_the_effect(term):
    model = without_data(term)
    predictor = model.model.predictors(model.training.rows)[0]
    effects = model.estimate.draws[:, :, 1:] @ predictor.matrix(model.model.size)[:, 1:].T
    assert_mean(np.mean(effects**2, axis=2), 1)


def test_each_margin_of_a_tensor_has_its_prior():
    model = without_data("te(x, v, k=4)")
    for margin in np.moveaxis(np.log(model.estimate.sp_draws), 2, 0):
        assert_mean((margin - margin.mean()) ** 2, special.polygamma(1, 0.5))


@pytest.mark.slow
def test_a_correlation_is_uniform_before_the_data():
    model = without_data("re(g, 1 + x)")
    penalty = model.model.summands[1].term.penalties()[0]
    covariance = np.apply_along_axis(penalty.covariance, 2, model.estimate.sp_draws)
    assert_mean(covariance[..., 0, 0], 1)
    assert_mean(covariance[..., 0, 1] ** 2 / (covariance[..., 0, 0] * covariance[..., 1, 1]), 1 / 3)


@pytest.mark.parametrize("name", ["mcmc", "nuts"])
def test_a_monotone_curve_against_rejection_sampling(name):
    data = Example(rows=40).data()
    free = og.fit(["y ~ s(x, k=5, sp=2)", "sigma ~ 0"], data).estimate
    held = sample(["y ~ s(x, k=5, sp=2, shape='increasing')", "sigma ~ 0"], data, name=name)
    inequalities = held.model.summands[1].term.inequalities()
    assert (held.estimate.draws[:, :, 1:] @ inequalities.T > -1e-9).all()
    gaussian = free.draw(1_000_000, np.random.default_rng(0))[0]
    kept = gaussian[(gaussian[:, 1:] @ inequalities.T >= 0).all(axis=1)]
    for column in (1, 2):
        assert_moments(held.estimate.draws[:, :, column], kept[:, column], None)


def test_gibbs_is_refused_where_it_would_be_wrong(data):
    with pytest.raises(og.OgiveError, match="Intercept in sigma is not Gaussian"):
        sample("y ~ x", data, updates="gibbs")


def test_updates_are_chosen_by_term_or_parameter(data):
    updates = {"s(x)": "gibbs", ("mu", "z"): "random_walk", "sigma": "iwls"}
    acceptance = sample("y ~ z + g + s(x)", data, updates=updates, draws=20).estimate.acceptance
    assert set(acceptance) == {"gibbs", "random_walk", "iwls", "hmc"}


def test_thinning_keeps_every_third_draw(data):
    whole, thinned = (sample("y ~ s(x)", data, draws=30 // n, thin=n, warmup=20) for n in (1, 3))
    np.testing.assert_array_equal(thinned.estimate.draws, whole.estimate.draws[:, 2::3])


@pytest.mark.parametrize("name", ["mcmc", "nuts"])
def test_a_continued_run_equals_a_longer_one(name, data):
    formula, options = (
        "y ~ s(x) + re(g)",
        {"variance_prior": {"re(g)": ("half_normal", 1.0)}, "chains": 2},
    )
    long, short = (
        sample(formula, data, name=name, draws=n, warmup=60, **options) for n in (30, 20)
    )
    continued = sample(formula, data, name=name, seed=9, draws=10, resume=short)
    np.testing.assert_allclose(continued.estimate.draws, long.estimate.draws, atol=1e-8)
    with pytest.raises(og.OgiveError, match="same formulas, family and data"):
        sample(formula, data.assign(y=data.y + 1), name=name, resume=short)


def test_threads_do_not_change_the_draws():
    code = """if True:
        import ogive as og
        from ogive.testing import Example
        from ogive_engines.mcmc import parallel_chains

        parallel_chains.FEWEST_ROWS_FOR_THREADS = 0
        engine = og.engine("mcmc", chains=3, draws=10, warmup=50, updates={"z": "iwls"})
        model = Example(engine=engine).fit(formula=["y ~ z + s(x) + re(g)", "sigma ~ s(z)"])
        print(model.estimate.draws.tobytes().hex())
    """
    one, two = (run_python(code, env=os.environ | {"NUMBA_NUM_THREADS": n}).stdout for n in "12")
    assert one == two != ""


def test_a_users_worker_starts_no_workers_of_its_own():
    code = """if True:
        import multiprocessing
        from concurrent.futures import ProcessPoolExecutor
        from ogive_engines.mcmc.parallel_chains import choose_mapper

        def is_serial():
            with choose_mapper(100, 4, 10**6) as mapper:
                return mapper is map

        with ProcessPoolExecutor(1, multiprocessing.get_context("fork")) as pool:
            print(pool.submit(is_serial).result())
    """
    assert run_python(code).stdout == "True\n"


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"updates": "iwsl"}, "Did you mean 'iwls'"),
        ({"updates": {"s(z)": "iwls"}}, "Unknown term"),
        ({"variance_prior": "halfnormal"}, "Did you mean 'half_normal'"),
        ({"variance_prior": ("inverse_gamma", 1)}, "Write the prior"),
        ({"linear_sd": 0}, "positive"),
        ({"resume": "yes"}, "resume must be"),
    ],
)
def test_wrong_options(options, message, data):
    with pytest.raises(og.OgiveError, match=message):
        sample("y ~ s(x)", data, **options)


@pytest.mark.parametrize(
    ("family", "draw"),
    [
        ("student_t", lambda rng, x: x + rng.uniform(size=len(x))),
        ("negbin", lambda rng, x: 1 * (rng.uniform(size=len(x)) < 0.02)),
        ("binomial", lambda rng, x: 1 * (x > 0.5)),
    ],
)
def test_the_posterior_is_proper_where_the_likelihood_has_no_maximum(family, draw, data):
    data["y"] = draw(np.random.default_rng(1), data.x.to_numpy())
    drawn = sample("y ~ x", data, family, chains=2, draws=400).estimate
    assert np.abs(drawn.draws).max() < 50
    assert drawn.converged, drawn.notes


def test_a_short_run_is_not_trusted(data):
    with pytest.warns(og.ConvergenceWarning, match="worth only"):
        assert not sample("y ~ s(x)", data, draws=10).converged


def test_no_draw_leaves_the_range_of_a_parameter():
    x = np.linspace(0, 1, 60)
    data = {"x": x, "y": np.random.default_rng(0).poisson(0.2 + 5 * x)}
    model = sample("y ~ x", data, og.family("poisson", links={"mu": "identity"}), draws=300)
    assert (model.draws()["mu"] > 0).all()
    assert model.estimate.fallbacks.get("divergent trajectories", 0) < 15
    assert model.estimate.checkpoint["chains"][0]["tuning"]["hmc"][0] > np.log(0.1)


def lasso_posterior(term, data, amounts, penalty, **options):
    """Draws of two coefficients, and their grid with its posterior weights for each amount."""
    family = og.family("gaussian").fixed(sigma=1.0)
    fit = sample(f"y ~ {term}", data, family, **options)
    a, b = np.meshgrid(*[np.linspace(-4, 4, 201)] * 2)
    columns = pd.get_dummies(data.drop(columns="y"), drop_first=True).to_numpy(float)
    columns = columns - columns.mean(axis=0)
    mean = a[..., None] * columns[:, 0] + b[..., None] * columns[:, 1]
    likelihood = np.exp(-((data.y.to_numpy() - data.y.mean() - mean) ** 2).sum(axis=2) / 2)
    weights = np.array([likelihood * np.exp(-amount * penalty(a, b)) for amount in amounts])
    draws = fit.estimate.draws @ fit.model.to_data_units.toarray().T
    return fit, draws[:, :, 1:], (a, b), weights


STANDARD = pd.DataFrame({"a": [1, 1, 1, -1, -1, -1], "b": [1, 1, -1, 1, -1, -1]}).assign(
    y=[2.0, 1.1, 1.4, -0.3, 0.2, -0.9]
)
LEVELS = pd.DataFrame({"g": list("aabbcc"), "y": [0.1, -0.6, 0.4, 0.2, 2.2, 1.6]})
LASSOS = {
    "lasso(a, b": (STANDARD, lambda a, b: abs(a) + abs(b)),
    "lasso(g": (LEVELS, lambda a, b: np.sqrt(2 * 2 / 9 * (a**2 - a * b + b**2))),
    "lasso(g, fuse='nominal', adaptive=False": (
        LEVELS,
        lambda a, b: (2 / 3) ** 1.5 * (abs(a) + abs(b) + abs(a - b)),
    ),
}


@pytest.mark.parametrize(("term", "updates"), list(zip(LASSOS, [None, "gibbs", None], strict=True)))
def test_a_lasso_prior_by_quadrature(term, updates):
    data, penalty = LASSOS[term]
    _, draws, grid, [weights] = lasso_posterior(
        f"{term}, sp=3)", data, [3], penalty, updates=updates
    )
    for number, values in enumerate(grid):
        assert_moments(draws[:, :, number], values, weights)


@pytest.mark.parametrize("alpha", [1, pytest.param(0.3, marks=pytest.mark.slow)])
def test_the_amount_of_a_lasso_by_quadrature(alpha):
    amounts, grid = np.geomspace(0.2, 30, 60), np.linspace(-60, 60, 24_001)

    def cost(value):
        return alpha * abs(value) + (1 - alpha) * value**2 / 2

    fit, draws, (a, _), weights = lasso_posterior(
        f"lasso(a, b, alpha={alpha})",
        STANDARD,
        amounts,
        lambda a, b: cost(a) + cost(b),
        variance_prior=("inverse_gamma", 3.0, 2.0),
    )
    # Each Laplace coefficient has the variance 2 / λ², so the effect's sd is 2 / λ.
    variances = (2 / amounts) ** 2
    constants = np.exp(-amounts[:, None] * cost(grid)).sum(axis=1) ** 2
    weights *= (stats.invgamma(3, 0, 2).pdf(variances) * variances / constants)[:, None, None]
    assert_moments(
        np.log(fit.estimate.sp_draws[:, :, 0]), np.log(amounts), weights.sum(axis=(1, 2))
    )
    assert_moments(draws[:, :, 0], a, weights.sum(axis=0))
