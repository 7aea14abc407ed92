"""Linear terms under a log link, beyond the data."""

import numpy as np
import pandas as pd
import pytest

import ogive as og
from helpers import assert_same

pytestmark = pytest.mark.filterwarnings("ignore::ogive.errors.ExtrapolationWarning")


@pytest.fixture(scope="module")
def counts():
    rng = np.random.default_rng(0)
    x, g = rng.uniform(size=300), rng.choice(["a", "b"], 300)
    return pd.DataFrame({"x": x, "g": g, "y": rng.poisson(np.exp(1 + 2 * x))})


def test_a_line_is_that_of_glm_until_it_has_risen_a_hundredfold(counts):
    fit = og.fit("y ~ x", counts, "poisson")
    (level, slope), x = fit.coef(), np.array([-2, 0.5, 3, 50])
    expected = np.exp(level + slope * x)
    expected[-1] = 100 * np.exp(level + slope * counts.x.max())
    assert_same(fit.predict({"x": x}).mu, expected)


@pytest.mark.parametrize("terms", ["x", "x * g", "poly(x, 3)", "x + I(x**2)"])
def test_a_far_value_gets_a_wide_and_finite_distribution(counts, terms, tmp_path):
    og.fit(f"y ~ {terms}", counts, "poisson").save(tmp_path / "fit.ogive")
    fit, new = og.load(tmp_path / "fit.ogive"), pd.DataFrame({"x": [1e3, 0.5], "g": "b"})
    lower, upper = fit.distribution(new).interval(0.9)
    assert upper[0] < 100**3 * counts.y.max()  # for each of two terms, and for the spread
    assert upper[0] > 10 * lower[0]
    assert_same(fit.distribution(new[1:]).logpdf(7), fit.distribution(new).logpdf(7)[1:])


def test_steep_terms_that_cancel_go_on_together(counts):
    fit = og.fit("y ~ year + I(year**2)", counts.assign(year=2000 + 10 * counts.x), "poisson")
    assert_same(fit.predict({"year": [2018]}, scale="link").mu, fit.coef() @ [1, 2018, 2018**2])
