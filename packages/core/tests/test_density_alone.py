"""Core derives everything else from a log density; scipy.stats knows the answers."""

import numpy as np
import pytest
from scipy import integrate, stats

import ogive as og
from helpers import assert_same
from ogive.families import COUNTS, POSITIVE, REAL, Distribution, Family, Support
from ogive.testing import Example


def family_of(distribution, arguments, links, domain):
    """`arguments` puts the parameters in scipy's order. A frozen distribution is slow to make."""

    class Bare(Family):
        parameters, support = links, domain

        def logpdf(self, y, *theta):
            function = distribution.logpmf if domain.discrete else distribution.logpdf
            return function(y, *arguments(*theta))

    return Bare()


def same(*theta):
    return theta


SHIFTED = {"mu": "identity", "sigma": "log"}
CASES = {
    "logistic": (stats.logistic, same, SHIFTED, REAL, [[0, 5e6, 1e-6], [1, 1e5, 1e-7]]),
    "gumbel": (stats.gumbel_r, same, SHIFTED, REAL, [[0, -30], [1, 4]]),
    "weibull": (
        stats.weibull_min,
        lambda s, c: (c, 0, s),
        {"s": "log", "c": "log"},
        POSITIVE,
        [[1, 1e5], [0.7, 9]],
    ),
    "beta": (stats.beta, same, {"a": "log", "b": "log"}, Support(0, 1), [[2, 0.8], [5, 2]]),
    "poisson": (stats.poisson, same, {"mu": "log"}, COUNTS, [[0.2, 30, 3000]]),
}


@pytest.mark.parametrize("name", CASES)
def test_distribution_functions(name):
    distribution, arguments, *_, theta = CASES[name]
    ours, theirs = (
        Distribution(family_of(*CASES[name][:4]), theta),
        distribution(*arguments(*theta)),
    )
    q = np.array([1e-6, 0.03, 0.5, 0.8, 1 - 1e-6])[:, None]
    y = theirs.ppf(q)
    assert_same(ours.cdf(y), theirs.cdf(y))
    assert_same(ours.logsf(y), theirs.logsf(y), 1e-5)
    np.testing.assert_allclose(ours.ppf(q), y, 1e-5, 1e-8)
    np.testing.assert_allclose(ours.mean(), theirs.mean(), 1e-6, 1e-8)
    np.testing.assert_allclose(ours.std(), theirs.std(), 1e-6)


@pytest.mark.parametrize("y", [-8.0, 0.3, 40.0])
def test_crps_is_its_defining_integral(y):
    ours = Distribution(family_of(*CASES["gumbel"][:4]), [0, 1])
    below = integrate.quad(lambda t: stats.gumbel_r.cdf(t) ** 2, -9, y)[0]
    above = integrate.quad(lambda t: stats.gumbel_r.sf(t) ** 2, y, 60)[0]
    assert_same(ours.crps(y), below + above, 1e-5)


def test_a_moment_that_does_not_exist_is_infinite():
    heavy = Distribution(family_of(stats.t, lambda mu, s: (1.8, mu, s), SHIFTED, REAL), [1, 1])
    assert_same(heavy.mean(), 1)
    assert heavy.std() == np.inf


@pytest.mark.parametrize("factor", [1, 1e6, 1e-6])
def test_a_fit_equals_the_one_with_analytic_derivatives(factor, any_mode_engine):
    data = Example("student_t").data()
    data["y"] *= factor
    bare = family_of(stats.t, lambda mu, s, nu: (nu, mu, s), SHIFTED | {"nu": "log"}, REAL)
    formulas = ["y ~ x + g", "sigma ~ z"]
    ours, analytic = (
        any_mode_engine.fit(data, formulas, family=bare),
        og.fit(formulas, data, "student_t"),
    )
    assert (
        np.abs((ours.confint() - analytic.confint()).T / np.sqrt(np.diag(analytic.vcov()))).max(
            axis=None
        )
        < 0.01
    )


def test_smooths_with_observed_weights():
    formulas, data = ["accel ~ s(times)", "sigma ~ s(times)"], og.datasets.load("mcycle")
    bare, analytic = (
        og.fit(formulas, data, family_of(stats.norm, same, SHIFTED, REAL)),
        og.fit(formulas, data),
    )
    band = analytic.predict(interval=0.68)
    assert bare.predict().mu.between(band.mu_lower, band.mu_upper).all()


def test_an_unregistered_family_is_asked_for_on_loading(tmp_path, data):
    family = family_of(stats.logistic, same, SHIFTED, REAL)
    model = og.fit("y ~ x", data, family)
    model.save(tmp_path / "model")
    with pytest.raises(og.OgiveError, match="Bare"):
        og.load(tmp_path / "model")
    assert_same(
        og.load(tmp_path / "model", context={"Bare": type(family)}).loglik(data), model.loglik()
    )
