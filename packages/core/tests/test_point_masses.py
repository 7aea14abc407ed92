"""A continuous family with a point mass at each end, given by its log density alone."""

import numpy as np
import pytest
from scipy import integrate, special, stats

import ogive as og
from helpers import assert_same
from ogive.families import Distribution, Family, Support
from ogive.testing import Example


class Clipped(Family):
    parameters = {"mu": "identity", "sigma": "log"}
    support = Support(0, 2, mass_at_lower=True, mass_at_upper=True)
    typical = {"mu": 0.5, "sigma": 0.8}

    def logpdf(self, y, mu, sigma):
        ends = [special.log_ndtr(-mu / sigma), special.log_ndtr((mu - 2) / sigma)]
        return np.select([y == 0, y == 2], ends, stats.norm.logpdf(y, mu, sigma))


LATENT, CLIPPED = stats.norm(0.5, 1.2), Distribution(Clipped(), [0.5, 1.2])


def test_tails_and_quantiles():
    y, q = np.array([-1, 0, 0.1, 1.9, 2, 3]), np.array([0, 0.1, 0.4, 0.8, 0.95, 1])
    expected = np.select([y < 0, y >= 2], [0, 1], LATENT.cdf(y))
    assert_same(CLIPPED.cdf(y), expected)
    assert_same(CLIPPED.sf(y), 1 - expected)
    assert_same(CLIPPED.ppf(q), LATENT.ppf(q).clip(0, 2))
    assert_same(CLIPPED.hazard([0, 1, 2]), [LATENT.cdf(0), LATENT.pdf(1) / LATENT.sf(1), 1])


def test_moments():
    mean = integrate.quad(LATENT.sf, 0, 2)[0]
    assert_same(CLIPPED.mean(), mean)
    assert_same(CLIPPED.var(), integrate.quad(lambda y: 2 * y * LATENT.sf(y), 0, 2)[0] - mean**2)


@pytest.mark.parametrize("y", [-1, 0, 0.7, 2, 2.5])
def test_crps(y):
    inside = integrate.quad(lambda t: (LATENT.cdf(t) - (t >= y)) ** 2, 0, 2, points=[0.7])[0]
    assert_same(CLIPPED.crps(y), inside + max(-y, y - 2, 0), 1e-5)


def test_a_zscore_is_spread_over_a_mass():
    levels = [0.25 * LATENT.cdf(0), LATENT.cdf(1), 1 - 0.75 * LATENT.sf(2)]
    assert_same(CLIPPED.zscore([0, 1, 2], 0.25), stats.norm.ppf(levels))


def test_an_example_simulates_from_the_typical_values():
    example = Example(Clipped(), rows=200)
    assert_same(example.truth(example.covariates()).theta[1], 0.8)
    assert abs(example.fit(formula="y ~ x + z").predict().sigma[0] - 0.8) < 0.15


def test_precision_is_refused_by_default():
    with pytest.raises(og.OgiveError, match="takes no precision weights"):
        Clipped().with_precision(np.ones(1), np.ones(1), np.ones(1))
