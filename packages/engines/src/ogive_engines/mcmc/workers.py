"""Worker processes, which live only while a fit uses them."""

import contextlib
import functools
import multiprocessing
import os
import signal
import threading
from collections.abc import Iterator
from concurrent.futures import Executor
from multiprocessing.connection import Connection
from types import ModuleType

from ogive.parallel import Shared


def import_loky() -> ModuleType:
    """joblib has a copy of loky, and both enter themselves in multiprocessing under one name.

    If ours took that name, joblib's workers would lose track of the arrays that they share.
    """
    contexts = multiprocessing.context._concrete_contexts  # type: ignore[attr-defined]
    before = dict(contexts)
    import loky

    contexts.update(before)
    return loky


def follow_parent(lifeline: Connection) -> None:
    """However the parent ends, the system closes its end of the pipe."""

    def watch() -> None:
        with contextlib.suppress(EOFError, OSError):
            lifeline.recv_bytes()
        os._exit(1)

    signal.signal(signal.SIGINT, signal.SIG_IGN)  # the parent hears Ctrl-C, and ends its workers
    threading.Thread(target=watch, daemon=True).start()


@contextlib.contextmanager
def started(count: int) -> Iterator[Executor]:
    """Unlike multiprocessing's workers, loky's do not run the user's script again."""
    loky, (reader, writer) = import_loky(), multiprocessing.Pipe(duplex=False)
    context = loky.backend.context.LokyContext()
    with reader, writer:
        pool = loky.ProcessPoolExecutor(
            count, context=context, initializer=follow_parent, initargs=(reader,)
        )
        try:
            yield pool
        finally:
            pool.shutdown(kill_workers=True)


@functools.cache
def workers(count: int) -> Shared[Executor]:
    """Fits that run side by side in threads share them, as they must share the cores."""
    return Shared(functools.partial(started, count))
