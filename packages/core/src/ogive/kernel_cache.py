"""Keeps compiled kernels on disk, and uses one only if it is whole and up to date.

numba's own cache watches the file that defines a kernel. Yet the machine code also holds the
constants and kernels of other files, and the order of a named tuple's fields.
"""

import contextlib
import enum
import hashlib
import numbers
import pickle
from collections.abc import Iterator
from types import CodeType, ModuleType
from typing import Any

import numba
import numpy as np
from numba.core.caching import FunctionCache, IndexDataCacheFile
from numba.core.dispatcher import Dispatcher
from numba.core.runtime import rtsys


class KernelCache(FunctionCache):  # type: ignore[misc]
    def __init__(self, kernel: Dispatcher) -> None:
        super().__init__(kernel.py_func)
        self.kernel = kernel
        stamp = self._impl.locator.get_source_stamp()
        self._cache_file = CheckedFiles(self.cache_path, self._impl.filename_base, stamp)

    def _index_key(self, signature: Any, codegen: Any) -> str:
        parts = (numba.__version__, codegen.magic_tuple(), signature, self.kernel)
        return hashlib.sha256(repr(list(ingredients(parts, (), set()))).encode()).hexdigest()

    def load_overload(self, signature: Any, context: Any) -> Any:
        # numba would import its whole compiler here, in a fifth of a short script's time. Machine
        # code for a numeric loop needs only the runtime.
        rtsys.initialize(context)
        return self._load_overload(signature, context)


class CheckedFiles(IndexDataCacheFile):  # type: ignore[misc]
    """Damaged machine code may load and then crash, so each entry has a checksum.

    That covers the key too: two processes can give one file's name to different signatures.
    """

    def save(self, key: str, data: Any) -> None:
        content = self._dump(data)
        with self.emptied_on_failure():
            super().save(key, (checksum(key, content), content))

    def load(self, key: str) -> Any:
        with self.emptied_on_failure():
            match super().load(key):
                case recorded, content if recorded == checksum(key, content):
                    return pickle.loads(content)
        return None

    @contextlib.contextmanager
    def emptied_on_failure(self) -> Iterator[None]:
        """A fit needs no cache, so neither a damaged pickle nor a full disk may stop it."""
        try:
            yield
        except Exception:
            with contextlib.suppress(OSError):
                self.flush()


def checksum(key: str, content: bytes) -> bytes:
    return hashlib.sha256(key.encode() + content).digest()


def ingredients(value: Any, names: tuple[str, ...], seen: set[object]) -> Iterator[object]:
    """All that the compiler takes from `value`, in a form that is the same in every process.

    `names` are those in the code at hand, among which are the attributes that it reads.
    """
    inner: list[Any] = []
    match value:
        case Dispatcher(py_func=function):
            yield function.__qualname__
            if value not in seen:
                seen.add(value)
                options = value.targetoptions.items()
                yield sorted((k, sorted(v) if isinstance(v, set) else v) for k, v in options)
                names, scope = names_in(function.__code__), function.__globals__
                inner = [function.__code__, function.__defaults__]
                inner += [cell.cell_contents for cell in function.__closure__ or ()]
                inner += [scope[name] for name in names if name in scope]
        case CodeType():
            yield value.co_code, value.co_names
            inner = list(value.co_consts)
        case ModuleType() | type():
            yield value.__name__, getattr(value, "_fields", None)
            if (value, names) not in seen:
                seen.add((value, names))
                inner = [vars(value)[name] for name in names if name in vars(value)]
        case numba.types.Type():
            yield str(value), getattr(value, "fields", None)
            inner = list(value) if isinstance(value, numba.types.BaseTuple) else []
        case np.ndarray():
            yield value.dtype, value.shape, value.tobytes()
        case tuple():
            yield len(value), getattr(value, "_fields", None)
            inner = list(value)
        case frozenset():
            yield sorted(map(repr, value))
        case numbers.Number() | np.generic() | np.dtype() | enum.Enum() | str() | bytes() | None:
            yield value
        case _:  # a function that numba has its own code for, such as math.exp
            yield getattr(value, "__name__", type(value).__name__)
    for item in inner:
        yield from ingredients(item, names, seen)


def names_in(code: CodeType) -> tuple[str, ...]:
    """With those of the functions and comprehensions inside it."""
    inside = (names_in(constant) for constant in code.co_consts if isinstance(constant, CodeType))
    return sum(inside, code.co_names)
