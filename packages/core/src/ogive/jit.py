"""Compiles numeric loops with numba, once per installation."""

import contextlib
from collections.abc import Callable, Collection
from typing import Any, TypeVar

import numba

from ogive.kernel_cache import KernelCache

Function = TypeVar("Function", bound=Callable[..., Any])


def kernel(
    function: Function, liberties: Collection[str] = ("contract",), inline: str = "never"
) -> Function:
    """Compile `function` on its first call. It releases the GIL, so threads can share the rows."""
    options = {"error_model": "numpy", "fastmath": set(liberties), "inline": inline}
    compiled = numba.njit(nogil=True, **options)(function)
    with contextlib.suppress(RuntimeError):  # no folder is writable
        compiled._cache = KernelCache(compiled)
    return compiled


def inlined_kernel(function: Function) -> Function:
    """A kernel that is copied into each kernel that calls it. So it may take another kernel as an
    argument, and its caller can still be cached."""
    return kernel(function, inline="always")


def summing_kernel(function: Function) -> Function:
    """A `kernel` whose sums may be taken in any order, which lets them use vector instructions."""
    return kernel(function, ("contract", "reassoc"))
