"""Fixtures for the tests of every package."""

import matplotlib
import matplotlib.pyplot as plt
import pytest

from ogive.testing import Example, registered

matplotlib.use("Agg")

FAMILIES = [Example(family=name) for name in registered("family")]
TERMS = [Example(term=name) for name in registered("term")]
ENGINES = [Example(engine=name) for name in registered("engine")]


def over(examples):
    @pytest.fixture(params=list(dict.fromkeys(examples)), ids=str)
    def fixture(request):
        return request.param

    return fixture


# A newly registered family, term or engine joins every test that takes one of these.
any_family = over(example for example in FAMILIES if len(example.columns) == 1)
any_multivariate_family = over(example for example in FAMILIES if len(example.columns) > 1)
any_term = over(TERMS)
any_engine = over(ENGINES)
any_part = over(FAMILIES + TERMS + ENGINES)
any_term_or_engine = over(TERMS + ENGINES)


@pytest.fixture
def data():
    return Example().data()


@pytest.fixture(autouse=True)
def close_figures():
    yield
    plt.close("all")
