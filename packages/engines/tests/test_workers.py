"""The processes in which chains run: what code they have, and when they end."""

import contextlib
import os
import signal
import subprocess
import sys

import psutil
import pytest

from helpers import run_python

pytestmark = pytest.mark.slow
TWO_CORES = os.environ | {"NUMBA_NUM_THREADS": "2"}
# The first round stays in the parent, and the second waits until the workers have started.
PRELUDE = """
import concurrent.futures, importlib, multiprocessing, os, pathlib, sys, threading, warnings
import numpy as np, ogive as og
from ogive_engines.mcmc import parallel_chains

warnings.simplefilter("ignore", og.ConvergenceWarning)
sys.dont_write_bytecode = True
parallel_chains.FEWEST_SWEEPS_FOR_PROCESSES = 0
run_round, rounds, children = parallel_chains.Handover.__call__, [], set()

def patiently(self, function, jobs):
    if rounds:
        concurrent.futures.wait(self.starts)
    results = run_round(self, function, jobs)
    rounds.append(self.mapper == self.pool.map)
    children.update(multiprocessing.active_children())
    return results

parallel_chains.Handover.__call__ = patiently
data = og.datasets.simulate(200, seed=1)

def draws(family="gaussian", formula="y ~ x1", count=20, **options):
    rounds.clear()
    engine = og.engine("mcmc", chains=2, draws=count, warmup=50, **options)
    return og.fit(formula, data, family, engine, seed=1).estimate.draws

def serial(*arguments, **options):
    with concurrent.futures.ThreadPoolExecutor(1) as pool, og.using(pool):
        return draws(*arguments, **options)
"""


def run(code, **options):
    result = run_python(f"{PRELUDE}\nif True:{code}", env=TWO_CORES, timeout=300, **options)
    assert result.stderr == ""
    return result.stdout.split()


def test_workers_change_no_draw_and_end_with_the_fit():
    code = """
        model = {"formula": ["y ~ x3 + s(x1) + re(group)", "sigma ~ s(x2)"]}
        model["updates"] = {"x3": "iwls"}
        print((serial(**model) == draws(**model)).all(), rounds[0], rounds[-1])
        print(multiprocessing.active_children())
    """
    assert run(code) == ["True", "False", "True", "[]"]


def test_a_fit_that_ends_before_its_workers_start_leaves_no_thread():
    code = """
        parallel_chains.Handover.__call__ = run_round
        data = og.datasets.simulate(10_000, seed=1)
        og.fit("y ~ x1", data, engine=og.engine("mcmc", chains=2, draws=8, warmup=0))
        for thread in set(threading.enumerate()) - {threading.main_thread()}:
            thread.join(30)
        print(threading.active_count(), multiprocessing.active_children())
    """
    assert run(code) == ["1", "[]"]


def test_chains_have_the_code_that_the_fit_has(tmp_path):
    (tmp_path / "mine.py").write_text(
        "import ogive as og\n"
        "SCALE = 1\n"
        "class Mine(og.Family):\n"
        "    parameters = {'mu': 'identity'}\n"
        "    def logpdf(self, y, mu):\n"
        "        return -SCALE * (y - mu) ** 2\n"
    )
    code = """
        import mine

        def check():
            print((serial(mine.Mine()) == draws(mine.Mine())).all(), any(rounds))

        check()
        file = pathlib.Path("mine.py")
        file.write_text(file.read_text().replace("= 1", "= 1.5"))
        check()
        importlib.reload(mine)
        check()
        file.unlink()
        check()
    """
    results = run(code, cwd=tmp_path)
    assert results[::2] == ["True"] * 4
    assert results[1::2] == ["True", "False", "True", "False"]


def test_fits_in_threads_share_the_workers():
    code = """
        with concurrent.futures.ThreadPoolExecutor(3) as pool:
            results = np.array(list(pool.map(draws, ["gaussian"] * 3)))
        print((results == serial()).all(), len(children), multiprocessing.active_children())
    """
    assert run(code) == ["True", "2", "[]"]


@pytest.mark.parametrize("first", ["import joblib", "draws()"])
def test_joblib_works_beside_a_fit(first):
    code = f"""
        {first}
        from joblib import Parallel, delayed

        draws()
        # An array of this size goes through a file, which joblib's own tracker must know.
        large = np.ones(10**6)
        seen = set(Parallel(2)(delayed(lambda _: os.getpid())(large) for _ in range(8)))
        draws()
        print(rounds[-1], seen <= {{child.pid for child in multiprocessing.active_children()}})
    """
    assert run(code) == ["True", "True"]


def test_scikit_learn_runs_fits_in_its_own_workers():
    code = """
        from joblib import parallel_config
        from sklearn.model_selection import cross_val_score
        from ogive.sklearn import OgiveRegressor

        # Long enough for worker processes.
        regressor = OgiveRegressor("x1", engine=og.engine("mcmc", draws=550), random_state=1)
        for backend in ("threading", "loky"):
            with parallel_config(backend):
                print(cross_val_score(regressor, data[["x1"]], data.y, cv=2, n_jobs=2).sum())
    """
    in_threads, in_processes = run(code)
    assert in_threads == in_processes != "nan"


@pytest.mark.parametrize("ending", ["SIGINT", "SIGTERM", "SIGKILL"])
@pytest.mark.parametrize("busy", [False, True], ids=["starting", "busy"])
def test_no_process_outlives_the_parent(ending, busy):
    code = f"""
import signal
signal.signal(signal.SIGINT, signal.default_int_handler)

def announce(*arguments):
    results = patiently(*arguments)
    if len(rounds) == {3 if busy else 1}:
        print(flush=True)
    return results

parallel_chains.Handover.__call__ = announce
draws(count=10**6)
"""
    command = [sys.executable, "-c", PRELUDE + code]
    with subprocess.Popen(command, env=TWO_CORES, stdout=subprocess.PIPE) as parent:
        parent.stdout.readline()
        family = [psutil.Process(parent.pid), *psutil.Process(parent.pid).children(recursive=True)]
        parent.send_signal(getattr(signal, ending))
        try:
            # Each of them holds the parent's output, which so closes when the last has ended.
            parent.communicate(timeout=60)
        finally:
            for process in family:
                with contextlib.suppress(psutil.NoSuchProcess):
                    process.kill()
    assert len(family) >= 3
    assert parent.returncode == -getattr(signal, ending)
