"""Censored, truncated and fixed families, and precision weights."""

import pickle

import numpy as np
import pandas as pd
import pytest
from scipy import integrate, optimize, stats

import ogive as og
from helpers import assert_same, inverse_information
from ogive.families import Family

GAUSSIAN, POISSON = og.family("gaussian"), og.family("poisson")


class Stranger(Family):
    parameters = {"mu": "identity", "sigma": "log"}

    def logpdf(self, y, mu, sigma):
        return -0.5 * ((y - mu) / sigma) ** 2 - np.log(sigma * np.sqrt(2 * np.pi))


@pytest.fixture
def rows():
    rng = np.random.default_rng(0)
    x, limit, n = rng.uniform(size=300), rng.uniform(1, 3, 300), rng.integers(1, 30, 300)
    limit[::7] = np.inf
    return pd.DataFrame({"x": x, "y": rng.normal(2 * x), "limit": limit, "n": n})


def assert_maximises(model, loglik):
    best = optimize.minimize(lambda b: -loglik(b).sum(), model.coef() + 0.1, jac="3-point")
    assert_same(model.loglik(), -best.fun)
    np.testing.assert_allclose(model.coef(), best.x, atol=1e-3)
    np.testing.assert_allclose(
        model.scores(), optimize.approx_fprime(model.coef(), loglik), 0, 1e-4
    )
    hessian = optimize.approx_fprime(
        best.x, lambda b: optimize.approx_fprime(b, lambda c: -loglik(c).sum(), 1e-4), 1e-4
    )
    covariance = np.linalg.inv(np.atleast_2d(hessian))
    assert_same(np.diag(inverse_information(model)), np.diag(covariance), 0.01)


@pytest.mark.parametrize("family", [GAUSSIAN, Stranger()], ids=["analytic", "density alone"])
def test_censoring_at_a_number_and_a_column(family, rows):
    def loglik(b):
        at = stats.norm(b[0] + b[1] * rows.x, np.exp(b[2]))
        censored = [rows.y <= 0, rows.y >= rows.limit]
        return np.select(censored, [at.logcdf(0), at.logsf(rows.limit)], at.logpdf(rows.y))

    model = og.fit("y ~ x", rows, family.censored(lower=0, upper="limit"))
    assert_maximises(model, loglik)
    assert stats.kstest(model.residuals(seed=1), "norm").pvalue > 0.01
    assert_same(model.distribution().ppf(1e-4), 0)


def test_modifiers_chain_and_are_saved(rows, tmp_path):
    rows = rows[rows.y > -0.5]
    family = GAUSSIAN.fixed(sigma=1.2).truncated(lower=-0.5).censored(upper="limit")
    model = og.fit("y ~ x", rows, family, precision=1 + rows.x)

    def loglik(b):
        at = stats.norm(b[0] + b[1] * rows.x, 1.2 / np.sqrt(1 + rows.x))
        seen = np.where(rows.y >= rows.limit, at.logsf(rows.limit), at.logpdf(rows.y))
        return seen - at.logsf(-0.5)

    assert_maximises(model, loglik)
    model.save(tmp_path / "model")
    for copy in (og.load(tmp_path / "model"), pickle.loads(pickle.dumps(model))):
        assert_same(copy.distribution(rows).mean(), model.distribution(rows).mean())
        assert_same(copy.centiles(), model.centiles())
        assert str(copy.summary()) == str(model.summary())


def test_a_modified_stranger_loads_from_the_context(rows, tmp_path):
    model = og.fit("y ~ x", rows, Stranger().fixed(sigma=2))
    model.save(tmp_path / "model")
    loaded = og.load(tmp_path / "model", context={"Stranger": Stranger})
    assert_same(loaded.distribution(rows[:3], plug_in=True).std(), 2)
    assert_same(loaded.coef(), np.polyfit(rows.x, rows.y, 1)[::-1], 1e-4)


@pytest.mark.parametrize(("lower", "upper"), [(0, np.inf), (-1, 2), (-np.inf, -20), (25, np.inf)])
def test_a_truncated_normal(lower, upper):
    ours = GAUSSIAN.truncated(lower, upper).distribution([0.5, 2.0])
    theirs = stats.truncnorm((lower - 0.5) / 2, (upper - 0.5) / 2, 0.5, 2)
    q = np.array([1e-4, 0.3, 0.9, 0.9999])
    y = np.array([*theirs.ppf(q), -50, 50])
    assert_same(ours.ppf(q), y[:4])
    for name in ("logpdf", "cdf", "sf"):
        assert_same(getattr(ours, name)(y), getattr(theirs, name)(y))
    assert_same([ours.mean(), ours.std()], [theirs.mean(), theirs.std()], 1e-5)


def test_truncation_at_an_open_end_of_the_support_changes_nothing(rows):
    family, data = og.family("gamma").censored(upper=9), rows.assign(y=np.exp(rows.y))
    plain, cut = (og.fit("y ~ x", data, each) for each in (family, family.truncated(lower=0)))
    assert_same(cut.coef(), plain.coef(), 1e-4)
    assert_same(cut.distribution().mean(), plain.distribution().mean(), 1e-4)
    with pytest.raises(og.OgiveError, match="strictly inside"):
        og.family("tweedie").truncated(lower=0)


def test_a_censored_normal():
    at, latent = GAUSSIAN.censored(lower=0).distribution([0.5, 2.0]), stats.norm(0.5, 2)
    mean = integrate.quad(latent.sf, 0, 40)[0]
    square = integrate.quad(lambda y: 2 * y * latent.sf(y), 0, 40)[0]
    assert_same([at.mean(), at.var()], [mean, square - mean**2])
    assert_same(at.pdf([-1, 0, 1]), [0, latent.cdf(0), latent.pdf(1)])
    assert_same(at.cdf([-1, 0, 1]), [0, *latent.cdf([0, 1])])
    assert_same(at.crps(0), integrate.quad(lambda y: latent.sf(y) ** 2, 0, 40)[0], 1e-4)


def test_a_heavy_tail_survives_a_bound_on_the_other_side():
    cauchy = [0.0, 1.0, 1.0]
    assert og.family("student_t").truncated(lower=0).distribution(cauchy).mean() == np.inf
    inside = og.family("student_t").truncated(0, 1).distribution(cauchy)
    assert_same(inside.mean(), 2 * np.log(2) / np.pi)


@pytest.mark.parametrize(
    ("how", "lower", "upper"), [("truncated", 1, None), ("truncated", 2, 6), ("censored", 1, 5)]
)
def test_bounded_counts(how, lower, upper):
    k, family = np.arange(60), getattr(POISSON, how)(lower, upper)

    def pmf(mu):
        plain, moved = stats.poisson.pmf(k, mu), k.clip(lower, upper)
        masses = np.bincount(moved, plain, len(k)) if how == "censored" else plain * (k == moved)
        return masses / masses.sum()

    at, mass = family.distribution([3.0]), pmf(3.0)
    assert_same([at.pmf(k), at.cdf(k)], [mass, mass.cumsum()])
    assert_same(at.ppf([1e-6, 0.5, 0.97]), np.searchsorted(mass.cumsum(), [1e-6, 0.5, 0.97]))
    assert_same([at.mean(), at.var()], [k @ mass, k**2 @ mass - (k @ mass) ** 2])
    y = at.rvs(300, random_state=1).astype(int)
    assert_maximises(og.fit("y ~ 1", {"y": y}, family), lambda b: np.log(pmf(np.exp(b[0]))[y]))


def test_precision_gives_weighted_least_squares(rows):
    model = og.fit("y ~ .", rows[["x", "y", "n"]], precision="n")
    assert_maximises(
        model, lambda b: stats.norm.logpdf(rows.y, b[0] + b[1] * rows.x, np.exp(b[2]) / rows.n**0.5)
    )
    assert_same(model.coef()["mu"], np.polyfit(rows.x, rows.y, 1, w=rows.n**0.5)[::-1], 1e-4)
    assert model.nobs == len(rows)
    assert_same(
        model.distribution(rows, plug_in=True).var() * rows.n,
        model.distribution(rows[["x"]], plug_in=True).var(),
    )
    unnamed = og.fit("y ~ x", rows, precision=1e8 * rows.n)
    assert_same(
        unnamed.distribution(plug_in=True).std(), model.distribution(plug_in=True).std(), 1e-4
    )


def test_precision_keeps_every_start(rows):
    class Twice(type(GAUSSIAN)):
        def starts(self, y, weights):
            return [(0.0, 1.0), (5.0, 3.0)]

    ones = np.ones(len(rows))
    assert_same(Twice().precise("n").starts(rows.y.to_numpy(), ones, 4 * ones), [[0, 2], [5, 6]])


def test_a_precision_that_mixes_the_parameters(rows):
    class Entangled(Family):
        parameters = {"mu": "log", "shape": "log"}

        def logpdf(self, y, mu, shape):
            return stats.gamma.logpdf(y, shape, scale=mu)

        def with_precision(self, precision, mu, shape):
            return mu / (precision + shape), shape * precision

    y = np.exp(rows.y)

    def loglik(b):
        return Entangled().logpdf(
            y, *Entangled().with_precision(rows.n, np.exp(b[0]), np.exp(b[1]))
        )

    assert_maximises(og.fit("y ~ 1", rows.assign(y=y), Entangled(), precision="n"), loglik)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda d: GAUSSIAN.censored(), "needs lower=, upper= or both"),
        (lambda d: GAUSSIAN.censored(2, 1), "less than upper"),
        (lambda d: GAUSSIAN.truncated(d.limit), "a number or a column name"),
        (lambda d: POISSON.truncated(lower=0), "without zeros have lower=1"),
        (lambda d: GAUSSIAN.fixed(sigm=1), "Did you mean 'sigma'"),
        (lambda d: GAUSSIAN.fixed(sigma=0), "cannot be fixed at 0"),
        (lambda d: POISSON.fixed(mu=1), "no parameter to fit"),
        (lambda d: og.fit("y ~ x", d, GAUSSIAN.truncated(0)), "y must lie within the bounds"),
        (lambda d: og.fit("y ~ x", d, GAUSSIAN.censored("limt")), "Did you mean 'limit'"),
        (lambda d: og.fit("y ~ x", d, GAUSSIAN.censored(50)), "is constant, at 50"),
        (lambda d: og.fit("y ~ x", d, GAUSSIAN.censored(2, "limit")), "less than the upper"),
        (lambda d: og.fit("y ~ x", d, precision=d.n - 1), "must be positive"),
        (lambda d: og.fit("y ~ x", d, precision=[1, 2]), "precision must be a column name"),
        (lambda d: og.fit("n ~ x", d, "poisson", precision="x"), "takes no precision"),
    ],
)
def test_mistakes(call, message, rows):
    with pytest.raises(og.OgiveError, match=message):
        call(rows)
