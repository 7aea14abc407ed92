"""The families with shape parameters, away from their typical values and at their limits."""

import numpy as np
import pytest
from scipy import integrate, special

import ogive as og
from helpers import assert_same
from ogive.families import Distribution, Family
from ogive.testing import Example
from ogive.testing.likelihood_checks import arguments, slope
from ogive_families.poisson_inverse_gaussian import bessel_ratios
from ogive_families.tweedie_series import density_series

AWKWARD = [
    ("jsu", [1, 2, -1.5, 1.1]),
    ("shash", [1, 2, 1, 2.5]),
    ("skew_normal", [1, 2, -12]),
    ("gev", [1, 2, -0.15]),
    ("gev", [1, 2, 0]),
    ("generalized_pareto", [2, 0]),
    ("generalized_gamma", [2, 0.3, -1.5]),
    ("generalized_gamma", [2, 0.4, 0]),
    ("generalized_gamma", [2, 0.4, 0.004]),
    ("bcpe", [2, 0.1, 1.5, 4]),
    ("bcpe", [2, 0.5, 1.5, 2.5]),
    ("beta", [0.9, 0.2]),
    ("tweedie", [200, 0.3, 0.7]),
    ("tweedie", [0.3, 1.5, 0.2]),
    ("poisson_inverse_gaussian", [80, 0.5]),
    ("beta_binomial", [0.8, 0.3, 20]),
    ("beta_binomial", [0.4, 0.001, 5000]),
]


@pytest.mark.parametrize(("name", "theta"), AWKWARD, ids=str)
@np.errstate(all="ignore")
def test_scores_and_the_whole_information(name, theta):
    family = og.family(name)
    y = Distribution(family, theta).ppf((np.arange(4000) + 0.5) / 4000)
    data, eta = arguments(Distribution(family, theta), y)
    derivatives = family.expand(data, eta)
    for k, score in enumerate(derivatives.score):
        differences = slope(lambda moved: family.loglik(data, moved), eta, k, 1e-6)
        np.testing.assert_allclose(score, differences, 1e-5, 1e-5)
    information = np.zeros((len(eta), len(eta)))
    for (j, k), weight in derivatives.weights.items():
        information[j, k] = information[k, j] = np.mean(weight)
    assert np.linalg.eigvalsh(information).min() > 0
    # The weights of a Box-Cox family ignore its truncation.
    if name != "bcpe" or theta[1] < 0.2:
        ratios = np.linalg.eigvals(np.linalg.solve(information, np.cov(derivatives.score)))
        np.testing.assert_allclose(ratios, 1, atol=0.35)


@pytest.mark.parametrize(("name", "theta"), AWKWARD, ids=str)
@np.errstate(all="ignore")
def test_tails_and_moments_follow_from_the_density(name, theta):
    at = Distribution(og.family(name), theta)
    lower, upper = at.ppf([0.85, 1 - 1e-7])
    if at.family.support.discrete:
        between = at.pmf(np.arange(lower, upper) + 1).sum()
    else:
        between = integrate.quad(at.pdf, lower, upper)[0]
        assert_same(at.sf([lower, upper]) / [0.15, 1e-7], 1)
    assert_same(at.cdf(upper) - at.cdf(lower), between)
    columns = [np.array([float(value)]) for value in theta]
    mean = Family.mean(at.family, *columns)[0]
    assert_same([at.mean(), at.var()], [mean, Family.variance(at.family, *columns)[0]], 2e-3)


@pytest.mark.parametrize(
    ("name", "theta", "limit", "plain", "plain_theta"),
    [
        ("gev", [2, 1.5], [0, 1e-300, 1e-9, -1e-9], "gumbel", [2, 1.5]),
        ("generalized_pareto", [2], [0, 1e-300, 1e-9, -1e-9], "gamma", [2, 1]),
        ("generalized_gamma", [1, 0.5], [0, 1e-9, -1e-9], "lognormal", [0, 0.5]),
        ("jsu", [2, 1.5, 0], [1e6, 1e14], "gaussian", [2, 1.5]),
        ("bcpe", [2, 0.3, 0.5], [2], "bccg", [2, 0.3, 0.5]),
        ("poisson_inverse_gaussian", [3], [1e-10, 1e-16], "poisson", [3]),
        ("tweedie", [2, 0.5], [1 - 1e-9], "gamma", [2, 0.5]),
    ],
)
def test_a_shape_at_its_limit_and_beside_it(name, theta, limit, plain, plain_theta):
    rich = Distribution(og.family(name), [*theta, limit])
    simple = Distribution(og.family(plain), plain_theta)
    for ask in (
        lambda at: at.logpdf(3.0),
        lambda at: at.cdf(3.0),
        lambda at: at.ppf(0.9),
        lambda at: at.mean(),
        lambda at: at.std(),
    ):
        assert_same(ask(rich), ask(simple))


@pytest.mark.parametrize("xi", [-0.2, 0.0, 0.3])
def test_forty_annual_maxima(xi):
    year = np.arange(1980, 2020)
    truth = Distribution(og.family("gev"), [900 + 2 * (year - 1980), 150, xi])
    for seed in range(5):
        flow = truth.rvs(random_state=seed)
        model = og.fit("flow ~ year", {"flow": flow, "year": year}, "gev")
        assert model.converged
        assert model.loglik() > truth.logpdf(flow).sum()


def test_beyond_a_moving_end():
    at = Distribution(og.family("gev"), [0, 1, [-0.5, 0.5]])
    assert_same(at.ppf([1, 0]), [2, -2])
    assert_same([at.pdf([3, -3]), at.cdf([3, -3])], [[0, 0], [1, 0]])


def test_a_tweedie_zero_whose_mass_underflows():
    at = Distribution(og.family("tweedie"), [1e4, 0.2, 0.5])
    assert_same([at.logpdf(0), at.logcdf(0)], -5000)


def test_jsu_settles_on_normal_data():
    for seed in range(6):
        data = Example(seed=seed).data()
        jsu, normal = (og.fit("y ~ x + z + g", data, name) for name in ("jsu", "gaussian"))
        assert jsu.converged
        assert jsu.loglik() > normal.loglik() - 0.01


def test_bcpe_settles_on_uniform_data():
    model = og.fit("y ~ 1", {"y": np.linspace(1, 2, 300)}, "bcpe")
    assert model.converged
    assert any("tau is at a limit" in note for note in model.summary().notes)


def test_a_tweedie_with_a_fixed_power():
    free = Distribution(og.family("tweedie"), [2.0, 1.5, 0.3])
    y = free.rvs(3000, random_state=1)
    fitted = og.fit("y ~ 1", {"y": y}, og.family("tweedie", power=1.3)).predict().iloc[0]
    assert_same(fitted.mu, y.mean(), 1e-4)
    assert_same(fitted, [2.0, 1.5], 0.05)
    assert_same(free.cdf(0), np.mean(y == 0), 0.1)
    assert free.ppf(0.99 * free.cdf(0)) == 0 < free.ppf(1.01 * free.cdf(0))
    with pytest.raises(og.OgiveError, match="between 1 and 2"):
        og.family("tweedie", power=2)


@pytest.mark.parametrize("name", ["negbin", "poisson_inverse_gaussian"])
def test_huge_counts_fit_like_their_mixing_distribution(name):
    rng = np.random.default_rng(1)
    y = rng.poisson(rng.gamma(3, 1e8, 300))
    limit = og.fit("y ~ 1", {"y": y}, "gamma" if name == "negbin" else "inverse_gaussian")
    model = og.fit("y ~ 1", {"y": y}, name)
    assert model.converged
    assert_same(model.loglik(), limit.loglik(), 1e-7)
    assert_same(
        model.distribution(plug_in=True)[0].std(), limit.distribution(plug_in=True)[0].std(), 1e-3
    )


def test_the_ratio_of_bessel_functions_at_large_orders():
    y, x = (values.ravel() for values in np.meshgrid([60.0, 200.0], [20.0, 100.0, 1e4]))
    expected = special.kve(y + 0.5, x) / special.kve(y - 0.5, x) - 1
    np.testing.assert_allclose(bessel_ratios(y, x)[1], expected, 1e-9)


@pytest.mark.parametrize("nu", [0.05, 0.5, 0.999])
@np.errstate(all="ignore")
def test_the_two_ways_to_sum_a_tweedie_density(nu):
    """Rows that share a power take a power series, and one other row rules that out."""
    peak, powers = np.geomspace(1e-6, 500, 40), np.append(np.full(39, nu), 0.3)
    shared, each = density_series(peak[:-1], powers[:-1]), density_series(peak, powers)[:, :-1]
    np.testing.assert_allclose(shared, each, 1e-9, 1e-9)
