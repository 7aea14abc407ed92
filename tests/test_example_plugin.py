"""The example plugin, installed as a stranger's would be, and the page that builds it."""

import importlib
import os
import re
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest

import ogive as og
from helpers import ROOT, run_python
from ogive.registry import installed
from ogive.testing import check_engine, check_term

PLUGIN = ROOT / "examples" / "plugin"
SCRIPT = """
import numpy as np
import ogive as og
from ogive.testing import Example, check_engine, check_family, check_term, registered

check_family("loglogistic")
check_term("harmonic")
check_engine("halving")
check_engine("jackknife")

example = Example("loglogistic")
data = example.data()
for engine in registered("engine"):
    fit = example.fit(engine=engine)
    error = np.log(fit.distribution().median() / example.truth(data).median())
    assert fit.converged and np.abs(error).mean() < 0.1, engine
    fit.save("model.ogive")
    np.testing.assert_array_equal(og.load("model.ogive").predict(data), fit.predict(data))

halving, newton = (example.fit(engine=engine) for engine in ("halving", "newton"))
np.testing.assert_allclose(halving.predict(), newton.predict(), 1e-3)
print(*og.plugins().query("plugin == 'ogive-example'").name)
"""


@pytest.fixture
def plugged_in(monkeypatch):
    monkeypatch.syspath_prepend(PLUGIN / "src")
    registry, plugin = installed(), importlib.import_module("ogive_example")
    monkeypatch.setattr(registry, "offers", [*registry.offers])
    registry.add(plugin, "ogive-example")
    yield
    registry.manager.unregister(plugin)


def test_the_term_conforms_and_is_least_squares_without_its_penalty(plugged_in):
    check_term("harmonic")
    rng = np.random.default_rng(0)
    day = rng.uniform(0, 1000, 200)
    waves = [f(j * day * 2 * np.pi / 365) for f in (np.cos, np.sin) for j in (1, 2)]
    y = waves[0] + rng.normal(size=200)
    fit = og.fit("y ~ harmonic(day, period=365, k=2, sp=0)", {"day": day, "y": y})
    expected = np.linalg.lstsq(np.column_stack([np.ones(200), *waves]), y)[0]
    np.testing.assert_allclose(fit.coef()["mu"], expected, atol=1e-4)


def test_the_engine_conforms_and_takes_the_bias_out_of_a_scale(plugged_in):
    check_engine("jackknife")
    data = pd.DataFrame(np.random.default_rng(0).normal(size=(400, 41))).add_prefix("x")
    fit = og.fit("x0 ~ .", data, engine="jackknife", seed=0)
    squares = np.linalg.lstsq(data.assign(x0=1), data.x0)[1][0]
    # The halves add an error of about 1.4%, and maximum likelihood is 5.3% too small.
    assert fit.predict().sigma[0] == pytest.approx(np.sqrt(squares / (400 - 41)), rel=0.03)
    assert "jackknife" in str(fit.summary())
    with pytest.raises(og.OgiveError, match="no standard errors"):
        fit.confint()


@pytest.mark.slow
def test_it_installs_and_works_with_every_engine(tmp_path):
    site = tmp_path / "site"
    offline = ["--no-index", "--no-deps", "--no-build-isolation"]
    command = [sys.executable, "-m", "pip", "install", *offline, "--target", site, PLUGIN]
    subprocess.run(command, check=True)
    path = os.pathsep.join([str(site), *sys.path])
    result = run_python(SCRIPT, cwd=tmp_path, env=os.environ | {"PYTHONPATH": path})
    assert result.stdout.split() == ["halving", "jackknife", "loglogistic", "harmonic"]


@pytest.mark.parametrize(
    "file", [PLUGIN / "pyproject.toml", *sorted(PLUGIN.rglob("src/*/*.py"))], ids=lambda f: f.name
)
def test_the_docs_show_each_file_as_it_is(file):
    page = (ROOT / "docs" / "plugins.md").read_text()
    shown = dict(re.findall(r"(?ms)^`(\S+)`:\n\n```\w+\n(.*?)^```$", page))
    assert shown[file.relative_to(PLUGIN).as_posix()] == file.read_text()
