"""Hands long, separate jobs, such as chains, folds and trees, to an executor of the user's."""

import contextlib
import operator
import warnings
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import Executor
from contextvars import ContextVar
from typing import Any, Generic

import cloudpickle
import numpy as np

from ogive.errors import OgiveError
from ogive.parallel import Item, Result, serial_blas, spread

EXECUTOR: ContextVar[Executor | None] = ContextVar("executor", default=None)


@contextlib.contextmanager
def using(executor: Any) -> Iterator[None]:
    """Within this block, chains, folds and the trees of a forest run on `executor`.

    It is a `concurrent.futures.Executor` or a Dask client, and changes no result.
    """
    if hasattr(executor, "get_executor"):
        executor = executor.get_executor(pure=False)
    if not isinstance(executor, Executor):
        raise OgiveError(
            f"using() takes a concurrent.futures.Executor or a Dask client, not {executor!r}."
        )
    token = EXECUTOR.set(executor)
    try:
        # Threads that each silence a warning can restore one another's filters in the wrong order.
        with warnings.catch_warnings():
            yield
    finally:
        EXECUTOR.reset(token)


class PortableCall(Generic[Item, Result]):
    """A call that any executor can send to another process, even if its function is a closure."""

    def __init__(self, function: Callable[[Item], Result], item: Item) -> None:
        self.function, self.item = function, item

    def __call__(self) -> Result:
        # A job that waited for jobs of its own could leave no worker free to run them.
        token = EXECUTOR.set(None)
        try:
            with serial_blas, np.errstate(all="ignore"):
                return self.function(self.item)
        finally:
            EXECUTOR.reset(token)

    def __getstate__(self) -> bytes:
        return cloudpickle.dumps((self.function, self.item))

    def __setstate__(self, state: bytes) -> None:
        self.function, self.item = cloudpickle.loads(state)


def delegate(
    function: Callable[[Item], Result],
    items: Sequence[Item],
    otherwise: Callable[[Any, Any], Iterable[Any]] = spread,
) -> Iterator[Result]:
    """`map` on the executor in use, or `otherwise`. Only what `function` returns comes back."""
    if (executor := EXECUTOR.get()) is None:
        return iter(otherwise(function, items))
    return executor.map(operator.call, [PortableCall(function, item) for item in items])
