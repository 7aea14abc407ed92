"""Spreads chunks of rows over threads. Chunks depend on the row count alone, so results do not
depend on the number of threads."""

import contextlib
import functools
import itertools
import math
import os
import threading
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import TypeVar

import numba
import numpy as np
from threadpoolctl import ThreadpoolController

Item = TypeVar("Item")
Result = TypeVar("Result")

CHUNK_ROWS = 50_000
FEWEST_ROWS_TO_SPLIT = 20_000
WORKER = "ogive-worker"


def chunks(rows: int, length: int = 0) -> list[slice]:
    """An even number of equal chunks, none longer than CHUNK_ROWS or a greater `length`."""
    pairs = math.ceil(rows / (2 * max(CHUNK_ROWS, length)))
    count = 1 if rows < FEWEST_ROWS_TO_SPLIT else 2 * pairs
    edges = [rows * number // count for number in range(count + 1)]
    return list(itertools.starmap(slice, itertools.pairwise(edges)))


@functools.cache
def pool(process: int) -> ThreadPoolExecutor:
    """One pool per process, because a forked child inherits none of the threads."""
    return ThreadPoolExecutor(numba.config.NUMBA_NUM_THREADS, WORKER)


def spread(
    function: Callable[[Item], Result], items: Sequence[Item], threads: bool = True
) -> Iterator[Result]:
    """`map` in threads. Overflow is silent here: callers test their results for finiteness."""

    def quietly(item: Item) -> Result:
        with np.errstate(all="ignore"):
            return function(item)

    if not threads or len(items) == 1 or threading.current_thread().name.startswith(WORKER):
        return map(quietly, items)
    return pool(os.getpid()).map(quietly, items)


class SerialBlas(contextlib.ContextDecorator):
    """Holds BLAS to one thread while any fit runs: its threads would fight ours for the cores."""

    def __init__(self) -> None:
        self.lock = threading.Lock()
        self.users = 0
        self.limits = contextlib.ExitStack()

    @functools.cached_property
    def controller(self) -> ThreadpoolController:
        return ThreadpoolController()

    def __enter__(self) -> None:
        with self.lock:
            if self.users == 0:
                self.limits.enter_context(self.controller.limit(limits=1, user_api="blas"))
            self.users += 1

    def __exit__(self, *error: object) -> None:
        with self.lock:
            self.users -= 1
            if self.users == 0:
                self.limits.close()


serial_blas = SerialBlas()
