"""Dask frames and jobs, on a cluster of two worker processes."""

import multiprocessing
import os
import threading
from concurrent.futures import ProcessPoolExecutor, ThreadPoolExecutor

import dask.dataframe as dd
import numpy as np
import pandas as pd
import psutil
import pytest
from distributed import Client, LocalCluster, wait

import ogive as og
from helpers import assert_same
from ogive.api import as_engines
from ogive.errors import DataError
from ogive.executors import delegate
from ogive.testing import Example
from ogive.testing.examples import brief
from ogive_dask import cluster, excerpt
from ogive_dask.lookahead import Lookahead

FORMULAS = ["y ~ s(x1) + center(x2) + text", "sigma ~ x2"]
ROWS = 40_000


@pytest.fixture(scope="module")
def workers():
    with (
        LocalCluster(
            n_workers=2,
            threads_per_worker=1,
            processes=True,
            host="127.0.0.1",
            dashboard_address=None,
            # The scheduler serves its health on a port even so. Any free one will do.
            scheduler_kwargs={"dashboard_address": "127.0.0.1:0"},
            memory_limit=None,
        ) as local,
        Client(local, set_as_default=False) as client,
    ):
        yield client


@pytest.fixture
def client(workers, monkeypatch):
    monkeypatch.setattr(excerpt, "DRAWN_ROWS", 1000)
    monkeypatch.setattr(cluster, "FAN_IN", 3)
    with workers.as_current():
        yield workers


@pytest.fixture(scope="module")
def data():
    data = og.datasets.simulate(ROWS, seed=1).sort_values("x1", ignore_index=True)
    data.loc[:5999, "x2"] = np.nan
    return data.assign(text=data.group.astype(str))


@pytest.fixture(scope="module")
def expected(data):
    return og.fit(FORMULAS, data)


def assert_same_fit(fit, expected):
    assert (fit.converged, fit.nobs, fit.record.incomplete) == (True, ROWS - 6000, 6000)
    assert (np.abs(fit.coef() - expected.coef()) < 0.02 * np.diag(expected.vcov()) ** 0.5).all()


def test_a_fit_equals_that_in_memory_and_moves_no_partition(client, data, expected, monkeypatch):
    def moved():
        return sum(
            client.run(lambda dask_worker: dask_worker.transfer_outgoing_bytes_total).values()
        )

    readings, answer = [], Lookahead.ask
    monkeypatch.setattr(Lookahead, "ask", lambda *given: readings.append(moved()) or answer(*given))
    frame = client.persist(dd.from_pandas(data, npartitions=7))
    wait(frame)
    assert all(client.has_what().values())
    assert_same_fit(og.fit(FORMULAS, frame), expected)
    sums = 7 * 8 * len(expected.coef()) ** 2
    assert np.median(np.diff(readings)) < sums < data.memory_usage().sum() / 7


def assert_same_on_the_cluster(example, formula=None):
    data = example.data()
    fit, expected = (example.fit(d, formula) for d in (dd.from_pandas(data, npartitions=2), data))
    assert_same(fit.predict(data), expected.predict(data), 1e-2)


@pytest.mark.slow
def test_every_family(any_family, client):
    assert_same_on_the_cluster(any_family, "y ~ z")


@pytest.mark.slow
def test_every_term(any_term, client):
    if as_engines(brief(any_term.engine))[0].out_of_core:
        assert_same_on_the_cluster(any_term)
    else:
        with pytest.raises(og.OgiveError, match="data in partitions"):
            assert_same_on_the_cluster(any_term)


@pytest.mark.slow
@pytest.mark.filterwarnings("ignore:Not converged")
@pytest.mark.parametrize(
    ("name", "options"),
    [("mcmc", {"chains": 2, "draws": 8, "warmup": 0}), ("lasso", {"penalties": 4})],
)
def test_engines_beyond_the_mode(name, options, client):
    assert_same_on_the_cluster(Example(engine=og.engine(name, **options)), "y ~ lasso(x, z)")


def test_prediction_is_a_lazy_frame(client, data, expected):
    frame = dd.from_pandas(data, npartitions=3)
    predicted = expected.predict(frame, interval=0.9)
    assert isinstance(predicted, dd.DataFrame)
    assert predicted.divisions == frame.divisions
    pd.testing.assert_frame_equal(predicted.compute(), expected.predict(data, interval=0.9))
    assert expected.loglik(frame) == pytest.approx(expected.loglik())
    with pytest.raises(DataError, match="lacks the column 'x1'"):
        expected.predict(frame.drop(columns="x1"))


def test_an_error_on_a_worker_reaches_the_user(client, data):
    with pytest.raises(DataError, match="one partition.* gamma family needs"):
        og.fit("y ~ x1", dd.from_pandas(data, npartitions=2), "gamma")


def test_without_a_client_partitions_take_turns(data):
    data, formula = data[::100], "y ~ x1 + group"
    frame = dd.from_pandas(data, npartitions=2)
    assert_same(og.fit(formula, frame).coef(), og.fit(formula, data).coef(), 1e-4)


def test_a_column_of_two_types(data):
    parts = [data[:50], data[50:100].assign(x1="high")]
    frame = dd.from_map(lambda number: parts[number], [0, 1], meta=data, enforce_metadata=False)
    with pytest.raises(DataError, match="number in one partition and a factor in another"):
        og.fit("y ~ x1", frame)


@pytest.mark.filterwarnings("ignore:Not converged")
@pytest.mark.parametrize(
    "work",
    [
        lambda data: og.cross_validate("y ~ x1", data, folds=2).pointwise,
        lambda data: (
            og.compare("amount ~ x1", data, ["gamma"], criterion="log_score", folds=2).log_score
        ),
        lambda data: (
            og.fit(
                "y ~ x1", data, engine=og.engine("mcmc", chains=2, draws=10, warmup=0), seed=1
            ).estimate.draws
        ),
        lambda data: og.fit(
            "y ~ 1", data, engine=og.engine("forest", partition="x1", trees=4), seed=1
        ).predict(data),
    ],
    ids=["cross_validate", "compare", "chains", "forest"],
)
def test_jobs_run_on_the_cluster_with_the_same_result(work, client, data):
    def tasks():
        return sum(client.run(lambda dask_worker: dask_worker.state.executed_count).values())

    expected, before = work(data[::200]), tasks()
    with og.using(client):
        result = work(data[::200])
    assert tasks() >= before + 2
    assert_same(result, expected, 1e-10)


@pytest.mark.slow
def test_a_standard_pool_of_processes(data):
    pool = ProcessPoolExecutor(1, multiprocessing.get_context("spawn"))
    with pool, og.using(pool):
        result = og.cross_validate("y ~ x1", data[::200]).summary
    assert_same(result, og.cross_validate("y ~ x1", data[::200]).summary, 1e-10)


def test_any_executor_serves_and_only_within_the_block():
    def names():
        return set(delegate(lambda _: threading.current_thread().name[:4], [1, 2], map))

    with ThreadPoolExecutor(1, "mine") as threads, og.using(threads):
        assert names() == {"mine"}
        assert list(delegate(lambda _: names(), [1])) == [{"mine"}]
    assert names() == {threading.current_thread().name[:4]}
    with pytest.raises(og.OgiveError, match="Executor or a Dask client"), og.using(4):
        pass


def test_a_worker_that_dies_in_mid_fit(client, data, expected, monkeypatch):
    calls, lost, answer = [], [], Lookahead.ask

    def answer_after_a_death(chunks, *question):
        calls.append(question)
        if len(calls) == 5:
            holders = client.who_has(chunks.chunks.futures[-1:])
            lost.append(next(iter(holders.values()))[0])
            psutil.Process(client.run(os.getpid, workers=lost)[lost[0]]).kill()
        return answer(chunks, *question)

    monkeypatch.setattr(Lookahead, "ask", answer_after_a_death)
    assert_same_fit(og.fit(FORMULAS, dd.from_pandas(data, npartitions=7)), expected)
    assert len(calls) > 5
    assert lost[0] not in client.nthreads()
