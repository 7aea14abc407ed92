import mpmath
import numpy as np
import pytest
from scipy import integrate, stats

import ogive as og
from helpers import assert_same
from ogive.families import Distribution
from ogive_families.stirling import remainder, remainder_slopes

Q = np.array([1e-9, 0.01, 0.3, 0.5, 0.9, 1 - 1e-9])[:, None]
SCIPY = {
    "gaussian": ([[0, -5e4], [1, 30]], stats.norm),
    "student_t": ([[0, 3, 1], [1, 0.2, 2], [2.5, 7, 300]], lambda m, s, n: stats.t(n, m, s)),
    "gamma": ([[1, 800, 2], [0.3, 2, 0.01]], lambda m, s: stats.gamma(s**-2, 0, m * s**2)),
    "logistic": ([[0, 40], [1, 0.2]], stats.logistic),
    "gumbel": ([[0, 40], [1e3, 2e3]], stats.gumbel_r),
    "lognormal": ([[0, -3], [1, 0.1]], lambda m, s: stats.lognorm(s, 0, np.exp(m))),
    "weibull": ([[2, 100], [0.6, 9]], lambda m, s: stats.weibull_min(s, 0, m)),
    "gev": ([[0, 5], [1, 2], [0.3, -0.4]], lambda m, s, xi: stats.genextreme(-xi, m, s)),
    "generalized_pareto": ([[1, 2], [0.3, -0.4]], lambda s, xi: stats.genpareto(xi, 0, s)),
    "poisson": ([[0.05, 7, 2500]], stats.poisson),
    "negbin": (
        [[0.5, 20, 3000], [4, 0.3, 0.02]],
        lambda m, s: stats.nbinom(1 / s, 1 / (1 + m * s)),
    ),
    "binomial": ([[0.35, 0.02, 0.9], [1, 40, 5000]], lambda m, n: stats.binom(n, m)),
}


@pytest.mark.parametrize("name", SCIPY)
def test_against_scipy(name):
    theta, frozen = SCIPY[name]
    ours, theirs = Distribution(og.family(name), theta), frozen(*map(np.array, theta))
    y = theirs.ppf(Q)
    assert_same(ours.ppf(Q), y)
    density = theirs.logpmf if ours.family.support.discrete else theirs.logpdf
    for shift in (0, 0.5, -1e5, 3):
        assert_same(ours.logpdf(y + shift), density(y + shift), 1e-8)
        np.testing.assert_allclose(ours.cdf(y + shift), theirs.cdf(y + shift), 1e-7)
        np.testing.assert_allclose(ours.sf(y + shift), theirs.sf(y + shift), 1e-7, 1e-280)
    assert_same([ours.mean(), ours.std()], [theirs.mean(), theirs.std()])


@pytest.mark.parametrize("name", ["gaussian", "student_t", "gamma", "gev", "negbin", "binomial"])
def test_the_inverse_of_a_far_upper_tail(name):
    theta, frozen = SCIPY[name]
    ours, theirs = Distribution(og.family(name), theta), frozen(*map(np.array, theta))
    q = np.array([0.3, 1e-7, 1e-20, 1e-60])[:, None]
    y = ours.isf(q)
    if ours.family.support.discrete:
        assert ((theirs.sf(y) <= q) & (q < theirs.sf(y - 1))).all()
    else:
        np.testing.assert_allclose(y, theirs.isf(q), 1e-9)
    np.testing.assert_array_equal(ours.isf([[0], [1]]), ours.ppf([[1], [0]]))


def test_quantiles_invert_the_distribution_function(any_family):
    at = any_family.truth(any_family.covariates()[:20])
    y = at.ppf(Q[1:-1])
    assert_same(at.ppf(at.cdf(y)), y)
    assert_same(at.cdf(y) + at.sf(y), 1)


def test_moments_and_crps_agree_with_random_numbers(any_family):
    at = any_family.truth(any_family.covariates()[:1])
    first, second = at.rvs((2, 200_000), random_state=1)
    y = at.ppf(0.8)
    assert_same([first.mean(), first.std()], [at.mean()[0], at.std()[0]], 0.05)
    assert_same(np.mean(np.abs(first - y) - np.abs(first - second) / 2), at.crps(y)[0], 0.03)


@np.errstate(all="ignore")
def test_scores_are_slopes_and_weights_their_variance(any_family):
    at = any_family.truth(any_family.covariates()[:1])
    family, y = at.family, at.rvs(100_000, random_state=1)
    links = family.links.values()
    theta = [np.full(len(y), value[0]) for value in at.theta]
    eta = [link.predictor(value) for link, value in zip(links, theta, strict=False)]
    data = [y, *theta[len(eta) :]]
    derivatives = family.expand(data, eta)
    for k, score in enumerate(derivatives.score):
        up, down = (
            family.loglik(data, [e + h * (j == k) for j, e in enumerate(eta)])
            for h in (1e-7, -1e-7)
        )
        np.testing.assert_allclose(score, (up - down) / 2e-7, 1e-5, 1e-5)
        # Quantile regression expects data flatter than its own, by its learning rate.
        share = family.learning_rate if k == 0 else 1
        assert np.mean(derivatives.weights[k, k]) == pytest.approx(share * score.var(), rel=0.3)


@pytest.mark.parametrize(("name", "shape"), [("bccg", []), ("bct", [3.0])])
@pytest.mark.parametrize("nu", [-2.0, 0.0, 0.7, 2.5])
@np.errstate(all="ignore")
def test_box_cox_under_heavy_truncation(name, shape, nu):
    family, theta = og.family(name), [2.0, 0.6, nu, *shape]
    at = Distribution(family, theta)
    lower, upper = at.ppf([0.05, 0.9])
    assert_same(integrate.quad(at.pdf, lower, upper)[0], 0.85)
    assert_same(at.sf([lower, upper]), [0.95, 0.1])
    y = at.ppf(Q[1:-1, 0])
    eta = [
        np.full(len(y), link.predictor(np.array(v)))
        for link, v in zip(family.links.values(), theta, strict=True)
    ]
    for k, score in enumerate(family.expand([y], eta).score):
        up, down = (
            family.loglik([y], [e + h * (j == k) for j, e in enumerate(eta)]) for h in (1e-5, -1e-5)
        )
        np.testing.assert_allclose(score, (up - down) / 2e-5, 1e-5, 1e-6)


def test_box_cox_tails_next_to_the_truncation():
    at = Distribution(og.family("bccg"), [1.0, 0.5, 2.0])
    # Near zero the density is proportional to y ** (nu - 1).
    assert_same(at.cdf(1e-9) / 1e-9, at.pdf(1e-9) / 2)


@pytest.mark.parametrize(
    ("name", "theta", "y", "tail"),
    [
        ("gamma", [1.0, 0.01], 1.6, lambda: mpmath.gammainc(10**4, 16000, regularized=True)),
        ("poisson", [1e4], 16000, lambda: mpmath.gammainc(16001, 0, 10**4, regularized=True)),
        ("bccg", [1.0, 0.01, 1.0], 1.6, lambda: mpmath.ncdf(-60)),
    ],
)
def test_tails_beyond_underflow(name, theta, y, tail):
    assert_same(Distribution(og.family(name), theta).logsf(y), float(mpmath.log(tail())), 1e-9)


@pytest.mark.parametrize(
    ("rich", "limit", "plain"), [("student_t", 1e14, "gaussian"), ("negbin", 1e-14, "poisson")]
)
def test_densities_stay_exact_at_their_limits(rich, limit, plain):
    theta, y = [3.0, 2.0][: len(og.family(plain).parameters)], np.arange(12)
    assert_same(
        Distribution(og.family(rich), [*theta, limit]).logpdf(y),
        Distribution(og.family(plain), theta).logpdf(y),
        1e-11,
    )


def test_stirlings_remainder():
    def exact(x):
        return mpmath.loggamma(x) - (x - 0.5) * mpmath.log(x) + x - mpmath.log(2 * mpmath.pi) / 2

    x = np.array([1e-3, 0.5, 3.0, 3.0, 9.99, 10.0, 1e3, 1e9])
    with mpmath.workdps(60):
        expected = [[float(mpmath.diff(exact, mpmath.mpf(v), n)) for v in x] for n in range(3)]
    np.testing.assert_allclose([remainder(x), *remainder_slopes(x)], expected, 1e-10)
