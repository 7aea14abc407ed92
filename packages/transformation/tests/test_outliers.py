"""A wild response leaves a transformation model as the other rows have it."""

import numpy as np
import pandas as pd
import pytest
from scipy import integrate, special

import ogive as og
from helpers import assert_same
from ogive_transformation.latent import ABOVE, BELOW, BETWEEN, EXACT, LINKS, Latent

X, NOISE = np.random.default_rng(0).normal(size=(2, 500))
RESPONSES = {
    "normal": X + NOISE,
    "little noise": 10 * X + NOISE,
    "lognormal": np.exp(X + NOISE),
    "long lower tail": -np.exp(X + NOISE),
    "heavy tails": np.sinh(X + NOISE),
}
NEW, LEVELS = {"x": [-1.0, 0.0, 1.0]}, np.array([0.05, 0.5, 0.9])[:, None]


def moved(y, outlier, formula="y ~ x", engine=None, **options):
    """How far the centiles move, as normal scores of the fit without the outlier."""
    family = og.family("transformation", **options)
    data = pd.DataFrame({"x": X, "y": np.append(outlier, y[1:]), "seen": np.arange(500) % 5 < 4})
    clean, spoilt = (og.fit(formula, rows, family, engine, seed=1) for rows in (data[1:], data))
    assert spoilt.converged
    centiles = spoilt.distribution(NEW, plug_in=True).ppf(LEVELS)
    if options.get("counts"):
        return np.abs(centiles - clean.distribution(NEW, plug_in=True).ppf(LEVELS)).max()
    scores = clean.distribution(NEW, plug_in=True).zscore(centiles)
    return np.abs(scores - special.ndtri(LEVELS)).max()


@pytest.mark.parametrize("outlier", [-999, 1e4, 1e12])
@pytest.mark.parametrize("name", RESPONSES)
def test_in_either_tail_of_any_shape(name, outlier):
    assert moved(RESPONSES[name], outlier) < 0.15


def test_within_the_range_of_the_response():
    assert moved(RESPONSES["little noise"], -20) < 0.1


@pytest.mark.parametrize(
    "options",
    [
        {"link": "cloglog"},
        {"conditional": True, "order": 3},
        {"formula": ["y ~ s(x)", "scale ~ x"]},
        {"formula": "Surv(y, seen) ~ x"},
        {"engine": og.engine("boost", steps=40)},
    ],
)
def test_in_other_models(options):
    assert moved(20 + RESPONSES["normal"], 1e5, **options) < 0.1


@pytest.mark.parametrize(
    "engine",
    [
        og.engine("tree", partition="x", depth=1),
        og.engine("forest", partition="x", trees=30, min_leaf=40),
    ],
)
def test_in_trees(engine):
    assert moved(RESPONSES["normal"], 1e3, "y ~ 1", engine) < 0.35


def test_among_counts():
    assert moved(np.floor(np.exp(1 + (X + NOISE) / 2)), 1e6, counts=True) <= 1


@pytest.mark.parametrize("distance", [10, 100])
def test_a_rare_group_is_no_outlier(distance):
    rare = 1.0 * (np.arange(500) < 15)
    model = og.fit("y ~ x", {"x": rare, "y": distance * rare + NOISE}, "transformation")
    centiles = model.distribution({"x": [1.0]}).ppf(LEVELS) - distance
    assert np.abs(centiles - special.ndtri(LEVELS)).max() < 1


@pytest.mark.parametrize("link", range(len(LINKS)))
def test_the_resistant_likelihood_is_that_of_a_distribution(link):
    latent, z = Latent(link, resistant=True), np.linspace(-40, 40, 81) + 0.1

    def loglik(kind, z, gap=1.0):
        at = [np.ravel(z), np.full(np.size(z), gap)]
        return latent.loglik([np.full(np.size(z), kind, np.int8), 0.0], at).reshape(np.shape(z))

    masses = integrate.tanhsinh(lambda z: np.exp(loglik(EXACT, z)), z, z + 1, rtol=1e-6).integral
    np.testing.assert_allclose(np.exp(loglik(BETWEEN, z)), masses, 1e-2)
    for kind in (EXACT, BELOW, ABOVE, BETWEEN):
        score = latent.expand([np.full(len(z), kind, np.int8)], [z, np.ones(len(z))]).score
        assert_same(score[0], (loglik(kind, z + 1e-5) - loglik(kind, z - 1e-5)) / 2e-5, 1e-4)
        by_gap = (loglik(kind, z, 1 + 1e-5) - loglik(kind, z, 1 - 1e-5)) / 2e-5
        np.testing.assert_allclose(score[1], by_gap, 1e-4, 1e-7)
