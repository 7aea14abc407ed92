"""Smooths of distances, on covariates with a long gap or a far value."""

import numpy as np
import pytest

import ogive as og


def fit_with_moved_rows(term, moved):
    rng = np.random.default_rng(0)
    x, z = rng.uniform(size=(2, 400))
    truth = np.sin(6 * x)
    x[:moved] += 100
    return og.fit(f"y ~ {term}", {"x": x, "z": z, "y": rng.normal(truth, 0.2)}, seed=1), truth


@pytest.mark.parametrize("term", ["s(x, z)", "gp(x, z)", "nn(x, z)"])
def test_one_far_value_does_not_flatten_the_curve(term):
    fit, truth = fit_with_moved_rows(term, 1)
    assert np.std(fit.predict().mu - truth) < 0.1  # a straight line is off by 0.4


@pytest.mark.parametrize("term", ["tp(x)", "gp(x)"])
def test_the_curve_does_not_swing_across_a_gap(term):
    fit, _ = fit_with_moved_rows(term, 200)
    assert fit.predict({"x": np.arange(101)}).mu.abs().max() < 2  # the truth reaches 1


def test_a_plane_stays_free_across_a_gap():
    rng = np.random.default_rng(0)
    x, z = rng.uniform(size=(2, 200))
    x[:50] += 100
    fit = og.fit("y ~ tp(x, z)", {"x": x, "z": z, "y": rng.normal(x + z, 0.1)})
    assert fit.predict({"x": [50], "z": [0.5]}).mu[0] == pytest.approx(50.5, abs=0.1)
