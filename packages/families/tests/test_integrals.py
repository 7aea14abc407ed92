"""Moments and the CRPS against plain sums and scipy's quadrature, and what they cost."""

import numpy as np
import pytest
from scipy import integrate, stats

import ogive as og
from helpers import assert_same
from ogive.families import Family

NEGBIN = og.family("negbin")
COUNTS = {
    "negbin": (NEGBIN, [[0.01, 5, 300, 3000], [1, 0.3, 3, 0.01]]),
    "binomial": (og.family("binomial"), [[0.3, 0.999, 0.5, 1], [1, 400, 1e5, 5]]),
    "spikes at both ends": (og.family("beta_binomial"), [[0.8], [3], [3000]]),
    "hurdle": (og.family("hurdle", base="negbin"), [[4, 200], [0.5, 0.5], 0.3]),
    "inflated": (og.family("zero_inflated", base="negbin"), [[4, 2000], [0.5, 0.02], 0.3]),
    "censored": (NEGBIN.censored(3, 900), [[4, 500], 0.5]),
    "truncated": (NEGBIN.truncated(3, 900), [[4, 500], 0.5]),
    "narrow within wide": (
        og.family("mixture", components=["poisson", "negbin"]),
        [[1500], 1500, 0.1, 1],
    ),
}
CONTINUOUS = {
    "beta": (og.family("beta"), [0.1, 0.4]),
    "bct": (og.family("bct"), [2, 0.15, 0.5, 6]),
    "bccg with a cliff": (og.family("bccg"), [2, 0.6, 2.5]),
    "tweedie": (og.family("tweedie"), [0.3, 1.5, 0.2]),
    "skew_normal": (og.family("skew_normal"), [1, 2, -30]),
    "censored logistic": (og.family("logistic").censored(0, 2), [0.5, 2]),
    "censored lognormal": (og.family("lognormal").censored(upper=4), [0.5, 1]),
    "censored mixture": (og.family("mixture").censored(lower=0), [0, 1, 4, 0.5, 1]),
    "truncated t": (og.family("student_t").truncated(lower=0), [0.5, 2, 6]),
    "truncated gamma": (og.family("gamma").truncated(0.5, 2), [1, 0.5]),
    "truncated weibull": (og.family("weibull").truncated(lower=1), [2, 0.7]),
}


@pytest.mark.parametrize("name", COUNTS)
def test_counts_against_the_sum_of_every_term(name):
    family, theta = COUNTS[name]
    at = family.distribution(theta)
    k, y = np.arange(at.ppf(1 - 1e-13).max() + 1)[:, None], at.ppf(0.8) + 0.25
    masses = at.pmf(k)
    cdf, mean, before = masses.cumsum(axis=0), (k * masses).sum(axis=0), np.clip(y - k, 0, 1)
    crps = (before * cdf**2 + (1 - before) * (1 - cdf) ** 2).sum(axis=0)
    crps += np.maximum(y - k.max() - 1, 0)
    np.testing.assert_allclose(at.crps(y), crps, 1e-6)
    np.testing.assert_allclose(at.mean(), mean, 1e-7)
    np.testing.assert_allclose(at.var(), ((k - mean) ** 2 * masses).sum(axis=0), 1e-7, 1e-12)
    squares = ((k - y) ** 2 * masses).sum(axis=0)
    np.testing.assert_allclose(at.expect(lambda count: (count - y) ** 2), squares, 1e-7)
    for q in (1e-6, 0.31, 0.99):
        np.testing.assert_array_equal(at.ppf(q), (cdf < q).sum(axis=0))


@pytest.mark.parametrize("name", CONTINUOUS)
def test_continuous_against_integrals_of_the_tails(name):
    family, theta = CONTINUOUS[name]
    at = family.distribution(theta)
    edges = np.unique(at.ppf([1e-14, 1e-4, 0.3, 0.8, 0.99, 1 - 1e-4, 1 - 1e-8, 1 - 1e-14]))
    y = at.ppf(0.8)

    def integral(function):
        return integrate.tanhsinh(function, edges[:-1], edges[1:], maxlevel=5).integral.sum()

    mean = integral(at.sf)
    assert_same(at.mean(), edges[0] + mean)
    assert_same(at.var(), integral(lambda t: 2 * (t - edges[0]) * at.sf(t)) - mean**2)
    assert_same(at.crps(y), integral(lambda t: (at.cdf(t) - (t >= y)) ** 2))


def test_huge_counts_need_few_probabilities():
    asked = []

    class Counted(type(NEGBIN)):
        log_densities = Family.log_densities

        def logpdf(self, y, *theta):
            asked.append(len(y))
            return super().logpdf(y, *theta)

    score = Counted().distribution([1e7, 0.25]).crps(8e6)
    assert_same(score, og.family("gamma").distribution([1e7, 0.5]).crps(8e6), 1e-5)
    assert sum(asked) < 1000


def test_a_count_without_parameters_has_no_expectation():
    at = og.family("poisson").distribution([[[2.0, np.nan], [5.0, 900.0]]])
    np.testing.assert_allclose(at.expect(lambda k: k), at.theta[0], 1e-8)


def test_a_quantile_between_distant_peaks():
    at = og.family("mixture").distribution([0.0, 1.0, 60.0, 0.2, 1.0])
    q = 0.5 + np.array([-1e-9, 0, 1e-9])
    y = at.ppf(q)
    assert_same(y[[0, 2]], [stats.norm.isf(2e-9), stats.norm.ppf(2e-9, 60, 0.2)], 1e-3)
    assert y[0] < y[1] < y[2]


def test_crps_of_a_tail_that_is_barely_light_enough():
    """P(Y > y) falls as y ** -0.77, and then as y ** -0.24, whose square has no integral."""
    at = og.family("bct").distribution([10, 0.1, [-0.77, 0.3], [1.25, 0.8]])
    x = 11 * np.exp((np.arange(-20_000, 60_000) + 0.5) / 2000)
    integral = np.sum((at[0].cdf(x) - (x > 11)) ** 2 * x) / 2000
    assert at.crps(11) == pytest.approx([integral, np.inf], rel=1e-3)
