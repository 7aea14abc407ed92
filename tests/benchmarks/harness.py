"""Runs each measurement in a process of its own, so that its peak memory can be read."""

import functools
import json
import os
import shutil
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

from cases import CASES, SAMPLED

HERE = Path(__file__).parent


class Table(NamedTuple):
    header: list[str]
    names: list[str]
    rows: Callable
    """Gives the rows for one of the `names`."""


def launch(*command, **environment):
    """The JSON on the process's last line, with its wall time and peak megabytes."""
    start = time.perf_counter()
    with subprocess.Popen(command, stdout=subprocess.PIPE, env=os.environ | environment) as process:
        lines = process.stdout.read().splitlines() or ["{}"]
        _, status, usage = os.wait4(process.pid, 0)
    if status:
        sys.exit(f"{command} failed")
    megabytes = usage.ru_maxrss / (2**20 if sys.platform == "darwin" else 2**10)
    return json.loads(lines[-1]) | {"wall": time.perf_counter() - start, "megabytes": megabytes}


@functools.cache
def ours(job, name):
    return launch(sys.executable, HERE / "cases.py", job, name)


@functools.cache
def theirs(name, peer=None):
    peer = peer or (CASES | SAMPLED)[name].peer
    if not (peer and shutil.which("Rscript")):
        return {}
    with tempfile.TemporaryDirectory() as folder:
        launch(sys.executable, HERE / "cases.py", "write", name, folder)
        # bam starts threads of its own, and BLAS's beside them slow it down.
        threads = {"OPENBLAS_NUM_THREADS": "1"} if peer.startswith("bam_") else {}
        result = launch("Rscript", HERE / "peers.R", peer, folder, **threads)
    return result if "seconds" in result else {}


def scaled(seconds):
    """A peer's recorded seconds, from a run in which mgcv took 2.1 on mode-10k."""
    return seconds / 2.1 * theirs("mode-10k")["seconds"]
