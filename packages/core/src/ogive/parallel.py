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
from typing import Generic, TypeVar

import numba
import numpy as np
from threadpoolctl import LibController, OpenBLASController, ThreadpoolController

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
def pool(process: int, lane: str) -> ThreadPoolExecutor:
    """One pool per lane and process, because a forked child inherits none of the threads."""
    serial = dict.fromkeys(blas(per_thread=True), 1)
    return ThreadPoolExecutor(numba.config.NUMBA_NUM_THREADS, WORKER, set_threads, (serial,))


def spread(
    function: Callable[[Item], Result],
    items: Sequence[Item],
    threads: bool = True,
    lane: str = "rows",
) -> Iterator[Result]:
    """`map` in threads. Overflow is silent here: callers test their results for finiteness.

    Each `lane` has threads of its own, so work in one never queues behind work that waits for it.
    """

    def quietly(item: Item) -> Result:
        with np.errstate(all="ignore"):
            return function(item)

    if not threads or len(items) == 1 or threading.current_thread().name.startswith(WORKER):
        return map(quietly, items)
    return pool(os.getpid(), lane).map(quietly, items)


class Shared(Generic[Item]):
    """A context that is entered for its first user and left after its last, in any thread."""

    def __init__(self, make: Callable[[], contextlib.AbstractContextManager[Item]]) -> None:
        self.make, self.lock, self.users = make, threading.Lock(), 0
        self.entered = contextlib.ExitStack()

    def __enter__(self) -> Item:
        with self.lock:
            if self.users == 0:
                self.value = self.entered.enter_context(self.make())
            self.users += 1
            return self.value

    def __exit__(self, *error: object) -> None:
        with self.lock:
            self.users -= 1
            if self.users == 0:
                self.entered.close()


@functools.cache
def blas(per_thread: bool) -> list[LibController]:
    """MKL and OpenBLAS on OpenMP have a limit for each calling thread. Others have one in all."""
    libraries = ThreadpoolController().select(user_api="blas")
    on_openmp = libraries.select(internal_api="openblas").select(threading_layer="openmp")
    local = [*libraries.select(internal_api="mkl").lib_controllers, *on_openmp.lib_controllers]
    return [library for library in libraries.lib_controllers if (library in local) == per_thread]


def set_threads(counts: dict[LibController, int]) -> None:
    # threadpoolctl lets the first thread that limits OpenBLAS control it, and silently ignores the
    # others. But the last fit to end is often not the first that began.
    for library, count in counts.items():
        OpenBLASController.clear_controlling_thread(force=True)
        library.set_num_threads(count)
        OpenBLASController.clear_controlling_thread()


@contextlib.contextmanager
def one_thread(per_thread: bool) -> Iterator[dict[LibController, int]]:
    before = {library: library.num_threads for library in blas(per_thread)}
    try:
        set_threads(dict.fromkeys(before, 1))
        yield before
    finally:
        set_threads(before)


class SerialBlas(threading.local, contextlib.ContextDecorator):
    """Holds BLAS to one thread while any fit runs: its threads would fight ours for the cores."""

    in_process = Shared(functools.partial(one_thread, per_thread=False))

    def __init__(self) -> None:
        self.in_thread = Shared(functools.partial(one_thread, per_thread=True))

    def __enter__(self) -> None:
        self.in_process.__enter__()
        self.in_thread.__enter__()

    def __exit__(self, *error: object) -> None:
        self.in_thread.__exit__()
        self.in_process.__exit__()

    @contextlib.contextmanager
    def lifted(self) -> Iterator[None]:
        """Gives BLAS its threads for one large call, unless another thread is fitting too."""
        with contextlib.ExitStack() as stack:
            if self.in_thread.users and self.in_thread.users == self.in_process.users:
                before = self.in_process.value | self.in_thread.value
                stack.callback(set_threads, dict.fromkeys(before, 1))
                most = numba.config.NUMBA_NUM_THREADS
                set_threads({library: min(count, most) for library, count in before.items()})
            yield


serial_blas = SerialBlas()
