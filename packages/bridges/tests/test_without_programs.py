"""What the bridges do before either program runs."""

import os
import platform
import re
import subprocess
import sys
from unittest import mock

import numpy as np
import pytest

import ogive as og
from ogive.engines import Newton, Run
from ogive.errors import OgiveError, PluginError
from ogive.registry import installed
from ogive.testing import Example
from ogive.testing.examples import NEIGHBORS
from ogive_bridges import compilation, processes, stan
from ogive_bridges.bugs import Program
from ogive_bridges.problem import Problem
from ogive_engines.sampling import Priors

both = pytest.mark.parametrize("engine", ["stan", "jags"])


def problem_for(formula, data, family="gaussian", **options):
    posterior = og.frame(formula, data, family, context={"neighbors": NEIGHBORS}).posterior()
    priors = Priors(posterior, options.get("variance_prior"), options.get("linear_sd"))
    with np.errstate(all="ignore"):
        mode = Newton().estimate(priors.applied(), None, Run(np.random.default_rng(0)))
    return Problem(priors, mode)


@both
@pytest.mark.parametrize(
    ("formula", "family", "cause"),
    [
        ("y ~ x", "bccg", "the family bccg"),
        ("y ~ re(g, 1 + x)", "gaussian", "correlated effects"),
        ("y ~ lasso(x, z)", "gaussian", "scale mixture of a lasso"),
        ("y ~ s(x, shape='increasing')", "gaussian", "constrained"),
    ],
)
def test_other_models_are_refused(engine, formula, family, cause):
    with pytest.raises(OgiveError, match=f'{engine} engine cannot fit .*{cause}.*engine="mcmc"'):
        og.fit(formula, Example("gamma").data(), family, engine)


@both
def test_a_family_is_not_known_by_its_name_alone(engine, data):
    class Altered(installed().find("family", "gaussian")):
        pass

    family = Altered()
    family.name = "gaussian"
    with pytest.raises(OgiveError, match="only unmodified"):
        og.fit("y ~ x", data, family, engine)


def test_missing_jags(data, monkeypatch, tmp_path):
    monkeypatch.setenv("PATH", str(tmp_path))
    with pytest.raises(PluginError, match="conda-forge jags.*apt install jags"):
        og.fit("y ~ x", data, engine="jags")


def test_missing_cmdstanpy(data, monkeypatch):
    monkeypatch.setitem(sys.modules, "cmdstanpy", None)
    with pytest.raises(PluginError, match="needs the package cmdstanpy.*conda-forge"):
        og.fit("y ~ x", data, engine="stan")


def test_missing_cmdstan(data, monkeypatch, tmp_path):
    pytest.importorskip("cmdstanpy")
    monkeypatch.setenv("CMDSTAN", str(tmp_path))
    with pytest.raises(PluginError, match="needs CmdStan.*conda-forge"):
        og.fit("y ~ x", data, engine="stan")


def test_names_and_levels_do_not_reach_the_code(data):
    odd = data.assign(g=data.g + "<b>$}").rename(columns={"x": "<b>$ #"})
    plain = Program(problem_for("y ~ g + s(x) + re(area)", data))
    renamed = Program(problem_for("y ~ g + s(`<b>$ #`) + re(area)", odd))
    assert renamed.code == plain.code
    assert all(re.fullmatch(r"[a-z_]+\d*", name) for name in renamed.data)


@pytest.mark.parametrize("linear_sd", [None, 0.3])
@pytest.mark.parametrize(
    "formula",
    [
        ["y ~ z + s(x, by=g) + offset(v)", "sigma ~ s(z)"],
        ["y ~ x + I(2 * x) + s(x) + te(z, v)", "sigma ~ g"],
        ["y ~ s(x, sp=3) + s(z, df=4) + s(v, k=5, sp=0)"],
        ["y ~ mrf(area, neighbors=neighbors)", "sigma ~ 0 + re(g)"],
        ["y ~ re(many, 1 + x, correlated=False) + re(g, sd=0.5)"],
    ],
    ids=str,
)
def test_the_arrays_describe_ogives_posterior(formula, linear_sd, data):
    problem = problem_for(formula, data.assign(many=data.index % 60), linear_sd=linear_sd)
    posterior, rng, rows = problem.priors.applied(), np.random.default_rng(1), len(data)
    block, gaps = posterior.everything, []
    for _ in range(4):
        z, ratio = problem.start(rng)
        b, sp = problem.coefficients(z, ratio), problem.smoothing_parameters(ratio[None])[0]
        total = problem.total_precision(ratio)
        u = problem.pull / total + z / np.sqrt(total)
        etas = [linear.offset + linear.design @ problem.basis @ u for linear in problem.linears]
        written = problem.family.loglik([problem.y], [eta[:rows] for eta in etas]).sum()
        written -= sum(eta[rows:] @ eta[rows:] for eta in etas) / 2
        written -= (problem.known_precision + problem.loadings @ ratio**-2) @ u**2 / 2
        own = (
            posterior.likelihood.value(b)
            - b[block.index] @ block.penalty_gradient(b[block.index], sp) / 2
        )
        gaps.append(written - own)
        assert not b[~posterior.free].any()
    assert gaps == pytest.approx([0] * 4, abs=1e-6)
    assert len(z) == len(block.index) - len(block.equalities)


def test_a_failed_chain_shows_its_output(tmp_path):
    command = [sys.executable, "-c", "raise SystemExit('no such node')"]
    with pytest.raises(OgiveError, match="(?s)jags program failed.*no such node"):
        processes.run_all("jags", {tmp_path: command}, False)


def test_an_interrupt_stops_the_chains(tmp_path, monkeypatch):
    started, real = [], subprocess.Popen

    def popen(*arguments, **options):
        started.append(real(*arguments, **options))
        return started[-1]

    def interrupt(seconds):
        raise KeyboardInterrupt

    monkeypatch.setattr(subprocess, "Popen", popen)
    monkeypatch.setattr(processes.time, "sleep", interrupt)
    command = [sys.executable, "-c", "import time; time.sleep(60)"]
    with pytest.raises(KeyboardInterrupt):
        processes.run_all("jags", {tmp_path: command}, False)
    assert [process.returncode not in (None, 0) for process in started] == [True]


@pytest.mark.parametrize("ending", ["terminate", "kill"])
def test_no_chain_outlives_its_parent(ending, tmp_path):
    # As on Windows, where the command for JAGS is a script that starts the program.
    program = "import time; print('started', flush=True); time.sleep(100); print('alive')"
    script = f"import subprocess, sys; subprocess.run([sys.executable, '-c', {program!r}])"
    code = f"""if True:
        import pathlib, sys
        from ogive_bridges.processes import run_all
        run_all("jags", {{pathlib.Path(): [sys.executable, "-c", {script!r}]}}, False)
    """
    # The log is a pipe, which closes when the last process that can write to it has ended.
    os.mkfifo(tmp_path / processes.LOG)
    with (
        subprocess.Popen([sys.executable, "-c", code], cwd=tmp_path) as parent,
        (tmp_path / processes.LOG).open() as log,
    ):
        assert log.readline() == "started\n"
        getattr(parent, ending)()
        assert log.read() == ""


def test_stan_finds_tbb_on_windows(data, tmp_path, monkeypatch):
    pytest.importorskip("cmdstanpy")
    problem, executable = problem_for("y ~ x", data), tmp_path / "stan.exe"
    executable.touch()
    monkeypatch.setattr(stan, "compiled", lambda code: executable)
    monkeypatch.setattr(stan, "find_cmdstanpy", lambda: sys.modules["cmdstanpy"])
    monkeypatch.setattr(platform, "system", lambda: "Windows")
    monkeypatch.setenv("STAN_TBB", "the folder of TBB")
    monkeypatch.setenv("PATH", str(tmp_path))
    stan.Stan().write_chain(problem, tmp_path, *problem.start(np.random.default_rng(0)), 1)
    assert os.environ["PATH"].startswith("the folder of TBB")


def test_a_damaged_executable_is_compiled_again(tmp_path, monkeypatch):
    cmdstanpy = mock.MagicMock(**{"compile_stan_file.side_effect": lambda source: source})
    monkeypatch.setattr(compilation, "find_cmdstanpy", lambda: cmdstanpy)
    monkeypatch.setattr(compilation.platformdirs, "user_cache_path", lambda name: tmp_path)
    os.truncate(compilation.compiled("model {}"), 3)
    assert [compilation.compiled("model {}").read_text() for _ in range(2)] == ["model {}"] * 2
    assert cmdstanpy.compile_stan_file.call_count == 2


def test_only_a_bridge_has_a_program(data):
    with pytest.raises(og.OgiveError, match='by newton.*engine="stan"'):
        og.fit("y ~ x", data).program()
