"""Forests and boosted fits correct their distributions by their held-out rows."""

import numpy as np
import pandas as pd
import pytest
from scipy import integrate, special, stats

import ogive as og
from helpers import assert_same
from ogive.families.recalibrated import Recalibrated
from ogive.families.score_map import ScoreMap

MAPPING = ScoreMap(0.2, np.array([0.9, 0.4, -0.8]))
FOREST = og.engine("forest", partition="a + b + c + d", trees=40)


def table(seed, rows=1000):
    """The covariates explain so much that neighbours differ by more than the noise."""
    rng = np.random.default_rng(seed)
    d = pd.DataFrame(rng.uniform(size=(rows, 4)), columns=list("abcd"))
    y = 3 + 2 * d.sum(axis=1) + 0.15 * rng.normal(size=rows)
    return d.assign(y=y, count=np.floor(3 * y), time=y.clip(upper=8), seen=y < 8)


def covered(at, y):
    position = np.random.default_rng(0).uniform(size=len(y))
    return np.mean(np.abs(at.zscore(y, position)) < special.ndtri(0.95))


@pytest.mark.parametrize(
    ("left", "family", "column"),
    [("y", "gaussian", "y"), ("count", "poisson", "count"), ("Surv(time, seen)", "lognormal", "y")],
)
def test_a_forest_covers_what_it_says(left, family, column, tmp_path):
    model, new = og.fit(f"{left} ~ 1", table(0), family, FOREST, seed=1), table(1)
    new = new[new[list("abcd")].sum(axis=1) < 2.3]  # where nothing was censored
    plain, at, y = model.distribution(new, plug_in=True), model.distribution(new), new[column]
    assert covered(plain, y) > 0.97
    assert covered(at, y) == pytest.approx(0.9, abs=0.04)
    assert at.logpdf(y).mean() > plain.logpdf(y).mean()
    assert at.crps(y).mean() < plain.crps(y).mean()
    model.save(tmp_path / "model")
    assert_same(og.load(tmp_path / "model").distribution(new[:5]).ppf(0.9), at[:5].ppf(0.9))


def test_boosting_widens_a_scale_that_has_seen_the_training_residuals(tmp_path):
    engine, new = og.engine("boost", step_size=0.5, folds=3), table(1)
    model = og.fit("y ~ tree(a, b, c, d)", table(0, 400), engine=engine, seed=1)
    at = model.distribution(new)
    assert covered(model.distribution(new, plug_in=True), new.y) < 0.85
    assert covered(at, new.y) == pytest.approx(0.9, abs=0.05)
    model.save(tmp_path / "model")
    assert_same(og.load(tmp_path / "model").distribution(new).ppf(0.9), at.ppf(0.9))
    early = model.cut(3)
    assert_same(early.distribution(new).std(), early.predict(new).sigma)


@pytest.mark.parametrize("family", ["binomial", "poisson"])
def test_repeated_rows_leave_a_right_forest_as_it_is(family):
    rng = np.random.default_rng(0)
    x = rng.integers(4, size=3000)
    y = rng.poisson(1 + x) if family == "poisson" else rng.binomial(1, 0.2 + 0.2 * x)
    engine = og.engine("forest", partition="x", trees=30)
    model, new = og.fit("y ~ 1", {"x": x, "y": y}, family, engine, seed=1), {"x": range(4)}
    assert_same(model.distribution(new).pmf(0), model.distribution(new, plug_in=True).pmf(0))


def test_a_shift_alone_moves_a_normal_distribution():
    at = Recalibrated(base=og.family("gaussian"), mapping=ScoreMap(0.5, np.zeros(3)))
    at, truth, y = at.distribution([1.0, 2.0]), stats.norm(0, 2), np.array([-50, -1, 3, 50.0])
    assert_same([at.logpdf(y), at.logsf(y)], [truth.logpdf(y), truth.logsf(y)])
    assert_same([at.mean() + 1, at.std(), at.ppf(0.9)], [1, 2, truth.ppf(0.9)], 1e-5)


@pytest.mark.parametrize("lower", [-np.inf, 0.5])
def test_a_recalibrated_density_agrees_with_its_tails_and_moments(lower):
    base = og.family("gaussian").censored(lower=lower) if lower > 0 else og.family("gaussian")
    at = Recalibrated(base=base, mapping=MAPPING).distribution([1.0, 2.0])
    mass, start = (at.pdf(lower), lower) if lower > 0 else (0, -30)
    assert_same(mass + integrate.quad(at.pdf, start, 2)[0], at.cdf(2))
    mean = mass * start + integrate.quad(lambda y: y * at.pdf(y), start, 30, points=[1])[0]
    assert_same(at.mean(), mean, 1e-4)
    assert_same(at.cdf(at.ppf([0.6, 0.999])), [0.6, 0.999])


def test_recalibrated_counts_add_up():
    at, k = (
        Recalibrated(base=og.family("poisson"), mapping=MAPPING).distribution([6.0]),
        np.arange(80),
    )
    assert_same(at.pmf(k).cumsum(), at.cdf(k))
    assert_same(at.mean(), k @ at.pmf(k))
    assert at.ppf(0.9) == np.argmax(at.cdf(k) >= 0.9)
