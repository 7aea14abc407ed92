"""A kernel from the disk is the one that compiling it now would give."""

import importlib
import os
import pkgutil
import sys
from collections import namedtuple

import numba
import numpy as np
import pytest
from numba.core.dispatcher import Dispatcher
from numba.core.registry import cpu_target

from helpers import ROOT
from ogive.kernel_cache import CheckedFiles, KernelCache

USER = """
import numpy as np
import supplier
from ogive.jit import kernel
from supplier import NUMBER, TABLE, helper

@kernel
def total(x):
    def inside():
        return NUMBER

    return x + inside() + TABLE[0] + supplier.OTHER + helper()

@kernel
def first(pair):
    return pair.a
"""
SUPPLIER = """
import numpy as np
from ogive.jit import kernel

NUMBER, TABLE, OTHER, DEEP = {}, np.array([{}]), {}, {}

@kernel
def helper():
    return DEEP + {}
"""


@pytest.fixture
def restart(tmp_path, monkeypatch):
    """Imports the two files anew, as another process would."""
    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.setattr(sys, "dont_write_bytecode", True)
    monkeypatch.setattr(numba.config, "CACHE_DIR", str(tmp_path / "cache"))
    (tmp_path / "user.py").write_text(USER)

    def forget():
        for name in ("user", "supplier"):
            sys.modules.pop(name, None)

    def start(values=None):
        if values:
            (tmp_path / "supplier.py").write_text(SUPPLIER.format(*values))
        forget()
        importlib.invalidate_caches()
        return importlib.import_module("user")

    start([1] * 5)
    yield start
    forget()


def is_loaded(kernel):
    return bool(kernel.stats.cache_hits)


def test_a_change_in_another_file_reaches_the_kernel(restart):
    values = [1, 1, 1, 1, 1]
    assert restart().total(0) == 5
    for place in range(len(values)):
        values[place] = 2
        assert restart(values).total(0) == sum(values)
    total = restart().total
    assert total(0) == 10
    assert is_loaded(total)


def test_a_change_in_the_fields_of_an_argument_reaches_the_kernel(restart):
    assert restart().first(namedtuple("Pair", "a b")(1, 2)) == 1
    assert restart().first(namedtuple("Pair", "b a")(1, 2)) == 2


def flip_a_bit(path):
    content = bytearray(path.read_bytes())
    content[len(content) // 3] ^= 4
    path.write_bytes(content)


@pytest.mark.parametrize("suffix", ["nbi", "nbc"], ids=["index", "data"])
def test_a_damaged_cache_is_rebuilt(suffix, restart, tmp_path):
    restart().helper()
    for damage in (lambda f: os.truncate(f, 0), lambda f: os.truncate(f, 100), flip_a_bit):
        files = list(tmp_path.rglob(f"*.{suffix}"))
        for file in files:
            damage(file)
        for loaded in (False, True):
            helper = restart().helper
            assert helper() == 2
            assert is_loaded(helper) == loaded


def test_the_code_of_another_signature_is_not_run(tmp_path):
    files = CheckedFiles(tmp_path, "kernel", 0)
    for key in ("floats", "integers"):
        files.save(key, f"code for {key}")
    (tmp_path / "kernel.1.nbc").write_bytes((tmp_path / "kernel.2.nbc").read_bytes())
    assert [files.load("floats"), files.load("integers")] == [None, "code for integers"]


def test_a_full_disk_stops_no_kernel(restart, monkeypatch):
    def full(*arguments):
        raise OSError("No space left")

    monkeypatch.setattr(CheckedFiles, "_open_for_write", full)
    assert restart().helper() == 2


def every_kernel():
    packages = [path.parent for path in ROOT.glob("packages/*/src/*/__init__.py")]
    names = (m.name for p in packages for m in pkgutil.walk_packages([str(p)], f"{p.name}."))
    values = (value for name in names for value in vars(importlib.import_module(name)).values())
    return {value for value in values if isinstance(value, Dispatcher)}


def test_every_kernel_is_keyed_by_every_constant_that_it_reads(monkeypatch):
    changed = 0
    for kernel in every_kernel():
        assert isinstance(kernel._cache, KernelCache), kernel
        scope, arguments = kernel.py_func.__globals__, ((), cpu_target.target_context.codegen())
        before = kernel._cache._index_key(*arguments)
        for name in kernel.py_func.__code__.co_names:
            if isinstance(value := scope.get(name), int | float | np.ndarray | tuple):
                with monkeypatch.context() as patch:
                    patch.setitem(scope, name, value[1:] if isinstance(value, tuple) else value + 1)
                    assert kernel._cache._index_key(*arguments) != before, (kernel, name)
                changed += 1
    assert changed > 40
