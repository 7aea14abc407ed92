"""The values are those that record_gamlss.R wrote."""

from pathlib import Path

import mpmath
import numpy as np
import pandas as pd
import pytest
from scipy import integrate, special

import ogive as og
from ogive.families import Distribution
from ogive_families import ogive_synonyms

HERE = Path(__file__).parent
GAMLSS = pd.read_csv(HERE / "gamlss.csv", dtype={"theta": str})


def skew_normal_cdf(y, mu, sigma, nu):
    z = (y - mu) / sigma

    def density(t):
        return np.sqrt(2 / np.pi) * np.exp(-t * t / 2) * special.ndtr(nu * t)

    return integrate.quad(density, z - 15, z, points=[z - 2], epsabs=0, epsrel=1e-13)[0]


def inverse_gaussian_cdf(y, mu, sigma):
    root = sigma * mpmath.sqrt(y)
    reflected = mpmath.exp(2 / (sigma**2 * mu)) * mpmath.ncdf(-(y / mu + 1) / root)
    return mpmath.ncdf((y / mu - 1) / root) + reflected


# gamlss finds these quantiles, and the skew normal's cdf, by numerical methods with few digits.
EXACT_CDF = {"SN1": skew_normal_cdf, "IG": inverse_gaussian_cdf}


def cases(code):
    for text, recorded in GAMLSS[GAMLSS.code == code].groupby("theta"):
        theta = [float(value) for value in text.split()]
        yield Distribution(og.family(ogive_synonyms()[code]), theta), theta, recorded


@pytest.mark.parametrize("code", GAMLSS.code.unique())
def test_against_gamlss(code):
    for ours, _, recorded in cases(code):
        np.testing.assert_allclose(ours.logpdf(recorded.y), recorded.logpdf, 1e-8, 1e-8)
        if code != "SN1":
            np.testing.assert_allclose(ours.cdf(recorded.y), recorded.cdf, 1e-7)
            np.testing.assert_allclose(ours.sf(recorded.y), 1 - recorded.cdf, 1e-7, 1e-12)
        if code not in EXACT_CDF:
            np.testing.assert_allclose(ours.ppf(recorded.q), recorded.y, 1e-7)


@pytest.mark.parametrize("code", EXACT_CDF)
def test_where_gamlss_has_few_digits(code):
    for ours, theta, recorded in cases(code):
        q, y = recorded.q.to_numpy(), ours.ppf(recorded.q)
        at_ours, at_theirs = (
            np.array([float(EXACT_CDF[code](value, *theta)) for value in values])
            for values in (y, recorded.y)
        )
        tail = np.minimum(q, 1 - q)
        assert np.max(np.abs(at_ours - q) / tail) < 1e-8 < np.max(np.abs(at_theirs - q) / tail)
        np.testing.assert_allclose(ours.cdf(recorded.y), at_theirs, 1e-9)
        np.testing.assert_allclose(y, recorded.y, 1e-2)


def test_tweedie_against_mgcv():
    mgcv = pd.read_csv(HERE / "tweedie.csv")
    ours = Distribution(og.family("tweedie"), [mgcv.mu, np.sqrt(mgcv.phi), mgcv.power - 1])
    np.testing.assert_allclose(ours.logpdf(mgcv.y), mgcv.logpdf, 1e-9, 1e-9)
