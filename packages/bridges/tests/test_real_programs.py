"""Stan and JAGS against exact posteriors, each other, and ogive's own samplers."""

import itertools
import tempfile

import numpy as np
import pandas as pd
import pytest
from arviz_stats.base import array_stats
from scipy import special

import ogive as og
from ogive.testing import Example, registered
from ogive_bridges.scope import FAMILIES, VARIANCE_PRIORS
from ogive_engines.sampling import Priors

# Short runs may draw a warning; the comparisons allow for their Monte Carlo error.
pytestmark = [
    pytest.mark.bridges,
    pytest.mark.filterwarnings("ignore::ogive.errors.ConvergenceWarning"),
]
both = pytest.mark.parametrize("engine", ["stan", "jags"])
MOST_ERRORS = 4.5


def sample(engine, formula, data, family="gaussian", weights=None, context=None, **options):
    sampler = og.engine(engine, **{"chains": 2, "draws": 1500} | options)
    return og.fit(formula, data, family, sampler, weights=weights, context=context, seed=1).estimate


def moments(values):
    """The means and sds of (chain, draw, quantity), and their Monte Carlo errors."""
    values = np.moveaxis(values, 2, 0)
    sd, squares = values.std(axis=(1, 2)), (values - values.mean(axis=(1, 2), keepdims=True)) ** 2
    # ArviZ's method="sd" takes the ESS of the mean, which antithetic chains make far too large.
    errors = np.array([array_stats.mcse(values), array_stats.mcse(squares) / (2 * sd)])
    assert (errors < 0.15 * sd).all(), "The chains mix too slowly for a comparison to mean much."
    return np.array([values.mean(axis=(1, 2)), sd]), errors


def assert_matches_quadrature(values, points, log_density):
    mass = special.softmax(np.where(np.isfinite(log_density), log_density, -np.inf))
    mean = mass @ points
    found, errors = moments(values)
    exact = [mean, np.sqrt(mass @ (points - mean) ** 2)]
    assert np.abs((found - exact) / errors).max() < MOST_ERRORS


def grid_around(values, count):
    """Reaches half as far again as the draws do."""
    low, high = values.min(axis=(0, 1)), values.max(axis=(0, 1))
    axes = np.linspace(low - (high - low) / 4, high + (high - low) / 4, count).T
    return np.array(list(itertools.product(*axes)))


def check_coefficients(engine, formula, data, family, weights=None):
    draws = sample(engine, formula, data, family, weights).draws
    posterior = og.frame(formula, data, family, weights=weights).posterior()
    likelihood = Priors(posterior, None, None).applied().likelihood
    points = grid_around(draws, {1: 400, 2: 70, 3: 28}[draws.shape[2]])
    assert_matches_quadrature(draws, points, np.array([likelihood.value(b) for b in points]))


@both
@pytest.mark.parametrize("weights", [None, "weight"])
@pytest.mark.parametrize("family", [name for name in FAMILIES if name in registered("family")])
def test_each_family_against_quadrature(engine, family, weights):
    data = Example(family, rows=100).data().assign(weight=np.resize([2, 0.5, 1, 3], 100))
    check_coefficients(engine, "y ~ offset(v / 5)", data, family, weights)


@both
@pytest.mark.parametrize(
    ("response", "family", "links"),
    [
        *(("Trials(y, n)", "binomial", {"mu": link}) for link in ("logit", "probit", "cloglog")),
        ("Trials(y, n)", "binomial", {"mu": "log"}),
        ("y", "poisson", {"mu": "sqrt"}),
        ("y", "gaussian", {"sigma": "identity"}),
        ("I(y + 1)", "gamma", {"mu": "inverse"}),
    ],
    ids=str,
)
def test_links_against_quadrature(engine, response, family, links):
    data = pd.DataFrame({"y": [3, 0, 4, 2, 5, 1, 3, 6] * 2, "n": [4, 1, 4, 3, 6, 2, 3, 7] * 2})
    check_coefficients(engine, f"{response} ~ 1", data, og.family(family, links=links))


@both
@pytest.mark.parametrize(
    ("prior", "groups"), [*((prior, 6) for prior in VARIANCE_PRIORS), ("half_normal", 60)]
)
def test_variance_priors_against_quadrature(engine, prior, groups):
    rng, group = np.random.default_rng(0), np.arange(3 * groups) % groups
    data = pd.DataFrame({"g": group, "y": rng.normal(size=groups)[group]})
    data["y"] += rng.normal(size=len(data))
    estimate = sample(engine, "y ~ re(g)", data, variance_prior=prior, draws=3000)
    values = np.dstack([estimate.draws[:, :, -1], np.log(estimate.sp_draws[:, :, 0])])

    posterior = og.frame("y ~ re(g)", data).posterior()
    priors = Priors(posterior, prior, None)
    likelihood, (penalty,) = priors.applied().likelihood, posterior.everything.priors
    design = np.column_stack([np.ones(len(data)), np.eye(groups)[group]])

    def log_marginal(log_sigma, log_sp):
        ridge, weight = np.exp(log_sp) * (np.arange(groups + 1) > 0), np.exp(-2 * log_sigma)
        precision = weight * design.T @ design + np.diag(ridge)
        b = np.linalg.solve(precision, weight * design.T @ data.y.to_numpy())
        joint = likelihood.value(np.append(b, log_sigma)) - ridge @ b**2 / 2
        joint += priors.log_density(penalty, np.exp([log_sp]))
        return joint - np.linalg.slogdet(precision)[1] / 2

    points = grid_around(values, 50)
    assert_matches_quadrature(values, points, np.array([log_marginal(*p) for p in points]))


@both
def test_separated_classes_against_quadrature(engine):
    x = np.linspace(-1, 1, 100)
    check_coefficients(engine, "y ~ x", pd.DataFrame({"x": x, "y": 1 * (x > 0)}), "binomial")


def mcycle():
    return ["accel ~ s(times)", "sigma ~ s(times)"], og.datasets.load("mcycle"), "gaussian", None


def counts():
    rng, rows = np.random.default_rng(2), 150
    x, exposure = rng.uniform(size=rows), rng.uniform(1, 3, rows)
    group, area = rng.integers(8, size=(2, rows))
    effect = np.sin(5 * x) + rng.normal(0, 0.4, 8)[group] + np.cos(area / 2) / 2
    y = rng.poisson(exposure * np.exp(effect))
    data = pd.DataFrame({"y": y, "x": x, "exposure": exposure, "group": group, "area": area})
    formula = "y ~ s(x, k=10) + re(group) + mrf(area, neighbors=chain) + offset(log(exposure))"
    return formula, data, "poisson", {"chain": {n: [n + 1] * (n < 7) for n in range(8)}}


def tensor():
    formula = "y ~ te(x, z, k=4) + s(v, k=6, df=3) + g"
    return formula, Example(rows=100).data(), "gaussian", None


@pytest.mark.parametrize("case", [mcycle, counts, tensor])
def test_all_samplers_agree(case):
    formula, data, family, context = case()
    posterior = og.frame(formula, data, family, context=context).posterior()
    rows = np.linspace(0, len(data) - 1, 6).astype(int)
    predictors = posterior.likelihood.chunks[0].part.predictors
    design = np.vstack([predictor.matrix(posterior.model.size)[rows] for predictor in predictors])
    found = {}
    for engine in ("stan", "jags", "mcmc", "nuts"):
        estimate = sample(engine, formula, data, family, context=context)
        sampled_sp = estimate.sp_draws[:, :, np.ptp(estimate.sp_draws, axis=(0, 1)) > 0]
        found[engine] = moments(np.dstack([estimate.draws @ design.T, np.log(sampled_sp)]))
    for first, second in itertools.combinations(found, 2):
        (a, error_a), (b, error_b) = found[first], found[second]
        assert np.abs((a - b) / np.hypot(error_a, error_b)).max() < MOST_ERRORS, (first, second)


@both
def test_units_do_not_matter(engine):
    data = Example(rows=60).data()
    plain = sample(engine, "y ~ z + s(x, k=6)", data).draws[:, :, 1:-1]
    moved = data.assign(y=1e9 + 1e6 * data.y, x=1e-6 * data.x, z=data.z + 1e6)
    scaled = sample(engine, "y ~ z + s(x, k=6)", moved).draws[:, :, 1:-1] / 1e6
    (a, error_a), (b, error_b) = moments(plain), moments(scaled)
    assert np.abs((a - b) / np.hypot(error_a, error_b)).max() < MOST_ERRORS


@both
@pytest.mark.parametrize("warmup", [0, 30])
def test_a_run_is_repeatable_and_leaves_no_files(engine, warmup, data, tmp_path, monkeypatch):
    folder = tmp_path / "with a space"
    folder.mkdir()
    monkeypatch.setattr(tempfile, "tempdir", str(folder))
    formula, options = "y ~ z + I(2 * z) + s(x, k=5, sp=2)", {"draws": 10, "thin": 3, "chains": 3}
    first, second = (sample(engine, formula, data, warmup=warmup, **options) for _ in range(2))
    assert first.draws.shape[:2] == (3, 10)
    np.testing.assert_array_equal(first.draws, second.draws)
    assert (first.draws[0] != first.draws[1]).any()
    assert (first.sp_draws == 2).all()
    assert (first.draws == 0).all(axis=(0, 1)).sum() == 1
    assert not list(folder.glob("ogive-*"))


@both
def test_one_model_from_end_to_end(engine, data):
    formula = "y ~ z + s(x, k=8)"
    model = og.fit(formula, data, engine=og.engine(engine, chains=2, draws=500), seed=1)
    gaps = model.predict() - og.fit(formula, data).predict()
    assert np.abs(gaps.to_numpy()).max() < 0.1 * data.y.std()
    assert "model {" in model.program()
