"""Advances chains by a stretch of sweeps, in whichever way uses the cores best."""

import functools
import multiprocessing
from collections.abc import Callable, Iterable
from typing import Any, NamedTuple

import loky
import numba
import numpy as np

from ogive.arrays import Array
from ogive.engines import sweeps
from ogive.parallel import serial_blas, spread
from ogive_engines.mcmc.chain import Chain
from ogive_engines.mcmc.schedule import Schedule

FEWEST_ROWS_FOR_THREADS = 30_000
"""With fewer, threads spend their time waiting for the interpreter."""
FEWEST_SWEEPS_FOR_PROCESSES = 3000
"""With fewer, starting the processes takes longer than they save."""
SHARED = ("posterior", "priors")


class Job(NamedTuple):
    chain: Chain
    schedule: Schedule
    draws: int
    thin: int


Result = tuple[dict[str, Any], list[Array]]
Mapper = Callable[[Callable[[Job], Result], list[Job]], Iterable[Result]]


def advance(job: Job) -> Result:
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


def choose_mapper(rows: int, chains: int, total_sweeps: int) -> Mapper:
    workers = min(chains, numba.config.NUMBA_NUM_THREADS)
    if rows >= FEWEST_ROWS_FOR_THREADS:
        return spread
    # A user's own worker has no core to spare, and would wait for ours before it could end.
    may_have_children = multiprocessing.parent_process() is None
    if workers > 1 and total_sweeps >= FEWEST_SWEEPS_FOR_PROCESSES and may_have_children:
        # A worker that retires just as jobs arrive gives a warning, so they wait long.
        pool = functools.partial(loky.get_reusable_executor, workers, timeout=300)
        return lambda function, jobs: pool().map(function, jobs)
    return map
