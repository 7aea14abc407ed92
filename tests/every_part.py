"""Fixtures for the tests of every package."""

import matplotlib
import matplotlib.pyplot as plt
import pytest

from ogive.engines import ModeEngine
from ogive.registry import installed
from ogive.testing import Example, registered
from ogive_engines.sampling import Sampler

matplotlib.use("Agg")

FAMILIES = [Example(family=name) for name in registered("family")]
TERMS = [Example(term=name) for name in registered("term")]
KINDS = {name: installed().find("engine", name) for name in registered("engine")}
MODE_ENGINES = [
    Example(engine=name) for name, kind in KINDS.items() if issubclass(kind, ModeEngine)
]
# With one seed, a sampler must treat equivalent inputs alike draw by draw, so a few draws show it.
ENGINES = [
    pytest.param(
        Example(engine=kind(chains=2, draws=8, warmup=0)),
        marks=pytest.mark.filterwarnings("ignore:Not converged"),
    )
    if issubclass(kind, Sampler)
    else Example(engine=name)
    for name, kind in KINDS.items()
]


def over(examples):
    @pytest.fixture(params=list({str(example): example for example in examples}.values()), ids=str)
    def fixture(request):
        return request.param

    return fixture


# A newly registered family, term or engine joins every test that takes one of these.
any_family = over(example for example in FAMILIES if len(example.columns) == 1)
any_multivariate_family = over(example for example in FAMILIES if len(example.columns) > 1)
any_term = over(TERMS)
any_engine = over(ENGINES)
any_mode_engine = over(MODE_ENGINES)
any_part = over(FAMILIES + TERMS + ENGINES)
any_term_or_engine = over(TERMS + ENGINES)


@pytest.fixture
def data():
    return Example().data()


@pytest.fixture(autouse=True)
def close_figures():
    yield
    plt.close("all")
