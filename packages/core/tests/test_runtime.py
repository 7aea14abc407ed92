import multiprocessing
import os
import sys
import threading
from concurrent.futures import ThreadPoolExecutor

import pytest
from threadpoolctl import threadpool_info, threadpool_limits

import ogive as og
from helpers import assert_same, run_python
from ogive import parallel
from ogive.testing import Example

COUNT_COMPILATIONS = """if True:
    import sys
    from numba.core import event
    from ogive.testing import Example, registered

    with event.install_recorder("numba:compile") as compiled:
        for kind in sys.argv[1:]:
            for name in registered(kind):
                model = Example(**{kind: name}).fit()
                model.distribution().rvs()
                model.residuals()
        Example().fit(formula="y ~ s(x) + s(z)")
    print(len(compiled.buffer))
"""


@pytest.mark.slow
@pytest.mark.parametrize("kinds", [["family"], ["term", "engine"]], ids=["families", "others"])
def test_a_second_process_compiles_nothing(kinds, tmp_path):
    environment = os.environ | {"NUMBA_CACHE_DIR": str(tmp_path)}
    first, second = (
        int(run_python(COUNT_COMPILATIONS, *kinds, env=environment).stdout) for _ in range(2)
    )
    assert first > 0
    assert second == 0


@pytest.mark.slow
def test_no_writable_cache_folder():
    code = """if True:
        from numba.core import caching
        caching.CacheImpl._locator_classes = []
        from ogive.testing import Example
        print(Example().fit().converged)
    """
    assert run_python(code).stdout == "True\n"


def test_a_forked_child_can_fit():
    code = """if True:
        import multiprocessing
        from ogive.testing import Example

        def loglik():
            return Example(rows=30_000).fit().loglik()

        expected = loglik()
        with multiprocessing.get_context("fork").Pool(1) as pool:
            print(pool.apply_async(loglik).get(120) == expected)
    """
    if "fork" not in multiprocessing.get_all_start_methods():
        pytest.skip("this system cannot fork")
    assert run_python(code).stdout == "True\n"


def test_blas_gets_its_threads_back():
    Example().fit()
    before = threadpool_info()
    with pytest.raises(og.OgiveError):
        Example().fit(formula="y ~ nothing")
    assert threadpool_info() == before


def overlap(threads):
    """What `threads` gives in two threads, of which the first to begin a fit ends it first."""
    steps = [(0, "enter"), (1, "enter"), (0, "exit"), (1, "look"), (1, "exit"), (0, "look")]
    actions = {"enter": parallel.serial_blas.__enter__, "exit": parallel.serial_blas.__exit__}
    seen = []
    with ThreadPoolExecutor(1) as first, ThreadPoolExecutor(1) as second:
        for number, action in steps:
            pool = (first, second)[number]
            pool.submit(actions.get(action, threads)).result()
            seen.append(pool.submit(threads).result())
    return seen


def test_blas_is_serial_until_the_last_of_two_threads_ends_its_fit():
    def threads():
        return max(library.num_threads for library in parallel.blas(per_thread=False))

    with threadpool_limits(2, "blas"):
        assert overlap(threads) == [1, 1, 1, 1, 2, 2]


def test_a_large_call_has_the_threads_of_blas_only_in_a_lone_fit(monkeypatch):
    def threads():
        return max(library.num_threads for library in parallel.blas(per_thread=False))

    def lifted():
        with parallel.serial_blas.lifted():
            return threads()

    monkeypatch.setattr("numba.config.NUMBA_NUM_THREADS", 2)
    with threadpool_limits(2, "blas"), parallel.serial_blas, ThreadPoolExecutor(1) as other:
        assert (lifted(), threads()) == (2, 1)
        assert other.submit(parallel.serial_blas(lifted)).result() == 1


def test_a_blas_with_a_limit_for_each_thread_is_restored_in_each(monkeypatch):
    class Library(threading.local):
        num_threads = 2

        def set_num_threads(self, count):
            self.num_threads = count

    library = Library()
    monkeypatch.setattr(parallel, "blas", lambda per_thread: [library] * per_thread)
    assert overlap(lambda: library.num_threads) == [1, 1, 2, 1, 2, 2]


@pytest.mark.parametrize(
    ("progress", "terminal", "shown"),
    [("auto", False, False), ("auto", True, True), (False, True, False), (True, False, True)],
)
def test_the_progress_bar(progress, terminal, shown, capsys, monkeypatch):
    monkeypatch.setattr("ogive.progress.SECONDS_BEFORE_SHOWING", 0)
    monkeypatch.setattr(sys.stderr, "isatty", lambda: terminal)
    Example().fit(progress=progress)
    output = capsys.readouterr()
    assert output.out == ""
    assert ("newton" in output.err) == shown


def test_every_data_set_loads_with_its_credit():
    for name, entry in og.datasets.catalog().iterrows():
        data = og.datasets.load(name)
        assert len(data) >= 20
        assert entry.credit in data.attrs["credit"]


def test_the_simulated_truth_is_recovered():
    data = og.datasets.simulate(20_000, seed=1)
    model = og.fit(["y ~ s(x1) + s(x2) + s(x3) + s(x4) + group", "sigma ~ s(x2)"], data)
    assert (model.predict().mu - data.true_mu).std() < 0.025
    assert_same(model.predict().sigma, data.true_sigma, 0.05)
