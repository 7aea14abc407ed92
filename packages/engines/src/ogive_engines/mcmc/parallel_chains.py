"""Advances all chains by some sweeps, in whichever way uses the cores best."""

import contextlib
import functools
import math
import multiprocessing
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Executor, Future
from typing import Any, NamedTuple

import cloudpickle
import numba
import numpy as np

from ogive.arrays import Array
from ogive.engines import sweeps
from ogive.parallel import serial_blas, spread
from ogive_engines.mcmc.chain import Chain
from ogive_engines.mcmc.schedule import Schedule
from ogive_engines.mcmc.workers import workers

FEWEST_ROWS_FOR_THREADS = 30_000
"""With fewer, threads spend their time waiting for the interpreter."""
FEWEST_SWEEPS_FOR_PROCESSES = 3000
"""With fewer, the run is over before the processes have started."""
SHARED = ("posterior", "priors")


class ChainJob(NamedTuple):
    chain: Chain
    schedule: Schedule
    draws: int
    thin: int


Result = tuple[dict[str, Any], list[Array]]
Mapper = Callable[[Callable[[ChainJob], Result], list[ChainJob]], Iterable[Result]]


def advance(job: ChainJob) -> Result:
    """The chain's new state; and its draws of the coefficients, sp and log-likelihood."""
    chain, kept = job.chain, []
    with serial_blas, np.errstate(all="ignore"):
        for sweep in sweeps(chain, job.schedule.steps, job.draws * job.thin, False, ""):
            chain.sweep += 1
            if sweep % job.thin == 0:
                loglik = chain.loglik - chain.priors.log_linear(chain.coefficients)
                kept.append((chain.coefficients, chain.sp, loglik))
    state = {name: value for name, value in vars(chain).items() if name not in SHARED}
    return state, list(map(np.array, zip(*kept, strict=True)))


def loglik_of(chain: Chain) -> float:
    with serial_blas, np.errstate(all="ignore"):
        return chain.posterior.likelihood.fork().value(chain.coefficients)


def loglik_of_pickled(job: bytes) -> float:
    return loglik_of(cloudpickle.loads(job).chain)


def wake() -> None:
    """To find this function, a worker imports the sampler."""


class Handover:
    """Runs the jobs in this process until the workers have started, so that the start is free."""

    def __init__(self, pool: Executor, count: int) -> None:
        self.pool, self.count = pool, count
        self.mapper: Mapper | None = None

    @functools.cached_property
    def starts(self) -> list[Future[None]]:
        return [self.pool.submit(wake) for _ in range(self.count)]

    def __call__(
        self, function: Callable[[ChainJob], Result], jobs: list[ChainJob]
    ) -> Iterable[Result]:
        if self.mapper is None and all(start.done() for start in self.starts):
            self.mapper = self.pool.map if self.agrees(jobs[0]) else map
        return (self.mapper or map)(function, jobs)

    def agrees(self, job: ChainJob) -> bool:
        """Whether the workers have our likelihood. They import a family from its file, which may
        have been edited since this process read it, or be out of their reach."""
        theirs = self.pool.submit(loglik_of_pickled, cloudpickle.dumps(job))
        ours = loglik_of(job.chain)
        return not theirs.exception() and math.isclose(theirs.result(), ours, rel_tol=1e-12)


@contextlib.contextmanager
def choose_mapper(rows: int, chains: int, total_sweeps: int) -> Iterator[Mapper]:
    count = min(chains, numba.config.NUMBA_NUM_THREADS)
    # A user's own worker has no core to spare, and may be one that can have no children.
    may_have_children = multiprocessing.parent_process() is None
    if rows >= FEWEST_ROWS_FOR_THREADS:
        yield spread
    elif count > 1 and total_sweeps >= FEWEST_SWEEPS_FOR_PROCESSES and may_have_children:
        with workers(count) as pool:
            yield Handover(pool, count)
    else:
        yield map
