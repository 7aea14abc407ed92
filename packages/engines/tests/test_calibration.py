"""Simulation-based calibration (Talts et al., 2018): a truth that is drawn from the prior ranks
uniformly among the posterior's draws."""

import numpy as np
import pandas as pd
import pytest
from scipy import stats

import ogive as og
from ogive.families import Distribution
from ogive_engines.sampling import Priors

pytestmark = pytest.mark.filterwarnings("ignore::ogive.ConvergenceWarning")

FORMULAS = ["y ~ s(x, k=7)", "sigma ~ s(z, k=5)"]
PRIORS = {"variance_prior": ("half_normal", 0.4), "linear_sd": 0.4}
ROWS = pd.DataFrame(np.random.default_rng(0).uniform(size=(60, 2)), columns=["x", "z"])
DRAWS = 19


def draw_truth(family, rng):
    frame = og.frame(FORMULAS, ROWS.assign(y=1.0 + ROWS.index % 3), family)
    posterior = frame.posterior()
    spreads = np.concatenate(Priors(posterior, **PRIORS).spreads)
    sp = (spreads / rng.normal(0, 0.4, 2)) ** 2
    precision = np.zeros(posterior.model.size)
    for part, matrix in posterior.everything.penalties(sp):
        precision[part] = matrix.diagonal()
    coefficients = rng.normal(0, np.where(precision > 0, precision, 0.4**-2) ** -0.5)
    eta = [predictor(coefficients) for predictor in frame.model.predictors(frame.rows)]
    return coefficients, sp, Distribution(frame.model.family, frame.model.family.theta(eta))


def ranks(family, seed, name, **options):
    rng = np.random.default_rng(seed)
    while True:
        coefficients, sp, truth = draw_truth(family, rng)
        y = truth.rvs(random_state=rng)
        # A gamma of tiny shape underflows. Selecting on the data alone keeps ranks uniform.
        if family != "gamma" or y.min() > 0:
            break
    engine = og.engine(name, chains=1, draws=DRAWS, warmup=50, thin=3, **PRIORS, **options)
    drawn = og.fit(FORMULAS, ROWS.assign(y=y), family, engine, seed=seed).estimate
    chosen = [0, 1, 2, 7, 9]
    values = np.column_stack([drawn.draws[0][:, chosen], drawn.sp_draws[0], drawn.logliks[0]])
    return np.sum(values < [*coefficients[chosen], *sp, truth.logpdf(y).sum()], axis=0)


def least_p_value(family, replicates, name="mcmc", **options):
    """Over the quantities, for a shift of the ranks and for a change in their spread."""
    table = np.array([ranks(family, seed, name, **options) for seed in range(replicates)])
    centred, possible = table - DRAWS / 2, np.arange(DRAWS + 1) - DRAWS / 2
    z = [
        (np.mean(centred**power, axis=0) - np.mean(possible**power)) / np.std(possible**power)
        for power in (1, 2)
    ]
    return 2 * stats.norm.sf(np.abs(z).max() * np.sqrt(replicates)) * np.size(z)


def test_a_short_calibration():
    assert least_p_value("gaussian", 40) > 0.01


@pytest.mark.slow
def test_a_wrong_acceptance_ratio_is_caught(monkeypatch):
    monkeypatch.setattr("ogive_engines.mcmc.iwls.log_density", lambda gaussian, coefficients: 0)
    assert least_p_value("gaussian", 25, updates="iwls") < 0.01


@pytest.mark.slow
@pytest.mark.parametrize("family", ["gaussian", "negbin", "gamma"])
@pytest.mark.parametrize(("name", "replicates"), [("mcmc", 400), ("nuts", 100)])
def test_calibration(family, name, replicates):
    assert least_p_value(family, replicates, name) > 0.005


@pytest.mark.slow
def test_calibration_of_the_right_acceptance_ratio():
    assert least_p_value("gaussian", 100, updates="iwls") > 0.005
