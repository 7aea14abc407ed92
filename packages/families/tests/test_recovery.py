import numpy as np
import pytest

import ogive as og
from helpers import assert_same
from ogive.families import Distribution
from ogive.testing import Example
from ogive.testing.examples import typical_values
from ogive_families import FAMILIES
from ogive_families.precision_weights import DividesSigma

COUNTS = {"poisson", "negbin", "poisson_inverse_gaussian", "binomial", "beta_binomial"}


@pytest.mark.parametrize("name", FAMILIES)
def test_a_covariate_on_every_parameter(name):
    family, rng = og.family(name), np.random.default_rng(0)
    x = rng.uniform(-1, 1, (len(family.links), 4000))
    links, known = family.links.values(), [15.0] * (len(family.response("y")) - 1)
    intercepts = [link.predictor(v) for link, v in zip(links, typical_values(family), strict=True)]
    eta = np.array(intercepts)[:, None] + 0.15 * x
    y = Distribution(family, [*family.theta(eta), *known]).rvs(random_state=rng)
    lefts = ["Trials(y, 15)" if known else "y", *list(family.parameters)[1:]]
    data = {"y": y} | {f"x{k}": column for k, column in enumerate(x)}
    model = og.fit([f"{left} ~ x{k}" for k, left in enumerate(lefts)], data, family)
    truth = np.ravel([(intercept, 0.15) for intercept in intercepts])
    assert np.abs((model.coef() - truth) / np.sqrt(np.diag(model.vcov()))).max() < 3.5


@pytest.mark.parametrize("name", sorted(set(FAMILIES) - COUNTS - {"beta"}))
def test_units_of_the_response(name):
    example = Example(name)
    data = example.data()
    plain = example.fit(data).distribution().ppf(0.9)
    for factor in (1e-6, 1e6):
        scaled = example.fit(data.assign(y=data.y * factor)).distribution().ppf(0.9)
        assert_same(scaled / factor, plain, 1e-3)


@pytest.mark.parametrize("name", sorted(set(FAMILIES) - COUNTS - {"beta", "generalized_pareto"}))
def test_smooths_on_real_data(name):
    second = list(og.family(name).parameters)[1]
    assert og.fit(["R ~ s(Fl)", f"{second} ~ s(Fl)"], og.datasets.load("rent"), name).converged


@pytest.mark.parametrize("name", [n for n in FAMILIES if isinstance(og.family(n), DividesSigma)])
def test_precision_divides_the_variance(name):
    at = Example(name, rows=3).truth(Example(rows=3).covariates())
    precision = np.array([0.5, 1, 9])
    precise = Distribution(at.family, at.family.with_precision(precision, *at.theta))
    assert_same([precise.mean(), precise.var()], [at.mean(), at.var() / precision])
