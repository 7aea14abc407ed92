import matplotlib.pyplot as plt
import numpy as np
import pytest

import ogive as og
from helpers import assert_same
from ogive.testing import Example


@pytest.fixture(scope="module")
def model():
    engine = og.engine("mcmc", chains=2, draws=20, warmup=20)
    with pytest.warns(og.ConvergenceWarning):
        return og.fit("y ~ z + s(x)", Example().data(), engine=engine, seed=1)


def test_the_trace_draws_each_chain(model):
    axes = {panel.get_title(): panel for panel in model.plot("trace")}
    linear = ["mu: Intercept", "mu: z", "sigma: Intercept"]
    assert list(axes) == [*linear, "mu: s(x) log sp", "log-likelihood"]
    lines = [line.get_ydata() for line in axes["sigma: Intercept"].lines]
    assert_same(lines, np.log(model.draws()["sigma"][..., 0]))


def test_the_autocorrelation_of_chosen_terms_on_given_axes(model):
    _, given = plt.subplots()
    assert model.plot("autocorrelation", terms="z", lags=5, ax=given)[0] is given
    chain = model.trace("z").loc[1, "mu: z"].to_numpy()
    products = np.correlate(chain - chain.mean(), chain - chain.mean(), "full")[19:25]
    assert_same(given.lines[1].get_ydata(), products / products[0])
    assert len(model.plot("trace", terms="s(x)", per_term=2)) == 3


def test_a_mode_has_no_chains(data):
    with pytest.raises(og.OgiveError, match='engine="mcmc"'):
        og.fit("y ~ x", data).plot("trace")
